import { workerData } from 'piscina';
import { JobCompiler } from '../scheduler/feasibility/jobs.js';
import { TaskPerformer, type ScanOutcome, type ScanTask } from '../scheduler/feasibility/task.js';
import { timeoutGuard } from './guard.js';
import { loadPlugins } from './plugins.js';
import type { WorkerSettings } from './scan-pool.js';

/** Then a task gives way to those that wait, so that no long scan keeps the pool from a placement. */
const SLICE_MS = 10;

const { plugins, pluginTimeoutMs } = workerData as WorkerSettings;
const performer = new TaskPerformer(
  new JobCompiler(await loadPlugins(plugins), timeoutGuard(pluginTimeoutMs)),
  SLICE_MS,
);

export default (task: ScanTask): ScanOutcome => performer.perform(task);
