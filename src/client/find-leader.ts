// Asks every address at once, and again and again, so that a daemon which is frozen delays nothing. The
// address that a follower names is never dialled: a token goes only where the caller sent it.
import { setTimeout as sleep } from 'node:timers/promises';
import { BilletError } from '../model/errors.js';
import { Channel, type ChannelOptions } from './channel.js';

const ASK_EVERY_MS = 100;
const NAMING_MS = 500;

export interface LeaderSearch extends ChannelOptions {
  withinMs: number;
  /** Whether to keep trying an address that cannot be reached. */
  patient: boolean;
  /** The name that the connection takes. */
  name?: string;
  signal?: AbortSignal;
}

export async function findLeader(urls: readonly URL[], search: LeaderSearch): Promise<Channel> {
  const over = new AbortController();
  const end = () => over.abort();
  const deadline = setTimeout(end, search.withinMs);
  search.signal?.addEventListener('abort', end);
  const answers = new Map(urls.map((url) => [url, `no answer from ${url.origin}`]));
  const channels = new Set<Channel>();
  over.signal.addEventListener('abort', () => channels.forEach((each) => each.abandon('it is not needed')));
  let namingUntil = 0;
  let refusal: BilletError | undefined;

  /** Gives the channel if its daemon leads. */
  async function ask(url: URL, channel: Channel): Promise<Channel | undefined> {
    const { role, leader } = (await channel.call<'hello'>('hello', {})).result;
    answers.set(url, `${url.origin} ${leader ? `follows ${leader}` : 'knows of no leader'}`);
    // One at a time, since two addresses of one daemon would take the name from each other.
    if (role !== 'leader' || performance.now() < namingUntil) return undefined;
    if (search.name === undefined) return channel;
    namingUntil = performance.now() + NAMING_MS;
    const { result } = await channel.call<'hello'>('hello', { client: search.name });
    return result.role === 'leader' ? channel : undefined;
  }

  async function poll(url: URL): Promise<Channel> {
    for (let channel: Channel | undefined; ; await sleep(ASK_EVERY_MS, undefined, { signal: over.signal })) {
      try {
        if (!channel?.isOpen) channels.add((channel = await Channel.open(url, search, over.signal)));
        if (!(await ask(url, channel)) || over.signal.aborted) continue;
        channels.delete(channel);
        end();
        return channel;
      } catch (error) {
        if (over.signal.aborted || !(error instanceof BilletError)) throw error;
        const isUnreachable = error.reason === 'cannot_connect';
        answers.set(url, isUnreachable ? error.message : `${url.origin}: ${error.message}`);
        if (error.code !== 'unavailable' && error.code !== 'overloaded') throw (refusal = error);
        if (isUnreachable && !search.patient) throw error;
      }
    }
  }

  try {
    return await Promise.any(urls.map(poll));
  } catch {
    const message = `found no leader: ${[...answers.values()].join('; ')}`;
    throw refusal ?? new BilletError({ code: 'unavailable', reason: 'no_leader', message });
  } finally {
    end();
    clearTimeout(deadline);
    search.signal?.removeEventListener('abort', end);
  }
}
