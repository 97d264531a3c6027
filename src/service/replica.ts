// The state as loaded from the store once: an engine, with its journal and its pool. It may follow, and then
// lead. It never goes back, since a leader's memory runs ahead of the store between a decision and its commit.
import type { Logger } from 'pino';
import type { Fork } from '../fleet/fork.js';
import type { Config } from '../model/config.js';
import { EXPIRE } from '../model/history.js';
import type { Plugin } from '../model/plugin.js';
import {
  ForkPool,
  isAddressSpaceLimited,
  RecordThread,
  ScanPool,
  timeoutGuard,
  type ForkRunner,
} from '../pool/index.js';
import { Engine, type ScanRunner } from '../engine/index.js';
import { QUESTION_SLICE_MS } from '../scheduler/work.js';
import {
  Archive,
  FORMAT_VERSION,
  formatChanges,
  Journal,
  Snapshots,
  Tail,
  type Loaded,
  type Store,
} from '../store/index.js';
import type { JournalHooks } from '../store/journal.js';
import { Abandoned, type SnapshotOptions } from '../store/snapshots.js';
import { Feed } from './feed.js';
import { RefusedRequests } from './refused-requests.js';
import type { Runtime } from './runtime.js';

const TICK_SLICE_MS = 20;

export interface ReplicaOptions {
  store: Store;
  config: Config;
  plugins: readonly Plugin[];
  workers: number;
  log: Logger;
  runtime: Runtime;
  runner?: ScanRunner;
  forkRunner?: ForkRunner;
}

/** None is called once the replica has been stopped. */
export interface ReplicaHooks {
  /** More is durable, or known to be current. `commitMs` is given if that took a commit. */
  advanced(commitMs?: number): void;
  /** A write has failed, and may or may not have been made. */
  failed(error: Error): void;
}

export class Replica {
  readonly engine: Engine;
  readonly journal: Journal;
  readonly feed: Feed;
  readonly pool: ScanPool | undefined;
  readonly refused = new RefusedRequests();
  private readonly recordThread: RecordThread | undefined;
  private readonly forkPool: ForkPool | undefined;
  private readonly forkRunner: ForkRunner;
  private readonly tail: Tail;
  private snapshots: Snapshots | undefined;
  private archive: Archive | undefined;
  private isStopped = false;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly options: ReplicaOptions,
    { saved, position }: Loaded,
    private readonly hooks: ReplicaHooks,
  ) {
    const { store, config, plugins, workers, log, runtime, runner } = options;
    this.tail = new Tail(store, position);
    const logFailure = (worker: string) => (err: unknown) => log.error({ err }, `a ${worker} worker failed`);
    const hasThreads = !runner && workers > 0;
    if (hasThreads && !isAddressSpaceLimited()) this.recordThread = new RecordThread(logFailure('journal'));
    const journalHooks: JournalHooks = {
      defer: (task) => runtime.defer(task),
      now: () => runtime.now(),
      written: (record) => this.archive?.add(record),
      committed: (ms) => this.advanced(ms),
      checked: () => this.advanced(),
      failed: this.fail,
    };
    this.journal = new Journal(store, position, journalHooks, this.recordThread);
    this.feed = new Feed(this.journal);
    const pluginTimeoutMs = config.plugin_timeout_ms;
    const settings = { plugins: config.plugins, pluginTimeoutMs };
    if (hasThreads) this.pool = new ScanPool({ ...settings, workers, onError: logFailure('filter') });
    this.forkRunner =
      options.forkRunner ?? (this.forkPool = new ForkPool(settings, logFailure('plan or snapshot')));
    try {
      this.engine = new Engine({
        policy: config.policy,
        plugins,
        saved,
        following: true,
        onCommit: (commit) =>
          this.journal.append(commit, {
            at: runtime.wallClock(),
            // A change that no call caused is a time that has run out.
            op: this.engine.cause?.op ?? EXPIRE,
            by: this.engine.cause?.by,
          }),
        now: () => runtime.wallClock(),
        elapsedMs: () => runtime.now(),
        random: () => runtime.random(),
        runner: runner ?? this.pool,
        planRunner: this.forkRunner,
        guard: timeoutGuard(pluginTimeoutMs),
        poolMinHosts: config.pool_min_hosts,
      });
    } catch (error) {
      void this.pool?.close();
      throw error;
    }
  }

  get historyDays(): number {
    return this.options.config.history_days;
  }

  tick(): void {
    this.engine.tickFor(TICK_SLICE_MS);
    this.archive?.tick();
  }

  /** Takes in all that had been committed when it was called. False if it cannot, and must be replaced. */
  async catchUp(): Promise<boolean> {
    for (;;) {
      const page = await this.tail.next();
      if (!page || this.isStopped) return false;
      for (const entry of page.entries) {
        for (const work = this.engine.startFollowing(entry); !work.next().done;) await this.nextTurn();
        if (this.isStopped) return false;
      }
      this.journal.follow(page.entries, this.tail.position.manifest.floor);
      if (page.entries.length > 0) this.advanced();
      if (page.isLast) return true;
    }
  }

  /** Only for the store's sole writer, once it has caught up. */
  async lead(): Promise<void> {
    const { store, config, log, runtime } = this.options;
    const { position } = this.tail;
    if (position.format !== FORMAT_VERSION) await store.write(formatChanges(position.manifest));
    if ((position.format ?? FORMAT_VERSION) < FORMAT_VERSION)
      log.info({ format: FORMAT_VERSION }, 'converted the store');
    this.engine.lead();
    const archive = (this.archive = new Archive(this.journal, {
      days: config.history_days,
      bytes: config.history_bytes,
      wallClock: () => runtime.wallClock(),
      defer: (task) => runtime.defer(task),
      damaged: ({ message }) => log.warn(`some history is lost: ${message}`),
      failed: this.fail,
    }));
    this.snapshots = new Snapshots(this.journal, position, {
      afterBytes: config.snapshot_after_bytes,
      take: (firstKey) => this.takeSnapshot(firstKey),
      mayTrim: (revision) => archive.cover(revision),
      published: ({ began }, bytes) => log.info({ revision: began, bytes }, 'wrote a snapshot'),
      failed: this.fail,
    });
    this.snapshots.start();
  }

  /** Starts no further write. */
  stop(): void {
    this.isStopped = true;
    this.snapshots?.stop();
    this.archive?.stop();
    this.journal.stop();
  }

  /** Commits what has been decided, unless it was stopped, and ends the pool. The store stays open. */
  close(): Promise<void> {
    return (this.closing ??= this.settle());
  }

  private async settle(): Promise<void> {
    this.snapshots?.stop();
    this.archive?.stop();
    await this.forkPool?.close();
    await this.snapshots?.settled();
    await this.archive?.settled();
    await this.journal.settled();
    await this.recordThread?.close();
    await this.pool?.close();
  }

  private async takeSnapshot(firstKey: number): ReturnType<SnapshotOptions['take']> {
    const { runtime } = this.options;
    const forking = this.engine.fork();
    let step;
    do {
      await this.nextTurn();
      if (this.isStopped || this.closing) {
        forking.return(undefined as never);
        throw new Abandoned();
      }
      const pauseAt = runtime.now() + QUESTION_SLICE_MS;
      do step = forking.next();
      while (!step.done && runtime.now() < pauseAt);
    } while (!step.done);
    return { revision: step.value.image.revision, pieces: this.piecesOf(step.value, firstKey) };
  }

  private async *piecesOf(
    { image, transferable, release }: Fork,
    firstKey: number,
  ): AsyncIterable<Uint8Array> {
    try {
      yield* this.forkRunner.snapshot({ image, firstKey }, transferable);
    } catch {
      throw new Abandoned(); // The pool has reported why.
    } finally {
      release();
    }
  }

  private nextTurn(): Promise<void> {
    return new Promise((resolve) => this.options.runtime.defer(resolve));
  }

  private advanced(commitMs?: number): void {
    if (this.isStopped) return;
    this.hooks.advanced(commitMs);
    this.snapshots?.check();
  }

  private readonly fail = (error: Error): void => {
    if (!this.isStopped) this.hooks.failed(error);
  };
}
