export { changeCount, Journal } from './journal.js';
export { openLmdbStore } from './lmdb-store.js';
export { load, type Loaded, type Position } from './load.js';
export { FORMAT_VERSION, formatChanges } from './manifest.js';
export { openStore, readStore } from './open.js';
export { Snapshots } from './snapshots.js';
export { LEASE_MS, RENEW_MS, StoreError, StoreOutage } from './store.js';
export type { Change, Lease, Row, Shelf, Standing, Store, StoreReader } from './store.js';
export { Tail } from './tail.js';
