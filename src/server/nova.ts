// The routes that Nova's scheduler calls, and the metrics of how that goes.
import { Books } from '../openstack/scheduler/books.js';
import { NovaBridge } from '../openstack/scheduler/bridge.js';
import type { Gate, Service } from '../service/index.js';
import { jsonResponse, readJson } from './json.js';
import type { Metrics } from './metrics.js';
import type { Route } from './router.js';

/** The role `nova` may call no op itself. Those that its routes make for it go into the history under its name. */
const onBehalfOf = (identity: string): Gate => ({
  identity,
  refusal: () => undefined,
  confine: (_, args) => args,
  screenResult: (_, result) => result,
  screenError: (error) => error,
});

export function novaRoutes(service: Service, metrics: Metrics): Route[] {
  const bridge = new NovaBridge();
  count(metrics, bridge);
  const routes = (['select', 'report', 'hosts'] as const).map((name): Route => ({
    method: 'POST',
    path: `/nova/${name}`,
    role: 'nova',
    async handle({ body, gone, caller }) {
      const gate = caller && onBehalfOf(caller.identity);
      // Once Nova has stopped waiting, no further step begins, so nothing is held for a decision that it made alone.
      const books = new Books((op, args) => service.call(op, args, 0, gone, gate));
      return jsonResponse(await bridge[name](books, readJson(body)));
    },
  }));
  return [...routes, { method: 'GET', path: '/nova/status', handle: () => jsonResponse(bridge.status) }];
}

function count({ counter }: Metrics, { status }: NovaBridge): void {
  const fallbacks = () => Object.entries(status.fallbacks);
  const comparisons = () => Object.entries(status.comparisons);
  counter('nova_decisions_total', "Requests that Nova placed on billet's hosts.", () => status.decisions);
  counter('nova_fallbacks_total', 'Requests that Nova decided alone in decide mode.', fallbacks, 'reason');
  counter('nova_comparisons_total', "Answers compared with Nova's in shadow mode.", comparisons, 'verdict');
}
