const KEPT = 1 << 16;

/**
 * The hosts that changed most recently. Generations come from one counter, so a reused row never repeats
 * one. Whatever is derived from hosts notes the generation that it saw, and catches up from here.
 */
export class ChangeLog {
  generation = 0;
  private readonly rows = new Int32Array(KEPT);

  /** `stamps` gives the shared column that holds each host's latest generation. */
  constructor(private readonly stamps: () => Float64Array) {}

  touch(row: number): void {
    this.rows[++this.generation & (KEPT - 1)] = row;
    this.stamps()[row] = this.generation;
  }

  /** Whether every change after `seen` is still listed. If not, only a fresh scan will do. */
  reaches(seen: number): boolean {
    return seen >= 0 && this.generation - seen <= KEPT;
  }

  /** The host of one change that the log reaches. */
  rowOf(generation: number): number {
    return this.rows[generation & (KEPT - 1)]!;
  }

  /** Each host that last changed after `seen`, and not after `until`. The log must reach that far. */
  since(seen: number, until = this.generation): number[] {
    const stamps = this.stamps();
    const changed: number[] = [];
    for (let generation = seen + 1; generation <= until; generation++) {
      const row = this.rowOf(generation);
      if (stamps[row] === generation) changed.push(row);
    }
    return changed;
  }
}

/** The generation of something that has seen nothing yet. */
export const UNSEEN = -1;
