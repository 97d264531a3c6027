// The parts that ops' results are made of.
import { Type, type Static, type TProperties } from '@sinclair/typebox';
import { ErrorBody, FilterCount } from './errors.js';
import { Aggregate, Dataset, Flavor, Image, KINDS, ServerGroup } from './fleet.js';
import { Host } from './host.js';
import { Placement } from './placement.js';
import { Count, MapOf, Name, Names, OneOf, optional, Strict } from './primitives.js';
import { Provider } from './provider.js';

export const Texts = Type.Array(Type.String());
const warnings = Type.Optional(Texts);

export const Outcome = Type.Union([
  Strict({ placements: Type.Array(Placement), warnings, error: Type.Optional(Type.Never()) }),
  Strict({ error: ErrorBody, placements: Type.Optional(Type.Never()) }),
]);
export type Outcome = Static<typeof Outcome>;

export const Acknowledgement = Strict({ error: Type.Optional(ErrorBody) });
export type Acknowledgement = Static<typeof Acknowledgement>;

export const ResourceUse = Strict({ capacity: Type.Number(), used: Type.Number() });
export type ResourceUse = Static<typeof ResourceUse>;

const NodeUse = Strict({
  id: Count,
  memory_mb: Count,
  shared_vcpus: Count,
  pinned_cpus: Type.String(),
  pages: Type.Array(Strict({ size_kb: Count, used: Type.Number() })),
});

const listed = <P extends TProperties>(properties: P) =>
  Strict({ ...properties, generation: Count, flags: Texts });
const hostsUse = Strict({ hosts: Count, instances: Count, resources: MapOf(ResourceUse) });

export const LISTED = {
  hosts: listed({
    ...Host.properties,
    availability_zone: Name,
    aggregates: Names,
    use: Strict({
      instances: Count,
      builds_in_flight: Count,
      resources: MapOf(ResourceUse),
      ...optional({ providers: Names, numa: Type.Array(NodeUse), devices: Names }),
    }),
  }),
  aggregates: listed({ ...Aggregate.properties, use: hostsUse }),
  zones: listed({ name: Name, hosts: Names, use: hostsUse }),
  flavors: listed(Flavor.properties),
  images: listed(Image.properties),
  server_groups: listed({ ...ServerGroup.properties, use: Strict({ instances: Count, hosts: Names }) }),
  datasets: listed(Dataset.properties),
  providers: listed({ ...Provider.properties, use: Strict({ resources: MapOf(ResourceUse) }) }),
};
export type ListKind = keyof typeof LISTED;
export type Listed<K extends ListKind = ListKind> = Static<(typeof LISTED)[K]>;
export const ListedItem = Type.Union(Object.values(LISTED));

export const WeigherScore = Strict({
  name: Type.String(),
  raw: Type.Number(),
  normalised: Type.Number(),
  multiplier: Type.Number(),
  score: Type.Number(),
});
export type WeigherScore = Static<typeof WeigherScore>;

const WeighedHost = Strict({ host: Name, weight: Type.Number(), weighers: Type.Array(WeigherScore) });
export type WeighedHost = Static<typeof WeighedHost>;

const Lack = Strict({ filter: Type.String(), message: Type.String() });
export type Lack = Static<typeof Lack>;
const Lacks = Type.Array(Lack);

/** Why one host would, or would not, be chosen. Of hosts that tie, the one registered first is the winner. */
const HostVerdict = Type.Union([
  Strict({ host: Name, verdict: Type.Literal('stopped'), lacks: Lacks }),
  Strict({ ...WeighedHost.properties, verdict: OneOf(['best', 'tied', 'outweighed']), winner: WeighedHost }),
]);
export type HostVerdict = Static<typeof HostVerdict>;

export const Explanation = Strict({
  candidates: Count,
  passed: Count,
  filters: Type.Array(FilterCount),
  hosts: Type.Array(WeighedHost),
  ...optional({
    reason: Type.String(),
    nearest_misses: Type.Array(Strict({ host: Name, lacks: Lacks })),
    host: HostVerdict,
    warnings: Texts,
  }),
});
export type Explanation = Static<typeof Explanation>;

/** One change. A put carries the object, or for `allocations` the allocation, as it then was. */
export const WatchEvent = Strict({
  revision: Count,
  kind: OneOf([...KINDS, 'allocations']),
  type: OneOf(['put', 'delete']),
  name: Type.String(),
  ...optional({ object: Type.Unknown(), lapsed: Type.Boolean() }),
});
export type WatchEvent = Static<typeof WatchEvent>;

/** One of the daemons of a store. */
export const DaemonStatus = Strict({
  address: Type.String(),
  role: OneOf(['leader', 'follower']),
  version: Type.String(),
  policy_digest: Type.String(),
});
export type DaemonStatus = Static<typeof DaemonStatus>;
