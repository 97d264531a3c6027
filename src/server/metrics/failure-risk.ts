// How many hosts, racks or zones could not fail without stranding a guest. Finding out takes a core for seconds, so it
// is done only if asked for: by an ordinary `survive` call, on the leader, at an interval.
import type { Config } from '../../model/config.js';
import type { Reply } from '../../model/ops.js';
import type { Service } from '../../service/index.js';
import { NODE_RUNTIME, type Runtime } from '../../service/runtime.js';

const FIRST_WAIT_MS = 5000;
const TIME_LIMIT_MS = 3_600_000;

export class FailureRisk {
  /** By what fails: the domains that would strand a guest, and when that was last known to hold. */
  readonly counts = new Map<string, { atRisk: number; checkedAt: number; state: string }>();
  /** Why there is no count, as an error's `reason`. */
  readonly errors = new Map<string, string>();
  readonly #stopping = new AbortController();
  #cancelRest: (() => void) | undefined;

  constructor(
    private readonly service: Pick<Service, 'call' | 'durableRevision' | 'policyDigest' | 'role'>,
    private readonly config: Pick<Config, 'survive_each' | 'survive_interval_s'>,
    private readonly runtime: Pick<Runtime, 'wallClock' | 'after'> = NODE_RUNTIME,
  ) {
    if (config.survive_each.length > 0) this.#rest(Math.min(FIRST_WAIT_MS, config.survive_interval_s * 1000));
  }

  stop(): void {
    this.#stopping.abort();
    this.#cancelRest?.();
  }

  #rest(ms: number): void {
    this.#cancelRest = this.runtime.after(ms, () => void this.#round());
  }

  async #round(): Promise<void> {
    if (this.service.role === 'leader') for (const each of this.config.survive_each) await this.#count(each);
    else for (const known of [this.counts, this.errors]) known.clear();
    if (!this.#stopping.signal.aborted) this.#rest(this.config.survive_interval_s * 1000);
  }

  async #count(each: string): Promise<void> {
    const [known, checkedAt] = [this.counts.get(each), this.runtime.wallClock()];
    const state = `${this.service.durableRevision} ${this.service.policyDigest}`;
    if (known?.state === state) return void (known.checkedAt = checkedAt);
    const args = { each, time_limit_ms: TIME_LIMIT_MS };
    const reply = (await this.service.call('survive', args, 0, this.#stopping.signal)) as Reply<'survive'>;
    if ('error' in reply || reply.result.timed_out) {
      this.counts.delete(each);
      this.errors.set(each, 'error' in reply ? reply.error.reason : 'out_of_time');
      return;
    }
    const atRisk = reply.result.domains.filter(({ stranded }) => stranded.length > 0).length;
    this.counts.set(each, { atRisk, checkedAt, state });
    this.errors.delete(each);
  }
}
