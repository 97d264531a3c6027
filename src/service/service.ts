// Joins the engine, which is synchronous and keeps nothing, to the journal and to connections. Memory runs
// ahead of the store between a decision and its commit. If that commit fails, or the engine throws what it
// should not, the two can no longer be reconciled: the service fails for good, and a restart reads the store.
import type { Logger } from 'pino';
import type { Config } from '../model/config.js';
import type { ErrorBody } from '../model/errors.js';
import type { Fleet } from '../model/fleet.js';
import type { Plugin } from '../model/plugin.js';
import type { Reply } from '../model/results.js';
import type { SavedState } from '../model/saved-state.js';
import { loadPlugins, ScanPool, timeoutGuard } from '../pool/index.js';
import { Engine } from '../scheduler/index.js';
import { formatChanges, Journal, load, Snapshots, type Position, type Store } from '../store/index.js';
import { QUEUE_LIMITS, type QueueLimits } from './backlog.js';
import { Connection } from './connection.js';
import { Hub } from './hub.js';
import { Job } from './job.js';
import type { Gate, Observer, Peer, Session } from './peer.js';
import { NODE_RUNTIME, type Runtime } from './runtime.js';

const TICK_MS = 100;

const CALLER_GONE: ErrorBody = {
  code: 'unavailable',
  reason: 'caller_gone',
  message: 'the caller went away before the call was answered',
  outcome_unknown: true,
};

export interface ServiceOptions {
  /** The service takes it over, and closes it when it is closed or cannot open. */
  store: Store;
  config: Config;
  workers: number;
  version: string;
  log: Logger;
  /** Called once, after every call in flight has been answered. The process should then exit. */
  onFatal(error: Error): void;
  limits?: Partial<QueueLimits>;
  runtime?: Runtime;
}

export class Service {
  readonly engine: Engine;
  private readonly runtime: Runtime;
  private readonly journal: Journal;
  private readonly snapshots: Snapshots;
  private readonly hub: Hub;
  private isOpen = false;
  private failure: Error | undefined;
  private closing: Promise<void> | undefined;
  private cancelTick: (() => void) | undefined;

  static async open(options: ServiceOptions): Promise<Service> {
    const { store, config, workers, log } = options;
    let pool: ScanPool | undefined;
    try {
      const plugins = await loadPlugins(config.plugins);
      const { saved, position } = await load(store);
      if (position.blank) await store.write(formatChanges());
      if (workers > 0) {
        const onError = (error: unknown) => log.error({ err: error }, 'a filter worker failed');
        pool = new ScanPool({
          workers,
          plugins: config.plugins,
          pluginTimeoutMs: config.plugin_timeout_ms,
          onError,
        });
      }
      const service = new Service(options, pool, plugins, saved, position);
      await service.begin();
      return service;
    } catch (error) {
      await Promise.all([pool?.close(), store.close()]);
      throw error;
    }
  }

  private constructor(
    private readonly options: ServiceOptions,
    private readonly pool: ScanPool | undefined,
    plugins: Plugin[],
    saved: SavedState,
    position: Position,
  ) {
    const { store, config, version, log, runtime = NODE_RUNTIME } = options;
    const fail = (error: unknown) => this.fail(error);
    this.runtime = runtime;
    this.journal = new Journal(store, position, {
      defer: (task) => runtime.defer(task),
      now: () => runtime.now(),
      committed: (ms) => this.committed(ms),
      failed: fail,
    });
    this.engine = new Engine({
      policy: config.policy,
      plugins,
      saved,
      onEntry: (entry) => this.journal.append(entry),
      now: () => runtime.wallClock(),
      random: () => runtime.random(),
      runner: pool,
      guard: timeoutGuard(config.plugin_timeout_ms),
      poolMinHosts: config.pool_min_hosts,
    });
    this.snapshots = new Snapshots(this.journal, position, {
      afterBytes: config.snapshot_after_bytes,
      records: () => this.engine.snapshot(),
      published: ({ began }, bytes) => log.info({ revision: began, bytes }, 'wrote a snapshot'),
      failed: fail,
    });
    const limits = { ...QUEUE_LIMITS, ...options.limits };
    this.hub = new Hub(this.engine, this.journal, runtime, limits, version, log, fail);
  }

  get observer(): Observer | undefined {
    return this.hub.observer;
  }

  set observer(observer: Observer | undefined) {
    this.hub.observer = observer;
  }

  get role(): 'leader' | 'follower' {
    return 'leader';
  }

  /** Whether this daemon leads, or knows of one that does. */
  get hasLeader(): boolean {
    return true;
  }

  /** How long it is since this daemon last knew that it had every committed change; 0 for a leader. */
  get lagMs(): number {
    return 0;
  }

  get ready(): boolean {
    return this.hub.refusal === undefined;
  }

  /** Calls that have been accepted and not yet answered. */
  get queueDepth(): number {
    return this.hub.backlog.calls;
  }

  get poolDepth(): number {
    return this.pool?.depth ?? 0;
  }

  get connections(): number {
    let count = 0;
    for (const { persists } of this.hub.connections) if (persists) count++;
    return count;
  }

  get durableRevision(): number {
    return this.journal.durableRevision;
  }

  /** Says where callers reach this daemon. */
  async serveAt(address: string): Promise<void> {
    void address;
  }

  /** Applies and commits `fleet`, if the store has never had a change. */
  async seed(fleet: Fleet): Promise<void> {
    if (this.engine.revision === 0) this.engine.call('apply', { fleet });
    else this.options.log.info('the store is not empty, so the fleet given as a seed was not applied');
    await this.journal.settled();
    if (this.failure) throw this.failure;
  }

  connect(peer: Peer): Session {
    const connection = new Connection(this.hub, peer, true);
    this.hub.connections.add(connection);
    return connection;
  }

  /** One call with no connection, as over HTTP. `gone` ends it as closing a connection would. It never rejects. */
  call(op: string, args: unknown, bytes = 0, gone?: AbortSignal, gate?: Gate): Promise<Reply> {
    if (gone?.aborted) return Promise.resolve({ error: CALLER_GONE });
    return new Promise((resolve) => {
      const send = (reply: object) => {
        gone?.removeEventListener('abort', drop);
        connection.closed();
        resolve(reply as Reply);
      };
      const drop = () => send({ error: CALLER_GONE });
      gone?.addEventListener('abort', drop);
      const connection = new Connection(this.hub, { send, close() {}, congested: false, gate }, false);
      this.hub.connections.add(connection);
      connection.accept(new Job(bytes, this.runtime.now()).readBody(op, args));
    });
  }

  /** New calls get `unavailable`; accepted ones finish, commit and are answered. Then the store is closed. */
  close(): Promise<void> {
    return (this.closing ??= this.drain());
  }

  private async begin(): Promise<void> {
    await this.journal.settled();
    if (this.failure) throw this.failure;
    this.isOpen = true;
    this.snapshots.start();
    this.scheduleTick();
  }

  private committed(ms: number): void {
    if (this.failure) return;
    this.hub.observer?.stage('commit', ms);
    this.hub.committed();
    if (this.isOpen) this.snapshots.check();
  }

  private scheduleTick(): void {
    this.cancelTick = this.runtime.after(TICK_MS, () => {
      this.scheduleTick();
      try {
        this.engine.tick();
        // Watchers wait for what a long call, or an abandoned one, has done so far.
        this.journal.hasten();
      } catch (error) {
        this.fail(error);
      }
    });
  }

  private fail(cause: unknown): void {
    if (this.failure) return;
    const failure = (this.failure = cause instanceof Error ? cause : new Error(String(cause)));
    this.cancelTick?.();
    this.snapshots.stop();
    this.journal.stop();
    this.hub.fail();
    if (this.isOpen) this.runtime.defer(() => this.options.onFatal(failure));
  }

  private async drain(): Promise<void> {
    this.cancelTick?.();
    this.snapshots.stop();
    await this.hub.drain();
    await this.snapshots.settled();
    await this.journal.settled();
    await Promise.all([this.pool?.close(), this.options.store.close()]);
  }
}
