// Who would have nowhere to go if one host, rack or zone failed. Its guests are evacuated as a drain would do it, but
// no other guest is moved to make room: after a failure there is no time for that.
import type { Survival } from '../model/plans.js';
import { compact, compareText } from '../model/values.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { leave } from './drain.js';
import { disableHosts } from './moves.js';
import type { Deadline } from './deadline.js';
import { hardestFirst, Trial } from './trial.js';

/** The ranking steps over a few hosts more cheaply than every class of request can be told that they are gone. */
const MOST_STEPPED_OVER = 64;

/** The hosts that fail together, by the name of the host, the zone, or the value of a label. */
export function failureDomains(
  { hosts, policy }: Scheduler,
  each: string,
  rows: readonly number[],
): Map<string, number[]> {
  const { names, table } = hosts;
  const nameOf = (row: number) => {
    if (each === 'host') return names[row];
    return each === 'zone'
      ? (table.membership(row).zone ?? policy.default_availability_zone)
      : table.label(row, each);
  };
  const domains = new Map<string, number[]>();
  for (const row of rows) {
    const name = nameOf(row);
    if (name !== undefined && !domains.get(name)?.push(row)) domains.set(name, [row]);
  }
  return new Map([...domains].sort(([a], [b]) => compareText(a, b)));
}

/** It leaves the state as it was. */
export function strandedBy(scheduler: Scheduler, rows: readonly number[], deadline: Deadline): string[] {
  const { state, transaction, hosts } = scheduler;
  const trial = new Trial(scheduler, deadline);
  const start = trial.mark();
  trial.closed = new Set(rows);
  trial.isFailure = true;
  if (rows.length > MOST_STEPPED_OVER) disableHosts(scheduler, rows);
  const guests = rows.flatMap((row) => state.ledger.residentsOn(row)).sort(hardestFirst);
  // A hold needs a host like any guest. A move within the domain is lost with it.
  const settled = guests.map((claim) => {
    const { move, expiresAt, ...details } = claim.details ?? {};
    if (move ? !trial.closed.has(hosts.rows.get(move.host)!) : expiresAt === undefined) return claim;
    transaction.put(claim.with({ details }));
    return state.ledger.get(claim.instance)!;
  });
  const stranded = leave(trial, settled);
  trial.rollBack(start);
  return stranded.map(({ instance }) => instance).sort();
}

export function survive(
  scheduler: Scheduler,
  each: string,
  rows: readonly number[],
  deadline: Deadline,
): Survival {
  const all = failureDomains(scheduler, each, rows);
  const domains: Survival['domains'] = [];
  for (const [name, members] of all) {
    const stranded = strandedBy(scheduler, members, deadline);
    if (deadline.wasLate) break;
    deadline.progress(domains.push({ name, stranded }) / all.size);
  }
  return compact({ domains, timed_out: deadline.wasLate || undefined });
}
