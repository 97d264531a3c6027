import type { Entry } from '../model/records.js';
import { verify } from './checksum.js';
import { Decoder } from './decode.js';
import { PAGE_BYTES, sizeOf, type Position } from './load.js';
import { NO_SNAPSHOT, readManifest } from './manifest.js';
import { damaged, type Row, type StoreReader } from './store.js';

/** A decoder remembers every text that it has met, so it is replaced after this much. */
const DECODER_BYTES = 16 * 1024 * 1024;

export interface TailPage {
  readonly entries: readonly Entry[];
  /** With these, the reader has all that had been committed when it asked. */
  readonly isLast: boolean;
}

/** Reads on from where `load` stopped, while another process writes. */
export class Tail {
  private decoder = new Decoder();
  private decodedBytes = 0;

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
    this.position = { ...position, blank: !found, manifest, revision, journalBytes };
    return { entries, isLast: bytes < PAGE_BYTES };
  }

  private decode(rows: readonly Row[]): Entry[] | undefined {
    this.decodedBytes += sizeOf(rows);
    if (this.decodedBytes > DECODER_BYTES) [this.decoder, this.decodedBytes] = [new Decoder(), 0];
    try {
      return rows.flatMap((row) => this.decoder.decode(verify('journal', row)));
    } catch {
      return undefined; // Loading meets the same record, and names the damage.
    }
  }
}
