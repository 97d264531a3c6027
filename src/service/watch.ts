// A watch is a cursor into the journal, and nothing is ever queued for it. It reads one page, sends it and
// gives the event loop a turn, for as long as it is behind what is durable and its peer has room. So history
// and live changes are one sequence with no seam, no event shows what a crash could undo, and a slow peer
// costs no memory: it lags, until what it needs has been trimmed and it is told so.
import type { CallId, Push, Result } from '../model/ops.js';
import { BilletError, type ErrorBody } from '../model/errors.js';
import type { WatchEvent } from '../model/results.js';
import type { Cursor } from './cursor.js';
import type { Hub, OpenConnection } from './hub.js';

/** After this many unwanted changes a watcher gets an empty page, so that it can resume from a recent one. */
const QUIET_CHANGES = 10_000;

export class Watch {
  private state: 'new' | 'idle' | 'sending' | 'ended' = 'new';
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
    this.state = 'idle';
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
    if (this.state === 'sending' || !this.cursor.isBehind || this.connection.peer.congested) return;
    this.state = 'sending';
    this.cursor.page().then(
      (events) => this.push(events),
      (error: unknown) => this.fail(unreadable(this.hub, error).body),
    );
  };

  private push(events: WatchEvent[]): void {
    if (this.state === 'ended') return;
    const { revision, passed } = this.cursor;
    if (events.length > 0 || passed - this.passedAtLastPush >= QUIET_CHANGES) {
      this.passedAtLastPush = passed;
      this.connection.send({ watch: this.id, revision, events } satisfies Push);
    }
    this.hub.runtime.defer(() => {
      if (this.state === 'sending') this.state = 'idle';
      this.wake();
    });
  }

  private fail(error: ErrorBody): void {
    if (this.state === 'ended') return;
    this.end();
    this.connection.send({ watch: this.id, error } satisfies Push);
  }
}

/** One page of events for a caller with no connection. It waits up to `waitMs` for there to be any. */
export function* poll(hub: Hub, cursor: Cursor, waitMs: number): Generator<Promise<void>, Result<'watch'>> {
  const deadline = hub.runtime.now() + waitMs;
  let events: WatchEvent[] = [];
  let failure: BilletError | undefined;
  while (events.length === 0 && cursor.passed < QUIET_CHANGES) {
    if (cursor.isBehind) {
      yield cursor.page().then(
        (page) => void (events = page),
        (error: unknown) => void (failure = unreadable(hub, error)),
      );
      if (failure) throw failure;
      yield new Promise((resolve) => hub.runtime.defer(resolve));
    } else {
      const leftMs = deadline - hub.runtime.now();
      if (leftMs <= 0 || hub.refusal) break;
      yield nextCommit(hub, leftMs);
    }
  }
  return { events, next: cursor.revision };
}

function nextCommit({ runtime, listeners }: Hub, withinMs: number): Promise<void> {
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

/** Memory is still sound when old history cannot be read, so only the watcher is failed. */
function unreadable({ log }: Hub, error: unknown): BilletError {
  if (error instanceof BilletError) return error;
  log.error({ err: error }, 'the journal could not be read for a watcher');
  const message = "the journal could not be read; the daemon's log has the cause";
  return new BilletError({ code: 'unavailable', reason: 'journal_unreadable', message });
}
