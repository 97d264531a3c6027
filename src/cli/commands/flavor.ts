import { Argument, type Command } from 'commander';
import type { Flavor } from '../../model/fleet.js';
import { addClientCommand, type ClientFlags } from '../support/command.js';
import { changeKeys, keyChanges, pairs, wholeNumber, type KeyChanges } from '../support/flag-values.js';
import { acting, addNoun } from './objects/nouns.js';

const kind = 'flavors';

type CreateFlags = ClientFlags & Omit<Flavor, 'name' | 'extra_specs'> & { spec?: Map<string, string> };

export function registerFlavor(program: Command): void {
  const creation = 'billet flavor create m1.fast --vcpus 8 --ram 2048 --disk 20';
  const setting = 'billet flavor key m1.fast set hw:cpu_policy=dedicated hw:numa_nodes=2';
  const flavor = addNoun(program, kind, {
    description: "define guests' sizes and extra specs",
    examples: [creation, setting],
    sample: 'm1.pinned',
    shows: "a flavor's sizes and extra specs",
  });

  addClientCommand(flavor, 'create', { description: 'add a flavor', examples: [creation] })
    .argument('<flavor>')
    .requiredOption('--vcpus <n>', 'vCPUs', wholeNumber(1))
    .requiredOption('--ram <MiB>', 'memory', wholeNumber(1))
    .option('--disk <GiB>', 'root disk', wholeNumber(0))
    .option('--ephemeral <GiB>', 'ephemeral disk', wholeNumber(0))
    .option('--swap <MiB>', 'swap', wholeNumber(0))
    .option('--spec <key=value>', 'an extra spec; repeat for more', pairs)
    .action(
      acting(({ create }, name: string, flags: CreateFlags) => {
        const { vcpus, ram, disk, ephemeral, swap, spec } = flags;
        return create(
          kind,
          { name, vcpus, ram, disk, ephemeral, swap, extra_specs: spec && Object.fromEntries(spec) },
          flags,
        );
      }),
    );

  addClientCommand(flavor, 'key', {
    description: "set or unset a flavor's extra specs; guests keep the ones that they have",
    examples: [setting, 'billet flavor key m1.fast unset hw:numa_nodes'],
  })
    .argument('<flavor>')
    .addArgument(new Argument('<action>', 'what to do').choices(['set', 'unset']))
    .argument('<key=value...>', 'the extra specs; unset needs only their keys', keyChanges)
    .action(
      acting(
        (
          { patch },
          name: string,
          action: string,
          given: KeyChanges,
          flags: ClientFlags,
          command: Command,
        ) => {
          if (action === 'set' && [...given.values()].includes(undefined))
            command.error('error: set takes KEY=VALUE');
          const changes =
            action === 'set' ? given : new Map([...given.keys()].map((key) => [key, undefined]));
          return patch({ kind, name, ...changeKeys('extra_specs', changes) }, flags);
        },
      ),
    );
}
