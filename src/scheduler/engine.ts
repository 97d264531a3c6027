import type { TSchema, Static } from '@sinclair/typebox';
import { ENGINE_CALLS, READ_OPS, type Arguments, type EngineOp } from '../model/calls.js';
import { DEFAULT_CONFIG } from '../model/config.js';
import { conflict, invalid, quote } from '../model/errors.js';
import type { Plugin } from '../model/plugin.js';
import { DEFAULT_POLICY, Policy } from '../model/policy.js';
import { compact, own } from '../model/primitives.js';
import type { Entry, Records } from '../model/records.js';
import type { Result } from '../model/results.js';
import type { ClaimsById, SavedState } from '../model/saved-state.js';
import { didYouMean } from '../model/suggest.js';
import { validator } from '../model/validate.js';
import { takeCensus, type Census } from './census.js';
import { Core } from './core.js';
import { adopt } from './ops/adopt.js';
import { allocations } from './ops/allocations.js';
import { capacity } from './ops/capacity.js';
import { plan, startPlan } from './ops/drain.js';
import { apply, remove } from './ops/edits.js';
import { confirm, lapseHolds, release, revert } from './ops/endings.js';
import { explain } from './ops/explain.js';
import { heartbeat, markSilentHostsDown } from './ops/heartbeat.js';
import { list } from './ops/list.js';
import { move } from './ops/move.js';
import { patch } from './ops/patch.js';
import { retry } from './ops/retry.js';
import { schedule } from './ops/schedule.js';
import type { Guard } from './scans/jobs.js';
import type { Scanner } from './scans/scanner.js';
import type { ScanRunner } from './scans/task.js';
import { snapshotOf } from './snapshot.js';
import type { EngineStats } from './stats.js';
import type { Work } from './work.js';

export interface EngineOptions {
  /** Over billet's defaults. */
  policy?: Partial<Policy>;
  plugins?: readonly Plugin[];
  /** The state to start from. The engine takes it over. */
  saved?: SavedState<ClaimsById>;
  /** Called with each new revision, in order. */
  onEntry?: (entry: Entry) => void;
  /** Milliseconds since 1970. */
  now?: () => number;
  random?: () => number;
  /** Where `start` sends its scans. */
  runner?: ScanRunner;
  /** A scan of fewer hosts than this is not sent. */
  poolMinHosts?: number;
  /** Stops a plug-in that hangs. */
  guard?: Guard;
  /** Until `lead` is called, it refuses ops that write, and takes another engine's entries by `follow`. */
  following?: boolean;
}

type Handler<O extends EngineOp, A = unknown> = (
  core: Core,
  args: A,
  scanner: Scanner | undefined,
) => Result<O> | Work<Result<O>>;

function checked<O extends EngineOp, S extends TSchema>(
  schema: S,
  handler: Handler<O, Static<S>>,
): Handler<O> {
  const valid = validator(schema);
  return (core, args, scanner) => handler(core, valid(args), scanner);
}

/** Those not `checked` here check their own arguments, entry by entry. */
const HANDLERS: { [O in EngineOp]: Handler<O> } = {
  schedule,
  adopt,
  heartbeat,
  patch,
  apply: checked(ENGINE_CALLS.apply, apply),
  remove: checked(ENGINE_CALLS.remove, remove),
  list: checked(ENGINE_CALLS.list, list),
  release: checked(ENGINE_CALLS.release, release),
  confirm: checked(ENGINE_CALLS.confirm, confirm),
  revert: checked(ENGINE_CALLS.revert, revert),
  allocations: checked(ENGINE_CALLS.allocations, allocations),
  explain: checked(ENGINE_CALLS.explain, explain),
  capacity: checked(ENGINE_CALLS.capacity, capacity),
  move: checked(ENGINE_CALLS.move, move),
  retry: checked(ENGINE_CALLS.retry, retry),
  plan: checked(ENGINE_CALLS.plan, plan),
  start_plan: checked(ENGINE_CALLS.start_plan, startPlan),
};

const HOSTS_AUDITED_PER_TICK = 256;

const validPolicy = validator(Policy);

/** The scheduler itself: the daemon's ops, with no I/O and no native addon. */
export class Engine {
  private readonly core: Core;
  private isFollowing: boolean;

  constructor(options: EngineOptions = {}) {
    const { now } = options;
    this.isFollowing = options.following ?? false;
    this.core = new Core({
      ...options,
      policy: validPolicy({ ...DEFAULT_POLICY, ...compact(options.policy ?? {}) }),
      plugins: options.plugins ?? [],
      poolMinHosts: options.poolMinHosts ?? DEFAULT_CONFIG.pool_min_hosts,
      now: now ?? Date.now,
      // Setting the wall clock must not mark hosts down.
      elapsedMs: now ?? (() => performance.now()),
      random: options.random ?? Math.random,
    });
  }

  get policy(): Policy {
    return this.core.policy;
  }

  get revision(): number {
    return this.core.revision;
  }

  get stats(): EngineStats {
    return this.core.stats;
  }

  /** Runs an op to its end on this thread, as one revision. Throws a `BilletError` if the call as a whole fails. */
  call<O extends EngineOp>(op: O, args: Arguments<O>): Result<O> {
    const work = this.begin(op, args, undefined);
    for (;;) {
      const step = work.next();
      if (!step.done) continue;
      this.core.seal();
      return step.value;
    }
  }

  /** Begins an op that may pause, and may wait for the pool. */
  *start<O extends EngineOp>(op: O, args: unknown): Work<Result<O>> {
    const work = this.begin(op, args, this.core.scanner);
    for (;;) {
      const step = work.next();
      this.core.seal();
      if (step.done) return step.value;
      yield step.value;
    }
  }

  /** Lets holds lapse and marks silent hosts down. Call it a few times a second. */
  tick(): void {
    if (!this.isFollowing) {
      lapseHolds(this.core);
      markSilentHostsDown(this.core);
    }
    this.core.state.ledger.audit(HOSTS_AUDITED_PER_TICK);
    this.core.seal();
  }

  /** Takes in the next entry of the engine that this one follows. `onEntry` is not called. */
  follow(entry: Entry): void {
    if (!this.isFollowing) throw new Error('an engine that leads cannot follow');
    this.core.follow(entry);
  }

  /** Stops following. Every host that reports gets one whole timeout. */
  lead(): void {
    this.isFollowing = false;
    this.core.awaitHeartbeats();
  }

  /** The whole state in small parts. With the entries from the present revision on, they fold into a `SavedState`. */
  snapshot(): Iterable<Records> {
    return snapshotOf(this.core.state);
  }

  census(): Census {
    return takeCensus(this.core.state);
  }

  private *begin<O extends EngineOp>(op: O, args: unknown, scanner: Scanner | undefined): Work<Result<O>> {
    const { core } = this;
    if (typeof op !== 'string') throw invalid('op', 'op must be text');
    const handler = own(HANDLERS, op) as Handler<O> | undefined;
    if (!handler)
      throw invalid(
        'op',
        `there is no op ${quote(op)}${didYouMean(op, Object.keys(HANDLERS))}`,
        'unknown_op',
      );
    if (!this.isFollowing) lapseHolds(core);
    else if (!READ_OPS.has(op)) throw conflict('following', `an engine that follows cannot ${op}`, 'op');
    core.seal();
    const work = handler(core, args, scanner);
    return isWork<Result<O>>(work) ? yield* work : work;
  }
}

function isWork<T>(value: T | Work<T>): value is Work<T> {
  return typeof (value as Work<T>).next === 'function';
}
