import type { ClassFilter } from './filter.js';

export const isolatedHosts: ClassFilter<{ names: readonly string[]; inside: boolean }> = {
  name: 'IsolatedHostsFilter',
  of: 'class',
  reads: 'description',
  onRebuild: true,
  preFilter({ parsed: { image } }, policy) {
    const inside = image?.name !== undefined && policy.isolated_images.includes(image.name);
    const binds = inside || policy.restrict_isolated_hosts_to_isolated_images;
    return binds ? { names: policy.isolated_hosts, inside } : undefined;
  },
  compile({ names, inside }, hosts) {
    const isolated = new Set(names);
    return {
      passes(row) {
        const { name, service = name } = hosts.identity(row);
        return (isolated.has(name) || isolated.has(service)) === inside;
      },
      explain: () =>
        inside ? 'is not an isolated host, which this image needs' : 'is kept for isolated images',
    };
  },
};
