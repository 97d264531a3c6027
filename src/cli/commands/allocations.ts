import { Option, type Command } from 'commander';
import type { Arguments } from '../../model/ops.js';
import type { ClaimState } from '../../model/placement.js';
import { reporting } from '../support/command.js';
import { addReadCommand, withReader, type ReadFlags } from '../support/reading.js';
import { show } from '../support/terminal.js';

export function registerAllocations(program: Command): void {
  addReadCommand(program, 'allocations', {
    description: "list guests' claims",
    examples: [
      'billet allocations',
      'billet allocations --host shared-a1 --state moving',
      'billet allocations web-1 --json',
    ],
  })
    .argument('[ids...]', 'only these guests')
    .option('--host <name>', 'only those on this host, or on their way there')
    .option('--project <name>', 'only those of this project')
    .option('--group <name>', 'only those in this server group')
    .option('--owner <tag>', 'only those with this tag')
    .addOption(
      new Option('--state <state>', 'only those in this state').choices([
        'active',
        'held',
        'moving',
      ] satisfies ClaimState[]),
    )
    .action(reporting(allocations));
}

async function allocations(ids: string[], flags: ReadFlags & Arguments<'allocations'>): Promise<void> {
  const { host, project, group, owner, state } = flags;
  const query = {
    instances: ids.length > 0 ? [...new Set(ids)] : undefined,
    host,
    project,
    group,
    owner,
    state,
  };
  const { allAllocations } = await import('../support/caller.js');
  const { warnOfUnknown } = await import('../support/suggestions.js');
  const { describeAllocations } = await import('../views/placements.js');
  await withReader(flags, async (caller) => {
    const allocations = await allAllocations(caller, query);
    show({ allocations }, flags, () =>
      allocations.length > 0 ? describeAllocations(allocations) : ['No claims.'],
    );
    if (group !== undefined && allocations.length === 0)
      await warnOfUnknown(caller, 'server_groups', [group]);
  });
}
