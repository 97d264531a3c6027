import { invalid, quote } from '../model/errors.js';
import type { Taint, Toleration } from '../model/selectors.js';
import { checkFrom, type ClassFilter } from './filter.js';

export function isTolerated(taint: Taint, tolerations: readonly Toleration[]): boolean {
  return tolerations.some(
    ({ key, effect, operator, value = '' }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}

export const taints: ClassFilter<readonly Toleration[]> = {
  name: 'TaintToleration',
  of: 'class',
  reads: 'description',
  preFilter({ tolerations = [] }) {
    for (const [at, { key, operator, value }] of tolerations.entries()) {
      if (!key && operator !== 'Exists')
        throw invalid(`tolerations[${at}].operator`, 'with no key, it must be Exists');
      if (value && operator === 'Exists') throw invalid(`tolerations[${at}].value`, 'Exists takes no value');
    }
    return tolerations;
  },
  compile: (tolerations, hosts) =>
    checkFrom(
      hosts.oncePer('taints', (all = []) => {
        const taint = all.find(
          (each) => each.effect !== 'PreferNoSchedule' && !isTolerated(each, tolerations),
        );
        return taint ? `has the taint ${quote(taint.key)} (${taint.effect}), which is not tolerated` : '';
      }),
    ),
};
