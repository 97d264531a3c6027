import { Type, type Static } from '@sinclair/typebox';
import { Host } from './host.js';
import { Amount, Name, Names, OneOf, optional, PositiveAmount, Strict, TextMap } from './primitives.js';

export const Aggregate = Strict({
  name: Name,
  ...optional({ availability_zone: Name, hosts: Names, metadata: TextMap }),
});
export type Aggregate = Static<typeof Aggregate>;

const sizes = {
  vcpus: PositiveAmount,
  ram: PositiveAmount,
  ...optional({ disk: Amount, ephemeral: Amount, swap: Amount, extra_specs: TextMap }),
};

export const Flavor = Strict({ name: Name, ...sizes });
export type Flavor = Static<typeof Flavor>;

export const InlineFlavor = Strict({ name: Type.Optional(Name), ...sizes });
export type InlineFlavor = Static<typeof InlineFlavor>;

const imageFields = optional({ disk_format: Name, properties: TextMap });

export const Image = Strict({ name: Name, ...imageFields });
export type Image = Static<typeof Image>;

export const InlineImage = Strict({ name: Type.Optional(Name), ...imageFields });
export type InlineImage = Static<typeof InlineImage>;

export const ServerGroup = Strict({
  name: Name,
  ...optional({
    policy: OneOf(['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity']),
    rules: Strict(optional({ max_server_per_host: PositiveAmount })),
    scope: Name,
  }),
});
export type ServerGroup = Static<typeof ServerGroup>;
export type GroupPolicy = NonNullable<ServerGroup['policy']>;
export const DEFAULT_GROUP_POLICY: GroupPolicy = 'anti-affinity';

export const Namespace = Type.String({ pattern: '^[^/]{1,255}$' });
export const DEFAULT_NAMESPACE = 'default';

export const Dataset = Strict({
  name: Type.String({ pattern: '^[^/]{1,255}$' }),
  ...optional({ namespace: Namespace, uid: Name, cached_on: Names }),
});
export type Dataset = Static<typeof Dataset>;

/** A dataset's name wherever one word must identify it. */
export function datasetKey({ name, namespace = DEFAULT_NAMESPACE }: Dataset): string {
  return `${namespace}/${name}`;
}

/** The kinds of object in a fleet. Each may refer only to kinds before it. */
export const OBJECT_SCHEMAS = {
  hosts: Host,
  aggregates: Aggregate,
  flavors: Flavor,
  images: Image,
  server_groups: ServerGroup,
  datasets: Dataset,
};
export type Kind = keyof typeof OBJECT_SCHEMAS;
export type FleetObject<K extends Kind> = Static<(typeof OBJECT_SCHEMAS)[K]>;
export const KINDS = Object.keys(OBJECT_SCHEMAS) as Kind[];

/** The same schema under each kind's name. */
export function byKind<T>(schema: T): Record<Kind, T> {
  return Object.fromEntries(KINDS.map((kind) => [kind, schema])) as Record<Kind, T>;
}

export const Fleet = Strict(
  optional({
    hosts: Type.Array(Host),
    aggregates: Type.Array(Aggregate),
    flavors: Type.Array(Flavor),
    images: Type.Array(Image),
    server_groups: Type.Array(ServerGroup),
    datasets: Type.Array(Dataset),
  }),
);
export type Fleet = Static<typeof Fleet>;
