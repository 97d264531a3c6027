// Each kind of object, checked beyond its schema and copied into the form that is stored.
import { checkStatedHost, normalHost, normalInventories, unlessEmpty } from '../../fleet/host-form.js';
import { NUMERIC_KEY } from '../../fleet/metadata.js';
import { invalid, quote } from '../../model/errors.js';
import {
  DEFAULT_GROUP_POLICY,
  DEFAULT_NAMESPACE,
  type Aggregate,
  type FleetObject,
  type Kind,
  type ServerGroup,
} from '../../model/fleet.js';
import { textMap } from '../../model/primitives.js';
import { compact, parseDecimal } from '../../model/values.js';
import type { Provider } from '../../model/provider.js';
import { normalImage, normalSettings } from '../../scheduler/compile/guests.js';

export const NORMAL_FORMS: { [K in Kind]: (given: FleetObject<K>) => FleetObject<K> } = {
  hosts: normalHost,
  aggregates: normalAggregate,
  flavors: (flavor) =>
    compact({
      ...flavor,
      extra_specs: flavor.extra_specs && normalSettings(flavor.extra_specs, 'extra_specs'),
    }),
  images: normalImage,
  server_groups: normalGroup,
  datasets: (dataset) =>
    compact({
      ...dataset,
      namespace: dataset.namespace ?? DEFAULT_NAMESPACE,
      cached_on: [...new Set(dataset.cached_on)],
    }),
  providers: normalProvider,
};

function normalProvider({
  name,
  uuid,
  parent,
  member_of,
  shared_with,
  inventory,
  traits,
}: Provider): Provider {
  if ((parent === undefined) === (shared_with === undefined))
    throw invalid('parent', 'a provider needs either a parent or shared_with; one with neither is a host');
  if (shared_with && member_of?.length)
    throw invalid('member_of', 'a sharing provider is a member of the aggregates in shared_with');
  checkStatedHost({ inventory });
  const distinct = (names: string[] = []) => [...new Set(names)].sort();
  return compact({
    name,
    uuid,
    parent,
    member_of: unlessEmpty(distinct(member_of)),
    shared_with: shared_with && distinct(shared_with),
    inventory: unlessEmpty(normalInventories(inventory)),
    traits: unlessEmpty(distinct(traits)),
  });
}

function normalAggregate(aggregate: Aggregate): Aggregate {
  // Nova's API gives the zone as metadata too.
  const { availability_zone: inMetadata, ...metadata } = textMap(aggregate.metadata);
  const zone = aggregate.availability_zone ?? (inMetadata || undefined);
  if (inMetadata !== undefined && (inMetadata !== (zone ?? '') || inMetadata.length > 255)) {
    throw invalid(
      'metadata.availability_zone',
      `${quote(inMetadata)} cannot be the zone: set availability_zone alone`,
    );
  }
  for (const [key, value] of Object.entries(metadata)) {
    if (NUMERIC_KEY.test(key) && !(Math.abs(parseDecimal(value)) <= 1e15)) {
      throw invalid(`metadata.${key}`, `${key} must be a number, not ${quote(value)}`);
    }
  }
  return compact({
    name: aggregate.name,
    availability_zone: zone,
    hosts: [...new Set(aggregate.hosts)],
    metadata,
  });
}

function normalGroup({ name, policy = DEFAULT_GROUP_POLICY, rules, scope }: ServerGroup): ServerGroup {
  const most = rules?.max_server_per_host;
  if (most !== undefined && policy !== 'anti-affinity') {
    throw invalid('rules.max_server_per_host', 'max_server_per_host goes only with anti-affinity');
  }
  return compact({
    name,
    policy,
    rules: most === undefined ? undefined : { max_server_per_host: most },
    scope,
  });
}
