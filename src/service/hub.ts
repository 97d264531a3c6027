// What all connections share, and the ways in which they end together.
import type { Logger } from 'pino';
import type { ErrorBody } from '../model/errors.js';
import type { DaemonStatus } from '../model/results.js';
import { Backlog, type QueueLimits } from './backlog.js';
import type { Election } from './election.js';
import type { PendingCall } from './pending-call.js';
import type { Observer, Peer } from './peer.js';
import { notLeader, SHUTTING_DOWN } from './refusals.js';
import type { Replica } from './replica.js';
import { digestOf, type RollCall } from './roll-call.js';
import { RunnerGroup } from './runner-group.js';
import type { Runtime } from './runtime.js';
import { Turns } from './turns.js';

/** What the hub and the session ops need of a connection. */
export interface OpenConnection {
  readonly peer: Peer;
  /** False for one that carries a single call, as HTTP does. */
  readonly persists: boolean;
  name: string | undefined;
  readonly watches: Map<string, { wake(): void; end(): void }>;
  send(message: object): void;
  close(code: number, reason: string): void;
  /** Sends the replies that are due, and goes on with any work that they held up. */
  resume(): void;
  /** Answers every call now, from what is known without the engine. */
  interrupt(unstarted: ErrorBody, midway: ErrorBody): void;
}

export class Hub {
  observer: Observer | undefined;
  /** While it is set, it is the answer to every new call. */
  refusal: ErrorBody | undefined;
  leads = false;
  /** Only if the store is shared. */
  election: Election | undefined;
  rollCall: RollCall | undefined;
  /** Where callers reach this daemon. */
  address = '';
  /** Why the policy's files could not be taken in, the last time that they were read. */
  reloadError: string | undefined;

  readonly connections = new Set<OpenConnection>();
  readonly named = new Map<string, OpenConnection>();
  /** Connections whose next reply is held for a commit. */
  awaitingCommit = new Set<OpenConnection>();
  /** Watches and long polls: told of each commit, and of a `refusal`. */
  readonly listeners = new Set<() => void>();
  readonly backlog: Backlog;
  readonly turns: Turns;
  readonly watchers: RunnerGroup;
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
    this.watchers = new RunnerGroup(this.turns);
  }

  get engine() {
    return this.replica.engine;
  }

  get journal() {
    return this.replica.journal;
  }

  get feed() {
    return this.replica.feed;
  }

  get self(): DaemonStatus {
    const { address, leads, version, engine } = this;
    return { address, role: leads ? 'leader' : 'follower', version, policy_digest: digestOf(engine.policy) };
  }

  /** Why a follower may not start this call. */
  redirection({ op, stale }: PendingCall): ErrorBody | undefined {
    if (this.leads || stale || op === 'hello' || op === 'status' || op === 'unwatch') return undefined;
    return notLeader(this.election?.leader);
  }

  /** Notes what must be so before a call that has just finished is answered. */
  stamp(call: PendingCall): void {
    call.revision = call.revisionSeen ?? this.engine.revision;
    this.replica.refused.note(call, this.runtime);
    if (this.election && this.leads && !call.stale) call.fence = this.journal.fence();
    this.journal.hasten();
  }

  mayAnswer({ isDue, revision, fence }: PendingCall): boolean {
    const { journal } = this;
    return isDue || (revision <= journal.durableRevision && fence <= journal.writesDone);
  }

  committed(): void {
    const waiting = this.awaitingCommit;
    this.awaitingCommit = new Set();
    for (const connection of waiting) connection.resume();
    this.tellListeners();
  }

  /** A call has been answered or dropped. */
  settle(call: PendingCall): void {
    this.backlog.count(call, -1);
    if (this.backlog.calls === 0) this.onIdle?.();
  }

  forget(connection: OpenConnection): void {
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
