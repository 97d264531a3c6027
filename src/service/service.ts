// Joins the engine, which is synchronous and keeps nothing, to the journal and to connections. Memory runs
// ahead of the store between a decision and its commit. If that commit fails, the two can no longer be
// reconciled: on a shared store the service steps down and loads it again, and otherwise it fails for good, and
// a restart reads the store. It also fails if the engine throws what it should not.
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Config } from '../model/config.js';
import type { ErrorBody } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { chunksOf } from '../model/values.js';
import type { FleetFile } from '../model/sync.js';
import type { Policy } from '../model/policy.js';
import type { Reply } from '../model/ops.js';
import { loadPlugins, type ForkRunner } from '../pool/index.js';
import type { Task } from '../engine/core.js';
import type { Engine, ScanRunner } from '../engine/index.js';
import { load, RENEW_MS, type Loaded, type Store } from '../store/index.js';
import { QUEUE_LIMITS, type QueueLimits } from './backlog.js';
import { Connection } from './connection.js';
import { Election, type Candidate } from './election.js';
import { Hub } from './hub.js';
import { PendingCall } from './pending-call.js';
import { CLOSE_CODES, type Gate, type Observer, type Peer, type Session } from './peer.js';
import { DEPOSED_MIDWAY, FAILED, FAILED_MIDWAY, RELOADING } from './refusals.js';
import { Replica, type ReplicaOptions } from './replica.js';
import { RollCall } from './roll-call.js';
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
  /** Runs scans in place of a pool of `workers`. */
  runner?: ScanRunner;
  /** Runs plans and snapshots in place of their threads. */
  forkRunner?: ForkRunner;
}

export class Service {
  private readonly runtime: Runtime;
  private readonly hub: Hub;
  private isOpen = false;
  private failure: Error | undefined;
  private closing: Promise<void> | undefined;
  private cancelTick: (() => void) | undefined;
  private renewedAt = 0;
  /** Kept for as long as the store is empty, since this daemon may come to lead it. */
  private seedFleet: FleetFile | undefined;
  private seedings = 0;
  private seedAgainAt = -Infinity;

  /** On a shared store it opens as a follower, and takes part in elections from `serveAt` on. */
  static async open(options: ServiceOptions): Promise<Service> {
    const { store, config, runtime = NODE_RUNTIME } = options;
    let service: Service | undefined;
    try {
      const plugins = await loadPlugins(config.plugins);
      service = new Service({ ...options, plugins, runtime }, await load(store));
      if (!store.lease) await service.lead();
      service.isOpen = true;
      service.scheduleTick();
      return service;
    } catch (error) {
      await (service ?? store).close();
      throw error;
    }
  }

  private constructor(
    private readonly options: ServiceOptions & ReplicaOptions,
    loaded: Loaded,
  ) {
    const { store, version, log, runtime } = options;
    const fail = (error: unknown) => this.fail(error);
    const limits = { ...QUEUE_LIMITS, ...options.limits };
    this.runtime = runtime;
    this.hub = new Hub(this.replicaOf(loaded), runtime, limits, version, log, fail);
    const candidate: Candidate = {
      reload: () => this.reload(),
      catchUp: () => this.hub.replica.catchUp(),
      abstains: () => this.engine.revision === 0 && runtime.now() < this.seedAgainAt,
      lead: () => this.lead(),
      fail,
    };
    this.hub.election = store.lease && new Election(store.lease, candidate, runtime, log);
    this.hub.rollCall = store.roll && new RollCall(store.roll, () => this.hub.self, runtime, log);
  }

  /** It is replaced whenever a shared store is loaded again, so do not keep it. */
  get engine(): Engine {
    return this.hub.engine;
  }

  get observer(): Observer | undefined {
    return this.hub.observer;
  }

  set observer(observer: Observer | undefined) {
    this.hub.observer = observer;
  }

  get role(): 'leader' | 'follower' {
    return this.hub.leads ? 'leader' : 'follower';
  }

  /** Whether this daemon leads, or knows of one that does. */
  get hasLeader(): boolean {
    return this.hub.leads || this.hub.election?.leader !== undefined;
  }

  /** How long it is since this daemon last knew that it had every committed change; 0 for a leader. */
  get lagMs(): number {
    const { leads, election } = this.hub;
    return leads || !election ? 0 : this.runtime.now() - election.currentAt;
  }

  /** Whether it has a sound state and takes calls: all of them as a leader, stale reads as a follower. */
  get ready(): boolean {
    return this.hub.refusal === undefined;
  }

  /** Calls that have been accepted and not yet answered. */
  get queueDepth(): number {
    return this.hub.backlog.calls;
  }

  get poolDepth(): number {
    return this.hub.replica.pool?.depth ?? 0;
  }

  get connections(): number {
    let count = 0;
    for (const { persists } of this.hub.connections) if (persists) count++;
    return count;
  }

  get durableRevision(): number {
    return this.hub.journal.durableRevision;
  }

  get policyDigest(): string {
    return this.hub.self.policy_digest;
  }

  get reloadError(): string | undefined {
    return this.hub.reloadError;
  }

  set reloadError(cause: string | undefined) {
    this.hub.reloadError = cause;
  }

  /** Takes effect between two steps of any call. It rejects, and changes nothing, if the policy is bad. */
  async usePolicy(policy: Policy): Promise<void> {
    let isUsed = false;
    const step = () => {
      // A change that is midway ends under the old policy, and still a slice at a time.
      if (this.engine.isMidway) this.hub.replica.tick();
      if (this.engine.isMidway) return;
      if (!isDeepStrictEqual(policy, this.engine.policy)) this.engine.usePolicy(policy);
      this.options.config = { ...this.options.config, policy };
      isUsed = true;
    };
    while (!isUsed) await this.hub.turns.once(step);
  }

  /** Says where callers reach this daemon. On a shared store, it then leads if no other does. Call it once. */
  async serveAt(address: string): Promise<void> {
    this.hub.address = address;
    await this.hub.rollCall?.start();
    await this.hub.election?.start(address);
    if (this.failure) throw this.failure;
  }

  /** Applies and commits `fleet`, if the store has never had a change. A follower does so if it comes to lead. */
  async seed(fleet: FleetFile): Promise<void> {
    const { engine, journal, log } = this.hub;
    if (engine.revision === 0) this.seedFleet = fleet;
    else log.info('the store is not empty, so the fleet given as a seed was not applied');
    this.applySeed();
    await journal.settled();
    if (this.failure) throw this.failure;
  }

  connect(peer: Peer): Session {
    const connection = new Connection(this.hub, peer, true);
    this.hub.connections.add(connection);
    return connection;
  }

  /** One call with no connection, as over HTTP. `gone` ends it as closing a connection would. It never rejects. */
  call(op: string, args: unknown, bytes = 0, gone?: AbortSignal, gate?: Gate): Promise<Reply> {
    return this.alone(new PendingCall(bytes, this.runtime.now()).readBody(op, args), gone, gate);
  }

  /** The same for work that is no op. It is queued, fenced and answered as one is. */
  perform(task: Task, by: string | undefined, bytes = 0, gone?: AbortSignal): Promise<Reply> {
    return this.alone(new PendingCall(bytes, this.runtime.now()).readTask(task, by), gone);
  }

  private alone(call: PendingCall, gone?: AbortSignal, gate?: Gate): Promise<Reply> {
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
      connection.accept(call);
    });
  }

  /** New calls get `unavailable`; accepted ones finish, commit and are answered. Then the store is closed. */
  close(): Promise<void> {
    return (this.closing ??= this.drain());
  }

  private get isEnding(): boolean {
    return this.failure !== undefined || this.closing !== undefined;
  }

  private replicaOf(loaded: Loaded): Replica {
    return new Replica(this.options, loaded, {
      advanced: (commitMs) => {
        if (commitMs !== undefined) this.hub.observer?.stage('commit', commitMs);
        this.hub.committed();
      },
      failed: (error) => (this.hub.election ? this.stepDown(error) : this.fail(error)),
    });
  }

  private async lead(): Promise<void> {
    const { hub } = this;
    await hub.replica.lead();
    if (this.isEnding || hub.refusal) return;
    hub.leads = true;
    if (hub.election) hub.log.info({ revision: this.engine.revision }, 'leading');
    this.applySeed();
  }

  /**
   * A seed that outlasts the lease costs this daemon the lead, and its successor's takes as long. So it then
   * stays out of the empty store's elections, for longer each time, until one daemon is left to finish.
   */
  private applySeed(): void {
    const { engine, runtime, seedFleet } = this;
    if (!seedFleet || !this.hub.leads || engine.revision > 0) return;
    const began = runtime.now();
    const { allocations: guests = [], ...fleet } = seedFleet;
    engine.cause = { op: 'apply' };
    engine.call('apply', { fleet });
    for (const allocations of chunksOf(guests, LIMITS.requests_per_batch))
      engine.call('sync', { allocations, partial: ['allocations'] });
    engine.cause = undefined;
    const ended = runtime.now();
    this.seedAgainAt = ended + 2 * ++this.seedings * (ended - began);
  }

  private stepDown(cause: Error): void {
    const { hub } = this;
    hub.log.warn({ cause: cause.message }, 'no longer leading');
    hub.leads = false;
    hub.replica.stop();
    hub.election!.stepDown();
    hub.interrupt(hub.refusal ?? RELOADING, DEPOSED_MIDWAY);
    // Otherwise a call that is still on its way could take effect in a later term, before one just refused.
    for (const named of hub.named.values()) named.close(CLOSE_CODES.deposed, 'the daemon stopped leading');
  }

  /** A follower serves the old state until the new one is there. */
  private async reload(): Promise<void> {
    const { hub } = this;
    const loaded = await load(this.options.store);
    if (this.isEnding) return;
    const old = hub.replica;
    old.stop();
    hub.interrupt(RELOADING, RELOADING);
    hub.replica = this.replicaOf(loaded);
    hub.refusal = undefined;
    await old.close();
  }

  private scheduleTick(): void {
    this.cancelTick = this.runtime.after(TICK_MS, () => {
      this.scheduleTick();
      try {
        if (this.ready) this.tick();
      } catch (error) {
        this.fail(error);
      }
    });
  }

  private tick(): void {
    const { replica, journal, election, leads } = this.hub;
    replica.tick();
    // Watchers wait for what a long call, or an abandoned one, has done so far.
    journal.hasten();
    if (journal.durableRevision > 0) this.seedFleet = undefined;
    if (election && leads && this.runtime.now() - this.renewedAt >= RENEW_MS) {
      this.renewedAt = this.runtime.now();
      journal.fence();
    }
  }

  private fail(cause: unknown): void {
    if (this.failure) return;
    const failure = (this.failure = cause instanceof Error ? cause : new Error(String(cause)));
    this.cancelTick?.();
    this.hub.election?.stop();
    this.hub.rollCall?.stop();
    this.hub.replica.stop();
    this.hub.interrupt(FAILED, FAILED_MIDWAY);
    if (this.isOpen) this.runtime.defer(() => this.options.onFatal(failure));
  }

  private async drain(): Promise<void> {
    this.cancelTick?.();
    this.hub.election?.stop();
    this.hub.rollCall?.stop();
    await this.hub.drain();
    await this.hub.replica.close();
    await this.options.store.close();
  }
}
