// How often the console reads. After each read it rests in proportion to the time that the read took, so a
// large fleet or a busy daemon is asked less often.

const REST_PER_COST = 20;
const LONGEST_REST_MS = 60_000;

export function restAfter(costMs: number): number {
  return Math.min(LONGEST_REST_MS, costMs * REST_PER_COST);
}

/** A read that is repeated only when the daemon's state has changed, and its rest is over. */
export class Paced {
  #readVersion: string | undefined;
  #restsUntil = -Infinity;

  /** `read` tells whether it succeeded. */
  constructor(
    private readonly read: () => Promise<boolean>,
    private readonly now = () => performance.now(),
  ) {}

  async offer(version: string): Promise<void> {
    const start = this.now();
    if (version === this.#readVersion || start < this.#restsUntil) return;
    this.#restsUntil = Infinity;
    const isRead = await this.read();
    this.#readVersion = isRead ? version : undefined;
    const end = this.now();
    this.#restsUntil = isRead ? end + restAfter(end - start) : end;
  }
}
