// Which host lies in which of the kernel's slots. The order changes no answer, but a block is skipped as a whole, so like
// hosts should share blocks: those of one zone, then of one size, then of the same aggregates, and then about as full.
//
// The whole fleet is sorted once. Guests then come and go, so a section is sorted again when searches have visited its
// blocks so often that sorting costs little beside them.
import type { HostTable } from '../../fleet/host-table.js';
import { Flag } from '../../fleet/layout.js';
import { SECTION_SLOTS, type Address, type Kernel } from './kernel.js';

/** Sorting a section takes about as long as a twentieth of this many visits. */
const VISITS_PER_SORT = 32_768;
/** Each class of requests then has to gather its mask there again. */
const VISITS_PER_MASK = 64;

/** Hosts are sorted by so many levels of fullness. */
const LEVELS = 1 << 20;

export class SlotOrder {
  /** Rows with no host come last, so every row has a slot. */
  readonly slotOf: Int32Array;
  readonly rowOf: Int32Array;
  readonly rowOfAddress: Address;
  readonly visitsAddress: Address;
  /** How many times a section has been sorted again; and for each section, what that count was after its last time. */
  sorts = 0;
  readonly sortedAt: number[];
  private readonly visits: Int32Array;
  private readonly zoneAndAggregates: (row: number) => number;
  /** By row. Hosts of one kind lie together. */
  private readonly kinds: Float64Array;
  private nextSection = 0;

  constructor(
    private readonly kernel: Kernel,
    private readonly table: HostTable,
  ) {
    const { slots } = kernel;
    const sections = Math.ceil(slots / SECTION_SLOTS);
    this.rowOf = kernel.wordsAt((this.rowOfAddress = kernel.allocate(slots * 4)), slots);
    this.visits = kernel.wordsAt((this.visitsAddress = kernel.allocate(sections * 4)), sections);
    this.sortedAt = new Array<number>(sections).fill(0);
    const zones = new Map<string | undefined, number>();
    let memberships = 0;
    this.zoneAndAggregates = table.oncePerMembership(({ zone }) => {
      if (!zones.has(zone)) zones.set(zone, zones.size);
      return zones.get(zone)! * 2 ** 40 + (memberships++ % 2 ** 12);
    });

    this.kinds = new Float64Array(slots);
    const rowsByKind = new Map<number, number[]>();
    for (let row = 0; row < slots; row++) {
      const kind = this.describe(row);
      (rowsByKind.get(kind) ?? rowsByKind.set(kind, []).get(kind)!).push(row);
    }
    this.slotOf = new Int32Array(slots);
    let slot = 0;
    for (const kind of Float64Array.from(rowsByKind.keys()).sort()) {
      for (const row of rowsByKind.get(kind)!) this.slotOf[(this.rowOf[slot] = row)] = slot++;
    }
  }

  /** Looks at one section, and sorts it if that is due. `fullness` is a column, and `masks` how many there are. */
  tidy(fullness: Address, masks: number): void {
    const { kernel, rowOf, visits } = this;
    const section = (this.nextSection = (this.nextSection + 1) % visits.length);
    if (visits[section]! < VISITS_PER_SORT + VISITS_PER_MASK * masks) return;
    visits[section] = 0;
    const start = section * SECTION_SLOTS;
    const rows = rowOf.slice(start, start + SECTION_SLOTS);
    const sources = this.sorted(rows, kernel.valuesOf(fullness).subarray(start, start + rows.length));
    for (let at = 0; at < rows.length; at++) {
      this.slotOf[(rowOf[start + at] = rows[sources[at]!]!)] = start + at;
      sources[at]! += start;
    }
    kernel.rearrange(start, sources);
    this.sortedAt[section] = ++this.sorts;
  }

  /** To be called when a host's description has changed. Returns its kind. */
  describe(row: number): number {
    return (this.kinds[row] = this.kindOf(row));
  }

  /** Places in `rows`, by kind and then by falling value. Numbers sort several times faster than a comparison can. */
  private sorted(rows: Int32Array, values: Float64Array): Int32Array {
    const kinds = new Set<number>();
    let [low, high] = [Infinity, -Infinity];
    for (let at = 0; at < rows.length; at++) {
      kinds.add(this.kinds[rows[at]!]!);
      if (values[at]! < low) low = values[at]!;
      if (values[at]! > high) high = values[at]!;
    }
    const rankOf = new Map([...kinds].sort((a, b) => a - b).map((kind, rank) => [kind, rank]));
    // A key is the kind, the value's level and the place, as digits of one number. `&` makes 0 of a level that is NaN,
    // as when all values are equal, and takes the place out again.
    const keys = new Float64Array(rows.length);
    for (let at = 0; at < rows.length; at++) {
      const level = (((high - values[at]!) / (high - low)) * (LEVELS - 1)) & (LEVELS - 1);
      keys[at] = (rankOf.get(this.kinds[rows[at]!]!)! * LEVELS + level) * SECTION_SLOTS + at;
    }
    return new Int32Array(keys.sort()).map((key) => key & (SECTION_SLOTS - 1));
  }

  private kindOf(row: number): number {
    const { table } = this;
    if (!table.has(row, Flag.Present)) return Number.MAX_VALUE;
    // Seven bits for each size, in steps of two fifths, so that small differences do not split a model of host.
    let size = 0;
    for (const { total } of [table.pcpu, table.vcpu, table.memory, table.disk]) {
      size = size * 128 + Math.round(2 * Math.log2(total[row]! + 1));
    }
    return this.zoneAndAggregates(row) + size * 2 ** 12;
  }
}
