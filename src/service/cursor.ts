import { BilletError, invalid } from '../model/errors.js';
import type { Entry } from '../model/records.js';
import type { WatchEvent } from '../model/results.js';
import { eventsOf } from '../model/views.js';
import type { Journal } from '../store/index.js';
import { narrowed, type Interest } from './interest.js';

/** A page takes no further revision once it has gone through this many changes. */
const PAGE_CHANGES = 1000;

/** A place in the journal, from which durable changes are read as pages of events. */
export class Cursor {
  /** How many changes it has gone past, wanted or not. */
  passed = 0;
  private unread: Entry[] = [];

  constructor(
    private readonly source: { readonly journal: Journal; readonly leads: boolean },
    /** All events up to this revision have been given out. */
    public revision: number,
    private readonly interest: Interest,
  ) {
    const { journal, leads } = source;
    // A follower may not have reached a revision that the leader gave out.
    if (leads && revision > journal.revision) {
      const message = `revision ${revision} is in the future: the latest is ${journal.revision}`;
      throw invalid('after', message, 'future_revision');
    }
    if (revision < journal.floor) throw this.trimmed();
  }

  private get journal(): Journal {
    return this.source.journal;
  }

  get isBehind(): boolean {
    return this.revision < this.journal.durableRevision;
  }

  /** Only while it `isBehind`. A page has whole revisions, since a revision is what a client resumes from. */
  async page(): Promise<WatchEvent[]> {
    if (this.unread.length === 0) {
      const entries = await this.journal.read(this.revision);
      if (!entries) throw this.trimmed();
      this.unread = entries.toReversed();
    }
    const enough = this.passed + PAGE_CHANGES;
    const taken: Entry[] = [];
    for (let entry; this.passed < enough && (entry = this.unread.pop());) {
      taken.push(entry);
      this.passed += entry.objects.length + entry.released.length + entry.lapsed.length + entry.claims.length;
      this.revision = entry.revision;
    }
    return taken.flatMap((entry) => eventsOf(narrowed(entry, this.interest)));
  }

  private trimmed(): BilletError {
    const message =
      `the changes after revision ${this.revision} are no longer kept, only those after ` +
      `${this.journal.floor}: list again, and watch from the revision of that reply`;
    return new BilletError({ code: 'not_found', reason: 'revision_trimmed', message, path: 'after' });
  }
}
