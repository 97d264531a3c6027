// The two ends of a search that runs on a fork, in another thread.
import { openFork, type FleetImage } from '../fleet/fork.js';
import type { Result } from '../model/ops.js';
import type { Policy } from '../model/policy.js';
import { hostDefaultsOf, Scheduler, type SchedulerOptions } from '../scheduler/scheduler.js';
import { drain } from './drain.js';

export interface PlanTask {
  readonly image: FleetImage;
  readonly policy: Policy;
  readonly poolMinHosts: number;
  /** The hosts to empty. */
  readonly rows: readonly number[];
}

export interface PlanRunner {
  /** `transferable` are buffers of the task's that nothing else uses. */
  plan(task: PlanTask, transferable: ArrayBuffer[]): Promise<Result<'plan'>>;
}

export function performPlan(
  { image, policy, poolMinHosts, rows }: PlanTask,
  plugins: Pick<SchedulerOptions, 'plugins' | 'guard'>,
): Result<'plan'> {
  const clocks = { now: Date.now, elapsedMs: () => performance.now(), random: Math.random };
  const state = openFork(image, hostDefaultsOf(policy));
  return drain(new Scheduler(state, image.revision, { ...plugins, ...clocks, policy, poolMinHosts }), rows)!;
}
