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
import type { Op } from '../model/calls.js';
import { BilletError, type ErrorBody } from '../model/errors.js';
import { Backlog } from './backlog.js';
import type { Hub } from './hub.js';
import { Job } from './job.js';
import { CLOSE_CODES, type Peer, type Session } from './peer.js';
import { budgetSpent, QUEUE_FULL } from './refusals.js';
import type { Runner } from './turns.js';
import type { Watch } from './watch.js';

/** Results take more memory than their calls, so they may not pile up behind a slow disk. */
const MAX_FINISHED = 4096;

/** A connection with nothing queued may always bring this much, so that others cannot shut it out. */
const SMALL_CALL_BYTES = 64 * 1024;

const SCANS = new Set<Job['op'] | undefined>(['explain', 'capacity', 'plan']);

export class Connection implements Session, Runner {
  name: string | undefined;
  readonly watches = new Map<string, Watch>();

  private first: Job | undefined;
  private current: Job | undefined;
  private last: Job | undefined;
  private finished = 0;
  private suspended = false;
  private isClosed = false;
  private readonly backlog: Backlog;

  /** A connection that does not persist carries one call, as HTTP does. */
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
    this.accept(new Job(bytes, this.hub.runtime.now()).readFrame(frame));
  }

  reject(error: BilletError): void {
    this.accept(new Job(0, this.hub.runtime.now()).fault(error));
  }

  accept(job: Job): void {
    if (this.isClosed) return;
    const { hub, backlog } = this;
    const forbidden = job.op === 'unknown' ? undefined : this.peer.gate?.refusal(job.op, job.args);
    if (forbidden) job.refuse(forbidden);
    const isModest = this.persists && backlog.isEmpty && job.bytes <= SMALL_CALL_BYTES;
    const hasRoom = backlog.hasRoomFor(job) && (isModest || hub.backlog.hasRoomFor(job));
    job.admitted = hasRoom && !hub.refusal;
    if (!job.admitted) {
      if (backlog.isFlooded || (hub.backlog.isFlooded && backlog.refusals > 0)) {
        return this.close(CLOSE_CODES.flooded, 'too many calls were sent without waiting for replies');
      }
      job.refuse(hub.refusal ?? QUEUE_FULL);
    }
    backlog.count(job, 1);
    hub.backlog.count(job, 1);
    if (this.last) this.last.next = job;
    this.last = job;
    this.first ??= job;
    this.current ??= job;
    hub.turns.offer(this);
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

  /** Sends the replies that are due, and goes on with any work that they held up. */
  resume(): void {
    this.deliver();
    this.hub.turns.offer(this);
  }

  /** Answers every call now, from what is known without the engine. */
  interrupt(unstarted: ErrorBody, midway: ErrorBody): void {
    for (let job = this.first, isFinished = true; job; job = job.next) {
      isFinished &&= job !== this.current;
      if (!isFinished || !this.hub.mayAnswer(job)) job.refuse(job.started ? midway : unstarted);
      job.isDue = true;
      job.work = undefined;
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
    const job = this.current;
    if (job === undefined || this.suspended) return false;
    return job.started || (this.finished < MAX_FINISHED && !this.isBackedUp);
  }

  get isInTheWay(): boolean {
    const { revision, durableRevision } = this.hub.journal;
    return revision > durableRevision && SCANS.has(this.current?.op);
  }

  /** A service that is ending cannot wait for a peer that may never read. */
  private get isBackedUp(): boolean {
    return this.peer.congested && !this.hub.refusal;
  }

  step(): void {
    const job = this.current!;
    try {
      if (!job.started) job.error ??= this.start(job);
      if (job.work && !this.advance(job)) return;
    } catch (error) {
      if (!(error instanceof BilletError)) throw error;
      job.error = error.body;
    }
    if (job.started) this.finish(job);
    this.current = job.next;
    this.finished++;
    this.deliver();
  }

  private start(job: Job): ErrorBody | undefined {
    const waitedMs = this.hub.runtime.now() - job.receivedAt;
    this.hub.observer?.stage('queue', waitedMs);
    if (waitedMs >= job.budgetMs) return budgetSpent(job.budgetMs);
    const redirection = this.hub.redirection(job);
    if (redirection) return redirection;
    job.started = true;
    job.work = this.hub.start(job, this);
    return undefined;
  }

  /** Runs one step of the work, and says whether that was its last. */
  private advance(job: Job): boolean {
    const { engine, journal } = this.hub;
    const { stats } = engine;
    journal.patient = true;
    const { filterMs, weighMs, claimMs } = stats;
    try {
      const { done, value } = job.work!.next();
      if (done) job.result = value;
      else if (value) this.suspend(job, value);
      return done === true;
    } finally {
      journal.patient = false;
      job.filterMs += stats.filterMs - filterMs;
      job.weighMs += stats.weighMs - weighMs;
      job.claimMs += stats.claimMs - claimMs;
    }
  }

  private suspend(job: Job, until: Promise<void>): void {
    this.suspended = true;
    void until.then(() => {
      if (this.current !== job) return;
      this.suspended = false;
      this.hub.turns.offer(this);
    });
  }

  private finish(job: Job): void {
    const { observer } = this.hub;
    this.hub.stamp(job);
    job.work = job.args = undefined;
    if (job.filterMs > 0) observer?.stage('filter', job.filterMs);
    if (job.weighMs > 0) observer?.stage('weigh', job.weighMs);
    if (job.claimMs > 0) observer?.stage('claim', job.claimMs);
    if (job.op === 'schedule' && Array.isArray(job.result)) observer?.batch(job.result.length);
  }

  private deliver(): void {
    const { hub } = this;
    for (let job; (job = this.first) && job !== this.current && !this.isBackedUp;) {
      if (!hub.mayAnswer(job)) return void hub.awaitingCommit.add(this);
      const { error } = job;
      this.remove(job);
      this.finished--;
      this.send(this.replyTo(job));
      hub.observer?.call(job.op, error?.code ?? 'ok', hub.runtime.now() - job.receivedAt);
      job.afterReply?.();
    }
  }

  private replyTo({ id, op, revision, result, error }: Job): object {
    const { gate } = this.peer;
    if (gate && error) error = gate.screenError(error);
    else if (gate) result = gate.screenResult(op as Op, result);
    if (this.persists) return error ? { id, error } : { id, revision, result };
    return error ? { error } : { revision, result };
  }

  private remove(first: Job): void {
    this.first = first.next;
    // Otherwise one dead job in the old generation would keep all later ones alive through young collections.
    first.next = undefined;
    if (!this.first) this.last = undefined;
    this.backlog.count(first, -1);
    this.hub.settle(first);
  }
}
