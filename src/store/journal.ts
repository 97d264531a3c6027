// Group commit. Revisions are gathered into records in order, and one write is in flight at a time; each takes the
// oldest record. So the store always holds a prefix of the revisions, and `durableRevision`, which
// moves only after a write has resolved, never runs ahead of it. A failed write may or may not have landed,
// so nothing is written after it: a later record could leave a gap.
//
// Entries of a call that is still running can be put off, since nobody waits for them yet. A batch is then
// committed once, not slice by slice.
//
// Housekeeping (a snapshot's piece, a few deletes) rides in the same write as the entries instead of taking
// turns with them, so a commit waits for no more syncs while a snapshot is made than at any other time.
import type { Commit } from '../fleet/transaction.js';
import type { Entry } from '../model/records.js';
import { verify } from './checksum.js';
import type { Position } from './load.js';
import { extend, lastRevisionOf, newDraft, type Draft } from './record-draft.js';
import { RecordEncoder, type Encoder } from './record-encoder.js';
import { entriesOf } from './record-reader.js';
import type { Origin } from './record.js';
import { damaged, type Change, type Row, type Store } from './store.js';

/** A record takes no further revision once it has this many changes, which bounds the pause to encode it. */
const COMMIT_CHANGES = 8192;
const READ_BYTES = 64 * 1024;

export interface JournalHooks {
  /** Runs a task once the event loop has dealt with the input that is waiting. */
  defer(task: () => void): void;
  now(): number;
  /** A record has become durable. Nobody has been told yet. */
  written?(record: Row): void;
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

  private readonly queued: Draft[] = [];
  private readonly riders: Rider[] = [];
  /** What watchers that keep up will ask for. It is decoded once, when the first does. */
  private latest: { readonly after: number; content: Buffer | readonly Entry[] } | undefined;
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
    private readonly encoder: Encoder = new RecordEncoder(),
  ) {
    this.revision = this.durableRevision = position.revision;
    this.floor = position.manifest.floor;
  }

  append(commit: Commit, origin?: Origin): void {
    const { revision } = commit;
    if (revision !== this.revision + 1)
      throw new Error(`revision ${revision} was appended after ${this.revision}`);
    this.revision = revision;
    const open = this.queued.at(-1);
    if (!open || open.guests + open.objects >= COMMIT_CHANGES) this.queued.push(newDraft(revision));
    extend(this.queued.at(-1)!, commit, origin);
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
    this.latest = { after: this.durableRevision, content: entries };
    this.revision = this.durableRevision = entries.at(-1)!.revision;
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
    const { latest, durableRevision, store } = this;
    const wanted = ({ revision }: Entry) => revision > after && revision <= durableRevision;
    if (latest && latest.after <= after) {
      if (Buffer.isBuffer(latest.content)) latest.content = entriesOf(latest.content);
      return latest.content.filter(wanted);
    }

    const rows = await store.read('journal', after + 1, READ_BYTES);
    if (after < this.floor) return undefined;
    try {
      const entries = rows.flatMap((row) => entriesOf(verify('journal', row))).filter(wanted);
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
    const hasEntries = (this.queued[0]?.firstRevision ?? Infinity) <= this.wanted;
    const hasWork = hasEntries || this.riders.length > 0 || this.writesBegun < this.writesWanted;
    return hasWork && !this.stopped ? this.write() : undefined;
  }

  /** Resolves, once the write is durable, to the step that tells those who wait for it. */
  private async write(): Promise<() => void> {
    const began = this.hooks.now();
    this.writesBegun++;
    const draft = this.queued.shift();
    const last = draft ? lastRevisionOf(draft) : this.durableRevision;
    const bytes = draft && this.encoder.encode(draft, last);
    const record = bytes && { key: last, bytes: bytes instanceof Promise ? await bytes : bytes };
    if (this.stopped) return () => {};
    const rider = this.riders[0] && this.riders[0].revision <= last ? this.riders[0] : undefined;
    const changes: Change[] = record ? [{ table: 'journal', ...record }] : [];
    await this.store.write(rider ? changes.concat(rider.changes) : changes);

    const ms = this.hooks.now() - began;
    this.writesDone++;
    if (rider) this.riders.shift();
    if (record) {
      this.latest = { after: this.durableRevision, content: record.bytes };
      this.durableRevision = last;
      this.bytesWritten += record.bytes.length;
      this.hooks.written?.(record);
    }
    return () => {
      rider?.settle(true);
      if (record) this.hooks.committed(ms);
      else this.hooks.checked?.();
    };
  }
}
