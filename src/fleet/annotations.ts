// What aggregates and datasets say of a host, in the form that filters read from its row.
import { cacheLabel, DATASET_COUNT_LABEL } from '../model/data-affinity.js';
import { datasetKey, type Aggregate, type Dataset } from '../model/fleet.js';
import { compareText } from '../model/primitives.js';
import type { Membership } from './layout.js';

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

/** Fluid's label can be the same for two datasets (`a-b`/`c` and `a`/`b-c`). This one cannot. */
export function exactCacheLabel(dataset: Dataset): string {
  return `billet/cache/${datasetKey(dataset)}`;
}

export function cacheLabelsOf(datasets: Dataset[]): Record<string, string> | undefined {
  if (datasets.length === 0) return undefined;
  const labels = datasets.flatMap((dataset) => [cacheLabel(dataset), exactCacheLabel(dataset)]).sort();
  return {
    ...Object.fromEntries(labels.map((label) => [label, 'true'])),
    [DATASET_COUNT_LABEL]: String(datasets.length),
  };
}
