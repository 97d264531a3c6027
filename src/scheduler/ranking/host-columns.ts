// The kernel's columns that are the same for every request. They are derived from the host table alone, and follow
// its change log.
import type { ResourceColumns } from '../../fleet/host-table.js';
import type { Hosts } from '../../fleet/hosts.js';
import { Flag, STANDARD_CLASSES } from '../../fleet/layout.js';
import { prefetch, PREFETCH_BATCH } from '../../fleet/prefetch.js';
import { multiplierOf, type Balance, type RawValue, type Weigher } from '../../weighers/weigher.js';
import { SCALES, type Address, type Kernel } from './kernel.js';
import { SlotOrder } from './slot-order.js';
import type { ActiveWeighers } from './active-weighers.js';

/** A column that only a host's description changes. */
interface FixedColumn {
  readonly column: Address;
  readonly raw: RawValue;
}

/** A column that follows usage: its balance, or `most` if that is less. */
interface UsageColumn extends Balance {
  readonly column: Address;
  readonly values: Float64Array;
  readonly most: RawValue;
}

const unlimited = () => Infinity;

export class HostColumns {
  readonly order: SlotOrder;
  /** See assembly/reference.ts. */
  readonly reference: Address;
  readonly ranks: Address;
  /** What one guest can be given of each of `STANDARD_CLASSES`. */
  readonly free: readonly Address[];
  /** Whether `free` settles if a host has room: none has ever had a `min_unit` or `step_size`. */
  hasPlainUnits = true;
  private readonly standard: readonly ResourceColumns[];
  private readonly multipliers = new Map<Weigher, Address>();
  private readonly fixed: FixedColumn[] = [];
  private readonly usage: UsageColumn[] = [];
  /** Each usage column's `start` and `most`, host by host, so that following a claim reads no description. */
  private readonly limits: Float64Array;
  /** Where `putUsage` finds a host's values. */
  private readonly next: Float64Array;
  private readonly referenceValues: Float64Array;
  private seen = 0;
  private seenDescribed = 0;

  /** Sets the kernel's first terms, those of the host weighers. */
  constructor(
    private readonly kernel: Kernel,
    private readonly hosts: Hosts,
    private readonly active: ActiveWeighers,
  ) {
    const { table, ofHosts, varying } = active;
    const { slots, run } = kernel;
    this.order = new SlotOrder(kernel, table);
    this.ranks = this.addFixed((row) => table.facts.rank[row]!);
    this.standard = STANDARD_CLASSES.map((name) => table.resources.get(name)!);
    this.free = this.standard.map(({ limit, used, maxUnit }) =>
      this.addUsage({ start: (row) => limit[row]!, sign: -1, used, least: 0 }, (row) => maxUnit[row]!),
    );
    for (const weigher of varying)
      this.multipliers.set(
        weigher,
        this.addFixed((row) => active.multiplierOn(row, weigher)),
      );
    for (const [index, { weigher, raw, balance }] of ofHosts.entries()) {
      const isFreeAmount = balance?.sign === -1 && weigher.scale === 'fromZero';
      this.setTerm(
        index,
        weigher,
        balance ? this.addUsage(balance, unlimited) : this.addFixed(raw),
        isFreeAmount,
      );
    }
    run.placeReference((this.reference = kernel.newColumn(0)), ofHosts.length);
    this.referenceValues = kernel.valuesOf(this.reference);
    const { length } = this.usage;
    const [columns, next] = [kernel.allocate(length * 4), kernel.allocate(length * 8)];
    kernel.wordsAt(columns, length).set(this.usage.map(({ column }) => column));
    run.placeUsage(columns, next, length);
    this.next = kernel.floatsAt(next, length);
    this.limits = new Float64Array(slots * 2 * length);
    this.fill();
  }

  setTerm(index: number, weigher: Weigher, values: Address, isInReference = false): void {
    const multiplier = multiplierOf(weigher, this.active.policy);
    const multipliers = this.multipliers.get(weigher) ?? 0;
    this.kernel.run.setTerm(index, values, multipliers, multiplier, SCALES[weigher.scale], isInReference);
  }

  catchUp(): void {
    const { changed, described } = this.hosts;
    if (this.seen === changed.generation) return;
    if (!changed.reaches(this.seen)) {
      for (let row = 0; row < this.kernel.slots; row++) this.order.describe(row);
      return this.fill();
    }
    if (this.seenDescribed !== described.generation) {
      for (const row of described.since(this.seenDescribed)) this.describe(row);
      this.seenDescribed = described.generation;
    }
    if (this.seen + 1 === changed.generation) return this.follow(changed.rowOf(++this.seen));
    while (this.seen < changed.generation) {
      const rows: number[] = [];
      while (this.seen < changed.generation && rows.length < PREFETCH_BATCH)
        rows.push(changed.rowOf(++this.seen));
      this.prefetch(rows);
      for (const row of rows) this.follow(row);
    }
  }

  private addFixed(raw: RawValue): Address {
    const column = this.kernel.newColumn(NaN);
    this.fixed.push({ column, raw });
    return column;
  }

  private addUsage({ start, sign, used, least }: Balance, most: RawValue): Address {
    const column = this.kernel.newColumn(NaN);
    this.usage.push({ column, values: this.kernel.valuesOf(column), start, sign, used, least, most });
    return column;
  }

  private fill(): void {
    const { kernel, usage, fixed } = this;
    const { slotOf } = this.order;
    const write = (column: Address, raw: RawValue) => {
      const values = kernel.valuesOf(column);
      for (let row = 0; row < values.length; row++) values[slotOf[row]!] = raw(row);
      kernel.run.summarise(column, 0, values.length);
    };
    for (let row = 0; row < kernel.slots; row++) this.readLimits(row);
    for (const { column, raw } of fixed) write(column, (row) => this.ifPresent(row, raw));
    for (const [at, { column }] of usage.entries()) write(column, (row) => this.usageValue(row, at));
    kernel.run.rewriteReference();
    this.seen = this.hosts.changed.generation;
    this.seenDescribed = this.hosts.described.generation;
  }

  private describe(row: number): void {
    this.order.describe(row);
    this.readLimits(row);
    for (const { column, raw } of this.fixed)
      this.kernel.run.put(column, this.order.slotOf[row]!, this.ifPresent(row, raw));
  }

  private prefetch(rows: readonly number[]): void {
    const { usage, limits } = this;
    const slots = rows.map((row) => this.order.slotOf[row]!);
    for (let at = 0; at < 2 * usage.length; at += 8) prefetch(limits, rows, 2 * usage.length, at);
    for (const { used, values } of usage) {
      prefetch(used, rows);
      prefetch(values, slots);
    }
    prefetch(this.referenceValues, slots);
  }

  private follow(row: number): void {
    const { next } = this;
    const slot = this.order.slotOf[row]!;
    for (let at = 0; at < next.length; at++) next[at] = this.usageValue(row, at);
    this.kernel.run.putUsage(slot);
  }

  private readLimits(row: number): void {
    const { usage, limits } = this;
    for (let at = 0; at < usage.length; at++) {
      limits[2 * (row * usage.length + at)] = this.ifPresent(row, usage[at]!.start);
      limits[2 * (row * usage.length + at) + 1] = usage[at]!.most(row);
    }
    for (const { minUnit, stepSize } of this.standard)
      this.hasPlainUnits &&= minUnit[row]! <= 1 && stepSize[row]! <= 1;
  }

  private usageValue(row: number, at: number): number {
    const { sign, used, least } = this.usage[at]!;
    const place = 2 * (row * this.usage.length + at);
    const value = this.limits[place]! + sign * used[row]!;
    const most = this.limits[place + 1]!;
    return value < least ? least : value > most ? most : value;
  }

  private ifPresent(row: number, raw: RawValue): number {
    return this.active.table.has(row, Flag.Present) ? raw(row) : NaN;
  }
}
