import { Type, type Static, type TArray, type TObject } from '@sinclair/typebox';
import { Host } from './host.js';
import { Amount, Name, Names, OneOf, optional, PositiveAmount, Strict, TextMap } from './primitives.js';
import { Provider } from './provider.js';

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

/** What an object is stored under, and called in calls. */
export function keyOfObject(kind: Kind | 'zones', object: { name: string }): string {
  return kind === 'datasets' ? datasetKey(object) : object.name;
}

/** The same from a name alone. A dataset may be named without its namespace, if that is the default one. */
export function keyOfName(kind: Kind | 'zones', name: string): string {
  return name.includes('/') ? name : keyOfObject(kind, { name });
}

export interface KindDescriptor {
  readonly schema: TObject;
  /** One of them, in messages and in the reason `unknown_NOUN`. */
  readonly noun: string;
  /** The map that `list` matches a selector against. */
  readonly selectedBy?: string;
  /** The list that names its hosts, which `patch` can add to and which a removed host is taken off. */
  readonly hostList?: string;
}

const DESCRIPTORS = {
  hosts: { schema: Host, noun: 'host', selectedBy: 'labels' },
  aggregates: { schema: Aggregate, noun: 'aggregate', selectedBy: 'metadata', hostList: 'hosts' },
  flavors: { schema: Flavor, noun: 'flavor', selectedBy: 'extra_specs' },
  images: { schema: Image, noun: 'image', selectedBy: 'properties' },
  server_groups: { schema: ServerGroup, noun: 'group' },
  datasets: { schema: Dataset, noun: 'dataset', hostList: 'cached_on' },
  providers: { schema: Provider, noun: 'provider' },
} satisfies Record<string, KindDescriptor>;

export type Kind = keyof typeof DESCRIPTORS;
type SchemaOf<K extends Kind> = (typeof DESCRIPTORS)[K]['schema'];
export type FleetObject<K extends Kind> = Static<SchemaOf<K>>;

/** The kinds of object in a fleet. Each may refer only to kinds before it. */
export const KIND_DESCRIPTORS: Readonly<Record<Kind, KindDescriptor>> = DESCRIPTORS;
export const KINDS = Object.keys(DESCRIPTORS) as Kind[];

/** The hosts and services that an object names. */
export function hostsNamedBy(kind: Kind, object: object | undefined): readonly string[] {
  const { hostList } = KIND_DESCRIPTORS[kind];
  return (hostList && (object as Record<string, string[]> | undefined)?.[hostList]) || [];
}

/** The same schema under each kind's name. */
export function byKind<T>(schema: T): Record<Kind, T> {
  return Object.fromEntries(KINDS.map((kind) => [kind, schema])) as Record<Kind, T>;
}

const lists = Object.fromEntries(KINDS.map((kind) => [kind, Type.Array(DESCRIPTORS[kind].schema)]));
export const Fleet = Strict(optional(lists as { [K in Kind]: TArray<SchemaOf<K>> }));
export type Fleet = Static<typeof Fleet>;
