// An aggregate can list the projects or flavors that its hosts are kept for. Other hosts take any.
import { listedValues } from '../fleet/metadata.js';
import { checkFrom, type ClassFilter } from './filter.js';
import { TENANT_KEY } from './tenant-aggregates.js';

function keptFor(
  name: string,
  isListKey: (key: string) => boolean,
  field: 'project' | 'flavorName',
  what: string,
): ClassFilter<string | null> {
  return {
    name,
    of: 'class',
    reads: 'description',
    needs: [field],
    preFilter: (profile) => profile[field] ?? null,
    compile: (value, hosts) =>
      checkFrom(
        hosts.oncePerMembership((membership) => {
          const listed = Object.keys(membership.metadata)
            .filter(isListKey)
            .flatMap((key) => listedValues(membership, key));
          return listed.length === 0 || listed.includes(value!) ? '' : `is kept for other ${what}`;
        }),
      ),
  };
}

export const multiTenancyIsolation = keptFor(
  'AggregateMultiTenancyIsolation',
  (key) => key.startsWith(TENANT_KEY),
  'project',
  'projects',
);
export const typeAffinity = keptFor(
  'AggregateTypeAffinityFilter',
  (key) => key === 'instance_type',
  'flavorName',
  'flavors',
);
