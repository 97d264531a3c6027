import { createRequire } from 'node:module';
import { Piscina } from 'piscina';
import type { Result } from '../model/ops.js';
import type { PlanRunner, PlanTask } from '../planner/task.js';
import type { SnapshotTask } from '../store/pieces.js';
import type { WorkerSettings } from './scan-pool.js';

/** Runs the work that is done on a fork of the state. */
export interface ForkRunner extends PlanRunner {
  snapshot(task: SnapshotTask, transferable: ArrayBuffer[]): Promise<Uint8Array[]>;
}

/** A thread that has been idle this long ends, which frees all that its last fork took. */
const IDLE_MS = 15_000;

/** These threads are apart from those that scan, so that no placement ever waits behind a plan or a snapshot. */
export class ForkPool implements ForkRunner {
  private readonly pool: Piscina;
  private isClosed = false;

  constructor(
    workerData: WorkerSettings,
    private readonly onError: (error: Error) => void,
  ) {
    this.pool = new Piscina({
      filename: createRequire(import.meta.url).resolve('#fork-worker'),
      workerData,
      // One for a plan and one for a snapshot.
      minThreads: 0,
      maxThreads: 2,
      idleTimeout: IDLE_MS,
      recordTiming: false,
    });
    this.pool.on('error', onError);
  }

  plan(task: PlanTask, transferable: ArrayBuffer[]): Promise<Result<'plan'>> {
    return this.run('plan', task, transferable);
  }

  snapshot(task: SnapshotTask, transferable: ArrayBuffer[]): Promise<Uint8Array[]> {
    return this.run('snapshot', task, transferable);
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.pool.destroy();
  }

  private async run<T>(name: string, task: unknown, transferable: ArrayBuffer[]): Promise<T> {
    try {
      return (await this.pool.run(task, { name, transferList: transferable as never })) as T;
    } catch (error) {
      if (!this.isClosed) this.onError(error as Error);
      throw error;
    }
  }
}
