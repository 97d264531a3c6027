// Placement's REST API. A request is let in and routed here; its endpoint then runs in the engine, in its turn.
import { randomUUID } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Task } from '../engine/core.js';
import { BilletError, quote, type ErrorBody } from '../model/errors.js';
import { Books } from './books/books.js';
import { isAllowed, type Authenticator, type Caller } from './callers.js';
import type { Answer, Call, Endpoint } from './endpoints/endpoint.js';
import { ENDPOINTS } from './endpoints/index.js';
import { decoded } from './query.js';
import { accepts, errorResponse, HttpError, httpErrorOf, LATEST, mediaTypeOf } from './responses.js';
import { successResponse, VERSIONS, type Response } from './responses.js';

export interface PlacementRequest {
  readonly method: string;
  /** Below the API's prefix. */
  readonly path: string;
  readonly query: string;
  readonly headers: IncomingHttpHeaders;
  /** The scheme and host by which the caller came. */
  readonly origin: string;
  readonly hasBody: boolean;
  json(): unknown;
}

/** Runs a task in the engine, and resolves once what it saw is durable. `by` is for history. */
export type Perform = (task: Task, by: string) => Promise<{ result: unknown } | { error: ErrorBody }>;

const VERSION_HEADER = 'openstack-api-version';

const ROUTES = ENDPOINTS.map((endpoint) => {
  const [method, path] = endpoint.route.split(' ') as [string, string];
  return { method, pattern: new RegExp(`^${path.replaceAll('*', '([^/]+)')}$`), endpoint };
});

const HOME = {
  body: { versions: [{ id: 'v1.0', ...VERSIONS, status: 'CURRENT', links: [{ rel: 'self', href: '' }] }] },
};

/** It rejects only for a bug. */
export async function answerPlacement(
  request: PlacementRequest,
  auth: Authenticator,
  perform: Perform,
): Promise<Response> {
  const { method, path, headers, origin } = request;
  const id = `req-${randomUUID()}`;
  let version: number | undefined;
  let response: Response;
  try {
    const caller = path === '' || path === '/' ? undefined : await authenticate(headers, auth);
    version = versionIn(headers);
    if (!caller && method !== 'GET') throw wrongMethod(method, ['GET']);
    const reply = caller ? await perform(taskFor(request, version, caller), caller.name) : { result: HOME };
    if ('error' in reply) throw httpErrorOf(reply.error);
    response = successResponse(reply.result as Answer, version, origin);
  } catch (thrown) {
    const error = thrown instanceof BilletError ? httpErrorOf(thrown.body) : thrown;
    if (!(error instanceof HttpError)) throw error;
    response = errorResponse(error, version, id, headers.accept);
  }
  response.headers['x-openstack-request-id'] = id;
  if (version === undefined) return response;
  response.headers[VERSION_HEADER] = `placement 1.${version}`;
  response.headers.vary = VERSION_HEADER;
  return response;
}

async function authenticate(headers: IncomingHttpHeaders, auth: Authenticator): Promise<Caller> {
  const token = headers['x-auth-token'] as string | undefined;
  const caller = token === undefined ? undefined : await auth.callerOf(token, headers);
  if (caller) return caller;
  const message =
    token === undefined ? 'the request needs a token, as X-Auth-Token' : 'the token is not valid';
  throw new HttpError(401, message, auth.challenge ? { 'www-authenticate': auth.challenge } : {});
}

/** The header may give the versions of several services. */
function versionIn(headers: IncomingHttpHeaders): number {
  const offers = String(headers[VERSION_HEADER] ?? '').split(',');
  const text = offers.flatMap((offer) => /^placement\s+(.+)$/i.exec(offer.trim())?.[1] ?? []).at(-1) ?? '1.0';
  if (text === 'latest') return LATEST;
  const [, major, minor] = /^(\d+)\.(\d+)$/.exec(text) ?? [];
  if (minor === undefined) throw new HttpError(400, `a microversion is like 1.${LATEST}, not ${quote(text)}`);
  if (Number(major) === 1 && Number(minor) <= LATEST) return Number(minor);
  throw new HttpError(406, `this server has the microversions 1.0 to 1.${LATEST}, and not ${quote(text)}`);
}

/** Throws whatever can be told without the fleet. */
function taskFor(request: Omit<PlacementRequest, 'origin'>, version: number, caller: Caller): Task<Answer> {
  const { method, query, headers, hasBody, json } = request;
  const type = mediaTypeOf(headers['content-type']);
  if (hasBody && type === '') throw new HttpError(400, 'a request with a body needs a Content-Type');
  const { endpoint, path } = route(request, version);
  if ((method === 'PUT' || method === 'POST') && !endpoint.isBare && type !== 'application/json')
    throw new HttpError(415, 'the body must be application/json');
  if (method === 'GET' && !accepts(headers.accept ?? '', 'application/json'))
    throw new HttpError(406, 'the answer can only be application/json');
  const project = endpoint.isOfProject && new URLSearchParams(query).getAll('project_id').at(-1);
  if (!isAllowed(caller, method === 'GET', project))
    throw new HttpError(403, `the roles of ${quote(caller.name)} do not allow ${endpoint.route}`);

  const call: Call = { version, path, query, json };
  return function* (core) {
    const work = endpoint.handle(yield* Books.open(core, method !== 'GET'), call);
    return 'next' in work ? yield* work : work;
  };
}

function route(
  { method, path }: Pick<PlacementRequest, 'method' | 'path'>,
  version: number,
): { endpoint: Endpoint; path: string[] } {
  const ofPath = ROUTES.filter(({ pattern }) => pattern.test(path));
  if (ofPath.length === 0) throw new HttpError(404, `nothing is served at ${quote(path)}`);
  const ofMethod = ofPath.filter((each) => each.method === method);
  const found = ofMethod.find(
    ({ endpoint: { since = 0, until = LATEST } }) => since <= version && version <= until,
  );
  if (found) return { endpoint: found.endpoint, path: found.pattern.exec(path)!.slice(1).map(decoded) };
  const later = ofMethod[0]?.endpoint;
  if (later && !later.isNewMethod)
    throw new HttpError(404, `${later.route} needs microversion 1.${later.since}`);
  throw wrongMethod(
    method,
    [...new Set(ofPath.map((each) => each.method))].filter((each) => each !== method),
  );
}

function wrongMethod(method: string, allowed: readonly string[]): HttpError {
  return new HttpError(405, `this path takes ${allowed.join(' or ')}, not ${method}`, {
    allow: allowed.join(', '),
  });
}
