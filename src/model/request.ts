import { Type, type Static } from '@sinclair/typebox';
import { InlineFlavor, InlineImage, Namespace } from './fleet.js';
import { LIMITS } from './limits.js';
import { Name, Names, optional, Strict, TextMap } from './primitives.js';
import { Affinity, Toleration } from './selectors.js';

export const FlavorReference = Type.Union([Name, InlineFlavor]);
export const ImageReference = Type.Union([Name, InlineImage]);

const OneOrMore = Type.Union([Name, Names]);

export const Hints = Strict(
  optional({
    same_host: OneOrMore,
    different_host: OneOrMore,
    query: Type.String({ maxLength: 65_536 }),
    build_near_host_ip: Name,
    cidr: Name,
    custom: TextMap,
  }),
);
export type Hints = Static<typeof Hints>;

export const Destination = Strict(
  optional({ host: Name, node: Name, cell: Name, allow_cross_cell_move: Type.Boolean() }),
);
export type Destination = Static<typeof Destination>;

export const DatasetUse = Strict({
  name: Name,
  ...optional({ namespace: Namespace, required: Type.Boolean() }),
});
export type DatasetUse = Static<typeof DatasetUse>;

/** The fields that narrow or steer the choice of host, and that most requests leave out. */
export const Constraints = Strict(
  optional({
    hints: Hints,
    among: Names,
    force_hosts: Names,
    force_nodes: Names,
    ignore_hosts: Names,
    destination: Destination,
    node_selector: TextMap,
    affinity: Affinity,
    tolerations: Type.Array(Toleration),
    datasets: Type.Array(DatasetUse),
  }),
);
export type Constraints = Static<typeof Constraints>;

/** What a guest is and where it may run: the part of a request that its claim remembers. */
export const Terms = Strict({
  flavor: FlavorReference,
  ...optional({
    image: ImageReference,
    boot_from_volume: Type.Boolean(),
    project: Name,
    owner: Name,
    availability_zone: Name,
    group: Name,
  }),
  ...Constraints.properties,
});
export type Terms = Static<typeof Terms>;

export const Alternates = Type.Integer({ minimum: 0, maximum: LIMITS.alternates });
const YEAR_MS = 365 * 24 * 3600 * 1000;

const instances = Type.Array(Name, { minItems: 1, maxItems: LIMITS.instances_per_request });
const manner = optional({
  alternates: Alternates,
  dry_run: Type.Boolean(),
  hold_ms: Type.Integer({ minimum: 1, maximum: YEAR_MS }),
});

export const Request = Strict({ instances, ...Terms.properties, ...manner });
export type Request = Static<typeof Request>;

/** A request that is only asked about, and so needs no ids. */
export const Question = Strict({ instances: Type.Optional(instances), ...Terms.properties, ...manner });
export type Question = Static<typeof Question>;
