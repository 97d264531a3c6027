// Limits on how many instances a host has, and how many it is building.
import { buildsInFlight } from '../fleet/host-state.js';
import type { HostTable } from '../fleet/host-table.js';
import { smallestValue } from '../fleet/metadata.js';
import type { ClassFilter } from './filter.js';

function limited(
  name: string,
  option: 'max_instances_per_host' | 'max_io_ops_per_host',
  what: string,
  count: (hosts: HostTable, row: number) => number,
): ClassFilter<number>[] {
  return [false, true].map((byAggregate) => ({
    name: byAggregate ? `Aggregate${name}` : name,
    of: 'class',
    reads: 'usage',
    transient: option === 'max_io_ops_per_host',
    preFilter: (_, policy) => policy[option],
    compile(configured, hosts) {
      const limit = byAggregate
        ? hosts.oncePerMembership((membership) => smallestValue(membership, option) ?? configured)
        : () => configured;
      return {
        passes: (row) => count(hosts, row) < limit(row),
        explain: (row) => `has ${count(hosts, row)} ${what}, and its limit is ${limit(row)}`,
      };
    },
  }));
}

export const hostLoadFilters = [
  ...limited(
    'NumInstancesFilter',
    'max_instances_per_host',
    'instances',
    ({ usage }, row) => usage.instances[row]!,
  ),
  ...limited('IoOpsFilter', 'max_io_ops_per_host', 'builds in flight', buildsInFlight),
];
