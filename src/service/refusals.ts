// The errors that the service itself gives, whatever the op.
import type { ErrorBody } from '../model/errors.js';

export const SHUTTING_DOWN: ErrorBody = {
  code: 'unavailable',
  reason: 'shutting_down',
  message: 'the daemon is shutting down',
};

export const FAILED: ErrorBody = {
  code: 'unavailable',
  reason: 'daemon_failed',
  message: 'the daemon has failed and serves no more calls; this one was not started',
};

export const FAILED_MIDWAY: ErrorBody = {
  code: 'unavailable',
  reason: 'daemon_failed',
  message: 'the daemon failed before this call was committed; it may or may not have taken effect',
  outcome_unknown: true,
};

const RETRY_MS = 100;

export const RELOADING: ErrorBody = {
  code: 'unavailable',
  reason: 'reloading',
  message: 'the daemon does not lead, and is reading its store again; this call changed nothing',
  retry_after_ms: RETRY_MS,
};

export const DEPOSED_MIDWAY: ErrorBody = {
  code: 'unavailable',
  reason: 'leadership_lost',
  message: 'the daemon stopped leading before this call was committed; it may or may not have taken effect',
  outcome_unknown: true,
  retry_after_ms: RETRY_MS,
};

export function notLeader(leader: string | undefined): ErrorBody {
  const refusal = { code: 'unavailable', reason: 'not_leader' } as const;
  return leader === undefined
    ? {
        ...refusal,
        message: 'this daemon does not lead, and knows of none that does',
        retry_after_ms: RETRY_MS,
      }
    : { ...refusal, message: `this daemon follows ${leader}; send the call there`, leader };
}

export const QUEUE_FULL: ErrorBody = {
  code: 'overloaded',
  reason: 'queue_full',
  message: 'too many calls are waiting; this one was not started',
  retry_after_ms: 100,
};

export function budgetSpent(budgetMs: number): ErrorBody {
  const message = `the call did not start within its budget of ${budgetMs} ms, and changed nothing`;
  return { code: 'overloaded', reason: 'budget_spent', message };
}
