// Finds events in the archive, and then in the part of the journal that is not archived yet. There is no index, which
// would cost every placement: a search reads a bundle at a time, and passes over those that lack the bytes of the name.
import { awaiting, type Work } from '../../scheduler/work.js';
import { outlineOf } from '../record.js';
import type { StoreReader } from '../store.js';
import { checked, outlinesIn, readAllListings, readBundle, readListings } from './bundles.js';
import type { EventFinder, Found, EventPosition } from './events.js';

const JOURNAL_PAGE_BYTES = 128 * 1024;
const BYTES_PER_PAUSE = 16 * 1024;
const EVENTS_PER_PAUSE = 256;

export const byPosition = (a: EventPosition, b: EventPosition) =>
  a.revision - b.revision || (a.place === b.place ? 0 : a.place - b.place);

export class EventSearch {
  /** What could not be read, and was passed over. */
  readonly damage = new Set<string>();

  /** It looks only between `after` and `before`, for `count` events. */
  constructor(
    private readonly store: StoreReader,
    private readonly finder: EventFinder,
    private readonly bounds: { after: EventPosition; before: EventPosition; since: number; count: number },
  ) {}

  *oldest(): Work<Found[]> {
    const { after, before, count } = this.bounds;
    const found: Found[] = [];
    yield* this.scan(after.revision, before.revision, (each) => found.push(each) < count);
    return found;
  }

  /** Records can only be read forwards, so it takes the stretch of each bundle in turn, from the last. */
  *newest(): Work<Found[]> {
    const { before, since, count } = this.bounds;
    const listings = (yield* awaiting(readAllListings(this.store))).filter(
      ({ key }) => key < before.revision,
    );
    const found: Found[] = [];
    for (let last = before.revision; found.length < count;) {
      const earlier = listings.pop();
      const some: Found[] = [];
      yield* this.scan((earlier?.key ?? 0) + 1, last, (each) => {
        if (some.push(each) >= 2 * count) some.splice(0, count);
        return true;
      });
      found.push(...some.reverse().slice(0, count - found.length));
      if (!earlier || earlier.madeAt < since) break;
      last = earlier.key;
    }
    return found;
  }

  /** Gives `take` the events of the revisions from `first` to `last`, until it returns false. */
  private *scan(first: number, last: number, take: (found: Found) => boolean): Work<void> {
    const { after, before } = this.bounds;
    let [bytes, events] = [0, 0];
    for (let from = Math.max(1, first); from <= last;) {
      const { key, outlines } = yield* this.stretchFrom(from);
      for (const outline of outlines) {
        for (const found of this.finder.eventsIn(outline)) {
          if (found.revision > last || byPosition(found, before) >= 0) return;
          if (found.revision >= from && byPosition(found, after) > 0 && !take(found)) return;
          if (++events % EVENTS_PER_PAUSE === 0) yield;
        }
        if ((bytes += outline.length) < BYTES_PER_PAUSE) continue;
        bytes = 0;
        yield;
      }
      from = key + 1;
    }
  }

  /** The outlines that may be of use from revision `from` up to a `key`. */
  private *stretchFrom(from: number): Work<{ key: number; outlines: Iterable<Buffer> }> {
    const { store } = this;
    const isArchived = () => store.keys('history', from, 1).then((keys) => keys.length > 0);
    if (!(yield* awaiting(isArchived()))) {
      const rows = yield* awaiting(store.read('journal', from, JOURNAL_PAGE_BYTES));
      // The journal is trimmed only of what has been archived, so this vouches for the rows.
      if (!(yield* awaiting(isArchived()))) {
        const outlines = rows.flatMap((row) => this.sound(checked('journal', row, outlineOf)) ?? []);
        return { key: rows.at(-1)?.key ?? Infinity, outlines };
      }
    }
    const [listing] = yield* awaiting(readListings(store, from, 1));
    if (!listing) return { key: from - 1, outlines: [] };
    const { key, madeAt } = listing;
    const bundle = madeAt >= this.bounds.since && this.sound(yield* awaiting(readBundle(store, key)));
    return { key, outlines: bundle && this.finder.mayFindIn(bundle) ? outlinesIn(bundle) : [] };
  }

  private sound<T>(read: T | Error): T | undefined {
    if (!(read instanceof Error)) return read;
    this.damage.add(read.message);
    return undefined;
  }
}
