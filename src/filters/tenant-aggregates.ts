import { checkFrom, type ClassFilter } from './filter.js';

/** Any key that starts so keeps its aggregate for the one project that is its value. */
export const TENANT_KEY = 'filter_tenant_id';

/** Fences a project into its aggregates. AggregateMultiTenancyIsolation fences others out of them. */
export const tenantAggregates: ClassFilter<{ project?: string }> = {
  name: 'tenant_aggregates',
  of: 'class',
  reads: 'description',
  needs: ['project', 'projectHasAggregates'],
  preFilter({ project, projectHasAggregates }, policy) {
    if (projectHasAggregates) return { project };
    return policy.placement_aggregate_required_for_tenants ? {} : undefined;
  },
  compile: ({ project }, hosts) =>
    checkFrom(
      hosts.oncePerMembership(({ metadata }) =>
        Object.entries(metadata).some(
          ([key, values]) => key.startsWith(TENANT_KEY) && values.includes(project!),
        )
          ? ''
          : 'is in no aggregate of this project',
      ),
    ),
};
