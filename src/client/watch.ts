import { BilletError } from '../model/errors.js';
import type { WatchEvent } from '../model/results.js';

/**
 * Events of whole revisions. To resume after handling them, watch again with `after: revision`.
 * A watch of some kinds only gets an empty list now and then, to keep that revision recent.
 */
export interface Changes {
  revision: number;
  /** Only with `parts`, when the events stop inside the revision after `revision`. Resume with `after: next`. */
  next?: number;
  events: WatchEvent[];
}

export interface WatchOptions {
  /** It may be served by a follower. */
  stale?: boolean;
  /** Gives a revision that is too large for one push in parts as they come, instead of gathering it whole. */
  parts?: boolean;
}

/** Changes to the fleet and its allocations, in order. Leaving a `for await` loop ends the watch. */
export interface Watch extends AsyncIterable<Changes> {
  /** The id of the call that began it. */
  readonly id: number;
  /** Ends the watch, and any loop that waits on it. */
  close(): void;
}

// Replies share the socket, so it cannot be paused for a slow loop. This bounds what piles up instead.
const MOST_UNREAD_EVENTS = 250_000;

/** A watch as the client feeds it. */
export class WatchQueue implements Watch {
  #unread: Changes[] = [];
  #unreadEvents = 0;
  /** The parts so far of a revision that is being gathered. */
  #gathered: WatchEvent[][] = [];
  #ended = false;
  #failure: BilletError | undefined;
  #sleepers: (() => void)[] = [];

  constructor(
    readonly id: number,
    private readonly unwatch: () => void,
    private readonly givesParts = false,
  ) {}

  push(changes: Changes): void {
    if (this.#ended) return;
    if (this.#unreadEvents > MOST_UNREAD_EVENTS) {
      const message = `over ${MOST_UNREAD_EVENTS} events are unread; watch again after the last revision read`;
      this.end(new BilletError({ code: 'overloaded', reason: 'watch_unread', message }));
      return this.unwatch();
    }
    if (changes.next !== undefined && !this.givesParts) return void this.#gathered.push(changes.events);
    if (this.#gathered.length > 0) changes.events = [...this.#gathered.splice(0), changes.events].flat();
    this.#unread.push(changes);
    this.#unreadEvents += changes.events.length;
    this.#wake();
  }

  /** A loop gets what has already arrived, and then the failure, if any. */
  end(failure?: BilletError): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#failure = failure;
    this.#gathered = [];
    this.#wake();
  }

  close(): void {
    if (!this.#ended) this.unwatch();
    this.end();
    this.#unread = [];
    this.#failure = undefined;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Changes, void> {
    try {
      while (!this.#ended || this.#unread.length > 0) {
        const changes = this.#unread.shift();
        if (changes) {
          this.#unreadEvents -= changes.events.length;
          yield changes;
        } else {
          await new Promise<void>((resolve) => this.#sleepers.push(resolve));
        }
      }
      if (this.#failure) throw this.#failure;
    } finally {
      this.close();
    }
  }

  #wake(): void {
    for (const wake of this.#sleepers.splice(0)) wake();
  }
}
