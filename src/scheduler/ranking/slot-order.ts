// Which host lies in which of the kernel's slots. A block is skipped as a whole, so like hosts should share blocks:
// those of one zone, then of one size, then of the same aggregates. The order changes no answer.
import type { HostTable } from '../../fleet/host-table.js';
import { Flag } from '../../fleet/layout.js';

/** Hosts that may be out of place, beside an eighth of the fleet, before it is worth sorting them again. */
const FEW = 32;

export class SlotOrder {
  /** Rows with no host come last, so every row has a slot. */
  readonly slotOf: Int32Array;
  private readonly kinds: Float64Array;
  private readonly zoneAndAggregates: (row: number) => number;
  private misplaced = 0;

  /** Fills in `rowOf`. `end` is one past the highest row ever used. */
  constructor(
    private readonly table: HostTable,
    private readonly end: number,
    readonly rowOf: Int32Array,
  ) {
    const zones = new Map<string | undefined, number>();
    let memberships = 0;
    this.zoneAndAggregates = table.oncePerMembership(({ zone }) => {
      if (!zones.has(zone)) zones.set(zone, zones.size);
      return zones.get(zone)! * 2 ** 40 + (memberships++ % 2 ** 12);
    });
    this.kinds = new Float64Array(rowOf.length).fill(Infinity);
    const rowsByKind = new Map<number, number[]>();
    for (let row = 0; row < rowOf.length; row++) {
      const kind = (this.kinds[row] = this.kindOf(row));
      (rowsByKind.get(kind) ?? rowsByKind.set(kind, []).get(kind)!).push(row);
    }
    this.slotOf = new Int32Array(rowOf.length);
    let slot = 0;
    for (const kind of Float64Array.from(rowsByKind.keys()).sort()) {
      for (const row of rowsByKind.get(kind)!) this.slotOf[(rowOf[slot] = row)] = slot++;
    }
  }

  get isWorn(): boolean {
    return this.misplaced > FEW + this.end / 8;
  }

  /** To be called when a host's description has changed. */
  note(row: number): void {
    const kind = this.kindOf(row);
    if (kind !== this.kinds[row]) this.misplaced++;
    this.kinds[row] = kind;
  }

  private kindOf(row: number): number {
    const { table } = this;
    if (!table.has(row, Flag.Present)) return Infinity;
    // Seven bits for each size, in steps of two fifths, so that small differences do not split a model of host.
    let size = 0;
    for (const { total } of [table.pcpu, table.vcpu, table.memory, table.disk]) {
      size = size * 128 + Math.round(2 * Math.log2(total[row]! + 1));
    }
    return this.zoneAndAggregates(row) + size * 2 ** 12;
  }
}
