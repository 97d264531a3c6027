import type { Arguments, Result } from '../../model/ops.js';
import { notFound } from '../../model/errors.js';
import type { Allocation } from '../../model/placement.js';
import { compareText } from '../../model/values.js';
import type { Claim } from '../../model/records.js';
import { allocationOf, stateOf } from '../../model/views.js';
import type { Work } from '../../scheduler/work.js';
import type { Core } from '../core.js';
import { rowsCalled } from '../host-choice.js';
import { firstWhere, inRankOrder, inSlices, Page, readCursor, writeCursor, type Filling } from '../paging.js';

/** A page ends early, with a `next`, once this many claims have been looked at. */
const MOST_EXAMINED = 100_000;
const EXAMINED_PER_SLICE = 20_000;

export function allocations(core: Core, query: Arguments<'allocations'>): Work<Result<'allocations'>> {
  return inSlices(core, () => fill(core, query));
}

function* fill(core: Core, query: Arguments<'allocations'>): Filling<Result<'allocations'>> {
  const { ledger, hosts } = core.state;
  const { host, project, group, owner, state, limit } = query;
  const ids = query.instances && new Set(query.instances);
  const isWanted = (claim: Claim) =>
    (ids === undefined || ids.has(claim.instance)) &&
    (project === undefined || claim.project === project) &&
    (group === undefined || claim.group === group) &&
    (owner === undefined || claim.details?.owner === owner) &&
    (state === undefined || stateOf(claim) === state);
  const after = readCursor(query.after);
  const { rank } = hosts.table.facts;
  const rows = rowsToSearch(core, query);
  // A guest on its way to the hosts asked about is listed for them, and otherwise once, where it still is.
  const asked = host === undefined ? undefined : new Set(rows);
  const guestsOn = (row: number) =>
    asked
      ? ledger.guestsOn([row]).filter((claim) => claim.row === row || !asked.has(claim.row))
      : ledger.residentsOn(row);
  const page = new Page<Allocation>(limit);
  let next: string | undefined;
  let examined = 0;
  let pauseAt = EXAMINED_PER_SLICE;
  for (let at = firstWhere(rows, (row) => rank[row]! >= after.rank); at < rows.length; at++) {
    const row = rows[at]!;
    if (examined > MOST_EXAMINED) return { allocations: page.items, next: writeCursor(core, row) };
    if (examined > pauseAt) {
      pauseAt = examined + EXAMINED_PER_SLICE;
      yield { allocations: page.items, next: writeCursor(core, row) };
    }
    examined += ledger.countOn(row);
    const from = rank[row] === after.rank ? after.instance : '';
    const wanted = guestsOn(row).filter((claim) => isWanted(claim) && claim.instance > from);
    for (const claim of wanted.sort((a, b) => compareText(a.instance, b.instance))) {
      if (page.endsSlice()) yield { allocations: page.items, next };
      if (!page.add(() => flagged(core, claim))) return { allocations: page.items, next };
      next = writeCursor(core, row, claim.instance);
    }
  }
  return { allocations: page.items };
}

function rowsToSearch(core: Core, { host, instances, group }: Arguments<'allocations'>): readonly number[] {
  const { ledger, hosts } = core.state;
  if (host !== undefined) {
    const rows = rowsCalled(core, host);
    if (rows.length === 0) throw notFound('host', 'host', host);
    return inRankOrder(core, rows);
  }
  if (instances)
    return inRankOrder(
      core,
      instances.flatMap((id) => ledger.rowOf(id) ?? []),
    );
  return group === undefined
    ? hosts.inOrder()
    : inRankOrder(core, ledger.groups.get(group)?.byRow.keys() ?? []);
}

function flagged({ state: { ledger } }: Core, claim: Claim): Allocation {
  const allocation = allocationOf(claim);
  const flags = [claim, ledger.arrivals.get(claim.instance)].flatMap((each) => [
    ...((each && ledger.violationsOn(each.row)?.ofInstance.get(claim.instance)) ?? []),
  ]);
  return flags.length > 0 ? { ...allocation, flags: [...new Set(flags)].sort() } : allocation;
}
