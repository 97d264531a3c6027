// Placement's providers. It has no list of changes, but a provider's generation tells of all except a deleted allocation.
import type { Inventory } from '../model/host.js';
import { SHARING_TRAIT, type Amounts } from '../model/provider.js';
import { unlessGone, type Cloud } from './cloud.js';
import { eachAtOnce } from './http.js';

interface Listed {
  uuid: string;
  name: string;
  generation: number;
  parent_provider_uuid: string | null;
  root_provider_uuid: string;
}

export interface ResourceProvider extends Listed {
  inventory: Record<string, Inventory>;
  traits: string[];
  /** By consumer. */
  allocations: Map<string, Amounts>;
  /** Only for a sharing provider: the UUIDs of its aggregates. */
  sharedWith?: string[];
}

export class Providers {
  readonly byUuid = new Map<string, ResourceProvider>();
  /** Like guests share their amounts, and like hosts their traits. */
  readonly #shared = new Map<string, object>();

  constructor(private readonly cloud: Cloud) {}

  /** `mayBeStale` picks the providers whose allocations are read again although their generation is the same. */
  async refresh(mayBeStale: (provider: ResourceProvider) => boolean): Promise<void> {
    const listed = await this.#list('');
    const uuids = new Set(listed.map(({ uuid }) => uuid));
    for (const uuid of this.byUuid.keys()) if (!uuids.has(uuid)) this.byUuid.delete(uuid);
    await eachAtOnce(listed, async (now) => {
      const known = this.byUuid.get(now.uuid);
      if (known?.generation !== now.generation) {
        const provider = await this.#read(now).catch(unlessGone);
        if (provider) this.byUuid.set(now.uuid, provider);
        else this.byUuid.delete(now.uuid);
        return;
      }
      Object.assign(known, essenceOf(now)); // A new name or parent bumps no generation either.
      if (mayBeStale(known))
        known.allocations = (await this.#allocations(now).catch(unlessGone)) ?? new Map();
    });
  }

  /** The UUIDs of the providers in an aggregate. */
  async membersOf(aggregate: string): Promise<string[]> {
    return (await this.#list(`?member_of=${aggregate}`)).map(({ uuid }) => uuid);
  }

  #list(query: string): Promise<Listed[]> {
    return this.cloud.get('placement', `/resource_providers${query}`, 'resource_providers');
  }

  async #read(listed: Listed): Promise<ResourceProvider> {
    const inventory = this.#once(await this.#part<ResourceProvider['inventory']>(listed, 'inventories'));
    const traits = this.#once((await this.#part<string[]>(listed, 'traits')).sort());
    const sharedWith = traits.includes(SHARING_TRAIT)
      ? await this.#part<string[]>(listed, 'aggregates')
      : undefined;
    return {
      ...essenceOf(listed),
      inventory,
      traits,
      sharedWith,
      allocations: await this.#allocations(listed),
    };
  }

  async #allocations(provider: Listed): Promise<ResourceProvider['allocations']> {
    const found = await this.#part<Record<string, { resources: Amounts }>>(provider, 'allocations');
    return new Map(
      Object.entries(found).map(([consumer, { resources }]) => [consumer, this.#once(resources)]),
    );
  }

  #part<T>({ uuid }: Listed, name: string): Promise<T> {
    return this.cloud.get('placement', `/resource_providers/${uuid}/${name}`, name);
  }

  #once<T extends object>(value: T): T {
    const key = JSON.stringify(value);
    if (!this.#shared.has(key)) this.#shared.set(key, value);
    return this.#shared.get(key) as T;
  }
}

function essenceOf({ uuid, name, generation, parent_provider_uuid, root_provider_uuid }: Listed): Listed {
  return { uuid, name, generation, parent_provider_uuid, root_provider_uuid };
}
