import { constants, getPriority, setPriority } from 'node:os';
import { move, transferableSymbol, valueSymbol, workerData } from 'piscina';
import type { PlanTask } from '../planner/task.js';
import { performSnapshot, type SnapshotTask } from '../store/pieces.js';
import { timeoutGuard } from './guard.js';
import { loadPlugins } from './plugins.js';
import type { WorkerSettings } from './scan-pool.js';

// Placements come first where cores are few. Only on Linux does a thread have a priority of its own.
if (process.platform === 'linux')
  setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));

export async function plan(task: PlanTask) {
  const { plugins, pluginTimeoutMs } = workerData as WorkerSettings;
  // Most of these threads only ever write snapshots, and need no scheduler.
  const { performPlan } = await import('../planner/task.js');
  return performPlan(task, { plugins: await loadPlugins(plugins), guard: timeoutGuard(pluginTimeoutMs) });
}

export function snapshot(task: SnapshotTask): unknown {
  const pieces = performSnapshot(task);
  return move({ [transferableSymbol]: pieces.map(({ buffer }) => buffer), [valueSymbol]: pieces });
}

// piscina loads the default export as a thread starts.
export default snapshot;
