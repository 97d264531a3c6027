import { on } from 'node:events';
import { createRequire } from 'node:module';
import { MessageChannel } from 'node:worker_threads';
import { Piscina } from 'piscina';
import type { PlanOutcome, PlanRunner, PlanTask } from '../planner/task.js';
import type { SnapshotTask } from '../store/pieces.js';
import { isAddressSpaceLimited } from './address-space.js';
import type { WorkerSettings } from './scan-pool.js';

/** Runs the work that is done on a fork of the state. */
export interface ForkRunner extends PlanRunner {
  /** The image is no longer read once the iteration has ended, however it ends. */
  snapshot(task: SnapshotTask, transferable: ArrayBuffer[]): AsyncIterable<Uint8Array>;
}

/** A thread that has been idle this long ends, which frees all that its last fork took. */
const IDLE_MS = 15_000;
/** Pieces are made only this far ahead of the store, so that a whole snapshot is never in memory. */
const PIECES_AHEAD = 8;

/** These threads are apart from those that scan, so that no placement ever waits behind a plan or a snapshot. */
export class ForkPool implements ForkRunner {
  private readonly pool: Piscina;
  private isClosed = false;
  private readonly tasks = new Set<AbortController>();

  constructor(
    workerData: WorkerSettings,
    private readonly onError: (error: Error) => void,
  ) {
    this.pool = new Piscina({
      filename: createRequire(import.meta.url).resolve('#fork-worker'),
      workerData,
      // One for a plan and one for a snapshot.
      maxThreads: 2,
      // With little address space, these threads start before the kernels' memories can use it up.
      minThreads: isAddressSpaceLimited() ? 2 : 0,
      idleTimeout: IDLE_MS,
      recordTiming: false,
      resourceLimits: { maxYoungGenerationSizeMb: 6, codeRangeSizeMb: 32 },
    });
    this.pool.on('error', (error: Error) => {
      onError(error);
      // piscina leaves a task queued for ever if the thread that was started for it fails to load.
      for (const task of this.tasks) task.abort(error);
    });
  }

  plan(task: PlanTask, transferable: ArrayBuffer[]): Promise<PlanOutcome> {
    return this.run('plan', task, transferable);
  }

  async *snapshot(task: SnapshotTask, transferable: ArrayBuffer[]): AsyncIterable<Uint8Array> {
    const { port1: here, port2: port } = new MessageChannel();
    const failure = new AbortController();
    const running = this.run('snapshot', { task, port }, [...transferable, port]).catch((error: unknown) =>
      failure.abort(error),
    );
    try {
      const answers = on(here, 'message', { signal: failure.signal }) as AsyncIterable<
        [Uint8Array | undefined]
      >;
      for (let asked = 0; asked < PIECES_AHEAD; asked++) here.postMessage('next');
      for await (const [piece] of answers) {
        if (!piece) return;
        here.postMessage('next');
        yield piece;
      }
    } finally {
      here.close();
      await running;
    }
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.pool.destroy();
  }

  private async run<T>(name: string, task: unknown, transferable: object[]): Promise<T> {
    const abort = new AbortController();
    const { signal } = abort;
    this.tasks.add(abort);
    try {
      return (await this.pool.run(task, { name, signal, transferList: transferable as never })) as T;
    } catch (error) {
      if (!this.isClosed && !signal.aborted) this.onError(error as Error);
      throw error;
    } finally {
      this.tasks.delete(abort);
    }
  }
}
