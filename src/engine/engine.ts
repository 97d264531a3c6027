import { Type, type TObject } from '@sinclair/typebox';
import { fork, type Fork } from '../fleet/fork.js';
import { entryOf, type Commit } from '../fleet/transaction.js';
import { DEFAULT_CONFIG } from '../model/config.js';
import { conflict, invalid, quote } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { ENGINE_OPS, OPS, type Arguments, type Checked, type EngineOp, type Result } from '../model/ops.js';
import type { Plugin } from '../model/plugin.js';
import { DEFAULT_POLICY, Policy } from '../model/policy.js';
import { Strict } from '../model/primitives.js';
import { compact } from '../model/values.js';
import type { Entry, Records } from '../model/records.js';
import { SavedState, type ClaimsById } from '../model/saved-state.js';
import { finish, type Steps } from '../model/steps.js';
import { didYouMean } from '../model/suggest.js';
import { validator } from '../model/validate.js';
import type { PlanRunner } from '../planner/task.js';
import type { Guard } from '../scheduler/feasibility/jobs.js';
import type { ScanRunner } from '../scheduler/feasibility/task.js';
import type { EngineStats } from '../scheduler/stats.js';
import type { OpWork, Work } from '../scheduler/work.js';
import { takeCensus, useByZone, type Census } from './census.js';
import { Core, type Task, type Workers } from './core.js';
import { markSilentHostsDown } from './ops/heartbeat.js';
import { HANDLERS } from './ops/index.js';
import { Runner, type Cause } from './runner.js';
import { snapshotOf } from './snapshot.js';

export interface EngineOptions {
  /** Over billet's defaults. */
  policy?: Partial<Policy>;
  plugins?: readonly Plugin[];
  /** The state to start from. The engine takes it over. */
  saved?: SavedState<ClaimsById>;
  /** Called with each new revision, in order. */
  onEntry?: (entry: Entry) => void;
  /** The same for the daemon's journal, which takes claims as they lie in memory. */
  onCommit?: (commit: Commit) => void;
  /** Milliseconds since 1970. */
  now?: () => number;
  /** Milliseconds that never go back, for heartbeats. Without it they go by `now`, if that is given. */
  elapsedMs?: () => number;
  random?: () => number;
  /** Where `start` sends its scans. */
  runner?: ScanRunner;
  /** Where `start` sends a plan that is not quick. */
  planRunner?: PlanRunner;
  /** Called often during a search on this thread, with the share of it that is done. */
  onProgress?: (share: number) => void;
  /** A scan of fewer hosts than this is not sent. */
  poolMinHosts?: number;
  /** Stops a plug-in that hangs. */
  guard?: Guard;
  /** Until `lead` is called, it refuses ops that write, and takes another engine's entries by `follow`. */
  following?: boolean;
}

const UncheckedEntries = Type.Array(Type.Unknown(), { maxItems: LIMITS.requests_per_batch });

const VALIDATORS = new Map(
  (Object.keys(ENGINE_OPS) as EngineOp[]).map((op) => {
    const { args, entries } = OPS[op];
    return [
      op,
      validator(entries ? Strict({ ...(args as TObject).properties, [entries]: UncheckedEntries }) : args),
    ];
  }),
);

const NO_WORKERS: Workers = {};
const HOSTS_AUDITED_PER_TICK = 256;

const validPolicy = validator(Policy);
const wholePolicy = (policy: Partial<Policy>) => validPolicy({ ...DEFAULT_POLICY, ...compact(policy) });

/** The scheduler itself: the daemon's ops, with no I/O and no native addon. */
export class Engine {
  private readonly core: Core;
  private readonly runner = new Runner(
    () => this.core.commit(),
    () => this.revision,
  );
  private isFollowing: boolean;

  constructor(options: EngineOptions = {}) {
    const { now, onEntry, onCommit } = options;
    this.isFollowing = options.following ?? false;
    this.core = new Core({
      ...options,
      policy: wholePolicy(options.policy ?? {}),
      plugins: options.plugins ?? [],
      saved: options.saved ?? new SavedState(),
      onCommit(commit) {
        onCommit?.(commit);
        onEntry?.(entryOf(commit));
      },
      poolMinHosts: options.poolMinHosts ?? DEFAULT_CONFIG.pool_min_hosts,
      now: now ?? Date.now,
      elapsedMs: options.elapsedMs ?? now ?? (() => performance.now()),
      random: options.random ?? Math.random,
    });
  }

  get policy(): Policy {
    return this.core.policy;
  }

  /** Decides by this policy, over billet's defaults, from now on. Claims stay. A bad one throws and changes nothing. */
  usePolicy(policy: Partial<Policy>): void {
    this.runner.endChange();
    this.core.usePolicy(wholePolicy(policy));
  }

  get revision(): number {
    return this.core.transaction.revision;
  }

  /** Whether an indivisible change is half made. Ops wait for it, `usePolicy` ends it at once, and `census` sees it. */
  get isMidway(): boolean {
    return this.runner.isMidway;
  }

  get stats(): EngineStats {
    return this.core.stats;
  }

  /** Set it before an op's first step. While `onCommit` is told of that op's changes, it has the same value. */
  get cause(): Cause | undefined {
    return this.runner.cause;
  }

  set cause(cause: Cause | undefined) {
    this.runner.cause = cause;
  }

  /** Runs an op to its end on this thread, as one revision. Throws a `BilletError` if the call as a whole fails. */
  call<O extends EngineOp>(op: O, args: Arguments<O>): Result<O> {
    return this.runner.atOnce(this.begin(op, args, NO_WORKERS));
  }

  /** Begins an op that may pause, and may wait for the pool. Other ops may be called at any pause. */
  start<O extends EngineOp>(op: O, args: unknown): Work<Result<O>> {
    return this.runner.inSlices(this.begin(op, args, this.core.workers));
  }

  /** The same for work that is no op of the protocol. It is for the daemon's own use. */
  perform<T>(task: Task<T>): Work<T> {
    if (this.isFollowing) throw conflict('following', 'an engine that follows runs only ops', 'op');
    return this.runner.inSlices(this.transact(task));
  }

  /** Lets holds and tombstones lapse, and marks silent hosts down. Call it, or `tickFor`, a few times a second. */
  tick(): void {
    this.runner.atOnce(this.housekeeping());
  }

  /** The same for about this long, or a part of a change that is midway. Later ticks and ops do the rest. */
  tickFor(ms: number): void {
    this.runner.inBackground(this.housekeeping(), ms);
  }

  /** Takes in the next entry of the engine that this one follows. `onEntry` is not called. */
  follow(entry: Entry): void {
    this.runner.endChange();
    finish(this.replay(entry));
  }

  /** The same, with pauses if the entry is large. */
  startFollowing(entry: Entry): Work<void> {
    return this.runner.inSlices(this.replay(entry));
  }

  /** Stops following. Every host that reports gets one whole timeout. */
  lead(): void {
    this.runner.endChange();
    this.isFollowing = false;
    this.core.awaitHeartbeats();
  }

  /** The whole state in small parts. With the entries from the present revision on, they fold into a `SavedState`. */
  *snapshot(): Iterable<Records> {
    this.runner.endChange();
    for (const part of snapshotOf(this.core.state)) {
      yield part;
      this.runner.endChange();
    }
  }

  /** The state at one revision, for another thread to read. It pauses often; call ops only while it does. */
  fork(): Generator<undefined, Fork, void> {
    return this.runner.inSlices(fork(this.core.state, this.core.transaction)) as ReturnType<typeof fork>;
  }

  census(): Census {
    return compact({ ...takeCensus(this.core.state), lastAudit: this.core.lastAudit });
  }

  /** Capacity and use of each class, summed over the zones that `groupOf` gives one name. */
  useByZone(groupOf: (zone: string) => string = (zone) => zone): Map<string, Census['resources']> {
    return useByZone(this.core, groupOf);
  }

  private replay(entry: Entry): Steps {
    if (!this.isFollowing) throw new Error('an engine that leads cannot follow');
    return this.core.follow(entry);
  }

  private *housekeeping(): Steps {
    if (!this.isFollowing) {
      yield* this.core.lapseHolds();
      this.core.tombstones.sweep();
      markSilentHostsDown(this.core);
    }
    this.core.state.ledger.audit(HOSTS_AUDITED_PER_TICK);
  }

  private *transact<T>(task: Task<T>): OpWork<T> {
    const { core } = this;
    if (core.holds.areAnyDue(core.now)) yield* core.lapseHolds();
    core.commit();
    try {
      return yield* task(core);
    } catch (error) {
      core.transaction.rollBack(0);
      throw error;
    }
  }

  private *begin<O extends EngineOp>(op: O, args: unknown, workers: Workers): OpWork<Result<O>> {
    const { core } = this;
    if (typeof op !== 'string') throw invalid('op', 'op must be text');
    const valid = VALIDATORS.get(op);
    if (!valid)
      throw invalid(
        'op',
        `there is no op ${quote(op)}${didYouMean(op, [...VALIDATORS.keys()])}`,
        'unknown_op',
      );
    if (this.isFollowing && !OPS[op].readOnly)
      throw conflict('following', `an engine that follows cannot ${op}`, 'op');
    if (!this.isFollowing && core.holds.areAnyDue(core.now)) yield* core.lapseHolds();
    core.commit();
    try {
      const work = HANDLERS[op](core, valid(args) as Checked<O>, workers);
      return isWork<Result<O>>(work) ? yield* work : work;
    } catch (error) {
      core.transaction.rollBack(0);
      throw error;
    }
  }
}

function isWork<T>(value: T | OpWork<T>): value is OpWork<T> {
  return typeof (value as Work<T>).next === 'function';
}
