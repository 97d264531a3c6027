export { QUEUE_LIMITS, type QueueLimits } from './backlog.js';
export { CLOSE_CODES, type Gate, type Observer, type Peer, type Session, type Stage } from './peer.js';
export type { Runtime } from './runtime.js';
export { Service, type ServiceOptions } from './service.js';
