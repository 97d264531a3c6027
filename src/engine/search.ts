// Where a search runs: on a fork while placements go on or, with no thread to send it to, here and then rolled back.
import { fork } from '../fleet/fork.js';
import { BilletError } from '../model/errors.js';
import type { Result } from '../model/ops.js';
import { Cancelled, type Observer } from '../planner/deadline.js';
import { joinAnswer } from '../planner/split-answer.js';
import { SharedObserver } from '../planner/shared-observer.js';
import { runSearch, type PlanOutcome, type PlanRunner, type Search } from '../planner/task.js';
import type { Work } from '../scheduler/work.js';
import type { Core } from './core.js';

function searchHere<S extends Search>(core: Core, search: S, observer: Observer): Result<S['op']> {
  const begun = core.transaction.begin();
  try {
    return runSearch(core, search, observer) as Result<S['op']>;
  } finally {
    core.transaction.rollBack(begun);
  }
}

/** Undefined if it takes longer than that. It is cancelled, since a search that is only late still makes up an answer. */
export function searchBriefly<S extends Search>(
  core: Core,
  search: S,
  ms: number,
): Result<S['op']> | undefined {
  const end = performance.now() + ms;
  try {
    return searchHere(core, search, { isCancelled: () => performance.now() > end });
  } catch (error) {
    if (error instanceof Cancelled) return undefined;
    throw error;
  }
}

/** `resolve` checks the call against the state. It runs again at the fork's revision. */
export function* search<S extends Search>(
  core: Core,
  runner: PlanRunner | undefined,
  resolve: () => S,
): Work<Result<S['op']>> {
  let resolved = resolve();
  if (runner === undefined) return searchHere(core, resolved, { progress: core.onProgress });

  while (core.search) yield core.search.ended;
  const observer = new SharedObserver();
  let end = () => {};
  core.search = {
    op: resolved.op,
    tag: resolved.args.tag,
    observer,
    ended: new Promise((done) => (end = done)),
  };
  let running: Promise<void> | undefined;
  try {
    const { image, transferable, release } = yield* fork(
      core.state,
      core.transaction,
      () => (resolved = resolve()),
    );
    const { policy, poolMinHosts } = core;
    let outcome: PlanOutcome = {};
    running = runner
      .plan({ image, policy, poolMinHosts, search: resolved, shared: observer.buffer }, transferable)
      .then(
        (made) => void (outcome = made),
        () => {},
      )
      .finally(release);
    yield running;
    if (outcome.result) return (yield* joinAnswer(outcome.result)) as Result<S['op']>;
    const message = "the worker that ran the search failed; the daemon's log has the cause";
    throw new BilletError(outcome.error ?? { code: 'unavailable', reason: 'worker_failed', message });
  } finally {
    // If the caller has gone away, the worker is still at it.
    observer.cancel();
    void Promise.resolve(running).then(() => {
      core.search = undefined;
      end();
    });
  }
}
