import { StoredState } from '../fleet/stored-state.js';
import { KINDS, type Kind } from '../model/fleet.js';
import type { Backup } from './backup-file.js';
import { verify } from './checksum.js';
import { load } from './load.js';
import { formatChanges, readManifest } from './manifest.js';
import { piecesOf } from './pieces.js';
import { fold } from './record-reader.js';
import { damaged, noStore, StoreError, type Change, type Store, type StoreReader } from './store.js';

/** More than any daemon makes. */
const REVISIONS_PER_MS = 1000;

export type Contents = { revision: number } & Record<Kind | 'allocations', number>;

/** The state at one revision, no older than the last that was committed when it began. A daemon may be writing. */
export async function takeBackup(
  store: StoreReader,
  now: number,
): Promise<{ backup: Backup; contents: Contents }> {
  const { saved, position } = await load(store);
  if (position.format === undefined) throw noStore(store.name);
  const { revision } = saved.unpackHosts();
  const objects = [...saved.objects.values()].flatMap((records) => [...records.values()]);
  const written = piecesOf(revision, objects, saved.claims.records, saved.claims.pin().live, 0);
  const pieces = Array.from(written, (piece, key) => ({ key, bytes: Buffer.from(piece.buffer) }));
  return { backup: { revision, takenAt: now, pieces }, contents: contentsOf(saved) };
}

/**
 * Fills an unused store in one write, so that a failure leaves it unused.
 *
 * The store that was backed up may have gone on to give out more revisions. If they were used again, a caller's
 * `if_generation`, `up_to_revision` or watch would mean another change. So the new store begins above them all.
 */
export async function restoreBackup(store: Store, backup: Backup, now: number): Promise<Contents> {
  const revision = backup.revision + Math.max(0, now - backup.takenAt) * REVISIONS_PER_MS;
  const saved = new StoredState(revision);
  for (const piece of backup.pieces) fold(saved, verify('snapshot', piece), () => true);

  // Before the claim, so that a refusal leaves the store untouched; after it, since only then is it certain.
  await checkIsUnused(store);
  if (store.lease && !(await store.lease.claim('')).won) {
    throw new StoreError(`the store at ${store.name} is in use by another billet daemon`);
  }
  await checkIsUnused(store);
  const manifest = {
    firstPiece: 0,
    endPiece: backup.pieces.length,
    began: revision,
    ended: revision,
    floor: revision,
  };
  const pieces = backup.pieces.map((piece): Change => ({ table: 'snapshot', ...piece }));
  await store.write([...formatChanges(manifest), ...pieces]);
  return contentsOf(saved);
}

async function checkIsUnused(store: Store): Promise<void> {
  const manifest = await readManifest(store).catch((error: unknown) => {
    throw damaged(store.name, error);
  });
  const hasJournal = (await store.keys('journal', 0, 1)).length > 0 || (await store.lastRevision?.());
  if (hasJournal || (manifest && manifest.ended > 0)) {
    throw new StoreError(`the store at ${store.name} has been used: restore into a new folder or database`);
  }
}

export function contentsOf(saved: StoredState): Contents {
  const { revision, objects, claims } = saved.unpackHosts();
  const counts = Object.fromEntries(KINDS.map((kind) => [kind, objects.get(kind)!.size]));
  return { revision, ...(counts as Record<Kind, number>), allocations: claims.size };
}
