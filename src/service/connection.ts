// One connection's calls are a list in the order received, with two places in it:
//
//     first ... finished, awaiting their commit ... current ... not started ... last
//
// Only `current` runs, so calls take effect in order; it moves on without waiting for a commit, so they
// pipeline. Only `first` is answered, and only once the revision that it saw is durable, so replies are in
// order and never show what a crash could undo. Errors and reads wait too: a `conflict` may be about a claim
// that is not yet on disk.
//
// Closing drops the whole list at once, and abandons `current` at a yield, where the state is consistent.
// Nothing of a closed connection can therefore land after a call from the one that replaces it.
import { OPS, type EngineOp, type Op } from '../model/ops.js';
import { BilletError, type ErrorBody } from '../model/errors.js';
import { Backlog } from './backlog.js';
import type { Hub, OpenConnection } from './hub.js';
import { PendingCall } from './pending-call.js';
import { CLOSE_CODES, type Peer, type Session } from './peer.js';
import { budgetSpent, QUEUE_FULL } from './refusals.js';
import { isSessionOp, startSessionOp } from './session-ops.js';
import type { Runner } from './turns.js';
import type { Watch } from './watch.js';

/** Results take more memory than their calls, so they may not pile up behind a slow disk. */
const MAX_FINISHED = 4096;

/** A connection with nothing queued may always bring this much, so that others cannot shut it out. */
const SMALL_CALL_BYTES = 64 * 1024;

/** Decoding such a call takes a while, so probes are let in before it starts. */
const LARGE_CALL_BYTES = 512 * 1024;

export class Connection implements OpenConnection, Session, Runner {
  name: string | undefined;
  readonly watches = new Map<string, Watch>();

  private first: PendingCall | undefined;
  private current: PendingCall | undefined;
  private last: PendingCall | undefined;
  private finished = 0;
  private suspended = false;
  private isClosed = false;
  private readonly backlog: Backlog;

  constructor(
    private readonly hub: Hub,
    readonly peer: Peer,
    readonly persists: boolean,
  ) {
    this.backlog = new Backlog(
      hub.limits.queued_calls_per_connection,
      hub.limits.queued_bytes_per_connection,
    );
  }

  receive(frame: unknown, bytes: number): void {
    this.accept(new PendingCall(bytes, this.hub.runtime.now()).readFrame(frame));
  }

  reject(error: BilletError): void {
    this.accept(new PendingCall(0, this.hub.runtime.now()).fault(error));
  }

  accept(call: PendingCall): void {
    if (this.isClosed) return;
    const { hub, backlog } = this;
    call.by ??= this.peer.gate?.identity;
    if (this.peer.gate) call.passThrough(this.peer.gate);
    const isModest = this.persists && backlog.isEmpty && call.bytes <= SMALL_CALL_BYTES;
    const hasRoom = backlog.hasRoomFor(call) && (isModest || hub.backlog.hasRoomFor(call));
    call.admitted = hasRoom && !hub.refusal;
    if (!call.admitted) {
      if (backlog.isFlooded || (hub.backlog.isFlooded && backlog.refusals > 0)) {
        return this.close(CLOSE_CODES.flooded, 'too many calls were sent without waiting for replies');
      }
      call.refuse(hub.refusal ?? QUEUE_FULL);
    }
    backlog.count(call, 1);
    hub.backlog.count(call, 1);
    if (this.last) this.last.next = call;
    this.last = call;
    this.first ??= call;
    this.current ??= call;
    if (call.bytes < LARGE_CALL_BYTES) hub.turns.offer(this);
    else hub.turns.offerAfterInput(this);
  }

  drained(): void {
    this.resume();
    for (const watch of this.watches.values()) watch.wake();
  }

  closed(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.current?.work?.return(undefined);
    this.current = undefined;
    while (this.first) this.remove(this.first);
    for (const watch of this.watches.values()) watch.end();
    this.hub.forget(this);
  }

  close(code: number, reason: string): void {
    if (this.isClosed) return;
    this.closed();
    this.peer.close(code, reason);
  }

  resume(): void {
    this.deliver();
    this.hub.turns.offer(this);
  }

  interrupt(unstarted: ErrorBody, midway: ErrorBody): void {
    for (let call = this.first, isFinished = true; call; call = call.next) {
      isFinished &&= call !== this.current;
      if (!isFinished || !this.hub.mayAnswer(call)) call.refuse(call.started ? midway : unstarted);
      call.isDue = true;
      call.work = undefined;
      if (!isFinished) this.finished++;
    }
    this.current = undefined;
    this.suspended = false;
    this.deliver();
  }

  send(message: object): void {
    try {
      this.peer.send(message);
    } catch (error) {
      this.hub.log.error({ err: error }, 'a message could not be sent');
      this.close(CLOSE_CODES.unsendable, 'a reply could not be sent');
    }
  }

  get runnable(): boolean {
    const call = this.current;
    if (call === undefined || this.suspended) return false;
    return call.started || (this.finished < MAX_FINISHED && !this.isBackedUp);
  }

  get isInTheWay(): boolean {
    const { revision, durableRevision } = this.hub.journal;
    const op = this.current?.op ?? 'unknown';
    return revision > durableRevision && op !== 'unknown' && op !== 'placement' && OPS[op].scans === true;
  }

  /** A service that is ending cannot wait for a peer that may never read. */
  private get isBackedUp(): boolean {
    return this.peer.congested && !this.hub.refusal;
  }

  step(): void {
    const call = this.current!;
    try {
      if (!call.started) call.error ??= this.start(call);
      if (call.work && !this.advance(call)) return;
    } catch (error) {
      if (!(error instanceof BilletError)) throw error;
      call.error = error.body;
    }
    if (call.started) this.finish(call);
    this.current = call.next;
    this.finished++;
    this.deliver();
  }

  private start(call: PendingCall): ErrorBody | undefined {
    const waitedMs = this.hub.runtime.now() - call.receivedAt;
    this.hub.observer?.stage('queue', waitedMs);
    if (waitedMs >= call.budgetMs) return budgetSpent(call.budgetMs);
    const redirection = this.hub.redirection(call);
    if (redirection) return redirection;
    call.started = true;
    const { op, args } = call;
    if (call.task) call.work = this.hub.engine.perform(call.task);
    else if (isSessionOp(op)) call.work = startSessionOp(op, call, this, this.hub);
    else call.work = this.hub.engine.start(op as EngineOp, args);
    return undefined;
  }

  /** Runs one step of the work, and says whether that was its last. */
  private advance(call: PendingCall): boolean {
    const { engine, journal } = this.hub;
    const { stats } = engine;
    const { gate } = this.peer;
    journal.patient = true;
    engine.cause = call;
    const { filterMs, weighMs, claimMs } = stats;
    try {
      const { done, value } = call.work!.next();
      if (!done) {
        if (value) this.suspend(call, value);
        return false;
      }
      // The work has up to two parts: the op, which gives the result, and then the encoding of what the caller may see.
      if (call.result !== undefined) {
        call.answer = value;
        return true;
      }
      call.result = value;
      call.answer = gate ? gate.screenResult(call.op as Op, value) : value;
      call.work = this.peer.prepare?.(call.op, call.answer);
      return call.work === undefined || this.advance(call);
    } finally {
      journal.patient = false;
      engine.cause = undefined;
      call.filterMs += stats.filterMs - filterMs;
      call.weighMs += stats.weighMs - weighMs;
      call.claimMs += stats.claimMs - claimMs;
    }
  }

  private suspend(call: PendingCall, until: Promise<void>): void {
    this.suspended = true;
    void until.then(() => {
      if (this.current !== call) return;
      this.suspended = false;
      this.hub.turns.offer(this);
    });
  }

  private finish(call: PendingCall): void {
    const { observer } = this.hub;
    this.hub.stamp(call);
    if (call.filterMs > 0) observer?.stage('filter', call.filterMs);
    if (call.weighMs > 0) observer?.stage('weigh', call.weighMs);
    if (call.claimMs > 0) observer?.stage('claim', call.claimMs);
    if (call.op === 'schedule' && Array.isArray(call.result)) observer?.batch(call.result.length);
    call.work = call.args = call.result = undefined;
  }

  private deliver(): void {
    const { hub } = this;
    for (let call; (call = this.first) && call !== this.current && !this.isBackedUp;) {
      if (!hub.mayAnswer(call)) return void hub.awaitingCommit.add(this);
      const { error } = call;
      this.remove(call);
      this.finished--;
      this.send(this.replyTo(call));
      hub.observer?.call(call.op, error?.code ?? 'ok', hub.runtime.now() - call.receivedAt);
      call.afterReply?.();
    }
  }

  private replyTo({ id, revision, answer: result, error }: PendingCall): object {
    const { gate } = this.peer;
    if (gate && error) error = gate.screenError(error);
    if (this.persists) return error ? { id, error } : { id, revision, result };
    return error ? { error } : { revision, result };
  }

  private remove(first: PendingCall): void {
    this.first = first.next;
    // Otherwise one dead call in the old generation would keep all later ones alive through young collections.
    first.next = undefined;
    if (!this.first) this.last = undefined;
    this.backlog.count(first, -1);
    this.hub.settle(first);
  }
}
