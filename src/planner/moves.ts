// The changes that a plan is made of. `start_plan` and the searches share them, so that both decide alike.
import type { MoveKind } from '../model/placement.js';
import type { Claim } from '../model/records.js';
import type { Directions } from '../model/request.js';
import type { Candidates } from '../scheduler/candidates.js';
import { constraintsOnMove, guestAfter } from '../scheduler/relocation.js';
import type { Scheduler } from '../scheduler/scheduler.js';

/** Returns a function that enables them again. */
export function disableHosts({ hosts, transaction }: Scheduler, rows: readonly number[]): () => void {
  const enabled = rows.map((row) => hosts.record(row)).filter(({ value }) => value.enabled);
  const changes = enabled.map((previous) => {
    const value = { ...previous.value, enabled: false, disabled_reason: 'being drained' };
    return { record: { ...previous, generation: transaction.nextRevision, value }, previous };
  });
  transaction.putObjects(changes);
  return () =>
    transaction.putObjects(changes.map(({ record, previous }) => ({ record: previous, previous: record })));
}

/** A guest cannot migrate from a host that is down. */
export function kindToLeave({ hosts: { table } }: Scheduler, { row }: Claim): MoveKind {
  return table.isUp(row) ? 'migrate' : 'evacuate';
}

/** `gang` are the members of its affinity group that leave with it, and so do not hold it back. */
export function candidatesToLeave(
  scheduler: Scheduler,
  claim: Claim,
  kind = kindToLeave(scheduler, claim),
  gang: readonly Claim[] = [],
  directions: Directions = {},
): Candidates {
  const own = [claim, ...gang.filter(({ instance }) => instance !== claim.instance)];
  return scheduler.candidates(guestAfter(claim), constraintsOnMove(scheduler, claim, kind, directions), own);
}

/** For a guest in an affinity group: the host, rack or other domain that a row is in. */
export function affinityDomains(
  { state }: Scheduler,
  claim: Claim,
): ((row: number) => string | number) | undefined {
  const group = claim.group === undefined ? undefined : state.get('server_groups', claim.group);
  if (group?.policy !== 'affinity') return undefined;
  const domains = state.domainsOf(group);
  return (row) => domains?.of(row) ?? row;
}

/** The guests that a hint of this one's names. */
export function peersOf({ details }: Claim, hint: 'same_host' | 'different_host'): string[] {
  return [details?.constraints?.hints?.[hint] ?? []].flat();
}
