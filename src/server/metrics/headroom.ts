// How many more guests of chosen flavors fit. A count scans the fleet, so it is never made for a scrape: it is
// an ordinary `capacity` call, which takes its turn with the others, made one at a time with rests between.
import type { Reply } from '../../model/ops.js';
import type { Service } from '../../service/index.js';
import { NODE_RUNTIME, type Runtime } from '../../service/runtime.js';

const SHORTEST_REST_MS = 1000;
const LONGEST_REST_MS = 60_000;
/** Between those bounds, counting takes a fiftieth of the daemon's time. */
const REST_PER_WORK = 50;

export class Headroom {
  readonly fits = new Map<string, number>();
  /** Why a flavor has no count, as an error's `reason`. */
  readonly errors = new Map<string, string>();
  /** The revision and policy for which every count holds, so that a quiet fleet costs nothing. */
  #settledAt: string | undefined;
  readonly #stopping = new AbortController();
  #cancelRest: (() => void) | undefined;

  constructor(
    private readonly service: Pick<Service, 'call' | 'durableRevision' | 'policyDigest'>,
    private readonly flavors: readonly string[],
    private readonly runtime: Pick<Runtime, 'now' | 'after'> = NODE_RUNTIME,
  ) {
    if (flavors.length > 0) this.#rest(0);
  }

  stop(): void {
    this.#stopping.abort();
    this.#cancelRest?.();
  }

  #rest(workedMs: number): void {
    const ms = Math.min(Math.max(workedMs * REST_PER_WORK, SHORTEST_REST_MS), LONGEST_REST_MS);
    this.#cancelRest = this.runtime.after(ms, () => void this.#round());
  }

  async #round(): Promise<void> {
    const began = this.runtime.now();
    const state = `${this.service.durableRevision} ${this.service.policyDigest}`;
    if (state !== this.#settledAt) {
      this.#settledAt = state;
      for (const flavor of this.flavors) await this.#count(flavor);
    }
    if (!this.#stopping.signal.aborted) this.#rest(this.runtime.now() - began);
  }

  async #count(flavor: string): Promise<void> {
    const args = { request: { flavor }, stale: true }; // So that a follower answers too.
    const reply = (await this.service.call('capacity', args, 0, this.#stopping.signal)) as Reply<'capacity'>;
    if ('result' in reply) {
      this.fits.set(flavor, reply.result.fits);
      this.errors.delete(flavor);
      return;
    }
    const { code, reason } = reply.error;
    this.fits.delete(flavor);
    this.errors.set(flavor, reason);
    // These can pass with no change to the fleet.
    if (code === 'overloaded' || code === 'unavailable') this.#settledAt = undefined;
  }
}
