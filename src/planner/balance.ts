// Lowers the fullest hosts. A host has level 1 if it is no fuller than a target, and the search looks for the lowest
// target at which all hosts have it.
import { STANDARD_CLASSES } from '../fleet/layout.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import type { Item } from './packing.js';
import { rearrange } from './rearrange.js';
import type { Repack } from './repack.js';
import type { Trial } from './trial.js';

/** Halving stops within this share of what has been gained, or at a gap too small to show. */
const PRECISION = 0.01;
const SMALLEST_GAP = 1e-5;
/** Hosts that cannot be lowered by this much are set aside, and the rest are lowered if they can be by as much. */
const WORTHWHILE = 0.05;
const MOST_ROUNDS = 4;
const ROUNDING = 1e-9;

/** The highest share of any standard class that is in use on any of these hosts. */
export function peakUse({ hosts: { table } }: Scheduler, rows: readonly number[]): number {
  let peak = 0;
  for (const name of STANDARD_CLASSES) {
    const { limit, used } = table.columnsOf(name)!;
    for (const row of rows) if (limit[row]! > 0) peak = Math.max(peak, used[row]! / limit[row]!);
  }
  return peak;
}

export function balance(trial: Trial, rows: readonly number[]): void {
  const solve = (search: Repack, effort: number) => new Balancer(search, effort, trial).solve();
  const before = peakUse(trial.scheduler, rows);
  // A guest may take more of its new host than of its old one, as whole cores, which the model does not see.
  trial.atomically(() => {
    rearrange(trial, { purpose: 'balance', rows, solve });
    return peakUse(trial.scheduler, rows) <= before;
  });
}

class Balancer {
  private readonly hosts: number[];
  /** Hosts that are set aside, with the fullness that each may keep. */
  private readonly aside = new Map<number, number>();

  constructor(
    private readonly search: Repack,
    private readonly effort: number,
    private readonly trial: Trial,
  ) {
    this.hosts = [...search.packing.rows.keys()];
  }

  solve(): number {
    const { search, hosts } = this;
    const { packing } = search;
    for (let round = 1; ; round++) {
      const [before, peak] = [search.save(), this.peak()];
      this.bisect();
      this.descend(this.effort / round ** 2);
      if (round > 1 && this.peak() > peak - WORTHWHILE) search.restore(before);
      if (round === MOST_ROUNDS || packing.moves === this.trial.movesLeft || !this.setAside()) break;
    }
    this.aimAt(this.peak());
    search.improve(this.effort / 8, hosts.length);
    // Guests were packed tightly to leave room for others. Now each can have a roomy host.
    for (const item of [...packing.away]) search.reroute(item, (host) => packing.fullness(host));
    return hosts.length;
  }

  private peak(): number {
    const { packing } = this.search;
    return this.hosts.reduce(
      (peak, host) => (this.aside.has(host) ? peak : Math.max(peak, packing.fullness(host))),
      0,
    );
  }

  private aimAt(target: number): void {
    const { packing } = this.search;
    const { limit, dimensions } = packing;
    const targets = Float64Array.from(
      this.hosts,
      (host) => Math.max(0, this.aside.get(host) ?? target) + ROUNDING,
    );
    this.search.aimAt({
      of: (host) => Number(packing.fullness(host) <= targets[host]!),
      // A host above its target takes no guest.
      ceiling: (host, level, d) => (level === 1 ? limit[host * dimensions.length + d]! * targets[host]! : -1),
    });
  }

  /** The lowest target that one greedy pass reaches. */
  private bisect(): void {
    const { search, trial } = this;
    const start = search.save();
    const peak = this.peak();
    let [low, high, best] = [0, peak, start];
    while (high - low > Math.max(SMALLEST_GAP, PRECISION * (peak - high)) && !trial.deadline.isLate()) {
      const target = (low + high) / 2;
      search.restore(start);
      this.aimAt(target);
      const fullestFirst = search.wanting().reverse();
      if (fullestFirst.every((host) => search.raiseIfAffordable(host)))
        [high, best] = [this.peak(), search.save()];
      else low = target;
      trial.deadline.progress((1 - (high - low)) ** 8 / 2);
    }
    search.restore(best);
  }

  /** Goes on from there, one peak at a time. */
  private descend(effort: number): void {
    const { search, hosts } = this;
    const end = search.effort + effort;
    const isReached = () => search.total === hosts.length;
    let best: Map<Item, number>;
    do {
      best = search.save();
      const peak = this.peak();
      if (peak === 0 || search.effort >= end) break;
      this.aimAt(peak - 100 * ROUNDING);
      search.improve(end - search.effort, hosts.length, isReached);
    } while (isReached());
    search.restore(best);
  }

  /** Sets aside the fullest hosts that could not be lowered even alone. Returns whether there were any. */
  private setAside(): boolean {
    const { search, aside } = this;
    const [known, end] = [aside.size, search.effort + this.effort];
    const target = this.peak() - WORTHWHILE;
    if (target <= 0) return false;
    this.aimAt(target);
    for (const host of search.wanting().reverse()) {
      if (search.effort > end || this.trial.deadline.isLate()) break;
      if (!search.canRaise(host)) aside.set(host, search.packing.fullness(host));
    }
    return aside.size > known;
  }
}
