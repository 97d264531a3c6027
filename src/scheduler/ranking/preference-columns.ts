// The kernel's columns for weighers that depend on the request. The latest are kept, and follow the change log.
import type { Hosts } from '../../fleet/hosts.js';
import { Flag } from '../../fleet/layout.js';
import type { Preference } from '../../weighers/weigher.js';
import type { Address, Kernel } from './kernel.js';

const BUDGET_BYTES = 32 * 1024 * 1024;
/** Server groups come in thousands, and most are small enough to write out for each request. */
const MOST_KEPT = 256;
/** Putting one value, with its summaries, costs about as much as writing this many in bulk. */
const COST_OF_PUT = 8;

interface Kept {
  readonly column: Address;
  /** The generations of the two change logs that it has seen. */
  described: number;
  changed: number;
  /** Labels make a group's domains, so any host's value may have changed if this has. */
  relabellings: number;
  /** The rows that may not be 0, or undefined if any may. */
  written: Set<number> | undefined;
}

export class PreferenceColumns {
  /** The least recently used first. */
  private readonly kept = new Map<unknown, Kept>();
  private readonly most: number;

  /** One request has at most `atOnce` preferences. */
  constructor(
    private readonly kernel: Kernel,
    private readonly hosts: Hosts,
    private readonly slotOf: Int32Array,
    atOnce: number,
  ) {
    this.most = Math.max(atOnce, Math.min(MOST_KEPT, Math.floor(BUDGET_BYTES / kernel.columnBytes)));
  }

  columnOf(preference: Preference): Address {
    const { key = preference.weigher } = preference;
    const known = this.kept.get(key);
    const kept = known ?? this.take();
    this.kept.delete(key);
    this.kept.set(key, kept);
    if (!known || preference.key === undefined || !this.follow(kept, preference))
      this.rewrite(kept, preference);
    kept.described = this.hosts.described.generation;
    kept.changed = this.hosts.changed.generation;
    kept.relabellings = this.hosts.relabellings;
    return kept.column;
  }

  private take(): Kept {
    if (this.kept.size < this.most)
      return {
        column: this.kernel.newColumn(0),
        described: 0,
        changed: 0,
        relabellings: 0,
        written: new Set(),
      };
    const [key, oldest] = this.kept.entries().next().value!;
    this.kept.delete(key);
    return oldest;
  }

  /** Returns false if writing it anew would be quicker. */
  private follow(kept: Kept, preference: Preference): boolean {
    const { described, changed, relabellings } = this.hosts;
    const { reads, sparse } = preference;
    const [log, seen] = reads === 'description' ? [described, kept.described] : [changed, kept.changed];
    if (seen === log.generation) return true;
    const worth = sparse ? 2 * sparse.occupiedCount : this.kernel.slots / COST_OF_PUT;
    if (!log.reaches(seen) || log.generation - seen > worth || (sparse && kept.relabellings !== relabellings))
      return false;
    for (const row of log.since(seen)) {
      if (sparse) for (const each of sparse.neighboursOf(row)) this.put(kept, each, preference);
      else this.put(kept, row, preference);
    }
    return true;
  }

  private rewrite(kept: Kept, preference: Preference): void {
    const { kernel, slotOf } = this;
    const { sparse, raw } = preference;
    const isFew = (count = Infinity) => count * COST_OF_PUT < kernel.slots;
    if (sparse && isFew(sparse.occupiedCount) && isFew(kept.written?.size)) {
      for (const row of [...kept.written!, ...sparse.occupied()]) this.put(kept, row, preference);
      return;
    }
    const values = kernel.valuesOf(kept.column).fill(0);
    const { table, end } = this.hosts;
    if (sparse) for (const row of sparse.occupied()) values[slotOf[row]!] = raw(row);
    else
      for (let row = 0; row < end; row++) if (table.has(row, Flag.Present)) values[slotOf[row]!] = raw(row);
    kernel.run.summarise(kept.column, 0, values.length);
    kept.written = sparse && isFew(sparse.occupiedCount) ? new Set(sparse.occupied()) : undefined;
  }

  private put({ column, written }: Kept, row: number, { raw }: Preference): void {
    const value = raw(row);
    this.kernel.run.put(column, this.slotOf[row]!, value);
    if (value === 0) written?.delete(row);
    else written?.add(row);
  }
}
