// All that a Placement holds, read through its API.
import { isObject } from '../../formats/import/values.js';
import { quote } from '../../model/errors.js';
import type { Inventory } from '../../model/host.js';
import type { Amounts } from '../../model/provider.js';
import type { PlacementCall } from '../cloud.js';
import { cloudFailure, eachAtOnce } from '../http.js';

/** Of the microversions 1.N: the first with nested providers and consumers' generations, and the last that billet knows. */
const OLDEST = 28;
const NEWEST = 39;

export interface ProviderContents {
  readonly name: string;
  readonly parent: string | null;
  readonly inventories: Readonly<Record<string, Required<Inventory>>>;
  readonly traits: readonly string[];
  readonly aggregates: readonly string[];
}

export interface ConsumerContents {
  readonly allocations: Readonly<Record<string, { readonly resources: Amounts }>>;
  readonly project_id: string;
  readonly user_id: string;
  /** Undefined if Placement was never told. */
  readonly consumer_type: string | undefined;
}

export interface Contents {
  /** The microversion that it was read in. */
  readonly version: number;
  /** Of classes and traits, as paths such as `/traits/CUSTOM_A`. */
  readonly names: ReadonlySet<string>;
  /** Both by UUID. */
  readonly providers: ReadonlyMap<string, ProviderContents>;
  readonly consumers: ReadonlyMap<string, ConsumerContents>;
}

export async function readContents(call: PlacementCall, whose: string): Promise<Contents> {
  let version = 0;
  /** A reply without `key`, such as a proxy's page, is a failure and not an empty list. */
  async function get<K extends string, T>(path: string, key: K): Promise<Record<K, T>> {
    const body = await call('GET', path, version);
    if (isObject(body) && typeof body[key] === 'object' && body[key] !== null) return body as Record<K, T>;
    throw cloudFailure(`${whose} is no Placement: its reply to GET ${path} has no ${key}`);
  }
  const part = async <T>(path: string, key: string) => (await get<string, T>(path, key))[key]!;

  const offered = (await part<{ max_version?: string }[]>('/', 'versions'))[0]?.max_version ?? 'none';
  version = Math.min(Number(offered.split('.')[1]), NEWEST);
  if (!(version >= OLDEST))
    throw cloudFailure(
      `${whose} offers microversion ${quote(offered)}, and a copy needs 1.${OLDEST} (Rocky)`,
    );

  const providers = new Map<string, ProviderContents>();
  const ids = new Set<string>();
  type Listed = { uuid: string; name: string; parent_provider_uuid: string | null };
  await eachAtOnce(await part<Listed[]>('/resource_providers', 'resource_providers'), async (listed) => {
    const own = <T>(key: string) => part<T>(`/resource_providers/${listed.uuid}/${key}`, key);
    providers.set(listed.uuid, {
      name: listed.name,
      parent: listed.parent_provider_uuid,
      inventories: await own('inventories'),
      traits: (await own<string[]>('traits')).sort(),
      aggregates: (await own<string[]>('aggregates')).sort(),
    });
    for (const id in await own<object>('allocations')) ids.add(id);
  });

  const consumers = new Map<string, ConsumerContents>();
  await eachAtOnce(ids, async (id) => {
    const found = (await get(`/allocations/${encodeURIComponent(id)}`, 'allocations')) as ConsumerContents;
    const held = Object.entries(found.allocations).map(
      ([uuid, { resources }]) => [uuid, { resources }] as const,
    );
    if (held.length === 0) return; // It has gone since.
    if (
      held.some(([uuid, { resources }]) =>
        Object.keys(resources).some((name) => !providers.get(uuid)?.inventories[name]),
      )
    )
      throw cloudFailure(`the providers of ${whose} changed while they were read; run this again`);
    const { project_id, user_id, consumer_type: type } = found;
    const consumer_type = type === 'unknown' ? undefined : type;
    consumers.set(id, { allocations: Object.fromEntries(held), project_id, user_id, consumer_type });
  });

  // Last, so that they include all that the providers have.
  const classes = await part<{ name: string }[]>('/resource_classes', 'resource_classes');
  const traits = await part<string[]>('/traits', 'traits');
  const paths = [
    ...classes.map(({ name }) => `/resource_classes/${name}`),
    ...traits.map((name) => `/traits/${name}`),
  ];
  return { version, names: new Set(paths), providers, consumers };
}
