// The result of every op, and the messages that carry them.
import { Type, type Static, type TProperties } from '@sinclair/typebox';
import { PlannedMove, type CallId, type Op } from './calls.js';
import { ErrorBody, FilterCount } from './errors.js';
import { Aggregate, byKind, Dataset, Flavor, Image, KINDS, ServerGroup } from './fleet.js';
import { Host } from './host.js';
import { Allocation, Placement } from './placement.js';
import { Policy } from './policy.js';
import { Count, MapOf, Name, Names, OneOf, optional, Strict } from './primitives.js';

const Texts = Type.Array(Type.String());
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
      ...optional({ numa: Type.Array(NodeUse), devices: Names }),
    }),
  }),
  aggregates: listed({ ...Aggregate.properties, use: hostsUse }),
  zones: listed({ name: Name, hosts: Names, use: hostsUse }),
  flavors: listed(Flavor.properties),
  images: listed(Image.properties),
  server_groups: listed({ ...ServerGroup.properties, use: Strict({ instances: Count, hosts: Names }) }),
  datasets: listed(Dataset.properties),
};
export type ListKind = keyof typeof LISTED;
export type Listed<K extends ListKind = ListKind> = Static<(typeof LISTED)[K]>;
const Item = Type.Union(Object.values(LISTED));

export const WeigherScore = Strict({
  name: Type.String(),
  raw: Type.Number(),
  normalised: Type.Number(),
  multiplier: Type.Number(),
  score: Type.Number(),
});
export type WeigherScore = Static<typeof WeigherScore>;

export const Explanation = Strict({
  candidates: Count,
  passed: Count,
  filters: Type.Array(FilterCount),
  hosts: Type.Array(Strict({ host: Name, weight: Type.Number(), weighers: Type.Array(WeigherScore) })),
  ...optional({
    reason: Type.String(),
    nearest_misses: Type.Array(
      Strict({ host: Name, lacks: Type.Array(Strict({ filter: Type.String(), message: Type.String() })) }),
    ),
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

const Counts = Strict(byKind(Count));
const next = Type.Optional(Type.String());
const Moved = Strict({ placement: Placement, warnings });

export const RESULTS = {
  apply: Counts,
  patch: Item,
  remove: Counts,
  list: Strict({ items: Type.Array(Item), next }),
  heartbeat: Type.Array(Acknowledgement),
  schedule: Type.Array(Outcome),
  release: Strict({ released: Count }),
  confirm: Type.Array(Acknowledgement),
  revert: Type.Array(Acknowledgement),
  allocations: Strict({ allocations: Type.Array(Allocation), next }),
  explain: Explanation,
  capacity: Strict({
    fits: Count,
    zones: Type.Array(Strict({ name: Name, fits: Count })),
    aggregates: Type.Array(Strict({ name: Name, fits: Count })),
    warnings,
  }),
  adopt: Type.Array(Outcome),
  move: Moved,
  retry: Moved,
  plan: Strict({
    hosts: Names,
    moves: Type.Array(PlannedMove),
    stranded: Type.Array(Strict({ instance: Name, host: Name, error: ErrorBody })),
  }),
  start_plan: Strict({ placements: Type.Array(Placement), remaining: Names }),
  hello: Strict({
    version: Type.String(),
    protocol: Count,
    role: OneOf(['leader', 'follower']),
    leader: Type.Optional(Type.String()),
    features: Texts,
    limits: MapOf(Count),
    policy: Type.Optional(
      Type.Pick(Policy, ['default_schedule_zone', 'host_subset_size', 'shuffle_best_same_weighed_hosts']),
    ),
  }),
  watch: Strict({ events: Type.Array(WatchEvent), next: Count }),
  unwatch: Strict({}),
} satisfies Record<Op, unknown>;

export type Result<O extends Op> = Static<(typeof RESULTS)[O]>;

/** A reply as HTTP carries it. Over WebSocket it also has the call's `id`. */
export type Reply<O extends Op = Op> = { revision: number; result: Result<O> } | { error: ErrorBody };

/** What a WebSocket `watch` sends after its reply. It has no `id`, so it is never taken for a reply. */
export type Push =
  { watch: CallId; revision: number; events: WatchEvent[] } | { watch: CallId; error: ErrorBody };
