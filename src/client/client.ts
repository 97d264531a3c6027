import type { Arguments, Op, Result } from '../model/ops.js';
import type { Listed, ListKind } from '../model/results.js';
import { socketUrls } from './address.js';
import { Channel, CONNECT_TIMEOUT_MS } from './channel.js';
import { Failover, type FailoverOptions } from './failover.js';
import type { Answer, CallOptions, Link } from './link.js';
import { TIMEOUT_MS } from './timeouts.js';
import type { Watch, WatchOptions } from './watch.js';

/** Its call options are the defaults of each call. */
export interface ClientOptions extends FailoverOptions, CallOptions {}

/** The ops that are one call and one reply. `watch` has its own method. */
export type CallOp = Exclude<Op, 'watch'>;

/** An op's arguments, which may be left out if none is required, and then the call's options. */
type CallParameters<O extends Op> =
  object extends Arguments<O>
    ? [args?: Arguments<O>, options?: CallOptions]
    : [args: Arguments<O>, options?: CallOptions];

/**
 * A connection to a daemon. Calls need not wait for each other: they take effect, and are answered, in the
 * order made. A failed call rejects with a `BilletError`.
 *
 * Given one address, it never reconnects or resends by itself. Given several, it calls whichever leads, and
 * when that changes it resends what it safely can and resumes its watches.
 */
export class Client implements Record<Op, unknown> {
  readonly #link: Link;
  readonly #defaults: CallOptions;

  /** An address is `HOST:PORT`, or a ws, wss, http or https URL. Several are a list, or joined by commas. */
  static async connect(addresses: string | readonly string[], options: ClientOptions = {}): Promise<Client> {
    const urls = socketUrls(addresses);
    if (urls.length > 1) return new Client(await Failover.open(urls, options), options);
    const channel = await Channel.open(urls[0]!, options);
    try {
      const { name: client, connectTimeoutMs: timeoutMs = CONNECT_TIMEOUT_MS } = options;
      if (client !== undefined) await channel.call('hello', { client }, { timeoutMs });
    } catch (error) {
      await channel.close();
      throw error;
    }
    return new Client(channel, options);
  }

  private constructor(link: Link, { budgetMs, stale, timeoutMs = TIMEOUT_MS }: CallOptions) {
    this.#link = link;
    this.#defaults = { budgetMs, stale, timeoutMs };
  }

  /** The highest revision in any reply or event so far. */
  get revision(): number {
    return this.#link.revision;
  }

  /** Resolves when the connection has ended, for whatever cause; with several addresses, the last one. */
  get closed(): Promise<void> {
    return this.#link.closed;
  }

  async call<O extends CallOp>(op: O, ...rest: CallParameters<O>): Promise<Result<O>> {
    return (await this.exchange(op, ...rest)).result;
  }

  /** Like `call`, but also gives the revision of this very reply. */
  exchange<O extends CallOp>(op: O, ...[args, options]: CallParameters<O>): Promise<Answer<O>> {
    const { budgetMs, stale, timeoutMs } = this.#defaults;
    return this.#link.call(op, args ?? {}, {
      budgetMs: options?.budgetMs ?? budgetMs,
      stale: options?.stale ?? stale,
      timeoutMs: options?.timeoutMs ?? timeoutMs,
    });
  }

  readonly hello = this.#method('hello');
  readonly status = this.#method('status');
  readonly apply = this.#method('apply');
  readonly patch = this.#method('patch');
  readonly remove = this.#method('remove');
  readonly heartbeat = this.#method('heartbeat');
  readonly schedule = this.#method('schedule');
  readonly release = this.#method('release');
  readonly confirm = this.#method('confirm');
  readonly revert = this.#method('revert');
  readonly extend = this.#method('extend');
  readonly allocations = this.#method('allocations');
  readonly history = this.#method('history');
  readonly explain = this.#method('explain');
  readonly capacity = this.#method('capacity');
  readonly adopt = this.#method('adopt');
  readonly sync = this.#method('sync');
  readonly audit = this.#method('audit');
  readonly findings = this.#method('findings');
  readonly move = this.#method('move');
  readonly retry = this.#method('retry');
  readonly plan = this.#method('plan');
  readonly start_plan = this.#method('start_plan');
  readonly survive = this.#method('survive');
  readonly purchase = this.#method('purchase');
  readonly progress = this.#method('progress');

  readonly list = this.#method('list') as <K extends ListKind>(
    args: Arguments<'list'> & { kind: K },
    options?: CallOptions,
  ) => Promise<{ items: Listed<K>[]; next?: string }>;

  /** Begins at once, so it sees what later calls change even if its loop starts after them. */
  watch(args: Omit<Arguments<'watch'>, 'wait_ms'> = {}, options?: WatchOptions): Watch {
    return this.#link.watch(args, { ...options, stale: options?.stale ?? this.#defaults.stale });
  }

  /** Ends a watch by its `id`. Unlike the watch's `close`, it lets the loop read the changes until then. */
  unwatch(args: { watch: number }): Promise<Result<'unwatch'>> {
    return this.#link.unwatch(args);
  }

  /** Ends the watches, waits for the replies still due, and disconnects. */
  close(): Promise<void> {
    return this.#link.close();
  }

  #method<O extends CallOp>(op: O): (...rest: CallParameters<O>) => Promise<Result<O>> {
    return (...rest) => this.call(op, ...rest);
  }
}
