import { listedValues } from '../fleet/metadata.js';
import { quote } from '../model/errors.js';
import { checkFrom, type ClassFilter } from './filter.js';
import { specMatcher, specsInScope, type ScopedSpec } from './spec-match.js';

export const aggregateExtraSpecs: ClassFilter<ScopedSpec[]> = {
  name: 'AggregateInstanceExtraSpecsFilter',
  of: 'class',
  reads: 'description',
  preFilter: ({ parsed }) => specsInScope(parsed.settings, 'aggregate_instance_extra_specs'),
  compile: (specs, hosts) =>
    checkFrom(
      hosts.oncePerMembership((membership) => {
        const unmet = specs.find(({ key, spec }) => !listedValues(membership, key).some(specMatcher(spec)));
        return unmet ? `is in no aggregate whose ${quote(unmet.key)} matches ${quote(unmet.spec)}` : '';
      }),
    ),
};
