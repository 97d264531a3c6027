// JSON over HTTP, with a bound on the requests in flight. It uses Node's own client, since `fetch` takes no CA.
import { once } from 'node:events';
import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { BilletError } from '../model/errors.js';
import { pipeline } from '../model/pipeline.js';

export const MOST_IN_FLIGHT = 8;

export interface HttpOptions {
  tls?: Pick<https.AgentOptions, 'ca' | 'cert' | 'key' | 'rejectUnauthorized'>;
  signal?: AbortSignal;
  /** The waits before each further try. */
  backoffMs?: readonly number[];
  /** How long a server may stay silent. */
  timeoutMs?: number;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** Undefined if it is not JSON. */
  body: unknown;
}

const BACKOFF_MS = [500, 1500, 4500];
const LONGEST_WAIT_MS = 30_000;
const TIMEOUT_MS = 120_000;
const isPassing = (status: number) => status === 429 || (status >= 500 && status !== 501);

export class Http {
  /** How many have been sent. */
  requests = 0;
  readonly #agents: { http: http.Agent; https: https.Agent };

  constructor(private readonly options: HttpOptions = {}) {
    const pool = { keepAlive: true, maxSockets: MOST_IN_FLIGHT };
    this.#agents = { http: new http.Agent(pool), https: new https.Agent({ ...pool, ...options.tls }) };
  }

  /** For a request that may be repeated. It is, while the server is away, failing or asks for a rest. */
  async persist(method: string, url: URL, headers: Record<string, string>, body?: object): Promise<Reply> {
    const { backoffMs = BACKOFF_MS, signal } = this.options;
    for (const waitMs of backoffMs) {
      const reply = await this.send(method, url, headers, body).catch(() => signal?.throwIfAborted());
      if (reply && !isPassing(reply.status)) return reply;
      const askedMs = Math.min(Number(reply?.headers['retry-after']) * 1000 || 0, LONGEST_WAIT_MS);
      await sleep(askedMs + waitMs * (0.5 + Math.random()), undefined, { signal }).catch(() => {});
    }
    return this.send(method, url, headers, body);
  }

  async send(method: string, url: URL, given: Record<string, string>, body?: object): Promise<Reply> {
    const { signal, timeoutMs: timeout = TIMEOUT_MS } = this.options;
    signal?.throwIfAborted();
    const headers = { accept: 'application/json', 'user-agent': 'billet', ...given };
    if (body) Object.assign(headers, { 'content-type': 'application/json' });
    const [client, agent] =
      url.protocol === 'https:' ? [https, this.#agents.https] : [http, this.#agents.http];
    this.requests++;
    try {
      const request = client.request(url, { method, headers, agent, signal, timeout });
      request.on('timeout', () => request.destroy(new Error(`no answer in ${timeout / 1000} s`)));
      request.on('error', () => {}); // One that comes after the headers ends the body too.
      const [response] = (await once(request.end(body && JSON.stringify(body)), 'response')) as [
        IncomingMessage,
      ];
      return { status: response.statusCode!, headers: response.headers, body: parsed(await text(response)) };
    } catch (error) {
      signal?.throwIfAborted();
      const { message, code } = error as NodeJS.ErrnoException;
      throw cloudFailure(`${describe(method, url)}: ${message || code}`);
    }
  }

  close(): void {
    for (const agent of Object.values(this.#agents)) agent.destroy();
  }
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Without any user or query. */
export const describe = (method: string, url: URL): string => `${method} ${url.origin}${url.pathname}`;

export function cloudFailure(message: string): BilletError {
  return new BilletError({ code: 'unavailable', reason: 'cloud_failed', message });
}

/** Works through `items` as fast as the bound on requests allows. */
export const eachAtOnce = <T>(items: Iterable<T>, work: (item: T) => Promise<void>): Promise<void> =>
  pipeline(items, { depth: MOST_IN_FLIGHT }, work);
