// The search that balances, consolidates and makes room. Each of those gives every host a whole number, its level,
// which rises as guests leave, and wants the highest sum of levels for the moves that it may make.
//
// It first raises hosts greedily, the cheapest first. Then it repeats a small change (undo a host, raise one, push a
// guest onto a third that must then shed its own) and keeps the change unless it did harm. Its chance is seeded, and its
// effort is counted in hosts looked at, never in time, so the same state gives the same plan.
import TinyQueue from 'tinyqueue';
import { fits, Levelled } from './levelled.js';
import type { Item, Packing } from './packing.js';
import type { Deadline } from './deadline.js';

const NOWHERE = -1;
/** A guest gets the tightest of the first few hosts that can take it. */
const HOSTS_COMPARED = 12;
/** What moving the memory of an average guest costs, in moves. */
const MEMORY_WEIGHT = 0.05;
/** A change may be kept though it costs up to this many moves more, early in the search. */
const TOLERANCE = 1.3;
/** The share of guests that chance favours when one is picked to leave. */
const LUCKY = 0.25;
/** The effort of one change apart from the hosts that it looks at. */
const EFFORT_PER_CHANGE = 100;
/** About what it takes, in a large fleet, to make a move of the model real and rehearse it. */
const MS_PER_MOVE = 0.3;

export class Repack extends Levelled {
  /** The size of an average guest. */
  private readonly unit: readonly number[];
  private readonly memoryCost: number;
  private seed = 1;

  constructor(
    packing: Packing,
    private readonly maxMoves: number,
    private readonly deadline: Deadline,
  ) {
    super(packing);
    const { dimensions, rows, used } = packing;
    const sums = dimensions.map((_, d) =>
      rows.reduce((sum, _, host) => sum + used[host * this.width + d]!, 0),
    );
    this.unit = sums.map((sum) => sum / sums.at(-1)! || 1);
    this.memoryCost = MEMORY_WEIGHT / (this.unit[dimensions.indexOf('MEMORY_MB')] ?? Infinity);
  }

  private isLate(): boolean {
    return this.deadline.isLate(this.packing.moves * MS_PER_MOVE);
  }

  raiseIfAffordable(host: number): boolean {
    const left = this.maxMoves - this.packing.moves;
    const cost = this.tryRaise(host, left);
    return cost <= left && cost < Infinity;
  }

  canRaise(host: number): boolean {
    return this.tryRaise(host, -Infinity) < Infinity;
  }

  /** The moves that raising a host by a level takes, or Infinity. It is done only if they are at most `most`. */
  private tryRaise(host: number, most: number): number {
    const before = this.packing.moves;
    this.journal.length = 0;
    const cost = this.raise(host) ? this.packing.moves - before : Infinity;
    if (cost === Infinity || cost > most) this.undo(0);
    return cost;
  }

  /** Raises hosts until the sum is `wanted`, the cheapest first. A host's cost is guessed as its distance over `optimism`. */
  fill(wanted: number, optimism = 1): void {
    const { packing, distance } = this;
    const entry = (host: number, cost = Math.ceil(distance[host]! / optimism)) => ({
      host,
      cost,
      near: distance[host]!,
    });
    const queue = new TinyQueue(
      this.wanting().map((host) => entry(host)),
      (a, b) => a.cost - b.cost || a.near - b.near || a.host - b.host,
    );
    for (let next; this.total < wanted && (next = queue.pop()) && !this.isLate();) {
      const { host, cost: guessed } = next;
      if (guessed > this.maxMoves - packing.moves) return;
      const cost = this.tryRaise(host, guessed);
      const again = cost <= guessed ? entry(host) : entry(host, cost);
      if (again.cost < Infinity) queue.push(again);
    }
  }

  /** Changes the packing until `effort` has been spent or `isDone`. Levels beyond `wanted` count for nothing. */
  improve(effort: number, wanted: number, isDone = () => false): void {
    const { packing } = this;
    const cost = () => packing.moves + packing.memoryMb * this.memoryCost;
    const gain = () => Math.min(this.total, wanted);
    const end = this.effort + effort;
    let best = { gain: gain(), cost: cost(), saved: this.save() };
    for (let changes = 0; this.effort < end && !isDone(); changes++) {
      if (changes % 64 === 0 && this.isLate()) break;
      if (changes % 1024 === 0) this.deadline.progress(1 - (end - this.effort) / effort / 2);
      const [gainBefore, costBefore] = [gain(), cost()];
      this.journal.length = 0;
      this.effort += EFFORT_PER_CHANGE;
      this.change(wanted);
      const tolerated = (TOLERANCE * this.random() ** 8 * (end - this.effort)) / effort;
      if (gain() < gainBefore || (gain() === gainBefore && cost() > costBefore + tolerated)) this.undo(0);
      else if (gain() > best.gain || cost() < best.cost - 1e-9) {
        best = { gain: gain(), cost: cost(), saved: this.save() };
        this.effort += packing.away.length;
      }
    }
    if (!isDone()) this.restore(best.saved);
  }

  /** Sends an item that is away to another host that keeps its level, the one that `score`s lowest. */
  reroute(item: Item, score?: (host: number) => number): boolean {
    const host = this.hostFor(item, this.room, score);
    if (host !== NOWHERE) this.move(item, host);
    return host !== NOWHERE;
  }

  private change(wanted: number): void {
    const { packing } = this;
    const donor = () => packing.away[Math.floor(this.random() * packing.away.length)]!.home;
    let host = this.total < wanted && this.random() < 0.6 ? this.promisingHost() : NOWHERE;
    if (host === NOWHERE && packing.away.length === 0) return;
    let goal = this.level[host]! + 1;
    if (host === NOWHERE) {
      goal = this.level[(host = donor())]!;
      this.giveUp(host);
      const other = this.random() < 0.3 ? this.promisingHost() : NOWHERE;
      if (other !== NOWHERE && other !== host) goal = this.level[(host = other)]! + 1;
    }
    const pushed: number[] = [];
    while (this.level[host]! < goal) if (!this.raise(host, 1, pushed)) return this.undo(0);
    for (const each of pushed) {
      const begun = this.journal.length;
      if (this.raise(each, 1, pushed.length < 3 && this.random() < 0.3 ? pushed : undefined)) continue;
      this.undo(begun);
      this.recall(each);
    }
    while (packing.moves > this.maxMoves) this.giveUp(donor());
  }

  /** The nearest to its next level of a few hosts that have one. */
  private promisingHost(): number {
    const { distance, hosts } = this;
    let best = NOWHERE;
    for (let found = 0, tries = 0; found < 3 && tries < hosts; tries++, this.effort++) {
      const host = Math.floor(this.random() * hosts);
      if (distance[host] === Infinity) continue;
      found++;
      if (best === NOWHERE || distance[host]! < distance[best]!) best = host;
    }
    return best;
  }

  /** Moves guests off a host until it has the next level. With `pushed`, other hosts may lose theirs, and are listed. */
  private raise(host: number, noise = 0, pushed?: number[]): boolean {
    const { packing, width } = this;
    const goal = this.level[host]! + 1;
    if (this.distance[host] === Infinity) return false;
    const items = packing.residentsOf(host).filter(({ at }) => at === host);
    items.push(...packing.arrivals[host]!);
    const excess = new Array<number>(width);
    while (this.level[host]! < goal) {
      for (let d = 0; d < width; d++)
        excess[d] = packing.used[host * width + d]! - this.levels.ceiling(host, goal, d);
      const item = this.takeBest(items, excess, noise);
      if (item === undefined) return false;
      const isHome = item.home !== host && fits(item, this.slack, item.home);
      let to = isHome ? item.home : this.hostFor(item, this.room);
      if (to === NOWHERE && pushed && this.random() < 0.5) {
        to = this.hostFor(item, packing.headroom, (each) => this.overshoot(item, each));
        if (to !== NOWHERE) pushed.push(to);
      }
      if (to !== NOWHERE) this.move(item, to);
    }
    this.recall(host);
    return true;
  }

  /** Takes the smallest item that is enough or, if none is, the one that helps most. One that has moved costs no move. */
  private takeBest(items: Item[], excess: readonly number[], noise: number): Item | undefined {
    let best = NOWHERE;
    let bestScore = -Infinity;
    this.effort += items.length;
    for (let at = 0; at < items.length; at++) {
      const item = items[at]!;
      let help = 0;
      let need = 0;
      let bulk = 0;
      for (let d = 0; d < excess.length; d++) {
        const size = item.size[d]! / this.unit[d]!;
        const over = Math.max(0, excess[d]! / this.unit[d]!);
        help += Math.min(size, over);
        need += over;
        bulk += size;
      }
      if (help === 0) continue;
      const worth = help === need ? 1.5 + 1 / bulk : help / need + bulk / 1e4;
      const luck = noise && this.random() < LUCKY ? noise * this.random() : 0;
      const score = worth / item.gang.length + (item.at === item.home ? 0 : 1) + luck;
      if (score <= bestScore) continue;
      best = at;
      bestScore = score;
    }
    return best === NOWHERE ? undefined : items.splice(best, 1)[0];
  }

  private hostFor(
    item: Item,
    space: Float64Array,
    score = (host: number) => this.leftOver(item, host),
  ): number {
    const { packing, hosts } = this;
    let [best, bestScore] = [NOWHERE, Infinity];
    let host = Math.floor(this.random() * hosts);
    let seen = 0;
    for (
      let found = 0;
      seen < hosts && found < HOSTS_COMPARED;
      seen++, host = host + 1 === hosts ? 0 : host + 1
    ) {
      if (!fits(item, space, host) || host === item.at || host === item.home) continue;
      const value = score(host);
      if (value < bestScore) {
        this.effort += 4;
        if (!packing.accepts(item, host) || packing.isAvoided(item, host)) continue;
        [best, bestScore] = [host, value];
      }
      found++;
    }
    this.effort += seen;
    return best;
  }

  /** The room that would be left, in average guests. */
  private leftOver({ size }: Item, host: number): number {
    let sum = 0;
    for (let d = 0; d < size.length; d++) {
      const left = this.room[host * size.length + d]! - size[d]!;
      if (left < Infinity) sum += left / this.unit[d]!;
    }
    return sum;
  }

  /** What the host would have to shed to keep its level. */
  private overshoot({ size }: Item, host: number): number {
    let sum = 0;
    for (let d = 0; d < size.length; d++)
      sum += Math.max(0, size[d]! - this.slack[host * size.length + d]!) / this.unit[d]!;
    return sum * (1 + this.random());
  }

  /** From 0 up to 1, by xorshift. */
  private random(): number {
    this.seed ^= this.seed << 13;
    this.seed ^= this.seed >>> 17;
    this.seed ^= this.seed << 5;
    return (this.seed >>> 0) / 2 ** 32;
  }
}
