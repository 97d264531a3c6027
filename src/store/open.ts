import { openLmdbStore } from './lmdb-store.js';
import type { Store } from './store.js';

export function openStore(location: string): Promise<Store> {
  return openLmdbStore(location);
}
