// A snapshot is written piece by piece while the state goes on changing, so each piece shows its keys as they
// were at some moment between the revisions `began` and `ended`. Records are whole puts and deletes, so
// replaying the journal from `began` leaves every key that changed with its last value, and the rest were
// right already. That needs the journal up to `ended`: the manifest that publishes the snapshot is carried
// with or after that revision. Until then the old snapshot stands, and a crash leaves only stray pieces.
//
// The journal is kept back to the start of the snapshot before, so watchers always have a full interval.
import type { Claim, ObjectRecord, Records } from '../model/records.js';
import { seal } from './checksum.js';
import { encodeRecord } from './encode.js';
import type { Journal } from './journal.js';
import type { Position } from './load.js';
import { manifestChange, type Manifest } from './manifest.js';
import type { Change, Shelf } from './store.js';

// What rides on one commit stays in proportion to it, and within a few hundred kilobytes.
const JOURNAL_BYTES_PER_CHUNK = 6 * 1024;
const MOST_JOINED = 10;
const PIECE_CLAIMS = 1536;
const PIECE_OBJECTS = 256;
const DELETES_PER_WRITE = 16;

export interface SnapshotOptions {
  /** A snapshot is due once the journal has grown by this much, and by the size of the last snapshot. */
  afterBytes: number;
  /** The whole state, in chunks that are read as it changes. */
  records(): Iterable<Records>;
  published(manifest: Manifest, bytes: number): void;
  failed(error: Error): void;
}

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
    return !this.stopped && grown > 0 && grown >= Math.max(this.options.afterBytes, this.snapshotBytes);
  }

  private async run(): Promise<void> {
    try {
      await this.sweep();
      while (this.isDue()) {
        await this.write();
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
    const { revision: began, bytesWritten: journalMark } = journal;
    let key = previous.endPiece;
    let bytes = 0;
    for (const chunk of this.paced(this.options.records())) {
      for (const piece of piecesOf(chunk)) {
        // A piece belongs to no revision; its claims count their age from this one.
        const row = seal({ key: key++, bytes: encodeRecord([{ ...piece, revision: journal.revision }]) });
        bytes += row.bytes.length;
        await this.carry([{ shelf: 'snapshot', ...row }]);
      }
    }
    const ended = journal.revision;
    const manifest = { firstPiece: previous.endPiece, endPiece: key, began, ended, floor: previous.began };
    await this.carry([manifestChange(manifest)]);
    this.manifest = manifest;
    this.snapshotBytes = bytes;
    this.journalMark = journalMark;
    journal.floor = manifest.floor;
    this.options.published(manifest, bytes);
  }

  /** Joins chunks when commits are large: at one small piece a commit, a busy journal would outrun the snapshot. */
  private *paced(chunks: Iterable<Records>): Iterable<Records> {
    let joined: Records[] = [];
    let mark = this.journal.bytesWritten;
    for (const chunk of chunks) {
      const wanted = Math.min(MOST_JOINED, (this.journal.bytesWritten - mark) / JOURNAL_BYTES_PER_CHUNK);
      if (joined.push(chunk) < wanted) continue;
      mark = this.journal.bytesWritten;
      yield join(joined);
      joined = [];
    }
    yield join(joined);
  }

  private async sweep(): Promise<void> {
    const { firstPiece, endPiece, floor } = this.manifest;
    await this.drop('snapshot', endPiece, Infinity);
    await this.drop('snapshot', 0, firstPiece);
    await this.drop('journal', 0, floor + 1);
  }

  private async drop(shelf: Shelf, from: number, end: number): Promise<void> {
    for (;;) {
      const keys = (await this.journal.store.keys(shelf, from, DELETES_PER_WRITE)).filter((key) => key < end);
      if (keys.length === 0) return;
      await this.carry(keys.map((key) => ({ shelf, key })));
    }
  }

  private async carry(changes: readonly Change[]): Promise<void> {
    if (this.stopped || !(await this.journal.carry(changes))) throw new Interrupted();
  }
}

function join(chunks: readonly Records[]): Records {
  const objects = ([] as ObjectRecord[]).concat(...chunks.map((chunk) => chunk.objects));
  const claims = ([] as Claim[]).concat(...chunks.map((chunk) => chunk.claims));
  return { objects, released: [], lapsed: [], claims };
}

/** A snapshot has only puts, so a chunk can be cut anywhere. */
export function* piecesOf({ objects, claims }: Records): Iterable<Records> {
  const empty = { objects: [], released: [], lapsed: [], claims: [] };
  for (let at = 0; at < objects.length; at += PIECE_OBJECTS) {
    yield { ...empty, objects: objects.slice(at, at + PIECE_OBJECTS) };
  }
  for (let at = 0; at < claims.length; at += PIECE_CLAIMS) {
    yield { ...empty, claims: claims.slice(at, at + PIECE_CLAIMS) };
  }
}
