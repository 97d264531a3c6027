import { isDeepStrictEqual } from 'node:util';
import { StoredState } from '../fleet/stored-state.js';
import { verify } from './checksum.js';
import { NO_SNAPSHOT, readManifest, type Manifest } from './manifest.js';
import { fold } from './record-reader.js';
import { damaged, type Row, type Table, type StoreReader } from './store.js';

export const PAGE_BYTES = 1024 * 1024;

/** Where a store stands. */
export interface Position {
  /** Undefined if nothing, not even the format, has been written. */
  readonly format: number | undefined;
  readonly manifest: Manifest;
  readonly revision: number;
  readonly snapshotBytes: number;
  /** The size of the journal since the snapshot began. */
  readonly journalBytes: number;
}

export interface Loaded {
  readonly saved: StoredState;
  readonly position: Position;
}

export const sizeOf = (rows: readonly Row[]) => rows.reduce((sum, { bytes }) => sum + bytes.length, 0);

/**
 * Reads the snapshot and replays the journal over it. It writes nothing, whatever it finds.
 *
 * Another process may be writing. It never changes a record that a manifest counts on, and deletes one only
 * after replacing that manifest. So a missing record is damage only if the manifest is still the same.
 */
export async function load(store: StoreReader): Promise<Loaded> {
  try {
    const lastRevision = await store.lastRevision?.();
    for (let manifest = await readManifest(store); ;) {
      try {
        return await loadFrom(store, manifest, lastRevision);
      } catch (error) {
        const tried = manifest;
        manifest = await readManifest(store);
        if (isDeepStrictEqual(manifest, tried)) throw error;
      }
    }
  } catch (error) {
    throw damaged(store.name, error);
  }
}

async function loadFrom(
  store: StoreReader,
  found: Awaited<ReturnType<typeof readManifest>>,
  lastRevision: number | undefined,
): Promise<Loaded> {
  const manifest = found ?? NO_SNAPSHOT;
  const saved = new StoredState(manifest.began);
  const snapshotBytes = await loadSnapshot(store, manifest, saved);
  const journalBytes = await replay(store, manifest, saved);
  // A journal that was trimmed to nothing meanwhile shows no gap.
  const { floor } = (await readManifest(store)) ?? NO_SNAPSHOT;
  if (saved.revision < floor) throw new Error(`the journal has a gap after revision ${saved.revision}`);
  if (lastRevision !== undefined && !found) throw new Error('it is empty, though it has been written to');
  if (saved.revision < (lastRevision ?? 0)) {
    throw new Error(
      `it has lost its tail: it ends at revision ${saved.revision}, but had reached ${lastRevision}`,
    );
  }
  const position = { format: found?.format, manifest, revision: saved.revision, snapshotBytes, journalBytes };
  return { saved, position };
}

async function loadSnapshot(store: StoreReader, manifest: Manifest, saved: StoredState) {
  let expected = manifest.firstPiece;
  const bytes = await eachRow(store, 'snapshot', expected, manifest.endPiece, (row) => {
    if (row.key !== expected) throw new Error(`snapshot record ${expected} is missing`);
    fold(saved, verify('snapshot', row), () => true);
    expected++;
  });
  if (expected < manifest.endPiece) throw new Error(`snapshot record ${expected} is missing`);
  return bytes;
}

async function replay(store: StoreReader, { began, ended }: Manifest, saved: StoredState) {
  const isNext = (revision: number) => {
    if (revision > began) saved.advanceTo(revision);
    return revision > began;
  };
  const bytes = await eachRow(store, 'journal', began + 1, Infinity, (row) => {
    fold(saved, verify('journal', row), isNext);
    // The checksum covers only the low half of the key.
    if (row.key !== saved.revision)
      throw new Error(`journal record ${row.key} ends at revision ${saved.revision}`);
  });
  if (saved.revision < ended) {
    throw new Error(
      `the journal ends at revision ${saved.revision}, but the snapshot needs it up to ${ended}`,
    );
  }
  return bytes;
}

/** Visits the rows with keys from `from` up to, but not including, `end`, and returns their size. */
export async function eachRow(
  store: StoreReader,
  table: Table,
  from: number,
  end: number,
  visit: (row: Row) => void,
) {
  let bytes = 0;
  while (from < end) {
    const rows = (await store.read(table, from, PAGE_BYTES)).filter(({ key }) => key < end);
    rows.forEach(visit);
    bytes += sizeOf(rows);
    // Waiting for an empty page could mean chasing a busy writer for ever.
    if (sizeOf(rows) < PAGE_BYTES) break;
    from = rows.at(-1)!.key + 1;
  }
  return bytes;
}
