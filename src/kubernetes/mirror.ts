// A copy of one kind of object, kept current. The client's informer renews a watch that ends cleanly, but
// stops at the first error. Each error here starts a new informer, which lists afresh: the old one's
// resource version may mean nothing to the API server that answers next.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ListWatch,
  Watch,
  type KubeConfig,
  type KubernetesObject,
  type ListPromise,
  type ObjectCache,
  type V1Status,
} from '@kubernetes/client-node';

const GONE = 410;
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 10_000;

export interface MirrorOptions<T extends KubernetesObject> {
  config: KubeConfig;
  path: string;
  labelSelector?: string;
  list: ListPromise<T>;
  /** Ends the mirror. */
  signal: AbortSignal;
  onSync(): void;
  onError(error: unknown): void;
}

/**
 * Does what the informer leaves undone. It reports an error event, and a watch that cannot be set up, and it
 * closes a watch that was still connecting when the informer was stopped.
 */
class CarefulWatch extends Watch {
  isStopped = false;

  override async watch(
    ...[path, query, onEvent, done]: Parameters<Watch['watch']>
  ): Promise<AbortController> {
    const relay = (type: string, object: V1Status) => {
      // The informer answers GONE by itself, with a new list.
      if (type === 'ERROR' && object.code !== GONE) done(new Error(object.message));
      else onEvent(type, object);
    };
    try {
      const request = await super.watch(path, { ...query, allowWatchBookmarks: true }, relay, done);
      if (this.isStopped) request.abort();
      return request;
    } catch (error) {
      done(error);
      return new AbortController();
    }
  }
}

export class Mirror<T extends KubernetesObject> {
  /** Absent until the first sync. While the watch is broken it holds what was last seen. */
  objects: ObjectCache<T> | undefined;
  isLive = false;

  constructor(private readonly options: MirrorOptions<T>) {}

  /** Resolves once the signal has ended it. */
  async run(): Promise<void> {
    const { signal, onError } = this.options;
    let pauseMs = FIRST_PAUSE_MS;
    while (!signal.aborted) {
      const began = performance.now();
      const error = await this.follow();
      if (signal.aborted) return;
      onError(error);
      if (performance.now() - began > LONGEST_PAUSE_MS) pauseMs = FIRST_PAUSE_MS;
      // The jitter keeps replicas from listing in step.
      await sleep(pauseMs * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
      pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS);
    }
  }

  /** Runs one informer, and gives the error that ended it. */
  private async follow(): Promise<unknown> {
    const { config, path, labelSelector, list, signal, onSync } = this.options;
    const watch = new CarefulWatch(config);
    const informer = new ListWatch(path, watch, list, false, labelSelector);
    let end!: (error: unknown) => void;
    const ended = new Promise((resolve) => {
      end = (error) => {
        watch.isStopped = true;
        resolve(error);
      };
    });
    informer.on('error', end);
    signal.addEventListener('abort', end);
    informer.start().then(() => {
      if (watch.isStopped) return;
      this.objects = informer;
      this.isLive = true;
      onSync();
    }, end);

    const error = await ended;
    this.isLive = false;
    signal.removeEventListener('abort', end);
    await informer.stop();
    return error;
  }
}
