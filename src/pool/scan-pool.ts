import { createRequire } from 'node:module';
import { Piscina } from 'piscina';
import type { ScanOutcome, ScanRunner, ScanTask } from '../scheduler/feasibility/task.js';

export interface WorkerSettings {
  /** Absolute paths of the plug-ins' modules, which each worker loads for itself. */
  readonly plugins: readonly string[];
  readonly pluginTimeoutMs: number;
}

export interface ScanPoolOptions extends WorkerSettings {
  readonly workers: number;
  /** Told of a task or worker that failed. Its scan is then done on the main thread, so no call fails. */
  onError(error: Error): void;
}

const MOST_QUEUED = 4096;
/** Long enough for any scan that is going to end. Aborting a task replaces its thread. */
const TASK_TIMEOUT_MS = 60_000;

/** Runs one engine's scans on worker threads. */
export class ScanPool implements ScanRunner {
  readonly workers: number;
  /** Tasks queued or running. */
  depth = 0;
  private readonly pool: Piscina<ScanTask, ScanOutcome>;
  private isClosed = false;

  constructor(private readonly options: ScanPoolOptions) {
    const { workers, plugins, pluginTimeoutMs } = options;
    this.workers = workers;
    this.pool = new Piscina({
      filename: createRequire(import.meta.url).resolve('#scan-worker'),
      workerData: { plugins, pluginTimeoutMs } satisfies WorkerSettings,
      minThreads: workers,
      maxThreads: workers,
      maxQueue: MOST_QUEUED,
      stricterFIFO: true,
      recordTiming: false,
    });
    this.pool.on('error', (error: Error) => options.onError(error));
  }

  async run(task: ScanTask): Promise<ScanOutcome> {
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), TASK_TIMEOUT_MS);
    this.depth++;
    try {
      return await this.pool.run(task, { signal: abort.signal });
    } catch (error) {
      if (!this.isClosed) this.options.onError(error as Error);
      throw error;
    } finally {
      this.depth--;
      clearTimeout(timer);
    }
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.pool.destroy();
  }
}
