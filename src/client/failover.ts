// Keeps a client's calls going to whichever daemon leads, in the order made.
//
// One connection is used at a time, always under the same client name. Nothing is resent until the old one has
// ended and the new one has said `hello`. By then no old call can still land: another daemon has been fenced by
// the store, and the same daemon has dropped the calls of that name. So of the calls without an answer, some
// first few took effect and the rest did not, and they are sent again in order, as far as resend.ts allows.
import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { OPS, type Arguments, type Op, type Result } from '../model/ops.js';
import { BilletError, invalid, type ErrorBody } from '../model/errors.js';
import type { Outcome } from '../model/results.js';
import { CONNECT_TIMEOUT_MS, type Channel, type ChannelOptions } from './channel.js';
import { findLeader, type LeaderSearch } from './find-leader.js';
import { CLIENT_CLOSED, type Answer, type CallOptions, type Link } from './link.js';
import { callsForFailover, placedBy, PLACING_OPS, sendAgain } from './resend.js';
import { ResumedWatches } from './resumed-watches.js';
import { after, timedOut } from './timeouts.js';
import type { Watch, WatchOptions } from './watch.js';
import { decode, encode } from '../wire/codec.js';

export interface FailoverOptions extends ChannelOptions {
  /** Connecting under a name closes the last connection of that name and drops its unstarted calls. */
  name?: string;
  /** With several addresses, how long calls wait for a new leader. By default 30 seconds. */
  failoverMs?: number;
}

interface Pending {
  readonly op: Op;
  /** Encoded, since the caller may change its objects once it has made the call. */
  readonly args: Buffer;
  readonly options: CallOptions;
  readonly madeAt: number;
  sends: number;
  /** How often it was sent and may have taken effect. */
  doubts: number;
  /** If it took effect, it was after this revision. */
  after: number;
  timer?: NodeJS.Timeout;
  resolve(answer: Answer<Op>): void;
  reject(error: unknown): void;
}

const FAILOVER_MS = 30_000;
const PING_MS = 1000;
/** It may be the call itself that brings daemons down. */
const MOST_DOUBTS = 3;
const NAME_TAKEN = 4000;

export class Failover implements Link {
  readonly closed: Promise<void>;
  readonly #urls: readonly URL[];
  readonly #search: LeaderSearch;
  readonly #watches = new ResumedWatches();
  /** Unanswered calls in order, and those of them that are yet to be sent on this connection. */
  readonly #pending = new Set<Pending>();
  #unsent = new Set<Pending>();
  /** The ids that resent calls have placed, each with the revision of the reply. */
  readonly #placedAgain = new Map<string, number>();
  #placing = 0;
  /** The latest connection, which may have ended. */
  #channel!: Channel;
  #state: 'connected' | 'leaving' | 'searching' | 'idle' = 'connected';
  #earlierRevision = 0;
  #refusal: ErrorBody | undefined;
  readonly #ended = new AbortController();

  static async open(urls: readonly URL[], options: FailoverOptions): Promise<Failover> {
    const { name = randomUUID(), connectTimeoutMs = CONNECT_TIMEOUT_MS, failoverMs = FAILOVER_MS } = options;
    const channel = await findLeader(urls, { ...options, name, withinMs: connectTimeoutMs, patient: false });
    return new Failover(urls, { ...options, name, withinMs: failoverMs, patient: true }, channel);
  }

  private constructor(urls: readonly URL[], search: LeaderSearch, channel: Channel) {
    const { signal } = this.#ended;
    this.#urls = urls;
    this.#search = { ...search, signal };
    this.closed = new Promise((resolve) =>
      signal.addEventListener('abort', () => resolve(this.#channel.close())),
    );
    void this.#use(channel, 0);
  }

  get revision(): number {
    return Math.max(this.#earlierRevision, this.#channel.revision);
  }

  call<O extends Op>(op: O, args: object, options: CallOptions = {}): Promise<Answer<O>> {
    return new Promise((settle, reject) => {
      const resolve = settle as Pending['resolve'];
      if (this.#refusal) throw new BilletError(this.#refusal);
      if (
        op === 'hello' &&
        ((args as Arguments<'hello'>).client ?? this.#search.name) !== this.#search.name
      ) {
        // Calls left under another name would not be dropped before they are resent.
        throw invalid('client', 'with several addresses, give the client name as the option `name`');
      }
      const madeAt = performance.now();
      const call: Pending = {
        op,
        args: encode(args),
        options,
        madeAt,
        sends: 0,
        doubts: 0,
        after: 0,
        resolve,
        reject,
      };
      this.#pending.add(call);
      call.timer = after(options.timeoutMs, () => this.#expire(call));
      if (this.#state === 'connected' && this.#unsent.size === 0) return this.#send(call, args);
      this.#unsent.add(call);
      if (this.#state === 'idle') void this.#reconnect();
    });
  }

  watch(args: Arguments<'watch'>, options: WatchOptions): Watch {
    const watch = this.#watches.add(args, options);
    if (this.#refusal) this.#watches.endAll(new BilletError(this.#refusal));
    else if (this.#state === 'idle') void this.#reconnect();
    return watch;
  }

  async unwatch({ watch }: { watch: number }): Promise<Result<'unwatch'>> {
    await this.#watches.remove(watch);
    return {};
  }

  close(): Promise<void> {
    this.#refusal ??= CLIENT_CLOSED;
    this.#watches.endAll();
    this.#endIfAnswered();
    return this.closed;
  }

  async #use(channel: Channel, lastRevision: number): Promise<void> {
    this.#channel = channel;
    this.#state = 'connected';
    this.#watches.resume(channel, lastRevision);
    this.#unsent = new Set(this.#pending);
    this.#flush();
    const stopGuarding = this.#guard(channel);
    await channel.closed;
    stopGuarding();
    this.#leave();
    await nextTurn(); // Each call that was cut off has heard of it by then.
    this.#earlierRevision = this.revision;
    if (channel.closeCode !== NAME_TAKEN) return this.#reconnect();
    // Taking the name back would begin a fight for it.
    const message = 'another connection took this client name';
    this.#refusal ??= { code: 'unavailable', reason: 'connection_lost', message };
    this.#giveUp(this.#refusal);
  }

  /** A frozen daemon keeps its connections open. One that is silent is left once another leads. */
  #guard(channel: Channel): () => void {
    const others = this.#urls.filter((url) => url !== channel.url);
    let rivalry: AbortController | undefined;
    const timer = setInterval(() => {
      if (!channel.awaitsPong) {
        rivalry?.abort();
        rivalry = undefined;
        return channel.ping();
      }
      if (rivalry) return;
      const { signal } = (rivalry = new AbortController());
      void findLeader(others, { ...this.#search, name: undefined, signal })
        .then(
          (rival) => rival.abandon('it is not needed'),
          () => {},
        )
        .then(() => !signal.aborted && channel.awaitsPong && channel.abandon('the daemon is silent'));
    }, PING_MS);
    return () => {
      clearInterval(timer);
      rivalry?.abort();
    };
  }

  /** Sends no more. The replies still due tell which calls were surely not started. */
  #leave(): void {
    this.#state = 'leaving';
    this.#watches.detach();
    void this.#channel.close();
  }

  async #reconnect(): Promise<void> {
    if (this.#ended.signal.aborted) return;
    this.#state = 'searching';
    try {
      const channel = await findLeader(this.#urls, this.#search);
      if (this.#ended.signal.aborted) await channel.close();
      else void this.#use(channel, this.#channel.repliedRevision);
    } catch (error) {
      this.#giveUp((error as BilletError).body);
    }
  }

  /** The next call begins another search. */
  #giveUp(error: ErrorBody): void {
    this.#state = 'idle';
    this.#watches.endAll(new BilletError(error));
    this.#unsent.clear();
    for (const call of this.#pending) this.#fail(call, error);
    this.#endIfAnswered();
  }

  #flush(): void {
    for (const call of this.#unsent) {
      // Its limits depend on what the calls before it place.
      const waits = call.op === 'release' && call.doubts > 0 && this.#placing > 0;
      if (waits || this.#state !== 'connected') return;
      this.#unsent.delete(call);
      this.#send(call, decode(call.args) as object);
    }
  }

  #send(call: Pending, args: object): void {
    const channel = this.#channel;
    const { op, options } = call;
    const isResent = call.sends++ > 0;
    const placesAgain = isResent && PLACING_OPS.has(op);
    if (placesAgain) this.#placing++;
    const waitedMs = Math.floor(performance.now() - call.madeAt);
    const rest = {
      ...options,
      budgetMs: options.budgetMs && Math.max(0, options.budgetMs - waitedMs),
      timeoutMs: options.timeoutMs && Math.max(1, options.timeoutMs - waitedMs),
    };
    const reply: Promise<Answer<Op>> =
      call.doubts > 0
        ? sendAgain(channel, op, args, { after: call.after, placedAgain: this.#placedAgain }, rest)
        : channel.call(op, args, rest);
    void reply
      .then(
        (answer) => {
          const placed = placesAgain ? placedBy(args, answer.result as Outcome[]) : [];
          for (const id of placed) this.#placedAgain.set(id, answer.revision);
          if (!isResent) this.#placedAgain.clear();
          this.#forget(call);
          call.resolve(answer);
        },
        ({ body }: BilletError) => this.#refused(call, body),
      )
      .then(() => {
        if (placesAgain && --this.#placing === 0) this.#flush();
        this.#endIfAnswered();
      });
  }

  #refused(call: Pending, error: ErrorBody): void {
    if (!callsForFailover(error)) return this.#fail(call, error);
    this.#leave();
    if (!error.outcome_unknown) return;
    if (call.doubts++ === 0) call.after = this.#channel.repliedRevision;
    const isSuspect = error.reason === 'daemon_failed' || call.doubts === MOST_DOUBTS;
    if (isSuspect || OPS[call.op]?.neverResent) this.#fail(call, error);
  }

  /** A refusal says nothing of an earlier try, whose own effect may even be its cause. */
  #fail(call: Pending, error: ErrorBody): void {
    const isInDoubt = call.doubts > 0 && !OPS[call.op]?.readOnly;
    this.#forget(call);
    call.reject(new BilletError(isInDoubt ? { ...error, outcome_unknown: true } : error));
  }

  /** It is not sent again. */
  #expire(call: Pending): void {
    this.#unsent.delete(call);
    this.#fail(call, timedOut(call.op, call.sends > 0 && !OPS[call.op]?.readOnly).body);
    this.#flush();
    this.#endIfAnswered();
  }

  #forget(call: Pending): void {
    clearTimeout(call.timer);
    this.#pending.delete(call);
  }

  #endIfAnswered(): void {
    if (this.#refusal && this.#pending.size === 0) this.#ended.abort();
  }
}
