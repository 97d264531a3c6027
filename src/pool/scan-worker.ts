import { workerData } from 'piscina';
import { JobCompiler } from '../scheduler/feasibility/jobs.js';
import { TaskPerformer, type ScanFailure, type ScanTask } from '../scheduler/feasibility/task.js';
import { timeoutGuard } from './guard.js';
import { loadPlugins } from './plugins.js';
import type { WorkerSettings } from './scan-pool.js';

const { plugins, pluginTimeoutMs } = workerData as WorkerSettings;
const performer = new TaskPerformer(
  new JobCompiler(await loadPlugins(plugins), timeoutGuard(pluginTimeoutMs)),
);

export default (task: ScanTask): ScanFailure | undefined => performer.perform(task);
