// Makes one Placement hold what another does. Either may be billet's. It writes only the differences, so a copy that
// was cut short is finished by running it again.
import { isDeepStrictEqual } from 'node:util';
import { conflict, invalid, quote } from '../../model/errors.js';
import { IS_UUID } from '../../model/primitives.js';
import { chunksOf } from '../../model/values.js';
import { MAX_INT, sumOf, type Amounts } from '../../model/provider.js';
import type { PlacementCall } from '../cloud.js';
import { readContents, type ConsumerContents, type Contents, type ProviderContents } from './contents.js';

const CONSUMERS_PER_WRITE = 100;
/** From this microversion a consumer must be given a type. */
const WITH_TYPES = 38;
const BOUNDLESS = {
  total: MAX_INT,
  reserved: 0,
  min_unit: 1,
  max_unit: MAX_INT,
  step_size: 1,
  allocation_ratio: 1,
};
const BLANK = { inventories: {}, traits: [], aggregates: [] };

type Part = keyof typeof BLANK;

/** `total` is the source's. What is replaced counts as both deleted and written. */
export type CopyCounts = Record<
  'providers' | 'consumers',
  { total: number; written: number; deleted: number }
>;

/** Without `force`, the target must have no providers. */
export async function copyPlacement(
  from: PlacementCall,
  to: PlacementCall,
  force = false,
): Promise<CopyCounts> {
  const target = await readContents(to, 'the target');
  if (target.providers.size > 0 && !force)
    throw conflict(
      'not_empty',
      'the target already has providers; --force replaces whatever differs from the source',
    );
  const source = await readContents(from, 'the source');
  if (source.providers.size === 0)
    throw invalid('', 'the source has no providers, so there is nothing to copy');
  const odd = [...source.consumers.keys()].find((id) => !IS_UUID.test(id));
  if (odd !== undefined)
    throw invalid('', `Placement takes only UUIDs as consumers; release the guest ${quote(odd)} first`);
  checkNames(source, target);

  const copy = new Copy(source, target, to);
  await copy.deleteStale();
  await copy.writeProviders();
  await copy.writeConsumers();
  return copy.counts;
}

const isCustom = (path: string) => path.includes('/CUSTOM_');

/** Only custom names can be added. billet's own API takes any name, and later releases have more standard ones. */
function checkNames(source: Contents, target: Contents): void {
  for (const { name, inventories, traits } of source.providers.values()) {
    const paths = [
      ...Object.keys(inventories).map((each) => `/resource_classes/${each}`),
      ...traits.map((each) => `/traits/${each}`),
    ];
    const unknown = paths.find((path) => !isCustom(path) && !target.names.has(path));
    if (unknown)
      throw invalid(
        '',
        `the target lacks ${unknown}, and only CUSTOM_ names can be added; take it off ${quote(name)} first`,
      );
  }
}

/** It writes one call at a time: Placement refuses concurrent writes that touch one provider. */
class Copy {
  /** What the target has now. */
  private readonly providers: Map<string, ProviderContents>;
  private readonly consumers: Set<string>;
  private readonly written = { providers: new Set<string>(), consumers: new Set<string>() };
  private readonly deleted = { providers: 0, consumers: 0 };

  constructor(
    private readonly source: Contents,
    private readonly target: Contents,
    private readonly to: PlacementCall,
  ) {
    this.providers = new Map(target.providers);
    this.consumers = new Set(target.consumers.keys());
  }

  get counts(): CopyCounts {
    const of = (kind: keyof CopyCounts) => ({
      total: this.source[kind].size,
      written: this.written[kind].size,
      deleted: this.deleted[kind],
    });
    return { providers: of('providers'), consumers: of('consumers') };
  }

  /** A provider with a new name or parent is made anew, with all below it, so no order of renames can clash. */
  async deleteStale(): Promise<void> {
    const { source, target } = this;
    const stale = new Set<string | null>();
    for (const [uuid, { name, parent }] of parentsFirst(target)) {
      const wanted = source.providers.get(uuid);
      if (wanted?.name !== name || wanted.parent !== parent || stale.has(parent)) stale.add(uuid);
    }
    for (const [id, held] of target.consumers) {
      const wanted = source.consumers.get(id);
      const isSame = wanted && isDeepStrictEqual(held, this.asWritten(wanted));
      if (isSame && !Object.keys(held.allocations).some((uuid) => stale.has(uuid))) continue;
      await this.call('DELETE', `/allocations/${encodeURIComponent(id)}`);
      this.consumers.delete(id);
      this.deleted.consumers++;
    }
    for (const uuid of [...stale].reverse()) {
      await this.call('DELETE', `/resource_providers/${uuid}`);
      this.providers.delete(uuid!);
      this.deleted.providers++;
    }
  }

  async writeProviders(): Promise<void> {
    for (const path of this.source.names)
      if (isCustom(path) && !this.target.names.has(path)) await this.call('PUT', path);
    for (const [uuid, wanted] of parentsFirst(this.source)) {
      const { name, parent } = wanted;
      if (!this.providers.has(uuid)) {
        await this.call('POST', '/resource_providers', { uuid, name, parent_provider_uuid: parent });
        this.providers.set(uuid, { name, parent, ...BLANK });
        this.written.providers.add(uuid);
      }
      for (const part of ['traits', 'inventories', 'aggregates'] as const)
        await this.set(uuid, part, wanted[part]);
    }
  }

  /** An inventory may have shrunk under its consumers. It is then lifted while they are written. */
  async writeConsumers(): Promise<void> {
    const { source } = this;
    const missing = [...source.consumers].filter(([id]) => !this.consumers.has(id));
    const named = new Set(missing.flatMap(([, { allocations }]) => Object.keys(allocations)));
    const tight = [...tooTight(source)].filter((uuid) => named.has(uuid));
    const inventoriesOf = (uuid: string) => source.providers.get(uuid)!.inventories;
    for (const uuid of tight)
      await this.set(
        uuid,
        'inventories',
        Object.fromEntries(Object.keys(inventoriesOf(uuid)).map((name) => [name, BOUNDLESS])),
      );

    const writes = missing.map(
      ([id, each]) => [id, { ...this.asWritten(each), consumer_generation: null }] as const,
    );
    for (const isTyped of [true, false]) {
      const like = writes.filter(([, { consumer_type }]) => (consumer_type !== undefined) === isTyped);
      const version = isTyped ? WITH_TYPES : Math.min(this.target.version, WITH_TYPES - 1);
      for (const some of chunksOf(like, CONSUMERS_PER_WRITE))
        await this.to('POST', '/allocations', version, Object.fromEntries(some));
    }
    for (const [id] of missing) this.written.consumers.add(id);
    for (const uuid of tight) await this.set(uuid, 'inventories', inventoriesOf(uuid));
  }

  private asWritten(consumer: ConsumerContents): ConsumerContents {
    return this.target.version < WITH_TYPES ? { ...consumer, consumer_type: undefined } : consumer;
  }

  private async set<P extends Part>(uuid: string, part: P, value: ProviderContents[P]): Promise<void> {
    const present = this.providers.get(uuid)!;
    if (isDeepStrictEqual(present[part], value)) return;
    const path = `/resource_providers/${uuid}`;
    const { generation } = (await this.call('GET', path)) as { generation: number };
    await this.call('PUT', `${path}/${part}`, { [part]: value, resource_provider_generation: generation });
    this.providers.set(uuid, { ...present, [part]: value });
    this.written.providers.add(uuid);
  }

  private call(method: string, path: string, body?: object): Promise<unknown> {
    return this.to(method, path, this.target.version, body);
  }
}

function parentsFirst({ providers }: Contents): [string, ProviderContents][] {
  const depthOf = (uuid: string | null | undefined): number =>
    uuid ? 1 + depthOf(providers.get(uuid)?.parent) : 0;
  return [...providers].sort(([a], [b]) => depthOf(a) - depthOf(b));
}

/** The providers that would refuse what they have already given. */
function tooTight({ providers, consumers }: Contents): Set<string> {
  const tight = new Set<string>();
  const usage = new Map<string, Amounts>();
  for (const { allocations } of consumers.values()) {
    for (const [uuid, { resources }] of Object.entries(allocations)) {
      const used = sumOf([usage.get(uuid) ?? {}, resources]);
      usage.set(uuid, used);
      for (const [name, amount] of Object.entries(resources)) {
        const { total, reserved, allocation_ratio, min_unit, max_unit, step_size } =
          providers.get(uuid)!.inventories[name]!;
        const isOdd = amount < min_unit || amount > max_unit || amount % step_size !== 0;
        if (isOdd || used[name]! > (total - reserved) * allocation_ratio) tight.add(uuid);
      }
    }
  }
  return tight;
}
