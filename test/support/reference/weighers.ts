// Every host that passed, weighed by every weigher.
import { matchesTerm, membersBeside, untolerated } from './steering.js';
import { buildsInFlight, freeDevicesOf, freeDiskMb, freeRamMb, freeVcpus, sum } from './usage.js';

function multiplierOn(host, weigher, policy) {
  const option = `${weigher}_weight_multiplier`;
  const overrides = host.valuesOf(option).map(Number);
  const multiplier = overrides.length > 0 ? Math.min(...overrides) : policy[option];
  return weigher === 'build_failure' ? -multiplier : multiplier;
}

function metricsOf(host, policy) {
  const ratios = Object.entries(policy.metrics_weight_setting);
  const isMissed = ([name, ratio]) =>
    host.metrics?.[name] === undefined && ratio * multiplierOn(host, 'metrics', policy) !== 0;
  if (ratios.some(isMissed)) return policy.metrics_weight_of_unavailable;
  return sum(ratios, ([name, ratio]) => (host.metrics?.[name] ?? 0) * ratio);
}

/** A guest is drawn to its datasets' caches, tier by tier. One with no dataset keeps off all caches. */
function localityIn({ request: { datasets }, hosts, policy }) {
  if (!datasets) return (host) => (host.caches.length === 0 ? 100 : 0);
  const placeOf = (host, tier) => (tier === 'fluid.io/node' ? host.name : host.labels?.[tier]);
  const draws = datasets.flatMap(({ name, required }) => {
    const caching = required ? [] : hosts.filter((host) => host.caches.includes(name));
    return policy.locality_tiers.map(({ key, weight }) => {
      const places = new Set(caching.flatMap((host) => placeOf(host, key) ?? []));
      return (host) => (places.has(placeOf(host, key)) ? weight : 0);
    });
  });
  return (host) => sum(draws, (draw) => draw(host));
}

const FROM_ZERO = ['ram', 'cpu', 'disk', 'io_ops', 'node_affinity'];

function rawValuesFor(situation) {
  const { request, policy, group } = situation;
  const preferred = request.affinity?.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution ?? [];
  const members = (kind) => (host) => (group?.policy === kind ? membersBeside(host, situation) : 0);
  const nova = {
    ram: freeRamMb,
    cpu: freeVcpus,
    disk: freeDiskMb,
    io_ops: buildsInFlight,
    num_instances: (host) => host.claims.length,
    pci: (host) => -freeDevicesOf(host, host.placements).length,
    build_failure: (host) => host.stats?.failed_builds ?? 0,
    hypervisor_version: (host) => host.hypervisor_version ?? 0,
    metrics: (host) => metricsOf(host, policy),
    soft_affinity: members('soft-affinity'),
    soft_anti_affinity: (host) => -members('soft-anti-affinity')(host),
  };
  return {
    ...(Object.keys(policy.least_cost_functions).length === 0 && nova),
    node_affinity: (host) => sum(preferred, (term) => (matchesTerm(host, term.preference) ? term.weight : 0)),
    data_locality: localityIn(situation),
    taint_toleration: (host) => -untolerated(host, request, ['PreferNoSchedule']).length,
  };
}

/** `doubt` is how far another order of adding could move a weight. */
export function weigh(hosts, situation) {
  const { policy } = situation;
  const { compute_fill_first_cost_fn: fill = 0, noop_cost_fn: noop = 0 } = policy.least_cost_functions;
  const terms = hosts.map((host) => [-fill * freeRamMb(host), -noop]);
  for (const [weigher, rawOf] of hosts.length > 1 ? Object.entries(rawValuesFor(situation)) : []) {
    const isFromZero = FROM_ZERO.includes(weigher);
    const raws = hosts.map((host) => (isFromZero ? Math.max(0, rawOf(host)) : rawOf(host)));
    const [low, high] = [isFromZero ? 0 : Math.min(...raws), Math.max(...raws)];
    if (low === high) continue;
    for (const [at, host] of hosts.entries()) {
      terms[at].push(multiplierOn(host, weigher, policy) * ((raws[at] - low) / (high - low)));
    }
  }
  return hosts.map((host, at) => ({
    host,
    weight: sum(terms[at], (term) => term),
    doubt: Number.EPSILON * sum(terms[at], Math.abs),
  }));
}
