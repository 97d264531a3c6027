// Reads hosts' points off the shared columns. All that a host's description settles is kept side by side, so
// that after a claim or release only the usage columns are read, which were just written.
import type { HostTable, ResourceColumns } from '../../fleet/host-table.js';
import { STANDARD_CLASSES } from '../../fleet/layout.js';
import { prefetch } from '../../fleet/prefetch.js';
import type { Balance, ColumnWeigher, RawValue } from '../../weighers/weigher.js';
import { FREE_SLOTS, highSlot, NO_SLOT, type PointLayout } from './points.js';

export interface Column {
  readonly weigher: ColumnWeigher;
  readonly raw: RawValue;
  /** Absent if the value follows from the description alone. */
  readonly balance: Balance | undefined;
}

/** A column that has one value on all hosts. It costs little until one differs. */
export interface Dormant {
  readonly column: Column;
  readonly value: number;
}

// What is kept of a host: its negated rank, each standard class's limit and `max_unit`, and each balance's start.
const RANK = 0;
const LIMITS = 1;
const STARTS = LIMITS + 2 * FREE_SLOTS;

export class Gauge {
  private readonly free: readonly ResourceColumns[];
  /** The dimensions, and then the dormant columns that follow usage. */
  private readonly watched: readonly Column[];
  private readonly dormantValues: readonly number[];
  private readonly width: number;
  private readonly kept: Float64Array;

  constructor(
    private readonly table: HostTable,
    private readonly layout: PointLayout,
    dimensions: readonly Column[],
    private readonly dormant: readonly Dormant[],
  ) {
    const restless = dormant.filter(({ column }) => column.balance);
    this.free = STANDARD_CLASSES.map((name) => table.resources.get(name)!);
    this.watched = [...dimensions, ...restless.map(({ column }) => column)];
    this.dormantValues = restless.map(({ value }) => value);
    this.width = STARTS + this.watched.length;
    this.kept = new Float64Array(table.layout.rows * this.width);
  }

  /** Whether a point's free slots settle the standard classes for this host: it has no `min_unit` or `step_size`. */
  hasPlainUnits(row: number): boolean {
    return this.free.every(({ minUnit, stepSize }) => minUnit[row]! <= 1 && stepSize[row]! <= 1);
  }

  /** Whether this host has every dormant column's value. */
  wakesNone(row: number): boolean {
    return this.dormant.every(({ column, value }) => column.raw(row) === value);
  }

  /** Takes in a new description. */
  describe(row: number): void {
    const { kept, free, watched } = this;
    const at = row * this.width;
    kept[at + RANK] = -this.table.facts.rank[row]!;
    for (let slot = 0; slot < FREE_SLOTS; slot++) {
      kept[at + LIMITS + 2 * slot] = free[slot]!.limit[row]!;
      kept[at + LIMITS + 2 * slot + 1] = free[slot]!.maxUnit[row]!;
    }
    for (let d = 0; d < watched.length; d++)
      kept[at + STARTS + d] = (watched[d]!.balance?.start ?? watched[d]!.raw)(row);
  }

  /** Writes all of a host's point but its score, from `to` on. Returns false if a dormant column has woken. */
  measure(row: number, points: Float64Array, to: number): boolean {
    const { kept, free, watched } = this;
    const { dimensions, lowSlots, rankSlot } = this.layout;
    const at = row * this.width;
    points[to + rankSlot] = kept[at + RANK]!;
    for (let slot = 0; slot < FREE_SLOTS; slot++) {
      const limit = kept[at + LIMITS + 2 * slot]!;
      const left = limit === 0 ? 0 : limit - free[slot]!.used[row]!;
      const most = kept[at + LIMITS + 2 * slot + 1]!;
      points[to + slot] = left <= 0 ? 0 : left < most ? left : most;
    }
    for (let d = 0; d < watched.length; d++) {
      const { balance } = watched[d]!;
      let raw = kept[at + STARTS + d]!;
      if (balance !== undefined) {
        raw += balance.sign * balance.used[row]!;
        if (raw < balance.least) raw = balance.least;
      }
      if (d >= dimensions) {
        if (raw !== this.dormantValues[d - dimensions]) return false;
        continue;
      }
      points[to + highSlot(d)] = raw;
      if (lowSlots[d] !== NO_SLOT) points[to + lowSlots[d]!] = -raw;
    }
    return true;
  }

  /** Draws into the cache what measuring these hosts will read, apart from what a charge has. */
  prefetch(rows: readonly number[]): void {
    const { kept, width, watched } = this;
    for (let offset = 0; offset < width + 7; offset += 8)
      prefetch(kept, rows, width, Math.min(offset, width - 1));
    for (let d = this.layout.dimensions; d < watched.length; d++) prefetch(watched[d]!.balance!.used, rows);
  }
}
