// The search that balances, consolidates and makes room. Each of those gives every host a whole number, its level,
// which rises as guests leave, and wants the highest sum of levels for the moves that it may make.
//
// It first raises hosts greedily, the cheapest first. Then it repeats a small change (undo a host, raise one, push a
// guest onto a third that must then shed its own) and keeps the change unless it did harm. Its chance is seeded, and its
// effort is counted in hosts looked at, never in time, so the same state gives the same plan.
import TinyQueue from 'tinyqueue';
import type { Item, Packing } from './packing.js';
import type { Pace } from './pace.js';

export interface Levels {
  /** A host's level with what it uses now. */
  of(host: number): number;
  /** The most that it may use of a dimension at a level; negative if it cannot have that level. */
  ceiling(host: number, level: number, dimension: number): number;
}

const NOWHERE = -1;
/** A guest gets the tightest of the first few hosts that can take it. */
const HOSTS_COMPARED = 12;
/** What moving the memory of an average guest costs, in moves. */
const MEMORY_WEIGHT = 0.05;
/** A change may be kept though it costs up to this many moves more, early in the search. */
const TOLERANCE = 1.3;
/** The effort of one change apart from the hosts that it looks at. */
const EFFORT_PER_CHANGE = 100;

export class Repack {
  /** The sum of the levels. */
  total = 0;
  effort = 0;
  private levels!: Levels;
  private readonly width: number;
  private readonly hosts: number;
  private readonly level: Float64Array;
  /** What a host can take and keep its level: in all, and of that, what can arrive in this wave. */
  private readonly slack: Float64Array;
  private readonly room: Float64Array;
  /** About how many guests must leave for the next level. */
  private readonly distance: Float64Array;
  /** The size of an average guest. */
  private readonly unit: readonly number[];
  private readonly memoryCost: number;
  private readonly journal: [Item, number][] = [];
  private seed = 1;

  constructor(
    readonly packing: Packing,
    private readonly maxMoves: number,
    private readonly pace: Pace,
  ) {
    const { dimensions, rows, used } = packing;
    const width = (this.width = dimensions.length);
    this.hosts = rows.length;
    [this.level, this.distance] = [new Float64Array(this.hosts), new Float64Array(this.hosts)];
    [this.slack, this.room] = [new Float64Array(used.length), new Float64Array(used.length)];
    const sums = dimensions.map((_, d) => rows.reduce((sum, _, host) => sum + used[host * width + d]!, 0));
    this.unit = sums.map((sum) => sum / sums.at(-1)! || 1);
    this.memoryCost = MEMORY_WEIGHT / (this.unit[dimensions.indexOf('MEMORY_MB')] ?? Infinity);
  }

  aimAt(levels: Levels): void {
    this.levels = levels;
    for (let host = 0; host < this.hosts; host++) this.refresh(host);
    this.effort += this.hosts;
  }

  /** Where each item is that is not at home. */
  save(): Map<Item, number> {
    return new Map(this.packing.away.map((item) => [item, item.at]));
  }

  restore(saved: ReadonlyMap<Item, number>): void {
    for (const item of [...this.packing.away]) this.move(item, item.home);
    for (const [item, host] of saved) this.move(item, host);
    this.journal.length = 0;
  }

  /** The hosts that have a higher level, the nearest to it first. */
  wanting(): number[] {
    const { distance } = this;
    return [...distance.keys()]
      .filter((host) => distance[host]! < Infinity)
      .sort((a, b) => distance[a]! - distance[b]!);
  }

  /** Raises one host by a level, or changes nothing. */
  tryRaise(host: number, mostMoves = this.maxMoves): boolean {
    this.journal.length = 0;
    if (this.raise(host, 0, undefined, mostMoves) && this.packing.moves <= mostMoves) return true;
    this.undo(0);
    return false;
  }

  /** Whether it could, with no limit on moves. */
  canRaise(host: number): boolean {
    const isRaised = this.tryRaise(host, Infinity);
    this.undo(0);
    return isRaised;
  }

  /** Raises hosts until the sum is `wanted`, the cheapest first. Each is first tried for its distance over `optimism`. */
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
    for (let next; this.total < wanted && packing.moves < this.maxMoves && (next = queue.pop());) {
      const { host, cost } = next;
      if (this.pace.isLate()) return;
      if (distance[host] === Infinity) continue;
      const allowed = Math.min(this.maxMoves, packing.moves + cost);
      if (this.tryRaise(host, allowed)) queue.push(entry(host));
      else if (allowed < this.maxMoves && this.wasShortOfMoves) queue.push(entry(host, cost + 1));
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
      if (changes % 64 === 0 && this.pace.isLate()) break;
      if (changes % 1024 === 0) this.pace.progress(1 - (end - this.effort) / effort / 2);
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

  /** Takes back every move that the sum, up to `wanted`, can do without. */
  prune(wanted: number): void {
    const goal = Math.min(this.total, wanted);
    for (let before = Infinity; this.packing.moves < before;) {
      before = this.packing.moves;
      for (const item of this.packing.away.toSorted((a, b) => b.memoryMb - a.memoryMb)) {
        this.journal.length = 0;
        this.move(item, item.home);
        if (this.total < goal) this.undo(0);
      }
    }
  }

  /** Sends an item that is away to another host that keeps its level, the one that `score`s lowest. */
  reroute(item: Item, score?: (host: number) => number): boolean {
    const host = this.hostFor(item, this.room, score);
    if (host !== NOWHERE) this.move(item, host);
    return host !== NOWHERE;
  }

  /** Brings all of a host's guests back. */
  giveUp(host: number): void {
    for (const item of this.packing.nativesOf(host)) if (item.at !== host) this.move(item, host);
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

  /** Why the last `raise` failed. */
  private wasShortOfMoves = false;

  /** Moves guests off a host until it has the next level. With `pushed`, other hosts may lose theirs, and are listed. */
  private raise(host: number, noise: number, pushed?: number[], mostMoves = Infinity): boolean {
    const { packing, width } = this;
    const goal = this.level[host]! + 1;
    this.wasShortOfMoves = false;
    if (this.distance[host] === Infinity) return false;
    const items = packing.nativesOf(host).filter(({ at }) => at === host);
    items.push(...packing.visitors[host]!);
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
      if (packing.moves > mostMoves + 1) return !(this.wasShortOfMoves = true);
    }
    this.recall(host);
    this.wasShortOfMoves = true;
    return true;
  }

  /** Takes the smallest item that is enough or, if none is, the one that helps most. One that has moved costs no move. */
  private takeBest(items: Item[], excess: readonly number[], noise: number): Item | undefined {
    let [best, bestScore] = [NOWHERE, -Infinity];
    this.effort += items.length;
    for (let at = 0; at < items.length; at++) {
      const item = items[at]!;
      let [help, need, bulk] = [0, 0, 0];
      for (let d = 0; d < excess.length; d++) {
        const size = item.size[d]! / this.unit[d]!;
        const over = Math.max(0, excess[d]! / this.unit[d]!);
        help += Math.min(size, over);
        need += over;
        bulk += size;
      }
      if (help === 0) continue;
      const worth = help === need ? 1.5 + 1 / bulk : help / need + bulk / 1e4;
      const score = worth / item.party.length + (item.at === item.home ? 0 : 1) + noise * this.random() ** 6;
      if (score > bestScore) [best, bestScore] = [at, score];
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
        if (!packing.accepts(item, host) || packing.isShunned(item, host)) continue;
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

  /** Brings back those of a host's guests that it has room for at its level. */
  private recall(host: number): void {
    for (const item of this.packing.nativesOf(host))
      if (item.at !== host && fits(item, this.slack, host)) this.move(item, host);
  }

  private move(item: Item, to: number): void {
    const from = item.at;
    this.journal.push([item, from]);
    this.packing.move(item, to);
    this.refresh(from);
    this.refresh(to);
  }

  private undo(begun: number): void {
    while (this.journal.length > begun) {
      this.move(...this.journal.pop()!);
      this.journal.pop();
    }
  }

  private refresh(host: number): void {
    const { levels, width, packing } = this;
    const level = levels.of(host);
    this.total += level - this.level[host]!;
    this.level[host] = level;
    const guests = packing.used[(host + 1) * width - 1]!;
    let distance = 0;
    for (let d = 0, at = host * width; d < width; d++, at++) {
      const used = packing.used[at]!;
      this.slack[at] = Math.max(0, levels.ceiling(host, level, d) - used);
      this.room[at] = Math.min(this.slack[at]!, packing.headroom[at]!);
      const next = levels.ceiling(host, level + 1, d);
      if (next < used) distance = Math.max(distance, next < 0 ? Infinity : ((used - next) * guests) / used);
    }
    this.distance[host] = distance;
    this.effort += width;
  }

  /** From 0 up to 1, by xorshift. */
  private random(): number {
    this.seed ^= this.seed << 13;
    this.seed ^= this.seed >>> 17;
    this.seed ^= this.seed << 5;
    return (this.seed >>> 0) / 2 ** 32;
  }
}

function fits({ size }: Item, space: Float64Array, host: number): boolean {
  const first = host * size.length;
  for (let d = 0; d < size.length; d++) if (size[d]! > space[first + d]!) return false;
  return true;
}
