// What aggregates and datasets say of a host, in the form that filters read from its row.
import { CACHE_LABEL_PREFIX, cacheLabel, DATASET_COUNT_LABEL } from '../model/data-affinity.js';
import { datasetKey, type Aggregate, type Dataset } from '../model/fleet.js';
import { compareText } from '../model/values.js';
import type { Caches, Membership } from './layout.js';

export function membershipOf(aggregates: Aggregate[]): Membership | undefined {
  if (aggregates.length === 0) return undefined;
  const sorted = aggregates.toSorted((a, b) => compareText(a.name, b.name));
  const metadata = new Map<string, string[]>();
  for (const { availability_zone, metadata: given } of sorted) {
    const all = { ...given, ...(availability_zone !== undefined && { availability_zone }) };
    for (const [key, value] of Object.entries(all)) {
      if (!metadata.has(key)) metadata.set(key, []);
      metadata.get(key)!.push(String(value));
    }
  }
  return {
    aggregates: sorted.map(({ name }) => name),
    zone: metadata.get('availability_zone')?.[0],
    metadata: Object.fromEntries(metadata),
  };
}

const EXACT_PREFIX = 'billet/cache/';

/** Fluid's label can be the same for two datasets (`a-b`/`c` and `a`/`b-c`). This one cannot. */
export function exactCacheLabel(dataset: Dataset): string {
  return EXACT_PREFIX + datasetKey(dataset);
}

export function cachesOf(keys: readonly string[], datasetOf: (key: string) => Dataset): Caches | undefined {
  if (keys.length === 0) return undefined;
  const sorted = keys.toSorted();
  const unusual = sorted
    .filter((key) => datasetOf(key).uid !== undefined)
    .map((key) => [key, cacheLabel(datasetOf(key))] as const);
  return { keys: sorted, ...(unusual.length > 0 && { labels: Object.fromEntries(unusual) }) };
}

/** Reads the value of a label that hosts have by their caches. Undefined for any other label. */
export function cacheLabelReader(label: string): ((caches: Caches) => string | undefined) | undefined {
  if (label === DATASET_COUNT_LABEL) return ({ keys }) => String(keys.length);
  const valueIf = (isCached: boolean) => (isCached ? 'true' : undefined);
  const exact = label.slice(EXACT_PREFIX.length);
  if (label.startsWith(EXACT_PREFIX)) return ({ keys }) => valueIf(keys.includes(exact));
  if (!label.startsWith(CACHE_LABEL_PREFIX)) return undefined;
  return ({ keys, labels }) =>
    valueIf(keys.some((key) => label === (labels?.[key] ?? CACHE_LABEL_PREFIX + key.replace('/', '-'))));
}
