import type { Logger } from 'pino';
import { BilletError, invalid, quote, tooLarge } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { didYouMean } from '../model/suggest.js';
import { errorResponse, jsonResponse } from './json.js';
import { hasForeignOrigin } from './origin.js';
import type { HttpHead, HttpResponse } from './transport.js';

export interface HttpRequest extends HttpHead {
  body: Buffer;
}

export interface Route {
  /** A GET route also answers HEAD. */
  method: 'GET' | 'POST';
  /** Matched exactly, whatever the query string. */
  path: string;
  /** It shows nothing of the fleet, and takes no token. */
  isPublic?: true;
  /** A BilletError that it throws becomes the response. */
  handle(request: HttpRequest): HttpResponse | Promise<HttpResponse>;
}

/** A request's body. Past the limit it is only counted, since few clients read a reply while they send. */
export class Body {
  #chunks: Buffer[] = [];
  #bytes = 0;

  add(chunk: Buffer): void {
    this.#bytes += chunk.length;
    if (this.#bytes <= LIMITS.frame_bytes) this.#chunks.push(Buffer.from(chunk));
    else this.#chunks = [];
  }

  read(): Buffer {
    if (this.#bytes <= LIMITS.frame_bytes) return Buffer.concat(this.#chunks);
    throw tooLarge('', `the body has ${this.#bytes} bytes; the limit is ${LIMITS.frame_bytes}`);
  }
}

export class Router {
  constructor(
    private readonly routes: readonly Route[],
    private readonly log: Logger,
  ) {}

  /** Never rejects. */
  async answer(head: HttpHead, body: Body): Promise<HttpResponse> {
    if (hasForeignOrigin(head.headers)) return refuseOrigin(head);
    const method = head.method === 'HEAD' ? 'GET' : head.method;
    const route = this.routes.find((each) => each.path === head.path && each.method === method);
    if (!route) return this.#refuse(head);
    try {
      return await route.handle({ ...head, body: body.read() });
    } catch (error) {
      if (error instanceof BilletError) return errorResponse(error.body);
      this.log.error({ err: error, path: head.path }, 'a route failed');
      const message = "the request failed; the daemon's log has the cause";
      return jsonResponse(
        { error: { code: 'unavailable', reason: 'internal', message, outcome_unknown: true } },
        500,
      );
    }
  }

  #refuse({ method, path }: HttpHead): HttpResponse {
    const methods = this.routes.filter((route) => route.path === path).map((route) => route.method);
    if (methods.length === 0) {
      const paths = this.routes.map((route) => route.path);
      const message = `nothing is served at ${quote(path)}${didYouMean(path, paths)}`;
      return errorResponse({ code: 'not_found', reason: 'unknown_path', message });
    }
    const error = invalid('', `${path} takes ${methods.join(' or ')}, not ${method}`, 'wrong_method').body;
    return jsonResponse({ error }, 405, { allow: methods.join(', ').replace('GET', 'GET, HEAD') });
  }
}

function refuseOrigin({ headers: { origin = '', host = '' } }: HttpHead): HttpResponse {
  const message = `a page from ${quote(origin)} may not call ${quote(host)}: Origin and Host must agree`;
  return jsonResponse({ error: { code: 'unauthorized', reason: 'foreign_origin', message } }, 403);
}
