// One WebSocket to a daemon: it pairs replies with calls and hands pushes to their watches.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import type { SecureContextOptions } from 'node:tls';
import { WebSocket } from 'ws';
import { OPS, type Arguments, type Op, type Push, type Reply, type Result } from '../model/ops.js';
import { BilletError, tooLarge, type ErrorBody } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { CLIENT_CLOSED, type Answer, type CallOptions, type Link } from './link.js';
import { after, Silence, SILENCE_MS, timedOut } from './timeouts.js';
import { WatchQueue, type Changes, type Watch, type WatchOptions } from './watch.js';
import { decode, encode } from '../wire/codec.js';

export interface ChannelOptions {
  /** The authorities to trust for `wss://`, in PEM, in place of Node's. */
  ca?: SecureContextOptions['ca'];
  /** A bearer token, for a daemon that asks for one. */
  token?: string;
  /** How long connecting may take. By default 10 seconds. */
  connectTimeoutMs?: number;
  /** The connection ends if the daemon answers not even pings for this long. By default 30 seconds. */
  silenceMs?: number;
}

/** Takes what the daemon sends for one watch. */
export interface Subscriber {
  /** The changes after this revision will follow. */
  begin?(revision: number): void;
  push(changes: Changes): void;
  end(failure?: BilletError): void;
}

interface Waiter<O extends Op = Op> {
  resolve(answer: Answer<O>): void;
  reject(error: BilletError): void;
  timer?: NodeJS.Timeout;
}

type Message = (Reply & { id: number | null }) | (Push & { watch: number });

export const CONNECT_TIMEOUT_MS = 10_000;
const KEEP_ALIVE_MS = 10_000;
const CLOSE_TIMEOUT_MS = 2000;

export class Channel implements Link {
  revision = 0;
  /** The highest revision in a reply, which every call that is still unanswered comes after. */
  repliedRevision = 0;
  /** Whether nothing has come since the last `ping`. */
  awaitsPong = false;
  closeCode: number | undefined;
  readonly closed: Promise<void>;
  readonly #socket: WebSocket;
  readonly #waiters = new Map<number, Waiter>();
  /** Those of them that have timed out. They stay, since their replies still come in order. */
  readonly #expired = new Set<number>();
  readonly #silence: Silence;
  readonly #watches = new Map<number, Subscriber>();
  #lastId = 0;
  /** Why no more calls can be sent, once that is so. */
  #refusal: ErrorBody | undefined;
  #fault: string | undefined;

  static async open(
    url: URL,
    { ca, token, connectTimeoutMs = CONNECT_TIMEOUT_MS, silenceMs = SILENCE_MS }: ChannelOptions,
    unwanted?: AbortSignal,
  ): Promise<Channel> {
    // A reply may be many times the size of the largest call, so its size has no limit.
    const options = { ca, perMessageDeflate: false, maxPayload: 0, closeTimeout: CLOSE_TIMEOUT_MS };
    const headers = token === undefined ? {} : { authorization: `Bearer ${token}` };
    const socket = new WebSocket(url, { ...options, headers });
    socket.once('upgrade', (response) => response.socket.setKeepAlive(true, KEEP_ALIVE_MS));
    const channel = new Channel(url, socket, silenceMs);
    const giveUp = (cause: Error) => socket.emit('error', cause);
    socket.once('unexpected-response', (_, response) => void refusalIn(response).then(giveUp));
    const timer = setTimeout(
      () => giveUp(new Error(`no answer in ${connectTimeoutMs} ms`)),
      connectTimeoutMs,
    );
    try {
      await once(socket, 'open', { signal: unwanted });
      return channel;
    } catch (error) {
      socket.terminate();
      if (error instanceof BilletError) throw error;
      const cause = describe(error as Error);
      const message = `cannot connect to ${url.origin}${url.pathname}: ${cause}`;
      throw new BilletError({ code: 'unavailable', reason: 'cannot_connect', message });
    } finally {
      clearTimeout(timer);
    }
  }

  private constructor(
    readonly url: URL,
    socket: WebSocket,
    silenceMs: number,
  ) {
    this.#socket = socket;
    this.#silence = new Silence(silenceMs, {
      isWaiting: () => this.#waiters.size + this.#watches.size > 0,
      ping: () => socket.ping(),
      giveUp: () => this.abandon(`the daemon was silent for ${silenceMs} ms`),
    });
    socket.on('message', (frame: Buffer) => this.#receive(frame));
    socket.on('pong', () => this.#heard());
    socket.on('error', (error) => (this.#fault ??= describe(error)));
    this.closed = new Promise((resolve) => {
      socket.once('close', (code, reason) => {
        this.closeCode = code;
        this.#silence.stop();
        this.#lose(this.#fault ?? `code ${code}${reason.length > 0 ? `, ${reason.toString()}` : ''}`);
        resolve();
      });
    });
  }

  get isOpen(): boolean {
    return this.#refusal === undefined;
  }

  call<O extends Op>(op: O, args: object, options: CallOptions = {}): Promise<Answer<O>> {
    return new Promise((resolve, reject) =>
      this.#send(++this.#lastId, op, args, options, { resolve, reject }),
    );
  }

  watch(args: Arguments<'watch'>, { stale, parts }: WatchOptions): Watch {
    const id = this.#lastId + 1;
    const unwatch = () => {
      this.#watches.delete(id);
      // It fails only if the watch or the connection has ended already.
      this.call('unwatch', { watch: id }).catch(() => {});
    };
    const queue = new WatchQueue(id, unwatch, parts);
    this.subscribe(args, queue, stale);
    return queue;
  }

  /** Gives the watch's id. */
  subscribe(args: Arguments<'watch'>, subscriber: Subscriber, stale?: boolean): number {
    const id = ++this.#lastId;
    this.#watches.set(id, subscriber);
    // Not through a promise, since a push may be read before its reactions run.
    this.#send<'watch'>(
      id,
      'watch',
      args,
      { stale },
      {
        resolve: ({ result }) => subscriber.begin?.(result.next),
        reject: (error) => this.#endWatch(id, error),
      },
    );
    return id;
  }

  async unwatch(args: { watch: number }): Promise<Result<'unwatch'>> {
    const { result } = await this.call('unwatch', args);
    this.#endWatch(args.watch);
    return result;
  }

  ping(): void {
    this.awaitsPong = true;
    this.#socket.ping();
  }

  /** Disconnects without waiting for the daemon. */
  abandon(cause: string): void {
    this.#fault ??= cause;
    this.#socket.terminate();
  }

  close(): Promise<void> {
    this.#refusal ??= CLIENT_CLOSED;
    for (const id of this.#watches.keys()) this.#endWatch(id);
    this.#closeIfAnswered();
    return this.closed;
  }

  #send<O extends Op>(
    id: number,
    op: O,
    args: object,
    { budgetMs, stale, timeoutMs }: CallOptions,
    waiter: Waiter<O>,
  ): void {
    if (this.#refusal) return waiter.reject(new BilletError(this.#refusal));
    const frame = encode({ budget_ms: budgetMs, stale, ...args, id, op });
    if (frame.length > LIMITS.frame_bytes) {
      return waiter.reject(
        tooLarge('', `the call has ${frame.length} bytes; the limit is ${LIMITS.frame_bytes}`),
      );
    }
    this.#waiters.set(id, waiter);
    this.#socket.send(frame);
    waiter.timer = after(timeoutMs, () => {
      this.#expired.add(id);
      waiter.reject(timedOut(op, !OPS[op]?.readOnly));
      this.#closeIfAnswered();
    });
  }

  #endWatch(id: number, failure?: BilletError): void {
    this.#watches.get(id)?.end(failure);
    this.#watches.delete(id);
  }

  #heard(): void {
    this.awaitsPong = false;
    this.#silence.broken();
  }

  #receive(frame: Buffer): void {
    this.#heard();
    try {
      const message = decode(frame) as Message;
      if ('revision' in message) this.revision = Math.max(this.revision, message.revision);
      if ('id' in message) this.#answer(message);
      else if ('error' in message) this.#endWatch(message.watch, new BilletError(message.error));
      else this.#watches.get(message.watch)?.push(changesIn(message));
    } catch {
      this.abandon("a frame from the server is not of billet's protocol");
    }
  }

  #answer(reply: Reply & { id: number | null }): void {
    // The daemon cannot name a call that it cannot read, but it answers in order.
    const id = reply.id ?? this.#waiters.keys().next().value!;
    const waiter = this.#waiters.get(id)!;
    if ('error' in reply) {
      waiter.reject(new BilletError(reply.error));
    } else {
      this.repliedRevision = reply.revision;
      waiter.resolve({ revision: reply.revision, result: reply.result });
    }
    clearTimeout(waiter.timer);
    this.#waiters.delete(id);
    this.#expired.delete(id);
    this.#closeIfAnswered();
  }

  #closeIfAnswered(): void {
    if (this.#refusal && this.#waiters.size === this.#expired.size) this.#socket.close(1000);
  }

  #lose(cause: string): void {
    const message = `the connection to the daemon was lost (${cause})`;
    const lost: ErrorBody = { code: 'unavailable', reason: 'connection_lost', message };
    this.#refusal ??= lost;
    for (const id of this.#watches.keys()) this.#endWatch(id, new BilletError(lost));
    for (const waiter of this.#waiters.values()) {
      clearTimeout(waiter.timer);
      waiter.reject(new BilletError({ ...lost, outcome_unknown: true }));
    }
    this.#waiters.clear();
  }
}

function changesIn({ revision, next, events }: Changes): Changes {
  return next === undefined ? { revision, events } : { revision, next, events };
}

/** A daemon that turns a connection away says why, as it would to a call over HTTP. */
async function refusalIn(response: IncomingMessage): Promise<Error> {
  const body = (await json(response).catch(() => null)) as { error?: Partial<ErrorBody> } | null;
  const { code, reason, message } = body?.error ?? {};
  if ((code === 'unauthorized' || code === 'overloaded') && reason && message) {
    return new BilletError(body!.error as ErrorBody);
  }
  return new Error(`the server answered with status ${response.statusCode}`);
}

/** A name with several addresses fails with an error for each, and no message of its own. */
function describe(error: Error): string {
  return error instanceof AggregateError
    ? (error.errors as Error[]).map(describe).join('; ')
    : error.message.trim();
}
