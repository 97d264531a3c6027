import type { Arguments, Op, Result } from '../model/ops.js';
import type { ErrorBody } from '../model/errors.js';
import type { Watch, WatchOptions } from './watch.js';

export interface CallOptions {
  /** The call fails, and changes nothing, if the daemon has not started it in this time. */
  budgetMs?: number;
  /** How long to wait for the reply; by default 5 minutes. The call may still take effect. */
  timeoutMs?: number;
  /** A read may be answered from a state that is out of date, and so by a follower. */
  stale?: boolean;
}

/** A result, with the revision that the daemon had reached when it gave it. */
export interface Answer<O extends Op> {
  revision: number;
  result: Result<O>;
}

/** What carries a client's calls: one connection, or one after another to whichever daemon leads. */
export interface Link {
  readonly revision: number;
  readonly closed: Promise<void>;
  call<O extends Op>(op: O, args: object, options?: CallOptions): Promise<Answer<O>>;
  watch(args: Arguments<'watch'>, options: WatchOptions): Watch;
  /** Ends a watch after the changes that have been sent. */
  unwatch(args: { watch: number }): Promise<Result<'unwatch'>>;
  close(): Promise<void>;
}

export const CLIENT_CLOSED: ErrorBody = {
  code: 'unavailable',
  reason: 'client_closed',
  message: 'the client is closed',
};
