// Which filters there are, and which of them a policy turns on.
import { invalid, quote } from '../model/errors.js';
import type { Policy } from '../model/policy.js';
import { nearest } from '../model/suggest.js';
import { aggregateExtraSpecs } from './aggregate-extra-specs.js';
import { multiTenancyIsolation, typeAffinity } from './aggregate-guest-lists.js';
import { aggregateImageIsolation } from './aggregate-image-isolation.js';
import { availabilityZone } from './availability-zone.js';
import { cell } from './cell.js';
import { cidrAffinity } from './cidr-affinity.js';
import { computeCapabilities } from './compute-capabilities.js';
import { compute } from './compute.js';
import { enabled } from './enabled.js';
import type { Filter } from './filter.js';
import { hostLoadFilters } from './host-load.js';
import { imageProperties } from './image-properties.js';
import { imageMetadata, imageType } from './image-support.js';
import { differentHost, sameHost } from './instance-hints.js';
import { isolatedAggregates } from './isolated-aggregates.js';
import { isolatedHosts } from './isolated-hosts.js';
import { jsonQuery } from './json-query.js';
import { metrics } from './metrics.js';
import { avoidedHosts, ignoredHosts, requestedHosts } from './named-hosts.js';
import { nodeAffinity, nodeSelector, requiredDatasets } from './node-affinity.js';
import { numaTopology } from './numa-topology.js';
import { overcommitFilters } from './overcommit.js';
import { pciPassthrough } from './pci-passthrough.js';
import { affinity, antiAffinity } from './server-groups.js';
import { taints } from './taints.js';
import { tenantAggregates } from './tenant-aggregates.js';
import { traits } from './traits.js';

/** With the resource classes, these are Placement's rules. They bind forced hosts too. */
const PLACEMENT: [Filter, isOn?: keyof Policy][] = [
  [requestedHosts],
  [enabled],
  [cell],
  [availabilityZone],
  [tenantAggregates, 'limit_tenants_to_placement_aggregate'],
  [isolatedAggregates, 'enable_isolated_aggregate_filtering'],
  [imageType, 'query_placement_for_image_type_support'],
  [imageMetadata, 'image_metadata_prefilter'],
  [traits],
  [ignoredHosts],
  [avoidedHosts],
];

/** The ones that `enabled_filters` chooses among. */
const OPTIONAL: Filter[] = [
  compute,
  computeCapabilities,
  imageProperties,
  aggregateExtraSpecs,
  aggregateImageIsolation,
  multiTenancyIsolation,
  typeAffinity,
  isolatedHosts,
  cidrAffinity,
  jsonQuery,
  metrics,
  ...hostLoadFilters,
  ...overcommitFilters,
  pciPassthrough,
  numaTopology,
  sameHost,
  differentHost,
  antiAffinity,
  affinity,
];

/** No nova.conf can name these, so they are always on. */
const KUBERNETES: Filter[] = [nodeSelector, nodeAffinity, requiredDatasets, taints];

/** Accepted, with nothing left to do: zones are a Placement rule, and `retry` avoids the hosts tried. */
const IMPLIED = [availabilityZone.name, 'AllHostsFilter', 'RetryFilter'];

export const BUILT_IN_FILTERS: readonly Filter[] = [
  ...PLACEMENT.map(([filter]) => filter),
  ...OPTIONAL,
  ...KUBERNETES,
];

export interface Filters {
  readonly placement: readonly Filter[];
  /** Skipped for forced hosts. */
  readonly scheduler: readonly Filter[];
}

/** A plug-in is on wherever it is loaded; naming it only sets its place in the order. */
export function filtersOf(policy: Policy, plugins: readonly Filter[]): Filters {
  const known = new Map([...OPTIONAL, ...plugins].map((filter) => [filter.name, filter]));
  const chosen = policy.enabled_filters.flatMap((name) => {
    const filter = known.get(name);
    if (filter || IMPLIED.includes(name)) return filter ?? [];
    const closest = nearest(name, [...known.keys(), ...IMPLIED]);
    throw invalid(
      'enabled_filters',
      `there is no filter ${quote(name)}; the nearest known one is ${closest}`,
    );
  });
  // Nova fails the whole request over one host that lacks a required metric; here that host fails alone.
  const implied = policy.metrics_required ? [metrics] : [];
  return {
    placement: PLACEMENT.flatMap(([filter, option]) =>
      option === undefined || policy[option] ? [filter] : [],
    ),
    scheduler: [...new Set([...chosen, ...implied, ...KUBERNETES, ...plugins])],
  };
}
