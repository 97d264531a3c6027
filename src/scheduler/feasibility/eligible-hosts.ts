import { hasBit, putBit, wordsFor, type Bitmap } from '../../fleet/bitmap.js';
import { UNSEEN } from '../../fleet/change-log.js';
import type { Hosts } from '../../fleet/hosts.js';
import type { CachedScan } from './cached-scan.js';

/** The hosts that pass some scans of their descriptions. Classes of requests with the same scans share one. */
export class EligibleHosts {
  readonly bits: Bitmap;
  /** Rises whenever `bits` changes. */
  version = 0;
  private seen = UNSEEN;

  constructor(
    private readonly scans: readonly CachedScan[],
    private readonly hosts: Hosts,
  ) {
    this.bits = new Int32Array(wordsFor(hosts.table.layout.rows));
  }

  catchUp(): void {
    const { described } = this.hosts;
    if (this.seen === described.generation) return;
    for (const scan of this.scans) scan.catchUp();
    // Combining takes 32 hosts at a time.
    if (!described.reaches(this.seen) || described.generation - this.seen > this.bits.length) this.combine();
    else for (const row of described.since(this.seen)) this.refresh(row);
    this.seen = described.generation;
  }

  private refresh(row: number): void {
    const passes = this.scans.every((scan) => scan.passes(row));
    if (passes === hasBit(this.bits, row)) return;
    putBit(this.bits, row, passes);
    this.version++;
  }

  private combine(): void {
    const { bits } = this;
    bits.fill(-1);
    for (const { answers } of this.scans)
      for (let word = 0; word < bits.length; word++) bits[word]! &= answers[word]!;
    this.version++;
  }
}
