// The steps that a host must pass, as [name, test], in the order that a refusal counts them.
import { seatOf } from './numa.js';
import { domainOf, matchesTerm, membersBeside, untolerated } from './steering.js';
import { buildsInFlight, capacityOf, freeDevicesOf, freeRamMb, usedOf } from './usage.js';

function offers(host, resource, amount) {
  if (!host.inventory[resource]) return false;
  const { total, min_unit = 1, max_unit = total, step_size = 1 } = host.inventory[resource];
  const hasRoom = usedOf(host.placements, resource) + amount <= capacityOf(host, resource);
  return hasRoom && amount >= min_unit && amount <= max_unit && amount % step_size === 0;
}

function hasTraits(host, { traits, threads }) {
  if (threads === 'require' && !host.hasThreads) return false;
  if (threads === 'isolate' && host.hasThreads && !host.isolatesCores) return false;
  return traits.every(([trait, wish]) => (host.traits ?? []).includes(trait) === (wish === 'required'));
}

function placementRules({ request, guest }) {
  const { among, force_hosts, availability_zone: zone } = request;
  return [
    ['requested_hosts', ({ name }) => [among, force_hosts].every((names) => names?.includes(name) ?? true)],
    ['enabled', (host) => host.enabled !== false],
    ['AvailabilityZoneFilter', (host) => !zone || host.zone === zone],
    ['traits', (host) => hasTraits(host, guest)],
    ...Object.entries(guest.resources).map(([resource, amount]) => [
      `resources:${resource}`,
      (host) => offers(host, resource, amount),
    ]),
  ];
}

/** A query is `[">=" or "<", "$free_ram_mb" or "$num_instances", number]`. */
function satisfies(host, query) {
  const [operator, attribute, bound] = JSON.parse(query);
  const value = attribute === '$free_ram_mb' ? freeRamMb(host) : host.claims.length;
  return operator === '<' ? value < bound : value >= bound;
}

function novaFilters({ request, guest, policy }) {
  const all = {
    ComputeFilter: (host) => host.up !== false,
    AggregateInstanceExtraSpecsFilter: (host) =>
      guest.aggregateSpecs.every(([key, value]) => host.valuesOf(key).includes(value)),
    JsonFilter: (host) => !request.hints?.query || satisfies(host, request.hints.query),
    PciPassthroughFilter: (host) =>
      guest.deviceCount === 0 || freeDevicesOf(host, host.placements).length >= guest.deviceCount,
    NUMATopologyFilter: (host) => !guest.cells || seatOf(guest, host, policy) !== undefined,
    NumInstancesFilter: (host) => host.claims.length < policy.max_instances_per_host,
    IoOpsFilter: (host) => buildsInFlight(host) < policy.max_io_ops_per_host,
  };
  const metrics = policy.metrics_required ? Object.keys(policy.metrics_weight_setting) : [];
  return [
    ...policy.enabled_filters.filter((name) => name in all).map((name) => [name, all[name]]),
    ['MetricsFilter', (host) => metrics.every((name) => host.metrics?.[name] !== undefined)],
  ];
}

function kubernetesFilters({ request }) {
  const { node_selector = {}, affinity, datasets = [] } = request;
  const terms = affinity?.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return [
    [
      'NodeSelector',
      (host) => Object.keys(node_selector).every((key) => host.labels?.[key] === node_selector[key]),
    ],
    ['NodeAffinity', (host) => terms?.some((term) => matchesTerm(host, term)) ?? true],
    ['RequiredDatasets', (host) => datasets.every((use) => !use.required || host.caches.includes(use.name))],
    ['TaintToleration', (host) => untolerated(host, request, ['NoSchedule', 'NoExecute']).length === 0],
  ];
}

function neighbourFilters(situation) {
  const { request, group, settled, isInTransit } = situation;
  const { same_host, different_host } = request.hints ?? {};
  const runsAny = (host, ids) => host.placements.some(({ instance }) => ids.includes(instance));
  const holds = (policy, test) => (host) =>
    group?.policy !== policy ||
    (domainOf(host, group) !== undefined && test(membersBeside(host, situation), host));
  return [
    [
      'ServerGroupAntiAffinityFilter',
      holds('anti-affinity', (n) => n < (group.rules?.max_server_per_host ?? 1)),
    ],
    [
      'ServerGroupAffinityFilter',
      holds('affinity', (_, host) =>
        settled.length > 0 ? settled.includes(domainOf(host, group)) : !isInTransit,
      ),
    ],
    ['SameHostFilter', (host) => !same_host || runsAny(host, same_host)],
    ['DifferentHostFilter', (host) => !different_host || !runsAny(host, different_host)],
  ];
}

export function stepsFor(situation) {
  const { force_hosts, ignore_hosts = [] } = situation.request;
  const ignored = ['ignore_hosts', (host) => !ignore_hosts.includes(host.name)];
  if (force_hosts) return [...placementRules(situation), ignored];
  return [
    ...placementRules(situation),
    ...novaFilters(situation),
    ...kubernetesFilters(situation),
    ignored,
    ['avoided_hosts', (host) => host.name !== situation.avoided],
    ...neighbourFilters(situation),
  ];
}
