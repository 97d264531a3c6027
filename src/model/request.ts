import { Type, type Static, type TSchema } from '@sinclair/typebox';
import { InlineFlavor, InlineImage, Namespace } from './fleet.js';
import { LIMITS } from './limits.js';
import { Name, optional, Strict, TextMap } from './primitives.js';
import { Affinity, Toleration } from './selectors.js';

export const FlavorReference = Type.Union([Name, InlineFlavor]);
export const ImageReference = Type.Union([Name, InlineImage]);

const Names = Type.Array(Name, { maxItems: LIMITS.names_per_list });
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

interface ConstraintField {
  readonly schema: TSchema;
  /** Whether it binds the guest for life. Otherwise it is for one placement, and `move` takes its own. */
  readonly keptOnMove: boolean;
  /** Whether the filters and weighers of a request class see it as it is. Each new value then costs a scan. */
  readonly inClass: boolean;
  /** The filter that checks it, if a policy or forced hosts can turn that off. The request then gets a warning. */
  readonly filter?: string;
}

/** The fields that narrow or steer the choice of host, and that most requests leave out. A claim keeps them. */
export const CONSTRAINT_FIELDS = {
  hints: { schema: Hints, keptOnMove: true, inClass: false },
  among: { schema: Names, keptOnMove: false, inClass: false },
  force_hosts: { schema: Names, keptOnMove: false, inClass: false },
  force_nodes: { schema: Names, keptOnMove: false, inClass: false },
  ignore_hosts: { schema: Names, keptOnMove: false, inClass: false },
  destination: { schema: Destination, keptOnMove: false, inClass: false },
  node_selector: { schema: TextMap, keptOnMove: true, inClass: true, filter: 'NodeSelector' },
  affinity: { schema: Affinity, keptOnMove: true, inClass: true, filter: 'NodeAffinity' },
  tolerations: { schema: Type.Array(Toleration), keptOnMove: true, inClass: true },
  datasets: { schema: Type.Array(DatasetUse), keptOnMove: true, inClass: false, filter: 'RequiredDatasets' },
} as const satisfies Record<string, ConstraintField>;

type Fields = typeof CONSTRAINT_FIELDS;
type Property = 'keptOnMove' | 'inClass';
export type FieldWhere<P extends Property, V = true> = {
  [F in keyof Fields]: Fields[F][P] extends V ? F : never;
}[keyof Fields];

export function fieldsWhere<P extends Property, V extends boolean = true>(property: P, value = true as V) {
  const fields = Object.entries(CONSTRAINT_FIELDS).filter(([, field]) => field[property] === value);
  return fields.map(([name]) => name) as FieldWhere<P, V>[];
}

function schemaOf<F extends keyof Fields>(names: readonly F[]) {
  const schemas = Object.fromEntries(names.map((name) => [name, CONSTRAINT_FIELDS[name].schema]));
  return Strict(optional(schemas as { -readonly [Each in F]: Fields[Each]['schema'] }));
}

export const Constraints = schemaOf(Object.keys(CONSTRAINT_FIELDS) as (keyof Fields)[]);
export type Constraints = Static<typeof Constraints>;

/** The fields by which a move says where it may go. */
export const Directions = schemaOf(fieldsWhere('keptOnMove', false));
export type Directions = Static<typeof Directions>;

/** What a guest is and where it may run: the part of a request that its claim remembers. */
export const RequestSpec = Strict({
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
export type RequestSpec = Static<typeof RequestSpec>;

export const Alternates = Type.Integer({ minimum: 0, maximum: LIMITS.alternates });
const YEAR_MS = 365 * 24 * 3600 * 1000;
export const HoldMs = Type.Integer({ minimum: 1, maximum: YEAR_MS });

const instances = Type.Array(Name, { minItems: 1, maxItems: LIMITS.instances_per_request });
const controls = optional({
  alternates: Alternates,
  dry_run: Type.Boolean(),
  hold_ms: HoldMs,
});

export const Request = Strict({ instances, ...RequestSpec.properties, ...controls });
export type Request = Static<typeof Request>;

/** A request that is only asked about, and so needs no ids. */
export const Question = Strict({
  instances: Type.Optional(instances),
  ...RequestSpec.properties,
  ...controls,
});
export type Question = Static<typeof Question>;
