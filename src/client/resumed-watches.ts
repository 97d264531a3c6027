import type { Arguments } from '../model/ops.js';
import { notFound, type BilletError } from '../model/errors.js';
import type { Channel } from './channel.js';
import { callsForFailover } from './resend.js';
import { WatchQueue, type Watch, type WatchOptions } from './watch.js';

interface Subscription {
  readonly queue: WatchQueue;
  /** Its `after` moves on with each push. */
  readonly args: Arguments<'watch'>;
  /** Its id on the present channel. */
  id?: number;
}

/** Watches that outlive their connections: on each new one, they go on from the last push. */
export class ResumedWatches {
  readonly #subscriptions = new Map<number, Subscription>();
  #channel: Channel | undefined;
  #lastId = 0;

  add(args: Arguments<'watch'>, { parts }: WatchOptions): Watch {
    const id = ++this.#lastId;
    const queue = new WatchQueue(id, () => void this.remove(id).catch(() => {}), parts);
    const subscription = { queue, args: { ...args } };
    this.#subscriptions.set(id, subscription);
    if (this.#channel) this.#subscribe(subscription, this.#channel);
    return queue;
  }

  async remove(id: number): Promise<void> {
    const subscription = this.#subscriptions.get(id);
    if (!subscription) throw notFound('watch', 'watch', String(id));
    this.#subscriptions.delete(id);
    // It fails only if the watch or the connection has ended already.
    await this.#channel?.unwatch({ watch: subscription.id! }).catch(() => {});
    subscription.queue.end();
  }

  detach(): void {
    this.#channel = undefined;
  }

  /** A watch that was sent, and not told where it began, goes on from `revision`, which is no later than that. */
  resume(channel: Channel, revision: number): void {
    this.#channel = channel;
    for (const subscription of this.#subscriptions.values()) {
      if (subscription.id !== undefined) subscription.args.after ??= revision;
      this.#subscribe(subscription, channel);
    }
  }

  endAll(failure?: BilletError): void {
    for (const { queue } of this.#subscriptions.values()) queue.end(failure);
    this.#subscriptions.clear();
  }

  #subscribe(subscription: Subscription, channel: Channel): void {
    const { queue, args } = subscription;
    subscription.id = channel.subscribe(args, {
      begin: (revision) => (args.after = revision),
      push(changes) {
        args.after = changes.next ?? changes.revision;
        queue.push(changes);
      },
      end: (failure) => {
        // A daemon that gives such an error goes on to close the connection.
        if (!failure || callsForFailover(failure.body)) return;
        this.#subscriptions.delete(queue.id);
        queue.end(failure);
      },
    });
  }
}
