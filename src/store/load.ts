import { SavedState } from '../model/saved-state.js';
import { verify } from './checksum.js';
import { Decoder } from './decode.js';
import { NO_SNAPSHOT, readManifest, type Manifest } from './manifest.js';
import { damaged, type Row, type Shelf, type Store } from './store.js';

const PAGE_BYTES = 1024 * 1024;

/** Where a store stands. */
export interface Position {
  /** True if nothing, not even the format, has been written. */
  readonly blank: boolean;
  readonly manifest: Manifest;
  readonly revision: number;
  readonly snapshotBytes: number;
  /** The size of the journal since the snapshot began. */
  readonly journalBytes: number;
}

/** Reads the snapshot and replays the journal over it. It writes nothing, whatever it finds. */
export async function load(store: Store): Promise<{ saved: SavedState; position: Position }> {
  try {
    const found = await readManifest(store);
    const manifest = found ?? NO_SNAPSHOT;
    const saved = new SavedState(manifest.began);
    const decoder = new Decoder();
    const snapshotBytes = await loadSnapshot(store, manifest, decoder, saved);
    const journalBytes = await replay(store, manifest, decoder, saved);
    const position = { blank: !found, manifest, revision: saved.revision, snapshotBytes, journalBytes };
    return { saved, position };
  } catch (error) {
    throw damaged(store.name, error);
  }
}

async function loadSnapshot(store: Store, manifest: Manifest, decoder: Decoder, saved: SavedState) {
  let expected = manifest.firstPiece;
  const bytes = await eachRow(store, 'snapshot', expected, manifest.endPiece, (row) => {
    if (row.key !== expected) throw new Error(`snapshot record ${expected} is missing`);
    for (const records of decoder.decode(verify('snapshot', row))) saved.add(records);
    expected++;
  });
  if (expected < manifest.endPiece) throw new Error(`snapshot record ${expected} is missing`);
  return bytes;
}

async function replay(store: Store, { began, ended }: Manifest, decoder: Decoder, saved: SavedState) {
  const bytes = await eachRow(store, 'journal', began + 1, Infinity, (row) => {
    for (const entry of decoder.decode(verify('journal', row))) {
      if (entry.revision > began) saved.replay(entry);
    }
  });
  if (saved.revision < ended) {
    throw new Error(
      `the journal ends at revision ${saved.revision}, but the snapshot needs it up to ${ended}`,
    );
  }
  return bytes;
}

/** Visits the rows with keys from `from` up to, but not including, `end`, and returns their size. */
async function eachRow(store: Store, shelf: Shelf, from: number, end: number, visit: (row: Row) => void) {
  let bytes = 0;
  while (from < end) {
    const rows = (await store.read(shelf, from, PAGE_BYTES)).filter(({ key }) => key < end);
    if (rows.length === 0) break;
    for (const row of rows) {
      visit(row);
      bytes += row.bytes.length;
    }
    from = rows.at(-1)!.key + 1;
  }
  return bytes;
}
