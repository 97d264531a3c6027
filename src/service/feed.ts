// What the watchers of one journal share. A record is read and decoded once for all of them, and an event is made
// once, so that the transports can know it again and encode it once. Both are kept only within a budget.
import { jsonBytes } from '../model/values.js';
import type { WatchEvent } from '../model/results.js';
import type { Journal } from '../store/index.js';
import { Changes } from './changes.js';

const KEPT_CHANGES = 16_384;
const KEPT_EVENT_BYTES = 16 * 1024 * 1024;

export interface SizedEvent {
  readonly event: WatchEvent;
  readonly bytes: number;
}

export class Feed {
  /** The size of all the events that have been made, by which a reader can tell how much work it has done. */
  madeBytes = 0;
  /** By revision, in the order read. */
  private readonly revisions = new Map<number, Changes>();
  private keptChanges = 0;
  private events = new WeakMap<Changes, (SizedEvent | undefined)[]>();
  private droppedAtBytes = 0;
  private lastRead: Promise<unknown> = Promise.resolve();

  constructor(readonly journal: Journal) {}

  /** The revision, if it is at hand. */
  get(revision: number): Changes | undefined {
    return this.revisions.get(revision);
  }

  /** A durable revision, or undefined if it has been trimmed. Reads take turns, since one often serves the next. */
  read(revision: number): Promise<Changes | undefined> {
    const read = this.lastRead.then(() => this.get(revision) ?? this.load(revision));
    this.lastRead = read.then(
      () => {},
      () => {},
    );
    return read;
  }

  eventOf(changes: Changes, number: number): SizedEvent {
    const known = this.events.get(changes)?.[number];
    if (known) return known;
    if (this.madeBytes - this.droppedAtBytes > KEPT_EVENT_BYTES) {
      this.droppedAtBytes = this.madeBytes;
      this.events = new WeakMap();
    }
    if (!this.events.has(changes)) this.events.set(changes, new Array<undefined>(changes.count));
    const event = changes.eventAt(number);
    const bytes = jsonBytes(event);
    this.madeBytes += bytes;
    return (this.events.get(changes)![number] = { event, bytes });
  }

  private async load(revision: number): Promise<Changes | undefined> {
    const entries = await this.journal.read(revision - 1);
    if (!entries) return undefined;
    // Room is made first, so that the newest read is kept whatever its size.
    for (const old of this.revisions.values()) {
      if (this.keptChanges <= KEPT_CHANGES) break;
      this.revisions.delete(old.revision);
      this.keptChanges -= old.count;
    }
    for (const entry of entries.filter((each) => !this.revisions.has(each.revision))) {
      const changes = new Changes(entry);
      this.revisions.set(entry.revision, changes);
      this.keptChanges += changes.count;
    }
    return this.get(revision);
  }
}
