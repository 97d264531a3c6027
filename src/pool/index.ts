export { timeoutGuard } from './guard.js';
export { loadPlugins } from './plugins.js';
export { ScanPool, type ScanPoolOptions } from './scan-pool.js';
export { ForkPool, type ForkRunner } from './fork-pool.js';
