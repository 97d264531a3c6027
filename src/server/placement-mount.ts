// Serves Placement's API beside billet's own.
import type { Logger } from 'pino';
import { invalid } from '../model/errors.js';
import { answerPlacement, type Perform } from '../placement/api.js';
import { NO_AUTH, type Authenticator, type PlacementAuth } from '../placement/callers.js';
import { PREFIX } from '../placement/endpoints/endpoint.js';
import { Keystone } from '../placement/keystone.js';
import { errorResponse, HttpError } from '../placement/responses.js';
import type { Service } from '../service/index.js';
import { isLoopback, type Access, type AccessOptions } from './access.js';
import { readJson } from './json.js';
import type { Admitted, Mount } from './router.js';
import type { HttpHead, HttpResponse } from './transport.js';

interface Surroundings extends Pick<AccessOptions, 'tokens'> {
  /** The IP address that the daemon listens on. */
  address: string;
  access: Access;
  tls?: unknown;
  log: Logger;
}

/** Throws at once if callers cannot be checked as `auth` asks. The mount is made when there is a service. */
export function placementMount(auth: PlacementAuth, around: Surroundings): (service: Service) => Mount {
  const { access, tls, log } = around;
  const authenticator = authenticatorFor(auth, around);

  function answer(head: HttpHead, body: Buffer, perform: Perform): Promise<HttpResponse> {
    const { method, query, headers } = head;
    const scheme = tls || headers['x-forwarded-proto'] === 'https' ? 'https' : 'http';
    const origin = headers.host === undefined ? '' : `${scheme}://${headers.host}`;
    const path = head.path.slice(PREFIX.length);
    const request = {
      method,
      path,
      query,
      headers,
      origin,
      hasBody: body.length > 0,
      json: () => readJson(body),
    };
    return answerPlacement(request, authenticator, perform).catch((err: unknown) => {
      log.error({ err, path: head.path }, 'a route failed');
      return errorResponse(
        new HttpError(500, "the request failed; the daemon's log has the cause"),
        undefined,
        '',
      );
    });
  }

  return (service) => ({
    path: PREFIX,
    admit(head) {
      // A page of another origin cannot send X-Auth-Token, but one that has rebound its name can, and here any will do.
      if (auth.mode === 'noauth2') access.checkHost(head.headers);
      // Its token is checked only once the body is here. From then on, its reply need not give way to strangers.
      const admitted: Admitted = {
        isPublic: true,
        answer: (body) =>
          answer(head, body, (task, by) => {
            admitted.isPublic = false;
            return service.perform(task, by, body.length, head.gone);
          }),
      };
      return admitted;
    },
  });
}

function authenticatorFor(
  { mode, keystoneUrl }: PlacementAuth,
  { tokens, address, log }: Surroundings,
): Authenticator {
  switch (mode) {
    case 'noauth2':
      if (!isLoopback(address))
        throw invalid('', '--placement-auth noauth2 lets anyone do anything, so it listens only on loopback');
      log.warn("Placement's API checks no token, so anyone on this machine may change the fleet");
      return NO_AUTH;
    case 'keystone':
      if (!keystoneUrl) throw invalid('', '--placement-auth keystone needs --keystone-url');
      return new Keystone(keystoneUrl, (cause) => log.error({ cause }, 'Keystone could not check a token'));
    case 'token':
      if (!tokens) throw invalid('', '--placement-auth token needs --tokens');
      return {
        callerOf(token) {
          const found = tokens.find(token);
          const roles = found?.has('admin') ? ['admin'] : found?.has('read') ? ['reader'] : [];
          return found && { name: found.identity, roles, isOfSystem: true, project: undefined };
        },
      };
  }
}
