// What a decision means. Every check of the simulation is made in the name of one of these.
import assert from 'node:assert/strict';

export const SERIAL = 'requests are decided as if one after another';
export const BEST = 'the host is the best of all that fit';
export const BUILDS = 'builds in flight are reported, held, or earlier in the request';
export const DURABLE = 'all that a reply shows or depends on is on disk';
export const RESEND = 'a resend returns the same placements, and a different request conflicts';
export const TRUTH = 'what is true of the machines is recorded, and a wish breaks no promise';
export const MOVES = "a move keeps the guest's terms, and both claims until it ends";
export const TIME = 'holds lapse and hosts go down on time, and only by the journal';
export const DEFAULTS = 'defaults follow the kind of configuration, and what goes unchecked is warned of';

export const PROMISES = [SERIAL, BEST, BUILDS, DURABLE, RESEND, TRUTH, MOVES, TIME, DEFAULTS];

export class BrokenPromise extends Error {
  constructor(promise, cause) {
    super(`promise ${PROMISES.indexOf(promise) + 1} is broken (${promise}): ${cause.message}`, { cause });
  }
}

/** Counts the checks made for each promise, so that a test can tell that none has fallen silent. */
export class Promises {
  constructor(private readonly count) {}

  keep(promise, assertion) {
    this.count(promise);
    try {
      assertion();
    } catch (error) {
      throw error instanceof assert.AssertionError ? new BrokenPromise(promise, error) : error;
    }
  }

  /** `evidence` is printed only on failure. */
  ok(promise, holds, message, evidence?) {
    this.keep(promise, () => holds || assert.fail(`${message} ${JSON.stringify(evidence) ?? ''}`));
  }

  equal(promise, actual, expected) {
    this.keep(promise, () => assert.deepEqual(actual, expected));
  }
}
