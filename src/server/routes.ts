// The routes that every daemon has.
import type { Webhook } from '../kubernetes/webhook.js';
import { OP_NAMES, type Result } from '../model/ops.js';
import { invalid } from '../model/errors.js';
import type { Service } from '../service/index.js';
import { watchReplyJson } from './encoded-messages.js';
import { errorResponse, jsonResponse, readJson } from './json.js';
import type { Metrics } from './metrics.js';
import type { Route } from './router.js';
import { SOCKET_PATH } from './transport.js';

export function opRoutes(service: Service): Route[] {
  const routes = OP_NAMES.map((op): Route => ({
    method: 'POST',
    path: `${SOCKET_PATH}/${op}`,
    op,
    async handle({ body, gone, caller }) {
      const reply = await service.call(op, readJson(body), body.length, gone, caller);
      if (op === 'watch') caller?.check(op); // A long poll may outlast its token.
      if ('error' in reply) return errorResponse(reply.error);
      return jsonResponse(
        op === 'watch' ? watchReplyJson(reply.revision, reply.result as Result<'watch'>) : reply,
      );
    },
  }));
  const message = `open a WebSocket to ${SOCKET_PATH}, or POST JSON to ${SOCKET_PATH}/OP`;
  const error = invalid('', message, 'upgrade_required').body;
  const handle = () => jsonResponse({ error }, 426, { upgrade: 'websocket' });
  return [...routes, { method: 'GET', path: SOCKET_PATH, isPublic: true, handle }];
}

export function probeRoutes(service: Service, webhook: Webhook): Route[] {
  const ok = jsonResponse({ status: 'ok' });
  const notReady = (message: string) => errorResponse({ code: 'unavailable', reason: 'not_ready', message });
  const readiness = () => {
    if (!service.ready) return notReady('the daemon is not taking calls');
    return webhook.ready ? ok : notReady("the cluster's claims and nodes have not been read yet");
  };
  // It takes no token, so it does not say where the leader is.
  const follows = errorResponse({
    code: 'unavailable',
    reason: 'not_leader',
    message: 'this daemon does not lead',
  });
  const leadership = () => {
    if (!service.ready) return readiness();
    return service.role === 'leader' ? ok : follows;
  };
  return [
    { method: 'GET', path: '/healthz', isPublic: true, handle: () => ok },
    { method: 'GET', path: '/readyz', isPublic: true, handle: readiness },
    { method: 'GET', path: '/leaderz', isPublic: true, handle: leadership },
  ];
}

export function webhookRoute(webhook: Webhook): Route {
  return {
    method: 'POST',
    path: '/kubernetes/mutate',
    isPublic: true,
    handle: async ({ body }) => jsonResponse(await webhook.review(readJson(body))),
  };
}

export function metricsRoute(metrics: Metrics): Route {
  const headers = { 'content-type': metrics.contentType };
  return {
    method: 'GET',
    path: '/metrics',
    handle: async () => ({ status: 200, headers, body: await metrics.scrape() }),
  };
}
