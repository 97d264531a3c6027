// The kernel's masks: for each class of requests its eligible hosts, and for a request that names hosts, those.
// A request for many instances also gets one without the hosts that it has found to fail, so it asks each only once.
import { hasBit, wordsFor } from '../../fleet/bitmap.js';
import { UNSEEN } from '../../fleet/change-log.js';
import type { Hosts } from '../../fleet/hosts.js';
import { SECTION_SLOTS, type Address, type Kernel } from './kernel.js';
import type { HostSet } from './ranking.js';
import type { SlotOrder } from './slot-order.js';

/** Putting one bit costs about as much as gathering this many. */
const COST_OF_PUT = 32;

/** A mask, and what its class's `version`, the hosts' generation and the order's `sorts` were when it was last right. */
interface Kept {
  readonly mask: Address;
  version: number;
  seen: number;
  sorts: number;
}

export class Masks {
  private readonly kept = new Map<HostSet, Kept>();
  private readonly spare: Address[] = [];
  /** Where a bitmap of rows is put for the kernel to read. */
  private readonly bitmap: Int32Array;
  private readonly bitmapAddress: Address;
  private readonly listMask: Address;
  private readonly narrowMask: Address;
  private narrowed:
    { readonly ruledOut: readonly number[]; readonly sorts: number; done: number } | undefined;
  private list:
    { of: HostSet; version: number; sorts: number; rows: readonly number[]; slots: number[] } | undefined;

  constructor(
    private readonly kernel: Kernel,
    private readonly hosts: Hosts,
    private readonly order: SlotOrder,
  ) {
    this.bitmapAddress = kernel.allocate(wordsFor(kernel.slots) * 4);
    this.bitmap = kernel.wordsAt(this.bitmapAddress, wordsFor(kernel.slots));
    this.listMask = kernel.newMask();
    this.narrowMask = kernel.newMask();
  }

  get size(): number {
    return this.kept.size;
  }

  /** For when the classes have all been dropped. */
  clear(): void {
    for (const { mask } of this.kept.values()) this.spare.push(mask);
    this.kept.clear();
  }

  ofClass(of: HostSet): Address {
    let kept = this.kept.get(of);
    if (kept === undefined) {
      this.kept.set(
        of,
        (kept = { mask: this.spare.pop() ?? this.kernel.newMask(), version: -1, seen: UNSEEN, sorts: 0 }),
      );
    }
    if (kept.version !== of.version || kept.sorts !== this.order.sorts) this.refresh(kept, of);
    kept.seen = this.hosts.described.generation;
    return kept.mask;
  }

  /** The eligible ones of `rows`. The instances of one request bring the same list, which is then made once. */
  ofList(of: HostSet, rows: readonly number[]): Address {
    const { listMask, list } = this;
    const { slotOf, sorts } = this.order;
    if (list?.rows === rows && list.of === of && list.version === of.version && list.sorts === sorts)
      return listMask;
    const slots = rows.filter((row) => hasBit(of.bits, row)).map((row) => slotOf[row]!);
    for (const slot of list?.slots ?? []) this.kernel.run.putBit(listMask, slot, false);
    for (const slot of slots) this.kernel.run.putBit(listMask, slot, true);
    this.list = { of, version: of.version, sorts, rows, slots };
    return listMask;
  }

  /** `mask` must not have changed since the last call with this list. */
  without(mask: Address, ruledOut: readonly number[]): Address {
    const { kernel, narrowMask } = this;
    const { slotOf, sorts } = this.order;
    if (this.narrowed?.ruledOut !== ruledOut || this.narrowed.sorts !== sorts) {
      kernel.wordsOf(narrowMask).set(kernel.wordsOf(mask));
      this.narrowed = { ruledOut, sorts, done: 0 };
    }
    for (const { narrowed } = this; narrowed.done < ruledOut.length; narrowed.done++)
      kernel.run.putBit(narrowMask, slotOf[ruledOut[narrowed.done]!]!, false);
    return narrowMask;
  }

  private refresh(kept: Kept, { bits: eligible, version }: HostSet): void {
    const { kernel, order } = this;
    const { described } = this.hosts;
    const { mask, seen } = kept;
    const isClose = described.reaches(seen) && (described.generation - seen) * COST_OF_PUT < kernel.slots;
    const isWhole = kept.version !== version && !isClose;
    if (isWhole || kept.sorts !== order.sorts) this.bitmap.set(eligible);
    for (let section = 0; section < order.sortedAt.length; section++) {
      if (!isWhole && order.sortedAt[section]! <= kept.sorts) continue;
      const start = section * SECTION_SLOTS;
      const end = Math.min(start + SECTION_SLOTS, kernel.slots);
      kernel.run.gather(mask, this.bitmapAddress, order.rowOfAddress, start, end);
    }
    if (kept.version !== version && isClose) {
      for (const row of described.since(seen))
        kernel.run.putBit(mask, order.slotOf[row]!, hasBit(eligible, row));
    }
    kept.version = version;
    kept.sorts = order.sorts;
  }
}
