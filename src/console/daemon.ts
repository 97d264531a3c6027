// The daemon that served the page, as the console calls it. It only ever reads, and a follower's state will do.
import type { Arguments, Result } from '../model/ops.js';
import type { ErrorBody } from '../model/errors.js';
import type { NovaStatus } from '../model/nova.js';
import type { Allocation } from '../model/placement.js';
import type { Listed, ListKind } from '../model/results.js';

type Read =
  'hello' | 'list' | 'allocations' | 'explain' | 'capacity' | 'history' | 'findings' | 'plan' | 'survive';

/** The daemon builds a page in one piece, so a short one holds placements up the least. */
const PAGE_ITEMS = 250;
const PATIENCE_MS = 10_000;
/** For the ops that scan the fleet or its history. */
const SCAN_PATIENCE_MS = 120_000;

export interface Credentials {
  readonly token: string | undefined;
  /** The daemon wants a token, or a better one. */
  refused(error: ErrorBody): void;
}

/** The daemon could not answer now. The same call may succeed later. */
export class Outage extends Error {}

export class Daemon {
  /** How many calls have ended in an `Outage`. */
  outages = 0;

  constructor(
    private readonly base: string,
    private readonly credentials: Credentials,
  ) {}

  metrics(): Promise<string> {
    return this.#fetch('metrics', PATIENCE_MS);
  }

  async novaStatus(): Promise<NovaStatus> {
    return JSON.parse(await this.#fetch('nova/status', PATIENCE_MS)) as NovaStatus;
  }

  async call<O extends Read>(op: O, args: Arguments<O>, cancelled?: AbortSignal): Promise<Result<O>> {
    const patienceMs = ['plan', 'survive', 'explain', 'capacity', 'history'].includes(op)
      ? SCAN_PATIENCE_MS
      : PATIENCE_MS;
    const reply = await this.#fetch(
      `v1/${op}`,
      patienceMs,
      JSON.stringify({ ...args, stale: true }),
      cancelled,
    );
    return (JSON.parse(reply) as { result: Result<O> }).result;
  }

  async page<K extends ListKind>(kind: K, query: Omit<Arguments<'list'>, 'kind'> = {}) {
    const { items, next } = await this.call('list', { kind, limit: PAGE_ITEMS, ...query });
    return { items: items as Listed<K>[], next };
  }

  /** Only what `keep` gives outlives its page. */
  async all<K extends ListKind, T>(kind: K, keep: (item: Listed<K>) => T): Promise<T[]> {
    const kept: T[] = [];
    let after: string | undefined;
    do {
      const { items, next } = await this.page(kind, { after });
      kept.push(...items.map(keep));
      after = next;
    } while (after !== undefined);
    return kept;
  }

  async allocations(query: Arguments<'allocations'>): Promise<Allocation[]> {
    const all: Allocation[] = [];
    let after: string | undefined;
    do {
      const { allocations, next } = await this.call('allocations', { ...query, after, limit: PAGE_ITEMS });
      all.push(...allocations);
      after = next;
    } while (after !== undefined);
    return all;
  }

  async #fetch(path: string, patienceMs: number, body?: string, cancelled?: AbortSignal): Promise<string> {
    const { token } = this.credentials;
    const headers = new Headers(body === undefined ? {} : { 'content-type': 'application/json' });
    if (token !== undefined) headers.set('authorization', `Bearer ${token}`);
    const method = body === undefined ? 'GET' : 'POST';
    const signal = AbortSignal.any([AbortSignal.timeout(patienceMs), ...(cancelled ? [cancelled] : [])]);
    let response: Response;
    let text: string;
    try {
      response = await fetch(new URL(path, this.base), { method, headers, body, signal, cache: 'no-store' });
      text = await response.text();
    } catch (cause) {
      cancelled?.throwIfAborted();
      throw this.#outage('the daemon is not answering', cause);
    }
    if (response.ok) return text;

    const error = errorIn(text);
    if (error === undefined) throw this.#outage(`the daemon is not answering (HTTP ${response.status})`);
    if (error.code === 'unavailable' || error.code === 'overloaded') throw this.#outage(error.message);
    // A foreign origin or host name is a matter of proxies and flags, which no token mends.
    const needsToken = error.code === 'unauthorized' && !error.reason.startsWith('foreign_');
    if (needsToken && token === this.credentials.token) this.credentials.refused(error);
    throw new Error(error.path ? `${error.message} (at ${error.path})` : error.message);
  }

  #outage(message: string, cause?: unknown): Outage {
    this.outages++;
    return new Outage(message, { cause });
  }
}

/** A proxy's error page has none. */
function errorIn(text: string): ErrorBody | undefined {
  try {
    const { error } = JSON.parse(text) as { error?: ErrorBody };
    return typeof error?.message === 'string' ? error : undefined;
  } catch {
    return undefined;
  }
}
