export type { QueueLimits } from './backlog.js';
export { CLOSE_CODES, type Gate, type Observer, type Peer, type Session, type Stage } from './peer.js';
export { Service } from './service.js';
