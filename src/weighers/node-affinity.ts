// Preferred terms: the request's own, and those that its datasets stand for.
import type { HostTable } from '../fleet/host-table.js';
import { checkTerm, parseInt64, termMatcher } from '../filters/selector-terms.js';
import { dataAffinity } from '../model/data-affinity.js';
import { invalid } from '../model/errors.js';
import type { PreferredTerm } from '../model/selectors.js';
import type { ClassWeigher, RawValue } from './weigher.js';

function sumOfMatching(terms: PreferredTerm[], hosts: HostTable): RawValue {
  const tests = terms.map(({ weight, preference }) => ({ weight, matches: termMatcher(preference, hosts) }));
  return (row) => {
    let sum = 0;
    for (const { weight, matches } of tests) if (matches(row)) sum += weight;
    return sum;
  };
}

const TERMS_PATH = 'affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution';

export const nodeAffinity: ClassWeigher<PreferredTerm[]> = {
  name: 'NodeAffinityWeigher',
  of: 'class',
  reads: 'description',
  multiplier: 'node_affinity_weight_multiplier',
  scale: 'fromZero',
  preScore({ affinity }) {
    const terms = affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
    for (const [at, { preference }] of terms.entries()) {
      const path = `${TERMS_PATH}[${at}].preference`;
      checkTerm(preference, path);
      for (const { operator, values } of preference.matchExpressions ?? []) {
        if ((operator === 'Gt' || operator === 'Lt') && parseInt64(values![0]) === undefined) {
          throw invalid(path, `${operator} takes a whole number`);
        }
      }
    }
    return terms.length > 0 ? terms : undefined;
  },
  compile: sumOfMatching,
};

const NO_DATASETS = dataAffinity([], []);

/** Scaled over its range, so that it adds nothing where no host differs, as in a fleet with no caches. */
export const dataLocality: ClassWeigher<PreferredTerm[]> = {
  name: 'DataLocalityWeigher',
  of: 'class',
  reads: 'description',
  multiplier: 'data_locality_weight_multiplier',
  scale: 'range',
  preScore({ data = NO_DATASETS }) {
    return data.preferred.length > 0 ? data.preferred : undefined;
  },
  compile: sumOfMatching,
};
