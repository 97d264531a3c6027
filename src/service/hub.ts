// What all connections share, and the ways in which they end together.
import type { Logger } from 'pino';
import type { EngineOp } from '../model/calls.js';
import type { ErrorBody } from '../model/errors.js';
import { Backlog, type QueueLimits } from './backlog.js';
import type { Connection } from './connection.js';
import type { Election } from './election.js';
import type { Job, Work } from './job.js';
import type { Observer } from './peer.js';
import { notLeader, SHUTTING_DOWN } from './refusals.js';
import type { Replica } from './replica.js';
import type { Runtime } from './runtime.js';
import { isSessionOp, startSessionOp } from './session-ops.js';
import { Turns } from './turns.js';

export class Hub {
  observer: Observer | undefined;
  /** While it is set, it is the answer to every new call. */
  refusal: ErrorBody | undefined;
  leads = false;
  /** Only if the store is shared. */
  election: Election | undefined;

  readonly connections = new Set<Connection>();
  readonly named = new Map<string, Connection>();
  /** Connections whose next reply is held for a commit. */
  awaitingCommit = new Set<Connection>();
  /** Watches and long polls: told of each commit, and of a `refusal`. */
  readonly listeners = new Set<() => void>();
  readonly backlog: Backlog;
  readonly turns: Turns;
  private onIdle: (() => void) | undefined;

  constructor(
    public replica: Replica,
    readonly runtime: Runtime,
    readonly limits: QueueLimits,
    readonly version: string,
    readonly log: Logger,
    onBug: (error: unknown) => void,
  ) {
    this.backlog = new Backlog(limits.queued_calls, limits.queued_bytes);
    this.turns = new Turns(runtime, onBug);
  }

  get engine() {
    return this.replica.engine;
  }

  get journal() {
    return this.replica.journal;
  }

  /** Why a follower may not start this call. */
  redirection({ op, stale }: Job): ErrorBody | undefined {
    if (this.leads || stale || op === 'hello' || op === 'unwatch') return undefined;
    return notLeader(this.election?.leader);
  }

  /** Notes what must be so before a call that has just finished is answered. */
  stamp(job: Job): void {
    job.revision = this.engine.revision;
    if (this.election && this.leads && !job.stale) job.fence = this.journal.fence();
    this.journal.hasten();
  }

  mayAnswer({ isDue, revision, fence }: Job): boolean {
    const { journal } = this;
    return isDue || (revision <= journal.durableRevision && fence <= journal.writesDone);
  }

  start(job: Job, connection: Connection): Work {
    const { op, args } = job;
    return isSessionOp(op)
      ? startSessionOp(op, job, connection, this)
      : this.engine.start(op as EngineOp, args);
  }

  committed(): void {
    const waiting = this.awaitingCommit;
    this.awaitingCommit = new Set();
    for (const connection of waiting) connection.resume();
    this.tellListeners();
  }

  /** A call has been answered or dropped. */
  settle(job: Job): void {
    this.backlog.count(job, -1);
    if (this.backlog.calls === 0) this.onIdle?.();
  }

  forget(connection: Connection): void {
    this.connections.delete(connection);
    this.awaitingCommit.delete(connection);
    if (connection.name !== undefined) this.named.delete(connection.name);
  }

  /** Refuses new calls, and resolves once those already accepted have been answered. */
  drain(): Promise<void> {
    return new Promise((resolve) => {
      this.onIdle = resolve;
      this.refusal ??= SHUTTING_DOWN;
      this.tellListeners();
      for (const connection of this.connections) connection.resume();
      if (this.backlog.calls === 0) resolve();
    });
  }

  /** Answers everything at once, the calls that had started with `midway`. This engine is not run again. */
  interrupt(refusal: ErrorBody, midway: ErrorBody): void {
    this.refusal = refusal;
    for (const connection of this.connections) connection.interrupt(refusal, midway);
    this.tellListeners();
  }

  private tellListeners(): void {
    for (const listener of this.listeners) listener();
  }
}
