// Turns the datasets that a guest uses into node affinity. The engine and the webhook both use this.
import { DEFAULT_NAMESPACE, type Dataset } from './fleet.js';
import { NODE_TIER, type LocalityTier } from './policy.js';
import { own } from './values.js';
import type { PreferredTerm, Requirement, SelectorTerm } from './selectors.js';

/** The label that counts a node's caches. A node with none lacks it. */
export const DATASET_COUNT_LABEL = 'fluid.io/dataset-num';
export const CACHE_LABEL_PREFIX = 'fluid.io/s-';
const LONG_LABEL = 63;

/** The label that Fluid puts on the nodes that cache a dataset. */
export function cacheLabel({ name, namespace = DEFAULT_NAMESPACE, uid }: Dataset): string {
  const label = `${CACHE_LABEL_PREFIX}${namespace}-${name}`;
  return label.length >= LONG_LABEL && uid !== undefined ? CACHE_LABEL_PREFIX + uid : label;
}

/** A dataset that a guest uses, and where it is cached. */
export interface DatasetSite {
  readonly cacheLabel: string;
  readonly required: boolean;
  /** The labels of each node that caches it. */
  readonly cacheNodes: readonly Readonly<Record<string, string>>[];
}

export interface DataAffinity {
  /** All of these must hold. */
  readonly required: Requirement[];
  readonly preferred: PreferredTerm[];
}

const prefer = (weight: number, requirement: Requirement): PreferredTerm => ({
  weight,
  preference: { matchExpressions: [requirement] },
});

export function dataAffinity(sites: readonly DatasetSite[], tiers: readonly LocalityTier[]): DataAffinity {
  if (sites.length === 0) {
    return { required: [], preferred: [prefer(100, { key: DATASET_COUNT_LABEL, operator: 'DoesNotExist' })] };
  }
  const onCache = (site: DatasetSite): Requirement => ({
    key: site.cacheLabel,
    operator: 'In',
    values: ['true'],
  });
  const nearCache = (site: DatasetSite, { key, weight }: LocalityTier): PreferredTerm[] => {
    if (key === NODE_TIER) return [prefer(weight, onCache(site))];
    const values = [...new Set(site.cacheNodes.flatMap((labels) => own(labels, key) ?? []))].sort();
    return values.length > 0 ? [prefer(weight, { key, operator: 'In', values })] : [];
  };
  return {
    required: sites.filter((site) => site.required).map(onCache),
    preferred: sites
      .filter((site) => !site.required)
      .flatMap((site) => tiers.flatMap((tier) => nearCache(site, tier))),
  };
}

export function isEmptyTerm({ matchExpressions = [], matchFields = [] }: SelectorTerm): boolean {
  return matchExpressions.length + matchFields.length === 0;
}
