// Group commit. Entries queue in revision order, and one write is in flight at a time; each takes the oldest
// entries as one record. So the store always holds a prefix of the revisions, and `durableRevision`, which
// moves only after a write has resolved, never runs ahead of it. A failed write may or may not have landed,
// so nothing is written after it: a later record could leave a gap.
//
// Entries of a call that is still running can be put off, since nobody waits for them yet. A batch is then
// committed once, not slice by slice.
//
// Housekeeping (a snapshot's piece, a few deletes) rides in the same write as the entries instead of taking
// turns with them, so a commit waits for no more syncs while a snapshot is made than at any other time.
import type { Entry, Records } from '../model/records.js';
import { seal, verify } from './checksum.js';
import { Decoder } from './decode.js';
import { encodeRecord } from './encode.js';
import type { Position } from './load.js';
import { damaged, type Change, type Store } from './store.js';

/** A commit takes no further entry once it has this many changes, which bounds the pause to encode it. */
const COMMIT_CHANGES = 8192;
const READ_BYTES = 64 * 1024;

export interface JournalHooks {
  /** Runs a task once the event loop has dealt with the input that is waiting. */
  defer(task: () => void): void;
  now(): number;
  /** `durableRevision` has moved, by a commit that took this long. */
  committed(ms: number): void;
  /** `writesDone` has moved, by a write that had no entries. */
  checked?(): void;
  /** Called at most once. */
  failed(error: Error): void;
}

interface Rider {
  readonly changes: readonly Change[];
  /** It is not written before this revision is. */
  readonly revision: number;
  readonly settle: (written: boolean) => void;
}

export function changeCount({ objects, released, lapsed, claims }: Records): number {
  return objects.length + released.length + lapsed.length + claims.length;
}

export class Journal {
  /** The last revision appended, and the last that is on disk. */
  revision: number;
  durableRevision: number;
  /** Revisions after this one can be read back. Snapshots raise it. */
  floor: number;
  /** The size of all that has been committed since the store was opened. */
  bytesWritten = 0;
  writesDone = 0;
  /** While this is set, what is appended starts no commit of its own. A call to `hasten` must follow. */
  patient = false;

  private readonly queued: Entry[] = [];
  private readonly riders: Rider[] = [];
  private lastCommit: readonly Entry[] = [];
  private writing: Promise<void> | undefined;
  private stopped = false;
  /** Someone may be waiting for the revisions up to this one. */
  private wanted = 0;
  private writesBegun = 0;
  private writesWanted = 0;

  constructor(
    readonly store: Store,
    position: Position,
    private readonly hooks: JournalHooks,
  ) {
    this.revision = this.durableRevision = position.revision;
    this.floor = position.manifest.floor;
  }

  append(entry: Entry): void {
    if (entry.revision !== this.revision + 1) {
      throw new Error(`revision ${entry.revision} was appended after ${this.revision}`);
    }
    this.revision = entry.revision;
    this.queued.push(entry);
    if (!this.patient) this.hasten();
  }

  /** Commits all that has been appended, without more delay. */
  hasten(): void {
    this.wanted = this.revision;
    if (this.queued.length > 0) this.wake();
  }

  /** Asks for a write that begins after now, even an empty one. It is done when `writesDone` has the result. */
  fence(): number {
    this.writesWanted = this.writesBegun + 1;
    this.wake();
    return this.writesWanted;
  }

  /** Takes note of what another process has committed and trimmed. */
  follow(entries: readonly Entry[], floor: number): void {
    this.floor = floor;
    if (entries.length === 0) return;
    this.revision = this.durableRevision = entries.at(-1)!.revision;
    this.lastCommit = entries;
  }

  /** Writes other changes, no sooner than all that has been appended. False if the journal stopped first. */
  carry(changes: readonly Change[]): Promise<boolean> {
    if (this.stopped) return Promise.resolve(false);
    return new Promise((settle) => {
      this.riders.push({ changes, revision: this.revision, settle });
      this.wake();
    });
  }

  /**
   * Some of the durable entries that follow `after`, which is below `durableRevision`; at least the first.
   * Undefined if it has been trimmed.
   */
  async read(after: number): Promise<readonly Entry[] | undefined> {
    const { lastCommit, durableRevision, store } = this;
    const wanted = ({ revision }: Entry) => revision > after && revision <= durableRevision;
    if (lastCommit.length > 0 && lastCommit[0]!.revision <= after + 1) return lastCommit.filter(wanted);

    const rows = await store.read('journal', after + 1, READ_BYTES);
    if (after < this.floor) return undefined;
    try {
      const decoder = new Decoder();
      const entries = rows.flatMap((row) => decoder.decode(verify('journal', row))).filter(wanted);
      if (entries.at(-1)?.revision === after + entries.length) return entries;
      throw new Error(`the journal has a gap after revision ${after}`);
    } catch (error) {
      throw damaged(store.name, error);
    }
  }

  /** Resolves once there is nothing left to write, or the journal has stopped. */
  async settled(): Promise<void> {
    this.hasten();
    while (this.writing) await this.writing;
  }

  /** Starts no further write. */
  stop(): void {
    this.stopped = true;
    for (const { settle } of this.riders.splice(0)) settle(false);
  }

  private wake(): void {
    this.writing ??= new Promise((resolve) => {
      // Calls that arrived together should share a sync, rather than the first taking one alone.
      this.hooks.defer(() => resolve(this.writeAll()));
    });
  }

  private async writeAll(): Promise<void> {
    try {
      let write = this.startWrite();
      while (write) {
        const finish = await write;
        // The next sync overlaps with the sending of this one's replies.
        write = this.startWrite();
        write?.catch(() => {}); // Awaited above, unless `finish` throws.
        finish();
        write ??= this.startWrite();
      }
    } catch (error) {
      const isFirst = !this.stopped;
      this.stop();
      if (isFirst) this.hooks.failed(error as Error);
    } finally {
      this.writing = undefined;
    }
  }

  private startWrite(): Promise<() => void> | undefined {
    const hasEntries = (this.queued[0]?.revision ?? Infinity) <= this.wanted;
    const hasWork = hasEntries || this.riders.length > 0 || this.writesBegun < this.writesWanted;
    return hasWork && !this.stopped ? this.write() : undefined;
  }

  /** Resolves, once the write is durable, to the step that tells those who wait for it. */
  private async write(): Promise<() => void> {
    const began = this.hooks.now();
    this.writesBegun++;
    const entries = this.takeEntries();
    const last = entries.at(-1)?.revision ?? this.durableRevision;
    const record = entries.length > 0 ? seal({ key: last, bytes: encodeRecord(entries) }) : undefined;
    const rider = this.riders[0] && this.riders[0].revision <= last ? this.riders[0] : undefined;
    const changes: Change[] = record ? [{ shelf: 'journal', ...record }] : [];
    await this.store.write(rider ? changes.concat(rider.changes) : changes);

    const ms = this.hooks.now() - began;
    this.writesDone++;
    if (rider) this.riders.shift();
    if (record) {
      this.durableRevision = last;
      this.lastCommit = entries;
      this.bytesWritten += record.bytes.length;
    }
    return () => {
      rider?.settle(true);
      if (record) this.hooks.committed(ms);
      else this.hooks.checked?.();
    };
  }

  private takeEntries(): Entry[] {
    let count = 0;
    for (let changes = 0; count < this.queued.length && changes < COMMIT_CHANGES; count++) {
      changes += changeCount(this.queued[count]!);
    }
    return this.queued.splice(0, count);
  }
}
