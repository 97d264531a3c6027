// A signed-in client of one cloud's APIs.
import { isObject } from '../formats/import/values.js';
import { readSource } from '../formats/source.js';
import { BilletError, invalid } from '../model/errors.js';
import { findCloud, type Settings } from './clouds.js';
import { cloudFailure, describe, Http, type HttpOptions, type Reply } from './http.js';
import { endpointOf, signIn, type Token } from './keystone.js';

export type ServiceType = 'compute' | 'placement' | 'image';

/** Of Nova's microversions 2.N: the first that gives a server's pins, and the last that billet knows. */
const OLDEST_COMPUTE = 78;
const NEWEST_COMPUTE = 100;
const PLACEMENT_VERSION = '1.28';
const LONGEST_CAUSE = 300;

/** One call in Placement's microversion 1.`version`. It gives the body of a success. */
export type PlacementCall = (
  method: string,
  path: string,
  version: number,
  body?: object,
) => Promise<unknown>;

/** An answer other than success. */
class Refusal extends BilletError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    const isOfRights = status === 401 || status === 403;
    super({ code: isOfRights ? 'unauthorized' : 'unavailable', reason: 'cloud_refused', message });
  }
}

/** For what may have been deleted since it was listed. */
export function unlessGone(error: unknown): undefined {
  if (error instanceof Refusal && error.status === 404) return undefined;
  throw error;
}

export class Cloud {
  /** The cloud's own clock, at its latest reply. */
  clockMs = 0;
  #token: Promise<Token> | undefined;
  #computeVersion: number | undefined;

  /** It sends nothing yet. */
  static async open(
    name: string,
    { env, ...options }: HttpOptions & { env?: NodeJS.ProcessEnv } = {},
  ): Promise<Cloud> {
    const settings = await findCloud(name, env);
    const files = [settings.cacert, settings.cert, settings.key ?? settings.cert];
    const [ca, cert, key] = await Promise.all(
      files.map(async (path) => path && (await readSource(path)).text),
    );
    const isInsecure =
      /^(false|no|off)$/i.test(settings.verify ?? '') || /^(true|yes|on|1)$/i.test(settings.insecure ?? '');
    return new Cloud(
      name,
      settings,
      new Http({ ...options, tls: { ca, cert, key, rejectUnauthorized: !isInsecure } }),
    );
  }

  readonly #settings: Settings;

  private constructor(
    readonly name: string,
    settings: Settings,
    readonly http: Http,
  ) {
    this.#settings = settings;
  }

  async offers(service: ServiceType): Promise<boolean> {
    return endpointOf(await this.#signedIn(), service, this.#settings) !== undefined;
  }

  /** The value of `key` in the reply. `most` is the newest of Nova's microversions to use. */
  async get<T>(service: ServiceType, path: string, key: string, most?: number): Promise<T> {
    return (await this.getWhole(service, path, key, most))[key] as T;
  }

  /** A reply without `key`, such as a proxy's page, is a failure and not an empty list. */
  async getWhole(
    service: ServiceType,
    path: string,
    key: string,
    most?: number,
  ): Promise<Record<string, unknown>> {
    const { body, url } = await this.#call('GET', service, path, await this.#versionHeader(service, most));
    if (isObject(body) && typeof body[key] === 'object' && body[key] !== null) return body;
    throw cloudFailure(`${describe('GET', url)}: the reply has no ${key}`);
  }

  /** Each page of a list. Only the marker is taken from a link: behind a proxy, its host is often wrong. */
  async *pages<T>(service: ServiceType, path: string, key: string, most?: number): AsyncIterable<T[]> {
    const markers = new Set<string>();
    for (let query = ''; ;) {
      const page = await this.getWhole(service, path + query, key, most);
      yield page[key] as T[];
      const links = (page[`${key}_links`] ?? []) as { rel: string; href: string }[];
      const next = (page.next as string | undefined) ?? links.find(({ rel }) => rel === 'next')?.href;
      if (!next) return;
      const marker = new URLSearchParams(next.split('?')[1]).get('marker') ?? '';
      if (marker === '' || markers.size === markers.add(marker).size)
        throw cloudFailure(`the pages of ${key} do not advance`);
      query = `${path.includes('?') ? '&' : '?'}marker=${encodeURIComponent(marker)}`;
    }
  }

  async all<T>(service: ServiceType, path: string, key: string, most?: number): Promise<T[]> {
    const pages: T[][] = [];
    for await (const page of this.pages<T>(service, path, key, most)) pages.push(page);
    return pages.flat();
  }

  /** A request to Nova that is sent only once, since it may have taken effect even if no answer comes. */
  async change(method: 'POST' | 'PUT', path: string, body: object, most?: number): Promise<void> {
    await this.#call(method, 'compute', path, await this.#versionHeader('compute', most), body);
  }

  /** The Placement at `url`, or else the catalog's. Only a read is tried again. */
  placementAt(url: string | undefined): PlacementCall {
    const settings = { ...this.#settings, placement_endpoint_override: url };
    const cloud = url === undefined ? this : new Cloud(this.name, settings, this.http);
    return async (method, path, version, body) => {
      const header = { 'openstack-api-version': `placement 1.${version}` };
      return (await cloud.#call(method, 'placement', path, header, body)).body;
    };
  }

  close(): void {
    this.http.close();
  }

  async #call(method: string, service: ServiceType, path: string, version: object, body?: object) {
    for (let isFresh = false; ; isFresh = true) {
      const token = await this.#signedIn();
      const url = new URL((await this.#rootOf(service)) + path);
      const headers = { 'x-auth-token': token.id, ...version };
      const reply = await this.http[method === 'GET' ? 'persist' : 'send'](method, url, headers, body);
      if (service === 'compute') this.clockMs = Date.parse(reply.headers.date ?? '') || Date.now();
      if (reply.status >= 200 && reply.status < 300) return { ...reply, url };
      if (reply.status !== 401 || isFresh) throw refusalOf(describe(method, url), reply);
      await this.#signedIn(token);
    }
  }

  /** Requests that find one token old or `refused` share one renewal. */
  async #signedIn(refused?: Token): Promise<Token> {
    const current = this.#token;
    const token = await current;
    if (token && token !== refused && !(Date.now() > token.renewAtMs)) return token;
    if (this.#token === current || this.#token === undefined) {
      this.#token = signIn(this.http, this.#settings);
      this.#token.catch(() => (this.#token = undefined));
    }
    return this.#token;
  }

  async #rootOf(service: ServiceType): Promise<string> {
    const url = endpointOf(await this.#signedIn(), service, this.#settings);
    if (!url) throw invalid('', `the catalog has no ${service} endpoint for this region_name and interface`);
    const root = url.href.replace(/\/+$/, '');
    if (service === 'image') return root.replace(/\/v2$/, '');
    return service === 'compute' && !/\/v2(\.1)?(\/|$)/.test(url.pathname) ? `${root}/v2.1` : root;
  }

  async #versionHeader(service: ServiceType, most = NEWEST_COMPUTE): Promise<object> {
    if (service === 'image') return {};
    if (service === 'placement') return { 'openstack-api-version': `placement ${PLACEMENT_VERSION}` };
    this.#computeVersion ??= await this.#discover();
    return { 'openstack-api-version': `compute 2.${Math.min(this.#computeVersion, most)}` };
  }

  async #discover(): Promise<number> {
    // An endpoint may end in the project's id.
    const url = new URL((await this.#rootOf('compute')).replace(/(\/v2(\.1)?)(\/[^/]*)?$/, '$1/'));
    const reply = await this.http.persist('GET', url, { 'x-auth-token': (await this.#signedIn()).id });
    if (reply.status === 401) this.#token = undefined;
    if (reply.status !== 200) throw refusalOf(describe('GET', url), reply);
    const { version } = (reply.body as { version?: { version?: string } } | undefined)?.version ?? {};
    const minor = Number(version?.split('.')[1]);
    if (minor >= OLDEST_COMPUTE) return minor;
    throw cloudFailure(
      `Nova offers microversion ${version || 'none'}, and billet needs 2.${OLDEST_COMPUTE} (Train)`,
    );
  }
}

/** Nova wraps its message in a map named after the fault, and Placement has a list of errors. */
function refusalOf(request: string, { status, body }: Reply): Refusal {
  const fault: unknown = isObject(body) ? [Object.values(body)[0]].flat()[0] : undefined;
  const said = isObject(fault) ? (fault.message ?? fault.detail) : undefined;
  const cause =
    typeof said === 'string'
      ? `: ${said.replace(/\s+/g, ' ').trim().replace(/\.$/, '').slice(0, LONGEST_CAUSE)}`
      : '';
  const advice = status === 403 ? '; billet needs the admin role' : '';
  return new Refusal(status, `${request} answered ${status}${cause}${advice}`);
}
