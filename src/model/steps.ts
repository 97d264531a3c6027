/**
 * Yielded in the middle of a change that must be seen whole or not at all. The thread may then do other things, such as
 * answer a probe, but nothing may use the state until the change has ended.
 */
export const MIDWAY = Symbol('midway');

/** A change made in small steps. */
export type Steps<T = void> = Generator<typeof MIDWAY, T, void>;

/** How many cheap items, such as claims, make one step. */
export const ITEMS_PER_STEP = 256;

/** Takes all the steps at once. */
export function finish<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
