// Does with the files what a daemon would: applies the fleet, adopts the guests and places the requests.
import { randomUUID } from 'node:crypto';
import type { Warnings } from '../../../formats/import/warnings.js';
import { quote } from '../../../model/errors.js';
import type { Aggregate } from '../../../model/fleet.js';
import type { Question } from '../../../model/request.js';
import type { Outcome } from '../../../model/results.js';
import { adoptAll } from '../../support/adoption.js';
import type { Caller } from '../../support/caller.js';
import { applyAtOnce, type FleetItem } from '../../support/fleet-items.js';
import { withSuggestion } from '../../support/suggestions.js';
import { addGuests } from '../../support/sync.js';
import type { Contents } from './contents.js';
import type { Report } from './report.js';

export async function rehearse(
  engine: Caller,
  items: FleetItem[],
  lists: Pick<Contents, 'file' | 'fleet' | 'guests' | 'requests'>[],
  report: Report,
  warnings: Warnings,
): Promise<void> {
  // Files without hosts are for a daemon that has some, so no name in them can be called unknown.
  const isWhole = items.some(({ kind }) => kind === 'hosts');
  const hosts = isWhole ? [] : standIns(items, lists);
  if (!(await report.attempt(() => applyAtOnce(engine, [...hosts, ...items])))) return;

  const note = async (subject: string, outcome: Outcome) => {
    const { error } = outcome;
    if (!error) {
      for (const warning of isWhole ? (outcome.warnings ?? []) : []) warnings.add(subject, warning);
    } else if (error.code === 'no_valid_host') {
      if (isWhole) warnings.add(subject, error.message);
    } else if (error.code === 'not_found' && !isWhole) {
      warnings.add(subject, `${error.message} in these files, so the rest is not checked`);
    } else {
      const field = error.path?.replace(/^.*?(requests|allocations)\[\d+\]\.?/, '');
      report.errors.push({
        ...(await withSuggestion(engine, error)),
        path: field ? `${subject}: ${field}` : subject,
      });
    }
  };

  // A flavor's extra specs are first read when it is asked for.
  for (const { object, origin } of items.filter(({ kind }) => kind === 'flavors')) {
    const outcome = await scheduleOne(engine, { flavor: object.name });
    // The flavor is sound under a configuration that has the alias.
    if (outcome.error?.message.includes('unknown alias')) warnings.add(origin, outcome.error.message);
    else await note(origin, outcome);
  }
  for (const { file, fleet } of isWhole ? lists : [])
    await report.attempt(() => addGuests(engine, fleet?.allocations ?? []), file);
  for (const { file, guests = [] } of lists) {
    const outcomes = await adoptAll(engine, guests, file);
    for (const [at, outcome] of outcomes.entries())
      await note(`${file}: ${quote(guests[at]!.instance)}`, outcome);
  }
  for (const { file, requests = [] } of lists) {
    for (const [at, request] of requests.entries())
      await note(`${file}: requests[${at}]`, await scheduleOne(engine, request));
  }
}

/** A request with no ids is a question, and claims nothing. */
async function scheduleOne(engine: Caller, request: Question): Promise<Outcome> {
  const { instances } = request;
  const whole = instances
    ? { ...request, instances }
    : { ...request, instances: [randomUUID()], dry_run: true };
  return (await engine.call('schedule', { requests: [whole] }))[0]!;
}

function standIns(items: FleetItem[], lists: Pick<Contents, 'guests'>[]): FleetItem[] {
  const names = new Set([
    ...items.flatMap(({ kind, object }) => (kind === 'aggregates' && (object as Aggregate).hosts) || []),
    ...lists.flatMap(({ guests = [] }) => guests.map(({ host }) => host)),
  ]);
  return Array.from(names, (name) => ({ kind: 'hosts', object: { name }, origin: `host ${quote(name)}` }));
}
