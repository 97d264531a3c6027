// A place in the journal, from which durable changes are read as pages of events.
//
// A place is one number. A whole one means after that revision. Where a revision is too large for a page, the place
// has a fraction, which says how far into the next revision it is. So a caller that only ever passes `next` as
// `after` gets through a revision of any size, and one that drops the fraction gets some events twice and loses none.
import { BilletError, invalid } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import type { WatchEvent } from '../model/results.js';
import type { Work } from '../scheduler/work.js';
import type { Changes, Interest } from './changes.js';
import type { Feed } from './feed.js';
import type { Hub } from './hub.js';

/** A page takes no further revision once it has gone through this many changes. */
const PAGE_CHANGES = 1000;
/** It pauses each time that it has made this much of new events. */
const SLICE_BYTES = 64 * 1024;

export class Cursor {
  /** How many changes it has gone past, wanted or not. */
  passed = 0;
  private pauseAtBytes = 0;

  constructor(
    private readonly hub: Pick<Hub, 'feed' | 'leads' | 'log'>,
    /** All events up to here have been given out. */
    public place: number,
    private readonly interest: Interest,
  ) {
    const { revision, floor } = hub.feed.journal;
    // A follower may not have reached a revision that the leader gave out.
    if (hub.leads && place > revision) {
      const message = `revision ${place} is in the future: the latest is ${revision}`;
      throw invalid('after', message, 'future_revision');
    }
    if (place < floor) throw this.trimmed();
  }

  /** The last revision that has been given out whole. */
  get revision(): number {
    return Math.floor(this.place);
  }

  get isBehind(): boolean {
    return this.place < this.hub.feed.journal.durableRevision;
  }

  /** Whole revisions, or as much as fits of one that is too large for any page. */
  *page(): Work<WatchEvent[]> {
    const { feed } = this.hub;
    const events: WatchEvent[] = [];
    let room = LIMITS.page_bytes;
    this.pauseAtBytes = feed.madeBytes + SLICE_BYTES;
    for (const enough = this.passed + PAGE_CHANGES; this.passed < enough && this.isBehind;) {
      const { revision, place } = this;
      const changes = feed.get(revision + 1) ?? (yield* this.read(feed));
      // A power of two, by which numbers can be divided exactly.
      const scale = 2 ** (32 - Math.clz32(changes.count));
      const first = Math.floor((place - revision) * scale);
      const earlier = events.length;
      for (const number of changes.select(this.interest)) {
        if (number < first) continue;
        const { event, bytes } = feed.eventOf(changes, number);
        if ((room -= bytes + 1) < 0 && events.length > 0) {
          if (earlier > 0) return events.slice(0, earlier);
          // A very high revision leaves few bits for the fraction, so not every change has a place of its own.
          const stop = revision + number / scale;
          if ((stop - revision) * scale === number) {
            this.place = stop;
            return events;
          }
        }
        events.push(event);
        if (feed.madeBytes < this.pauseAtBytes) continue;
        yield;
        this.pauseAtBytes = feed.madeBytes + SLICE_BYTES;
      }
      this.passed += changes.count;
      this.place = changes.revision;
    }
    return events;
  }

  /** Memory is still sound when old history cannot be read, so only the watcher is failed. */
  private *read(feed: Feed): Work<Changes> {
    let outcome!: Changes | BilletError;
    yield feed.read(this.revision + 1).then(
      (changes) => void (outcome = changes ?? this.trimmed()),
      (error: unknown) => {
        this.hub.log.error({ err: error }, 'the journal could not be read for a watcher');
        const message = "the journal could not be read; the daemon's log has the cause";
        outcome = new BilletError({ code: 'unavailable', reason: 'journal_unreadable', message });
      },
    );
    if (outcome instanceof BilletError) throw outcome;
    return outcome;
  }

  private trimmed(): BilletError {
    const message =
      `the changes after revision ${this.revision} are no longer kept, only those after ` +
      `${this.hub.feed.journal.floor}: list again, and watch from the revision of that reply`;
    return new BilletError({ code: 'not_found', reason: 'revision_trimmed', message, path: 'after' });
  }
}
