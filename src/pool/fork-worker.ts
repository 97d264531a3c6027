import { once } from 'node:events';
import { constants, getPriority, setPriority } from 'node:os';
import type { MessagePort } from 'node:worker_threads';
import { workerData } from 'piscina';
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

/** Answers each message with the next piece, or undefined, until the other side closes the port. */
export async function snapshot({ task, port }: { task: SnapshotTask; port: MessagePort }): Promise<void> {
  const pieces = performSnapshot(task);
  port.on('message', () => {
    const { value } = pieces.next();
    port.postMessage(value, value ? [value.buffer] : []);
  });
  await once(port, 'close');
}

// piscina loads the default export as a thread starts.
export default snapshot;
