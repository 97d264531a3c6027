import type { MIDWAY } from '../model/steps.js';

/**
 * An op that can be interrupted. It yields nothing to let others have a turn, or a promise to wait for the
 * pool. The state is consistent at every yield, and anything may have changed by the time it resumes.
 */
export type Work<T> = Generator<Promise<void> | undefined, T, void>;

/** An op's own code, which may also yield in the middle of a change. */
export type OpWork<T> = Generator<Promise<void> | undefined | typeof MIDWAY, T, void>;

/** How long an op runs before it offers others a turn. */
export const SLICE_MS = 1;
/** The same for an op that only asks, and that placements should hardly notice. */
export const QUESTION_SLICE_MS = 0.2;

/** `await`, for an op: `yield*` it. The promises that an op yields itself must never reject. */
export function* awaiting<T>(promise: Promise<T>): Work<T> {
  let outcome!: PromiseSettledResult<T>;
  yield Promise.allSettled([promise]).then(([settled]) => void (outcome = settled));
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}
