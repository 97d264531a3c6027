// A watch is a cursor into the journal, and nothing is ever queued for it. It reads and sends one page after
// another, in turns with other work, for as long as it is behind what is durable and its peer has room. So history
// and live changes are one sequence with no seam, no event shows what a crash could undo, and a slow peer
// costs no memory: it lags, until what it needs has been trimmed and it is told so.
import type { CallId, Push, Result } from '../model/ops.js';
import { BilletError, type ErrorBody } from '../model/errors.js';
import type { WatchEvent } from '../model/results.js';
import type { Work } from '../scheduler/work.js';
import type { Cursor } from './cursor.js';
import type { Hub, OpenConnection } from './hub.js';

/** After this many unwanted changes a watcher gets an empty page, so that it can resume from a recent one. */
const QUIET_CHANGES = 10_000;

export class Watch {
  private state: 'new' | 'ready' | 'reading' | 'ended' = 'new';
  /** The page in the making. */
  private work: Work<WatchEvent[]> | undefined;
  private passedAtLastPush = 0;

  constructor(
    private readonly id: CallId,
    private readonly cursor: Cursor,
    private readonly connection: OpenConnection,
    private readonly hub: Hub,
    private readonly onEnd: () => void,
  ) {}

  /** To be called once the reply to `watch` has been sent. */
  start(): void {
    if (this.state !== 'new') return;
    this.state = 'ready';
    this.hub.listeners.add(this.wake);
    this.wake();
  }

  end(): void {
    this.state = 'ended';
    this.hub.listeners.delete(this.wake);
    this.onEnd();
  }

  readonly wake = (): void => {
    if (this.state === 'new' || this.state === 'ended') return;
    if (this.hub.refusal) return this.fail(this.hub.refusal);
    this.hub.watchers.offer(this);
  };

  get runnable(): boolean {
    return (
      this.state === 'ready' &&
      (this.work !== undefined || (this.cursor.isBehind && !this.connection.peer.congested))
    );
  }

  step(): void {
    try {
      const step = (this.work ??= this.cursor.page()).next();
      if (step.done) this.push(step.value);
      else if (step.value) this.waitFor(step.value);
    } catch (error) {
      if (!(error instanceof BilletError)) throw error;
      this.fail(error.body);
    }
  }

  private waitFor(read: Promise<void>): void {
    this.state = 'reading';
    void read.then(() => {
      if (this.state === 'reading') this.state = 'ready';
      this.wake();
    });
  }

  private push(events: WatchEvent[]): void {
    const { revision, place, passed } = this.cursor;
    this.work = undefined;
    if (events.length === 0 && passed - this.passedAtLastPush < QUIET_CHANGES) return;
    this.passedAtLastPush = passed;
    const push = { watch: this.id, revision, ...(place > revision && { next: place }), events };
    this.connection.send(push satisfies Push);
  }

  private fail(error: ErrorBody): void {
    if (this.state === 'ended') return;
    this.end();
    this.connection.send({ watch: this.id, error } satisfies Push);
  }
}

/** One page of events for a caller with no connection. It waits up to `waitMs` for there to be any. */
export function* poll(hub: Hub, cursor: Cursor, waitMs: number): Work<Result<'watch'>> {
  const deadline = hub.runtime.now() + waitMs;
  let events: WatchEvent[] = [];
  while (events.length === 0 && cursor.passed < QUIET_CHANGES) {
    if (cursor.isBehind) {
      yield;
      events = yield* cursor.page();
    } else {
      const leftMs = deadline - hub.runtime.now();
      if (leftMs <= 0 || hub.refusal) break;
      yield nextCommit(hub, leftMs);
    }
  }
  return { events, next: cursor.place };
}

export function nextCommit({ runtime, listeners }: Hub, withinMs: number): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      cancel();
      listeners.delete(done);
      resolve();
    };
    const cancel = runtime.after(withinMs, done);
    listeners.add(done);
  });
}
