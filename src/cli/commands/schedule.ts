import type { Command } from 'commander';
import type { Request } from '../../model/request.js';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { duration, wholeNumber } from '../support/flag-values.js';
import { addRequestFlags, termsOf, type RequestFlags } from '../support/request-flags.js';
import { show, warn } from '../support/terminal.js';

interface Flags extends ClientFlags, RequestFlags {
  hold?: number;
  dryRun?: boolean;
  alternates?: number;
  atomic?: boolean;
  owner?: string;
}

export function registerSchedule(program: Command): void {
  const command = addClientCommand(program, 'schedule', {
    description: 'choose hosts for guests, and claim them',
    examples: [
      'billet schedule web-1 web-2 --flavor m1.small --group web',
      'billet schedule db-1 --vcpus 4 --ram 8192 --spec hw:cpu_policy=dedicated --dry-run',
      'billet schedule --file requests.yaml --json',
    ],
  });
  addRequestFlags(command)
    .argument('[ids...]', 'your ids for the guests; all are placed or none')
    .option('--hold <time>', 'let the claims lapse unless confirmed in this time, as in 30s', duration)
    .option('--dry-run', 'choose, but claim nothing')
    .option('--alternates <n>', 'also name this many next-best hosts', wholeNumber(0))
    .option('--owner <tag>', 'a tag of yours, by which `allocations` finds the claims')
    .option('--atomic', "place all of a file's requests or none")
    .action(reporting(schedule));
}

async function schedule(ids: string[], flags: Flags, command: Command): Promise<void> {
  const requests = (await requestsOf(ids, flags, command)).map((request) => ({
    ...request,
    hold_ms: flags.hold ?? request.hold_ms,
    owner: flags.owner ?? request.owner,
    dry_run: flags.dryRun ?? request.dry_run,
    alternates: flags.alternates ?? request.alternates,
  }));
  const { describeOutcomes } = await import('../views/placements.js');
  const { describeIds } = await import('../views/words.js');
  const { failEach, warnOfUnknownPlaces } = await import('../support/suggestions.js');
  await withClient(flags, async (client) => {
    const outcomes = await client.schedule({ requests, atomic: flags.atomic });
    show(outcomes, flags, () => describeOutcomes(requests, outcomes));
    warn(outcomes.flatMap((outcome) => (outcome.error ? [] : (outcome.warnings ?? []))));
    // The other requests of a failed atomic batch would hide the one at fault, and take its exit code.
    const faults = outcomes.map(({ error }) => (error?.reason === 'batch_failed' ? {} : { error }));
    await failEach(client, faults, (at) => describeIds(requests[at]!.instances));
    await warnOfUnknownPlaces(
      client,
      requests.filter((_, at) => outcomes[at]!.error?.code === 'no_valid_host'),
    );
  });
}

async function requestsOf(ids: string[], flags: Flags, command: Command): Promise<Request[]> {
  if (flags.file === undefined) {
    if (ids.length === 0) command.error('error: give an id for each guest, or --file');
    return [{ instances: ids, ...termsOf(flags, command) }];
  }
  if (ids.length > 0) command.error('error: with --file, the ids come from the file');
  return (await import('../../formats/request-file.js')).readRequests(flags.file);
}
