// A packing in which every host has a level: a whole number that rises as guests leave it. It keeps each host's level
// and room up to date as items move, and can take moves back.
import type { Item, Packing } from './packing.js';

export interface Levels {
  /** A host's level with what it uses now. */
  of(host: number): number;
  /** The most that it may use of a dimension at a level; negative if it cannot have that level. */
  ceiling(host: number, level: number, dimension: number): number;
}

export class Levelled {
  /** The sum of the levels. */
  total = 0;
  /** The work done so far, in about the time of looking at one host. */
  effort = 0;
  protected levels!: Levels;
  protected readonly width: number;
  protected readonly hosts: number;
  protected readonly level: Float64Array;
  /** What a host can take and keep its level: in all, and of that, what can arrive in this wave. */
  protected readonly slack: Float64Array;
  protected readonly room: Float64Array;
  /** About how many guests must leave for the next level. */
  protected readonly distance: Float64Array;
  /** Each move since it was last emptied, with the host that the item left. */
  protected readonly journal: { item: Item; from: number }[] = [];

  constructor(readonly packing: Packing) {
    const { dimensions, rows, used } = packing;
    this.width = dimensions.length;
    this.hosts = rows.length;
    this.level = new Float64Array(rows.length);
    this.distance = new Float64Array(rows.length);
    this.slack = new Float64Array(used.length);
    this.room = new Float64Array(used.length);
  }

  aimAt(levels: Levels): void {
    this.levels = levels;
    for (let host = 0; host < this.hosts; host++) this.refresh(host);
  }

  /** Where each item is that is not at home. */
  save(): Map<Item, number> {
    return new Map(this.packing.away.map((item) => [item, item.at]));
  }

  restore(saved: ReadonlyMap<Item, number>): void {
    for (const item of [...this.packing.away]) this.place(item, item.home);
    for (const [item, host] of saved) this.place(item, host);
  }

  /** The hosts that have a higher level, the nearest to it first. */
  wanting(): number[] {
    const { distance } = this;
    return [...distance.keys()]
      .filter((host) => distance[host]! < Infinity)
      .sort((a, b) => distance[a]! - distance[b]!);
  }

  /** Brings all of a host's guests back. */
  giveUp(host: number): void {
    for (const item of this.packing.residentsOf(host)) if (item.at !== host) this.move(item, host);
  }

  /** Takes back every move that the sum, up to `wanted`, can do without. */
  prune(wanted: number): void {
    const goal = Math.min(this.total, wanted);
    for (let before = Infinity; this.packing.moves < before;) {
      before = this.packing.moves;
      for (const item of this.packing.away.toSorted((a, b) => b.memoryMb - a.memoryMb)) {
        const { at } = item;
        this.place(item, item.home);
        if (this.total < goal) this.place(item, at);
      }
    }
  }

  /** Brings back those of a host's guests that it has room for at its level. */
  protected recall(host: number): void {
    for (const item of this.packing.residentsOf(host))
      if (item.at !== host && fits(item, this.slack, host)) this.move(item, host);
  }

  protected move(item: Item, to: number): void {
    this.journal.push({ item, from: item.at });
    this.place(item, to);
  }

  protected undo(begun: number): void {
    while (this.journal.length > begun) {
      const { item, from } = this.journal.pop()!;
      this.place(item, from);
    }
  }

  private place(item: Item, to: number): void {
    const from = item.at;
    this.packing.move(item, to);
    this.refresh(from);
    this.refresh(to);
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
}

export function fits({ size }: Item, space: Float64Array, host: number): boolean {
  const first = host * size.length;
  for (let d = 0; d < size.length; d++) if (size[d]! > space[first + d]!) return false;
  return true;
}
