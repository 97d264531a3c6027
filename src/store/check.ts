// Reads all of a store, where a daemon that starts reads only what it needs.
import { contentsOf, type Contents } from './backup.js';
import { verify } from './checksum.js';
import { readAllListings, readBundle } from './history/bundles.js';
import { eachRow, load } from './load.js';
import { readManifest } from './manifest.js';
import { entriesOf } from './record-reader.js';
import { damaged, noStore, type StoreReader } from './store.js';

export interface StoreReport {
  readonly store: string;
  readonly format: number;
  readonly contents: Contents;
  /** Damage that leaves the claims whole, and that a daemon would start with. */
  readonly faults: string[];
}

/** Throws what would stop a daemon from starting. One may be writing meanwhile. */
export async function checkStore(store: StoreReader): Promise<StoreReport> {
  const { saved, position } = await load(store);
  if (position.format === undefined) throw noStore(store.name);
  const faults: string[] = [];
  const { floor, began } = position.manifest;
  await checkOldJournal(store, floor, began).catch(async (error: unknown) => {
    const isTrimmedSince = (await readManifest(store))?.floor !== floor;
    if (!isTrimmedSince)
      faults.push(`${damaged(store.name, error).message}, so no watch can resume across it`);
  });
  for (const { key, madeAt } of await readAllListings(store)) {
    if (madeAt === Infinity)
      faults.push(damaged(store.name, `history record ${key} fails its checksum`).message);
    const bundle = await readBundle(store, key);
    if (bundle instanceof Error)
      faults.push(`${damaged(store.name, bundle).message}, so some history is lost`);
  }
  return { store: store.name, format: position.format, contents: contentsOf(saved), faults };
}

/** The records from before the snapshot, which only watchers read. */
async function checkOldJournal(store: StoreReader, floor: number, began: number): Promise<void> {
  let reached = floor;
  const gap = () => new Error(`the journal has a gap after revision ${reached}`);
  const [last = began] = await store.keys('journal', began, 1);
  await eachRow(store, 'journal', floor + 1, last + 1, (row) => {
    if (entriesOf(verify('journal', row))[0]!.revision > reached + 1) throw gap();
    reached = row.key;
  });
  if (reached < began) throw gap();
}
