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
