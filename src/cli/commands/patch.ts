import type { Command } from 'commander';
import type { Patch } from '../../model/ops.js';
import { addClientCommand, reporting, type ClientFlags } from '../support/command.js';
import { pairs, several, wholeNumber } from '../support/flag-values.js';
import { KIND_HELP } from './objects/nouns.js';

interface Flags extends ClientFlags {
  unset?: string[];
  addTrait?: string[];
  removeTrait?: string[];
  addHost?: string[];
  removeHost?: string[];
  ifGeneration?: number;
}

export function registerPatch(program: Command): void {
  addClientCommand(program, 'patch', {
    description: 'change some fields of any object',
    examples: [
      'billet patch host shared-a1 forced_down=true inventory.VCPU.allocation_ratio=8',
      "billet patch host gpu-b2 'taints=[{key: gpu, effect: NoSchedule}]' --add-trait CUSTOM_GPU",
      'billet patch image debian-12 properties.hw_numa_nodes=2 --unset disk_format',
    ],
  })
    .argument('<kind>', KIND_HELP)
    .argument('<name>')
    .argument('[field=value...]', 'a dot leads into a map; a whole list or map is written in YAML', pairs)
    .option('--unset <field>', 'remove a field, or a key as in labels.rack; repeat for more', several)
    .option('--add-trait <trait>', 'give a host a trait; repeat for more', several)
    .option('--remove-trait <trait>', 'take one away', several)
    .option('--add-host <host>', 'add a host to an aggregate or dataset; repeat for more', several)
    .option('--remove-host <host>', 'take one out', several)
    .option('--if-generation <n>', 'refuse if the object has changed since this generation', wholeNumber(0))
    .action(reporting(patch));
}

/** commander gives an empty list for no assignments. */
async function patch(
  word: string,
  name: string,
  assignments: Iterable<[string, string]>,
  flags: Flags,
  command: Command,
): Promise<void> {
  const { fieldsOf } = await import('./objects/assignments.js');
  const { kindOf, KINDS } = await import('./objects/find.js');
  const kind = kindOf(word, KINDS);
  const changes = {
    ...fieldsOf(kind, new Map(assignments)),
    unset: flags.unset,
    add_traits: flags.addTrait,
    remove_traits: flags.removeTrait,
    add_hosts: flags.addHost,
    remove_hosts: flags.removeHost,
  };
  if (Object.values(changes).every((change) => change === undefined))
    command.error('error: say what to change');
  const actions = await import('./objects/actions.js');
  await actions.patch({ kind, name, if_generation: flags.ifGeneration, ...changes } as Patch, flags);
}
