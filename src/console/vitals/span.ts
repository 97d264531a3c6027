// What happened between two readings of the metrics.
import type { Scrape, Selector } from './scrape.js';

const SPAN_MS = 10_000;

export class Span {
  constructor(
    private readonly from: Scrape,
    private readonly to: Scrape,
  ) {}

  perSecond(counter: string, selector?: Selector): number {
    const { from, to } = this;
    return ((to.sum(counter, selector) - from.sum(counter, selector)) * 1000) / (to.at - from.at);
  }

  /** Estimated within a bucket, as Prometheus's `histogram_quantile` does. Undefined if nothing was timed. */
  quantile(share: number, histogram: string, selector: Selector): number | undefined {
    const before = this.from.by('le', `${histogram}_bucket`, selector);
    const buckets = [...this.to.by('le', `${histogram}_bucket`, selector)].map(([le, count]) => ({
      bound: le === '+Inf' ? Infinity : Number(le),
      count: count - (before.get(le) ?? 0),
    }));
    const rank = share * (buckets.at(-1)?.count ?? 0);
    if (rank === 0) return undefined;
    const at = buckets.findIndex(({ count }) => count >= rank);
    const [low, high] = [buckets[at - 1] ?? { bound: 0, count: 0 }, buckets[at]!];
    if (high.bound === Infinity) return low.bound;
    return low.bound + ((high.bound - low.bound) * (rank - low.count)) / (high.count - low.count);
  }
}

export class RecentScrapes {
  #scrapes: Scrape[] = [];

  /** The last ten seconds, or back to the last reading if that is older. Counters restart with the daemon. */
  spanTo(latest: Scrape): Span | undefined {
    const kept = this.#scrapes.filter(({ startedAt }) => startedAt === latest.startedAt);
    const recent = kept.filter(({ at }) => latest.at - at <= SPAN_MS);
    this.#scrapes = [...recent, latest];
    const first = recent[0] ?? kept.at(-1);
    return first && new Span(first, latest);
  }
}
