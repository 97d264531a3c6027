// The state as loaded from the store once: an engine, with its journal and its pool. It may follow, and then
// lead. It never goes back, since a leader's memory runs ahead of the store between a decision and its commit.
import type { Logger } from 'pino';
import type { Config } from '../model/config.js';
import type { Plugin } from '../model/plugin.js';
import { ScanPool, timeoutGuard } from '../pool/index.js';
import { Engine, type ScanRunner } from '../scheduler/index.js';
import { formatChanges, Journal, Snapshots, Tail, type Loaded, type Store } from '../store/index.js';
import type { Runtime } from './runtime.js';

export interface ReplicaOptions {
  store: Store;
  config: Config;
  plugins: readonly Plugin[];
  workers: number;
  log: Logger;
  runtime: Runtime;
  runner?: ScanRunner;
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
  readonly pool: ScanPool | undefined;
  private readonly tail: Tail;
  private snapshots: Snapshots | undefined;
  private isStopped = false;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly options: ReplicaOptions,
    { saved, position }: Loaded,
    private readonly hooks: ReplicaHooks,
  ) {
    const { store, config, plugins, workers, log, runtime, runner } = options;
    this.tail = new Tail(store, position);
    this.journal = new Journal(store, position, {
      defer: (task) => runtime.defer(task),
      now: () => runtime.now(),
      committed: (ms) => this.advanced(ms),
      checked: () => this.advanced(),
      failed: this.fail,
    });
    const onError = (error: unknown) => log.error({ err: error }, 'a filter worker failed');
    const pluginTimeoutMs = config.plugin_timeout_ms;
    if (!runner && workers > 0) {
      this.pool = new ScanPool({ workers, plugins: config.plugins, pluginTimeoutMs, onError });
    }
    try {
      this.engine = new Engine({
        policy: config.policy,
        plugins,
        saved,
        following: true,
        onEntry: (entry) => this.journal.append(entry),
        now: () => runtime.wallClock(),
        random: () => runtime.random(),
        runner: runner ?? this.pool,
        guard: timeoutGuard(pluginTimeoutMs),
        poolMinHosts: config.pool_min_hosts,
      });
    } catch (error) {
      void this.pool?.close();
      throw error;
    }
  }

  /** Takes in all that had been committed when it was called. False if it cannot, and must be replaced. */
  async catchUp(): Promise<boolean> {
    for (;;) {
      const page = await this.tail.next();
      if (!page || this.isStopped) return false;
      for (const entry of page.entries) this.engine.follow(entry);
      this.journal.follow(page.entries, this.tail.position.manifest.floor);
      if (page.entries.length > 0) this.advanced();
      if (page.isLast) return true;
    }
  }

  /** Only for the store's sole writer, once it has caught up. */
  async lead(): Promise<void> {
    const { store, config, log } = this.options;
    const { position } = this.tail;
    if (position.blank) await store.write(formatChanges());
    this.engine.lead();
    this.snapshots = new Snapshots(this.journal, position, {
      afterBytes: config.snapshot_after_bytes,
      records: () => this.engine.snapshot(),
      published: ({ began }, bytes) => log.info({ revision: began, bytes }, 'wrote a snapshot'),
      failed: this.fail,
    });
    this.snapshots.start();
  }

  /** Starts no further write. */
  stop(): void {
    this.isStopped = true;
    this.snapshots?.stop();
    this.journal.stop();
  }

  /** Commits what has been decided, unless it was stopped, and ends the pool. The store stays open. */
  close(): Promise<void> {
    return (this.closing ??= this.settle());
  }

  private async settle(): Promise<void> {
    this.snapshots?.stop();
    await this.snapshots?.settled();
    await this.journal.settled();
    await this.pool?.close();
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
