import { openLmdbStore, readLmdbStore } from './lmdb-store.js';
import { isUrl } from './location.js';
import type { Store, StoreReader } from './store.js';

/** `location` is a folder or a postgres:// URL. A store that is not there yet is made. */
export async function openStore(location: string): Promise<Store> {
  if (!isUrl(location)) return openLmdbStore(location);
  return (await import('./postgres-store.js')).openPostgresStore(location);
}

/**
 * Opens a store that a daemon may be using. Nothing is made or written. Damage that only a writer would meet is
 * passed over, so that a backup can still be taken, unless it is opened `asDaemonWould`.
 */
export async function readStore(location: string, { asDaemonWould = false } = {}): Promise<StoreReader> {
  if (!isUrl(location)) return readLmdbStore(location, asDaemonWould ? 'all' : 'rows');
  return (await import('./postgres-store.js')).readPostgresStore(location);
}
