// Plans for emptying hosts. A plan is made by really disabling them and opening its moves, so it is exactly what those
// calls would have done. The caller then rolls that back, or drops the fork that it was done on.
import { failureOf } from '../model/errors.js';
import type { Result } from '../model/ops.js';
import type { MoveKind } from '../model/placement.js';
import { compareText } from '../model/primitives.js';
import type { Claim } from '../model/records.js';
import type { Directions } from '../model/request.js';
import type { Candidates } from '../scheduler/candidates.js';
import {
  checkIsSettled,
  chooseOrRefuse,
  constraintsOnMove,
  guestAfter,
  moving,
} from '../scheduler/relocation.js';
import type { Scheduler } from '../scheduler/scheduler.js';

export function disableHosts({ hosts, transaction }: Scheduler, rows: readonly number[]): void {
  const enabled = rows.map((row) => hosts.record(row)).filter(({ value }) => value.enabled);
  transaction.putObjects(
    enabled.map((previous) => {
      const value = { ...previous.value, enabled: false, disabled_reason: 'being drained' };
      return { record: { ...previous, generation: transaction.nextRevision, value }, previous };
    }),
  );
}

/** A guest cannot migrate from a host that is down. */
function kindToLeave({ hosts: { table } }: Scheduler, { row }: Claim): MoveKind {
  return table.isUp(row) ? 'migrate' : 'evacuate';
}

export function candidatesToLeave(
  scheduler: Scheduler,
  claim: Claim,
  kind = kindToLeave(scheduler, claim),
  directions: Directions = {},
): Candidates {
  return scheduler.candidates(guestAfter(claim), constraintsOnMove(scheduler, claim, kind, directions), [
    claim,
  ]);
}

/** Returns the claim with its move open. */
export function openMove(scheduler: Scheduler, claim: Claim, kind: MoveKind, directions?: Directions): Claim {
  checkIsSettled(claim);
  const choice = chooseOrRefuse(scheduler, candidatesToLeave(scheduler, claim, kind, directions));
  const next = moving(scheduler, claim, kind, claim.spec, choice);
  scheduler.transaction.put(next);
  return next;
}

/** Gives up, and returns undefined, as soon as `isLate` says so. */
export function drain(
  scheduler: Scheduler,
  rows: readonly number[],
  isLate = () => false,
): Result<'plan'> | undefined {
  const { hosts, state } = scheduler;
  const plan: Result<'plan'> = { hosts: rows.map((row) => hosts.names[row]!), moves: [], stranded: [] };
  const emptying = new Set(plan.hosts);
  disableHosts(scheduler, rows);
  for (const claim of state.ledger.guestsOn(rows).sort(hardestFirst)) {
    if (isLate()) return undefined;
    const { instance, host } = claim;
    try {
      const open = claim.details?.move;
      const isLeaving = open !== undefined && !emptying.has(open.host);
      const to = isLeaving
        ? open.host
        : openMove(scheduler, claim, kindToLeave(scheduler, claim)).details!.move!.host;
      plan.moves.push({ instance, from: host, to });
    } catch (error) {
      plan.stranded.push({ instance, host, ...failureOf(error, '') });
    }
  }
  return plan;
}

function hardestFirst(a: Claim, b: Claim): number {
  return (
    Number(b.seat !== undefined) - Number(a.seat !== undefined) ||
    b.spec.flavor.ram - a.spec.flavor.ram ||
    b.spec.flavor.vcpus - a.spec.flavor.vcpus ||
    compareText(a.instance, b.instance)
  );
}
