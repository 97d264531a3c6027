import type { IncomingHttpHeaders } from 'node:http';
import type { Logger } from 'pino';
import type { Op } from '../model/ops.js';
import { BilletError, invalid, quote } from '../model/errors.js';
import type { Role } from '../model/roles.js';
import { didYouMean } from '../model/suggest.js';
import type { Access } from './access.js';
import type { Principal } from './principal.js';
import { errorResponse, jsonResponse } from './json.js';
import type { HttpHead, HttpResponse } from './transport.js';

export interface HttpRequest extends HttpHead {
  body: Buffer;
  /** None on a public route, or if the daemon has no tokens. */
  caller: Principal | undefined;
}

export interface Route {
  /** A GET route also answers HEAD. */
  method: 'GET' | 'POST';
  /** Matched exactly, whatever the query string. */
  path: string;
  /** It shows nothing of the fleet, and takes no token. */
  isPublic?: true;
  /** It takes the roles of this op. With none, it takes `role`, or else `read`. */
  op?: Op;
  role?: Role;
  /** A BilletError that it throws becomes the response. */
  handle(request: HttpRequest): HttpResponse | Promise<HttpResponse>;
}

export interface Refused {
  refusal: HttpResponse;
}

export interface Admitted {
  /** Whether its caller is a stranger. A mount that checks tokens late may learn otherwise as it answers. */
  isPublic: boolean;
  /** Never rejects. */
  answer(body: Buffer): Promise<HttpResponse>;
}

/** An API with its own routes, callers and errors, at a path and below it. */
export interface Mount {
  path: string;
  /** A BilletError that it throws is the refusal. */
  admit(head: HttpHead): Admitted;
}

export class Router {
  constructor(
    private readonly routes: readonly Route[],
    private readonly access: Access,
    private readonly log: Logger,
    private readonly mounts: readonly Mount[] = [],
  ) {}

  /** Judges a request by its head, so that no body is kept for one that is refused. */
  admit(head: HttpHead): Admitted | Refused {
    const mount = this.mounts.find(({ path }) => `${head.path}/`.startsWith(`${path}/`));
    if (mount) return orRefused(() => mount.admit(head));
    const method = head.method === 'HEAD' ? 'GET' : head.method;
    const route = this.routes.find((each) => each.path === head.path && each.method === method);
    return orRefused(() => {
      const isPublic = route === undefined || route.isPublic === true;
      if (isPublic) this.access.checkPublic(method, head.headers);
      if (!route) return { refusal: this.#refuse(head) };
      const caller = isPublic ? undefined : this.access.callerOf(head.headers);
      caller?.check(route.op, route.role);
      return { isPublic, answer: (body: Buffer) => this.#answer(route, { ...head, body, caller }) };
    });
  }

  admitSocket(headers: IncomingHttpHeaders): { caller: Principal | undefined } | Refused {
    return orRefused(() => ({ caller: this.access.callerOf(headers) }));
  }

  async #answer(route: Route, request: HttpRequest): Promise<HttpResponse> {
    try {
      return await route.handle(request);
    } catch (error) {
      if (error instanceof BilletError) return errorResponse(error.body);
      this.log.error({ err: error, path: route.path }, 'a route failed');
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

function orRefused<T>(judge: () => T): T | Refused {
  try {
    return judge();
  } catch (error) {
    if (error instanceof BilletError) return { refusal: errorResponse(error.body) };
    throw error;
  }
}
