export { changeCount, Journal } from './journal.js';
export { openLmdbStore } from './lmdb-store.js';
export { load, type Position } from './load.js';
export { FORMAT_VERSION, formatChanges } from './manifest.js';
export { openStore } from './open.js';
export { Snapshots } from './snapshots.js';
export { StoreError, type Change, type Row, type Shelf, type Store } from './store.js';
