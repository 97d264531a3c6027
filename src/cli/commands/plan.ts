import { Option, type Command } from 'commander';
import type { Result } from '../../model/ops.js';
import type { Caller } from '../support/caller.js';
import { reporting } from '../support/command.js';
import { pairs } from '../support/flag-values.js';
import { addReadCommand, withReader, type ReadFlags } from '../support/reading.js';
import { EXIT, fail, print, show, warn } from '../support/terminal.js';

interface Flags extends ReadFlags {
  selector?: Map<string, string>;
  zone?: string;
  openstack?: 'live' | 'cold';
}

export function registerPlan(program: Command): void {
  addReadCommand(program, 'plan', {
    description: 'show how hosts could be emptied, and who would be stranded',
    examples: [
      'billet plan shared-a1',
      'billet plan --selector rack=a1 --json > plan.json',
      'billet plan server-68 --fleet fleet.yaml --guests guests.yaml --openstack live',
    ],
  })
    .argument('[hosts...]', 'the hosts to empty')
    .option('--selector <key=value>', 'only hosts with this label; repeat for more', pairs)
    .option('--zone <name>', 'only hosts in this availability zone')
    .addOption(
      new Option('--openstack <migration>', "print the moves as a shell script for OpenStack's client")
        .choices(['live', 'cold'])
        .conflicts('json'),
    )
    .action(reporting(plan));
}

async function plan(hosts: string[], flags: Flags, command: Command): Promise<void> {
  const { selector, zone, openstack } = flags;
  if (hosts.length === 0 && !selector && zone === undefined) {
    command.error('error: name the hosts to empty, or give --selector or --zone');
  }
  const { findOne } = await import('./objects/find.js');
  const { describePlan } = await import('../views/plan.js');
  await withReader(flags, async (caller) => {
    if (zone !== undefined) await findOne(caller, 'zones', zone);
    const result = await caller.call('plan', {
      hosts,
      selector: selector && Object.fromEntries(selector),
      availability_zone: zone,
    });
    if (flags.fleet && flags.guests === undefined)
      warn(['a fleet file has no guests, so every host is empty; give --guests']);
    if (openstack) {
      print(
        await (
          await import('../support/migrate-commands.js')
        ).migrateCommands(caller, result.moves, openstack),
      );
      for (const { instance, error } of result.stranded) fail(error, `${instance} is stranded`);
    } else {
      show(result, flags, describePlan);
    }
    if (result.stranded.length > 0) process.exitCode = EXIT.refused;
    await warnOfNoProject(caller, result.stranded);
  });
}

/** Older clients list servers without their projects, and tenant isolation then refuses them every host. */
async function warnOfNoProject(caller: Caller, stranded: Result<'plan'>['stranded']): Promise<void> {
  const instances = stranded
    .filter(({ error }) => error.filters?.some(({ name, start, end }) => /tenan/i.test(name) && end < start))
    .map(({ instance }) => instance);
  if (instances.length === 0) return;
  const { allAllocations } = await import('../support/caller.js');
  const { describeIds } = await import('../views/words.js');
  const guests = await allAllocations(caller, { instances });
  const ids = guests.filter(({ project }) => project === undefined).map(({ instance }) => instance);
  if (ids.length > 0)
    warn([`${describeIds(ids)}: no project is recorded, so tenant isolation rules hosts out`]);
}
