// The two ends of a search that runs on a fork, in another thread.
import { openFork, type FleetImage } from '../fleet/fork.js';
import { failureOf, type ErrorBody } from '../model/errors.js';
import type { Result } from '../model/ops.js';
import {
  DEFAULT_TIME_LIMIT_MS,
  type PlanRequest,
  type PurchaseRequest,
  type SurvivalRequest,
} from '../model/plans.js';
import type { Policy } from '../model/policy.js';
import { hostDefaultsOf, Scheduler, type SchedulerOptions } from '../scheduler/scheduler.js';
import { Cancelled, Deadline, type Observer } from './deadline.js';
import { splitAnswer, type SplitAnswer } from './split-answer.js';
import { makePlan } from './plan.js';
import { purchase, type Model } from './purchase.js';
import { SharedObserver } from './shared-observer.js';
import { survive } from './survive.js';

/** A call, with its names resolved. Plain data. */
export type Search =
  | { readonly op: 'plan'; readonly args: PlanRequest; readonly rows: readonly number[] }
  | { readonly op: 'survive'; readonly args: SurvivalRequest; readonly rows: readonly number[] }
  | { readonly op: 'purchase'; readonly args: PurchaseRequest; readonly model: Model };
export type SearchResult = Result<Search['op']>;

export interface PlanTask {
  readonly image: FleetImage;
  readonly policy: Policy;
  readonly poolMinHosts: number;
  readonly search: Search;
  /** That of a `SharedObserver`. */
  readonly shared: SharedArrayBuffer;
}

/** A search that was cancelled has neither. */
export interface PlanOutcome {
  readonly result?: SplitAnswer<SearchResult>;
  readonly error?: ErrorBody;
}

export interface PlanRunner {
  /** `transferable` are buffers of the task's that nothing else uses. */
  plan(task: PlanTask, transferable: ArrayBuffer[]): Promise<PlanOutcome>;
}

/** It leaves its changes for the caller to roll back. */
export function runSearch(scheduler: Scheduler, search: Search, observer: Observer): SearchResult {
  const limitMs = search.args.time_limit_ms ?? DEFAULT_TIME_LIMIT_MS;
  const deadline = new Deadline(limitMs, () => performance.now(), observer);
  switch (search.op) {
    case 'plan':
      return makePlan(scheduler, search.args, search.rows, deadline);
    case 'survive':
      return survive(scheduler, search.args.each, search.rows, deadline);
    case 'purchase':
      return purchase(scheduler, search.args, search.model, deadline);
  }
}

export function performPlan(
  { image, policy, poolMinHosts, search, shared }: PlanTask,
  plugins: Pick<SchedulerOptions, 'plugins' | 'guard'>,
): PlanOutcome {
  const clocks = { now: Date.now, elapsedMs: () => performance.now(), random: Math.random };
  const state = openFork(image, hostDefaultsOf(policy));
  const scheduler = new Scheduler(state, image.revision, { ...plugins, ...clocks, policy, poolMinHosts });
  try {
    return { result: splitAnswer(runSearch(scheduler, search, new SharedObserver(shared))) };
  } catch (error) {
    return error instanceof Cancelled ? {} : failureOf(error, '');
  }
}
