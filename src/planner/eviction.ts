// Makes room on one host by moving guests off it. What is enough is asked of the scheduler itself, so this serves pins,
// pages, devices and groups too. As in Kubernetes' preemption, every guest is taken off, and those that are not in the
// way are put back.
import { chunksOf } from '../model/primitives.js';
import type { Claim } from '../model/records.js';
import type { Candidates } from '../scheduler/candidates.js';
import { affinityDomains, peersOf } from './moves.js';
import { hardestFirst, memoryOf, type Party, type Reason, type Trial } from './trial.js';

const HOSTS_COMPARED = 8;
const MOST_FRUITLESS = 64;

/** The guests of a host that a plan may move of its own accord, in parties, largest first. */
export function partiesOn(trial: Trial, row: number): Party[] {
  const residents = trial.scheduler.state.ledger.residentsOn(row).sort(hardestFirst);
  const ties = residents.filter((claim) => peersOf(claim, 'same_host').length > 0);
  const tied = new Set(ties.flatMap((claim) => [claim.instance, ...peersOf(claim, 'same_host')]));
  const parties = new Map<Claim | string, Claim[]>();
  for (const claim of residents) {
    // Members of a group that is bound to a rack can move within it one by one.
    const key = affinityDomains(trial.scheduler, claim)?.(row) === row ? claim.group! : claim;
    if (!parties.get(key)?.push(claim)) parties.set(key, [claim]);
  }
  return [...parties.values()].filter((party) =>
    party.every((claim) => trial.isMovable(claim) && !tied.has(claim.instance)),
  );
}

/** The guests that some guest of this host was placed apart from. The scheduler checks only the other direction. */
export function shunnedOn({ scheduler }: Trial, row: number): string[] {
  return scheduler.state.ledger.residentsOn(row).flatMap((claim) => peersOf(claim, 'different_host'));
}

/** The hosts whose descriptions suit a guest, those that lack the least first. `copies` of it are to fit on each. */
export function prospects(
  { compiled }: Candidates,
  { scheduler }: Trial,
  rows: readonly number[],
  copies: (row: number) => number,
): number[] {
  const { table } = scheduler.hosts;
  const needs = Object.entries(compiled.guest.spec.resources).flatMap(([resource, amount]) => {
    const columns = table.columnsOf(resource);
    return columns ? [{ ...columns, amount }] : [];
  });
  const found: { row: number; lack: number }[] = [];
  for (const row of rows) {
    if (!compiled.requestClass.described.every((step) => step.passes(row))) continue;
    let lack = 0;
    for (const { limit, used, amount } of needs) {
      const wanted = amount * copies(row);
      // A class that the host lacks may come from another provider.
      if (limit[row] === 0) lack += 1;
      else if (wanted > limit[row]!) lack = Infinity;
      else lack += Math.max(0, used[row]! + wanted - limit[row]!) / amount;
    }
    if (lack < Infinity) found.push({ row, lack });
  }
  return found.sort((a, b) => a.lack - b.lack).map(({ row }) => row);
}

/** Sets of parties whose leaving would be enough, and that have no party to spare. */
function evictions(trial: Trial, row: number, isEnough: () => boolean): Party[][] {
  const { transaction, state } = trial.scheduler;
  const without = <T>(parties: readonly Party[], ask: () => T): T => {
    const begun = transaction.begin();
    for (const { instance } of parties.flat())
      transaction.remove(state.ledger.claims.slotOf(instance), 'released');
    const answer = ask();
    transaction.rollBack(begun);
    return answer;
  };
  const all = partiesOn(trial, row);
  if (!without(all, isEnough)) return [];
  const parties = all.filter((party) => trial.choose(party[0]!, undefined, party));
  if (parties.length < all.length && !without(parties, isEnough)) return [];

  const inTheWay = (order: readonly Party[]) =>
    without(order, () =>
      order.filter((party) => {
        const begun = transaction.begin();
        for (const claim of party) transaction.put(claim);
        if (isEnough()) return false;
        transaction.rollBack(begun);
        return true;
      }),
    );
  const smallest = parties.findLast((party) => without([party], isEnough));
  const sets = [
    ...(smallest ? [[smallest]] : []),
    inTheWay(parties.toReversed()).reverse(),
    inTheWay(parties),
  ];
  return sets.filter((set) => set.length > 0 && set.flat().length <= trial.movesLeft);
}

/**
 * Ways to clear enough of one of `rows`, the cheapest first among each few hosts. The caller adds to `changed` the
 * hosts that a way has changed, whose other ways are then passed over. It ends when many hosts in a row gave nothing.
 */
export function* waysToClear(
  trial: Trial,
  rows: readonly number[],
  isEnough: (row: number) => boolean,
  changed: ReadonlySet<number> = new Set(),
): Iterable<{ row: number; parties: Party[] }> {
  let fruitless = 0;
  for (const some of chunksOf(rows, HOSTS_COMPARED)) {
    if (fruitless >= MOST_FRUITLESS || trial.pace.isLate()) return;
    const ways = some
      .filter((row) => !changed.has(row))
      .flatMap((row) => evictions(trial, row, () => isEnough(row)).map((parties) => ({ row, parties })))
      .sort((a, b) => cheapestFirst(a.parties, b.parties));
    const { size } = changed;
    for (const way of ways) if (!changed.has(way.row)) yield way;
    fruitless = changed.size > size ? 0 : fruitless + some.length;
  }
}

function cheapestFirst(a: readonly Party[], b: readonly Party[]): number {
  return a.flat().length - b.flat().length || memoryOf(a.flat()) - memoryOf(b.flat());
}

/** Moves a party to the scheduler's choice among the hosts that `mayTake` it. */
export function evict(
  trial: Trial,
  party: Party,
  reason: Reason,
  mayTake: (row: number) => boolean = () => true,
): boolean {
  const spurned = new Set<number>();
  for (;;) {
    const mark = trial.mark();
    if (!trial.open(party, reason, (row) => !spurned.has(row) && mayTake(row))) return false;
    const clash = trial.steps
      .at(-1)!
      .moves.find(({ claim, to }) => shunnedOn(trial, to).includes(claim.instance));
    if (clash === undefined) return true;
    trial.rollBack(mark);
    spurned.add(clash.to);
  }
}
