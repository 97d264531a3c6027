// A snapshot is the state at one revision, made from a fork while the state goes on changing. Its pieces ride on the
// commits that follow. The manifest that publishes it is carried after them, and no sooner than its revision. Until then
// the old snapshot stands, and a crash leaves only stray pieces.
//
// The journal is kept back to the snapshot before, so watchers always have a full interval.
import type { Journal } from './journal.js';
import type { Position } from './load.js';
import { manifestChange, type Manifest } from './manifest.js';
import type { Change, Table } from './store.js';

/** A commit carries a piece, and more in proportion to its own size, or a busy journal would outrun the snapshot. */
const CARRIED_BYTES_PER_JOURNAL_BYTE = 4;
const MOST_CARRIED_BYTES = 512 * 1024;
const DELETES_PER_WRITE = 16;

export interface SnapshotOptions {
  /** A snapshot is due once the journal has grown by this much, and by half the size of the last snapshot. */
  afterBytes: number;
  /** The state at the present revision or a later one, as pieces keyed from `firstKey`. Either may throw `Abandoned`. */
  take(firstKey: number): Promise<{ revision: number; pieces: AsyncIterable<Uint8Array> }>;
  /** Resolves once history no longer needs the journal up to this revision, or to false if it never will. */
  mayTrim?(revision: number): Promise<boolean>;
  published(manifest: Manifest, bytes: number): void;
  failed(error: Error): void;
}

/** This snapshot cannot be finished. The next is tried after another interval. */
export class Abandoned extends Error {}

class Interrupted extends Error {}

export class Snapshots {
  private manifest: Manifest;
  private snapshotBytes: number;
  /** What the journal's `bytesWritten` was, or would have been, when the snapshot began. */
  private journalMark: number;
  private task: Promise<void> | undefined;
  private stopped = false;

  constructor(
    private readonly journal: Journal,
    position: Position,
    private readonly options: SnapshotOptions,
  ) {
    this.manifest = position.manifest;
    this.snapshotBytes = position.snapshotBytes;
    this.journalMark = -position.journalBytes;
  }

  /** Clears away what an earlier process left unfinished. */
  start(): void {
    this.task = this.run();
  }

  /** To be called after each commit. */
  check(): void {
    if (!this.task && this.isDue()) this.task = this.run();
  }

  /** Resolves once nothing is being written or cleared away. */
  async settled(): Promise<void> {
    await this.task;
  }

  /** Gives up at the next piece. */
  stop(): void {
    this.stopped = true;
  }

  private isDue(): boolean {
    const grown = this.journal.bytesWritten - this.journalMark;
    return !this.stopped && grown > 0 && grown >= Math.max(this.options.afterBytes, this.snapshotBytes / 2);
  }

  private async run(): Promise<void> {
    try {
      await this.sweep();
      while (this.isDue()) {
        await this.write().catch((error: unknown) => {
          if (!(error instanceof Abandoned)) throw error;
        });
        await this.sweep();
      }
    } catch (error) {
      if (!(error instanceof Interrupted)) this.options.failed(error as Error);
      this.stop();
    } finally {
      this.task = undefined;
    }
  }

  private async write(): Promise<void> {
    const { journal, manifest: previous } = this;
    this.journalMark = journal.bytesWritten;
    let key = previous.endPiece;
    const { revision, pieces } = await this.options.take(key);
    let [bytes, room, mark] = [0, 0, journal.bytesWritten];
    let changes: Change[] = [];
    for await (const { buffer, byteOffset, length } of pieces) {
      if (changes.length > 0 && length > room) {
        await this.carry(changes);
        changes = [];
        room = Math.min(MOST_CARRIED_BYTES, CARRIED_BYTES_PER_JOURNAL_BYTE * (journal.bytesWritten - mark));
        mark = journal.bytesWritten;
      }
      changes.push({ table: 'snapshot', key: key++, bytes: Buffer.from(buffer, byteOffset, length) });
      bytes += length;
      room -= length;
    }
    if (changes.length > 0) await this.carry(changes);
    const manifest = {
      firstPiece: previous.endPiece,
      endPiece: key,
      began: revision,
      ended: revision,
      floor: previous.began,
    };
    await this.carry([manifestChange(manifest)]);
    this.manifest = manifest;
    this.snapshotBytes = bytes;
    journal.floor = manifest.floor;
    this.options.published(manifest, bytes);
  }

  private async sweep(): Promise<void> {
    const { firstPiece, endPiece, floor } = this.manifest;
    await this.drop('snapshot', endPiece, Infinity);
    await this.drop('snapshot', 0, firstPiece);
    if (floor > 0 && (await this.options.mayTrim?.(floor)) === false) throw new Interrupted();
    await this.drop('journal', 0, floor + 1);
  }

  private async drop(table: Table, from: number, end: number): Promise<void> {
    for (;;) {
      const keys = (await this.journal.store.keys(table, from, DELETES_PER_WRITE)).filter((key) => key < end);
      if (keys.length === 0) return;
      await this.carry(keys.map((key) => ({ table, key })));
    }
  }

  private async carry(changes: readonly Change[]): Promise<void> {
    if (this.stopped || !(await this.journal.carry(changes))) throw new Interrupted();
  }
}
