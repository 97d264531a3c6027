import type { Entry } from '../model/records.js';
import { verify } from './checksum.js';
import { PAGE_BYTES, sizeOf, type Position } from './load.js';
import { NO_SNAPSHOT, readManifest } from './manifest.js';
import { entriesOf } from './record-reader.js';
import { damaged, type Row, type StoreReader } from './store.js';

export interface TailPage {
  readonly entries: readonly Entry[];
  /** With these, the reader has all that had been committed when it asked. */
  readonly isLast: boolean;
}

/** Reads on from where `load` stopped, while another process writes. */
export class Tail {
  constructor(
    private readonly store: StoreReader,
    public position: Position,
  ) {}

  /** Undefined if the journal does not go on from this position, so that the store must be loaded again. */
  async next(): Promise<TailPage | undefined> {
    const { store, position } = this;
    const rows = await store.read('journal', position.revision + 1, PAGE_BYTES);
    // The floor rises before records are deleted, so a floor that is read afterwards vouches for the rows.
    const found = await readManifest(store).catch((error: unknown) => {
      throw damaged(store.name, error);
    });
    const manifest = found ?? NO_SNAPSHOT;
    const entries = manifest.floor <= position.revision && this.decode(rows);
    if (!entries || entries.some(({ revision }, at) => revision !== position.revision + 1 + at)) return;

    const bytes = sizeOf(rows);
    const journalBytes = bytes + (manifest.began === position.manifest.began ? position.journalBytes : 0);
    const revision = position.revision + entries.length;
    this.position = { ...position, format: found?.format, manifest, revision, journalBytes };
    return { entries, isLast: bytes < PAGE_BYTES };
  }

  private decode(rows: readonly Row[]): Entry[] | undefined {
    try {
      return rows.flatMap((row) => entriesOf(verify('journal', row)));
    } catch {
      return undefined; // Loading meets the same record, and names the damage.
    }
  }
}
