import type { Arguments, Op } from '../model/calls.js';
import type { Listed, ListKind, Result } from '../model/results.js';
import { socketUrl } from './address.js';
import { Channel, type Answer, type ChannelOptions } from './channel.js';
import type { Watch } from './watch.js';

export interface CallOptions {
  /** The call fails, and changes nothing, if the daemon has not started it in this time. */
  budgetMs?: number;
}

export interface ClientOptions extends ChannelOptions, CallOptions {
  /** Connecting under a name closes the last connection of that name and drops its unstarted calls. */
  name?: string;
}

/** The ops that are one call and one reply. `watch` has its own method. */
export type CallOp = Exclude<Op, 'watch'>;

/** An op's arguments, which may be left out if none is required, and then the call's options. */
type CallParameters<O extends Op> =
  object extends Arguments<O>
    ? [args?: Arguments<O>, options?: CallOptions]
    : [args: Arguments<O>, options?: CallOptions];

/**
 * A connection to a daemon. Calls need not wait for each other: they take effect, and are answered, in the
 * order made. A failed call rejects with a `BilletError`. The client never reconnects or resends by itself.
 */
export class Client implements Record<Op, unknown> {
  readonly #channel: Channel;
  readonly #budgetMs: number | undefined;

  /** `url` is `HOST:PORT`, or a ws, wss, http or https URL. */
  static async connect(url: string, options: ClientOptions = {}): Promise<Client> {
    const channel = await Channel.open(socketUrl(url), options);
    try {
      if (options.name !== undefined) await channel.call('hello', { client: options.name });
    } catch (error) {
      await channel.close();
      throw error;
    }
    return new Client(channel, options.budgetMs);
  }

  private constructor(channel: Channel, budgetMs: number | undefined) {
    this.#channel = channel;
    this.#budgetMs = budgetMs;
  }

  /** The highest revision in any reply or event so far. */
  get revision(): number {
    return this.#channel.revision;
  }

  /** Resolves when the connection has ended, for whatever cause. */
  get closed(): Promise<void> {
    return this.#channel.closed;
  }

  async call<O extends CallOp>(op: O, ...rest: CallParameters<O>): Promise<Result<O>> {
    return (await this.exchange(op, ...rest)).result;
  }

  /** Like `call`, but also gives the revision of this very reply. */
  exchange<O extends CallOp>(op: O, ...[args, options]: CallParameters<O>): Promise<Answer<O>> {
    return this.#channel.call(op, args ?? {}, options?.budgetMs ?? this.#budgetMs);
  }

  readonly hello = this.#method('hello');
  readonly apply = this.#method('apply');
  readonly patch = this.#method('patch');
  readonly remove = this.#method('remove');
  readonly heartbeat = this.#method('heartbeat');
  readonly schedule = this.#method('schedule');
  readonly release = this.#method('release');
  readonly confirm = this.#method('confirm');
  readonly revert = this.#method('revert');
  readonly allocations = this.#method('allocations');
  readonly explain = this.#method('explain');
  readonly capacity = this.#method('capacity');
  readonly adopt = this.#method('adopt');
  readonly move = this.#method('move');
  readonly retry = this.#method('retry');
  readonly plan = this.#method('plan');
  readonly start_plan = this.#method('start_plan');

  readonly list = this.#method('list') as <K extends ListKind>(
    args: Arguments<'list'> & { kind: K },
    options?: CallOptions,
  ) => Promise<{ items: Listed<K>[]; next?: string }>;

  /** Begins at once, so it sees what later calls change even if its loop starts after them. */
  watch(args: Omit<Arguments<'watch'>, 'wait_ms'> = {}): Watch {
    return this.#channel.watch(args);
  }

  /** Ends a watch by its `id`. Unlike the watch's `close`, it lets the loop read the changes until then. */
  async unwatch(args: { watch: number }): Promise<Result<'unwatch'>> {
    const result = await this.call('unwatch', args);
    this.#channel.endWatch(args.watch);
    return result;
  }

  /** Ends the watches, waits for the replies still due, and disconnects. */
  close(): Promise<void> {
    return this.#channel.close();
  }

  #method<O extends CallOp>(op: O): (...rest: CallParameters<O>) => Promise<Result<O>> {
    return (...rest) => this.call(op, ...rest);
  }
}
