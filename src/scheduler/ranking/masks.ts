// The kernel's masks: for each class of requests its eligible hosts, and for a request that names hosts, those.
import { hasBit, wordsFor } from '../../fleet/bitmap.js';
import type { Hosts } from '../../fleet/hosts.js';
import type { HostColumns } from './host-columns.js';
import type { Address, Kernel } from './kernel.js';
import type { EligibleHosts } from './ranking.js';

/** Putting one bit costs about as much as gathering this many. */
const COST_OF_PUT = 32;

export class Masks {
  private readonly kept = new Map<EligibleHosts, { readonly mask: Address; version: number; seen: number }>();
  private readonly spare: Address[] = [];
  /** Where a bitmap of rows is put for the kernel to read. */
  private readonly bitmap: Address;
  private readonly listMask: Address;
  private list: { of: EligibleHosts; version: number; rows: readonly number[] } | undefined;

  constructor(
    private readonly kernel: Kernel,
    private readonly hosts: Hosts,
    private readonly columns: HostColumns,
  ) {
    this.bitmap = kernel.allocate(wordsFor(kernel.slots) * 4);
    this.listMask = kernel.newMask();
  }

  /** For when the classes have all been dropped. */
  clear(): void {
    for (const { mask } of this.kept.values()) this.spare.push(mask);
    this.kept.clear();
  }

  ofClass(of: EligibleHosts): Address {
    const { kernel, columns } = this;
    const { described } = this.hosts;
    const { eligible, version } = of;
    let kept = this.kept.get(of);
    if (kept === undefined)
      this.kept.set(of, (kept = { mask: this.spare.pop() ?? kernel.newMask(), version: -1, seen: -1 }));
    const { mask, seen } = kept;
    if (kept.version !== version) {
      if (described.reaches(seen) && (described.generation - seen) * COST_OF_PUT < kernel.slots) {
        for (const row of described.since(seen))
          kernel.run.putBit(mask, columns.order.slotOf[row]!, hasBit(eligible, row));
      } else {
        kernel.wordsAt(this.bitmap, eligible.length).set(eligible);
        kernel.run.gather(mask, this.bitmap, columns.rowOfSlot);
      }
    }
    kept.version = version;
    kept.seen = described.generation;
    return mask;
  }

  /** The eligible ones of `rows`. The instances of one request bring the same list, which is then made once. */
  ofList(of: EligibleHosts, rows: readonly number[]): Address {
    const { listMask, list } = this;
    if (list?.rows === rows && list.of === of && list.version === of.version) return listMask;
    const { run } = this.kernel;
    const { slotOf } = this.columns.order;
    for (const row of list?.rows ?? []) run.putBit(listMask, slotOf[row]!, false);
    for (const row of rows) if (hasBit(of.eligible, row)) run.putBit(listMask, slotOf[row]!, true);
    this.list = { of, version: of.version, rows };
    return listMask;
  }
}
