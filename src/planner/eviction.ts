// Makes room on one host by moving guests off it. What is enough is asked of the scheduler itself, so this serves pins,
// pages, devices and groups too. As in Kubernetes' preemption, every guest is taken off, and those that are not in the
// way are put back.
import { chunksOf } from '../model/values.js';
import type { Claim } from '../model/records.js';
import type { Candidates } from '../scheduler/candidates.js';
import { affinityDomains, peersOf } from './moves.js';
import { hardestFirst, memoryOf, type Gang, type Reason, type Trial } from './trial.js';

const HOSTS_COMPARED = 8;
const MOST_FRUITLESS = 64;

/** The guests of a host that a plan may move of its own accord, in gangs, largest first. */
export function gangsOn(trial: Trial, row: number): Gang[] {
  const residents = trial.scheduler.state.ledger.residentsOn(row).sort(hardestFirst);
  const ties = residents.filter((claim) => peersOf(claim, 'same_host').length > 0);
  const tied = new Set(ties.flatMap((claim) => [claim.instance, ...peersOf(claim, 'same_host')]));
  const gangs = new Map<Claim | string, Claim[]>();
  for (const claim of residents) {
    // Members of a group that is bound to a rack can move within it one by one.
    const key = affinityDomains(trial.scheduler, claim)?.(row) === row ? claim.group! : claim;
    if (!gangs.get(key)?.push(claim)) gangs.set(key, [claim]);
  }
  return [...gangs.values()].filter((gang) =>
    gang.every((claim) => trial.isMovable(claim) && !tied.has(claim.instance)),
  );
}

/** The guests that some guest of this host was placed apart from. The scheduler checks only the other direction. */
export function avoidedOn({ scheduler }: Trial, row: number): string[] {
  return scheduler.state.ledger.residentsOn(row).flatMap((claim) => peersOf(claim, 'different_host'));
}

/** The hosts whose descriptions suit a guest, those that lack the least first. `copies` of it are to fit on each. */
export function nearestFits(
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

/** Sets of gangs whose leaving would be enough, and that have no gang to spare. */
function evictions(trial: Trial, row: number, isEnough: () => boolean): Gang[][] {
  const { transaction, state } = trial.scheduler;
  const without = <T>(gangs: readonly Gang[], ask: () => T): T => {
    const begun = transaction.begin();
    for (const { instance } of gangs.flat())
      transaction.remove(state.ledger.claims.slotOf(instance), 'released');
    const answer = ask();
    transaction.rollBack(begun);
    return answer;
  };
  const all = gangsOn(trial, row);
  if (!without(all, isEnough)) return [];
  const gangs = all.filter((gang) => trial.choose(gang[0]!, undefined, gang));
  if (gangs.length < all.length && !without(gangs, isEnough)) return [];

  const inTheWay = (order: readonly Gang[]) =>
    without(order, () =>
      order.filter((gang) => {
        const begun = transaction.begin();
        for (const claim of gang) transaction.put(claim);
        if (isEnough()) return false;
        transaction.rollBack(begun);
        return true;
      }),
    );
  const smallest = gangs.findLast((gang) => without([gang], isEnough));
  const sets = [...(smallest ? [[smallest]] : []), inTheWay(gangs.toReversed()).reverse(), inTheWay(gangs)];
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
): Iterable<{ row: number; gangs: Gang[] }> {
  let fruitless = 0;
  for (const some of chunksOf(rows, HOSTS_COMPARED)) {
    if (fruitless >= MOST_FRUITLESS || trial.deadline.isLate()) return;
    const ways = some
      .filter((row) => !changed.has(row))
      .flatMap((row) => evictions(trial, row, () => isEnough(row)).map((gangs) => ({ row, gangs })))
      .sort((a, b) => cheapestFirst(a.gangs, b.gangs));
    const { size } = changed;
    for (const way of ways) if (!changed.has(way.row)) yield way;
    fruitless = changed.size > size ? 0 : fruitless + some.length;
  }
}

function cheapestFirst(a: readonly Gang[], b: readonly Gang[]): number {
  return a.flat().length - b.flat().length || memoryOf(a.flat()) - memoryOf(b.flat());
}

/** Moves a gang to the scheduler's choice among the hosts that `mayTake` it. */
export function evict(
  trial: Trial,
  gang: Gang,
  reason: Reason,
  mayTake: (row: number) => boolean = () => true,
): boolean {
  const ruledOut = new Set<number>();
  for (;;) {
    const mark = trial.mark();
    if (!trial.open(gang, reason, (row) => !ruledOut.has(row) && mayTake(row))) return false;
    const clash = trial.steps
      .at(-1)!
      .moves.find(({ claim, to }) => avoidedOn(trial, to).includes(claim.instance));
    if (clash === undefined) return true;
    trial.rollBack(mark);
    ruledOut.add(clash.to);
  }
}
