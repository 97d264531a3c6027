// What the service and a transport know of each other.
import type { Op } from '../model/ops.js';
import type { BilletError, ErrorBody, ErrorCode } from '../model/errors.js';
import type { Work } from '../scheduler/work.js';

/** What one caller may do and see. */
export interface Gate {
  /** Callers of different identities cannot take each other's client names. */
  readonly identity: string;
  /** Why it may not make this call, if it may not. The arguments have not been validated. */
  refusal(op: Op, args: unknown): ErrorBody | undefined;
  /** The arguments that a call which is not refused runs with. */
  confine(op: Op, args: unknown): unknown;
  screenResult(op: Op, result: unknown): unknown;
  screenError(error: ErrorBody): ErrorBody;
}

/** A transport's side of one connection. */
export interface Peer {
  /** Without one, the caller may do and see everything. */
  readonly gate?: Gate;
  /** A reply or a Push, in order. The transport encodes it. */
  send(message: object): void;
  /** Steps that encode a result ahead of `send`, whose reply then has what they return in its place. */
  prepare?(op: CallName, result: unknown): Work<unknown> | undefined;
  close(code: number, reason: string): void;
  /** True while its send buffer is over a low-water mark. It calls `drained` when that ends. */
  readonly congested: boolean;
}

/** The service's side of one connection. */
export interface Session {
  /** A decoded frame, not yet validated. */
  receive(call: unknown, bytes: number): void;
  /** An undecodable frame: answered in order, with id nil. */
  reject(error: BilletError): void;
  drained(): void;
  closed(): void;
}

/** The WebSocket codes with which the service closes a connection. */
export const CLOSE_CODES = {
  /** It went on sending far past `overloaded`. */
  flooded: 1008,
  /** A reply could not be sent. */
  unsendable: 1011,
  /** Another connection took its client name. */
  replaced: 4000,
  /** It has a client name, and the daemon stopped leading. */
  deposed: 4001,
} as const;

export type CallName = Op | 'placement' | 'unknown';
export type Stage = 'queue' | 'filter' | 'weigh' | 'claim' | 'commit';

/** For metrics. It is told once a call or commit, never once a request. */
export interface Observer {
  call(op: CallName, outcome: 'ok' | ErrorCode, totalMs: number): void;
  stage(stage: Stage, ms: number): void;
  batch(requests: number): void;
}
