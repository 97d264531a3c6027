export { timeoutGuard } from './guard.js';
export { loadPlugins } from './plugins.js';
export { ScanPool } from './scan-pool.js';
export { ForkPool, type ForkRunner } from './fork-pool.js';
export { isAddressSpaceLimited } from './address-space.js';
export { RecordThread } from './record-thread.js';
