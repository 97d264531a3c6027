// RamFilter, CoreFilter and DiskFilter, from before Placement: a flavor's size against total × ratio. Their
// ratio also stands in for one that an inventory leaves out; one that it states, they can only narrow.
import { diskMbOf } from '../fleet/footprint.js';
import { freeDiskMb, freeRamMb, vcpusUsed } from '../fleet/host-state.js';
import type { HostTable } from '../fleet/host-table.js';
import type { HostDefaults } from '../fleet/hosts.js';
import { smallestValue } from '../fleet/metadata.js';
import type { Policy } from '../model/policy.js';
import type { GuestSpec } from '../model/records.js';
import type { GuestFilter } from './filter.js';

interface Measure {
  name: string;
  resource: string;
  option: 'ram_allocation_ratio' | 'cpu_allocation_ratio' | 'disk_allocation_ratio';
  inventory: 'memory' | 'vcpu' | 'disk';
  unit: string;
  /** Of this unit in one of the inventory's. */
  scale: number;
  size(spec: GuestSpec): number;
  used(hosts: HostTable, row: number): number;
}

const MEASURES: Measure[] = [
  {
    name: 'RamFilter',
    resource: 'MEMORY_MB',
    option: 'ram_allocation_ratio',
    inventory: 'memory',
    unit: 'MiB of memory',
    scale: 1,
    size: ({ flavor }) => flavor.ram,
    used: (hosts, row) => hosts.memory.total[row]! - freeRamMb(hosts, row),
  },
  {
    name: 'CoreFilter',
    resource: 'VCPU',
    option: 'cpu_allocation_ratio',
    inventory: 'vcpu',
    unit: 'vCPUs',
    scale: 1,
    size: ({ flavor }) => flavor.vcpus,
    used: vcpusUsed,
  },
  {
    name: 'DiskFilter',
    resource: 'DISK_GB',
    option: 'disk_allocation_ratio',
    inventory: 'disk',
    unit: 'MiB of disk',
    scale: 1024,
    size: diskMbOf,
    used: (hosts, row) => hosts.disk.total[row]! * 1024 - freeDiskMb(hosts, row),
  },
];

function filterOf(measure: Measure, byAggregate: boolean): GuestFilter<{ size: number; ratio?: number }> {
  const { name, option, inventory, unit, scale, used } = measure;
  return {
    name: byAggregate ? `Aggregate${name}` : name,
    of: 'guest',
    preFilter: ({ spec }, policy) => ({ size: measure.size(spec), ratio: policy[option] }),
    compile({ size, ratio }, hosts) {
      const { total, ratio: ownRatio } = hosts[inventory];
      const override = hosts.oncePerMembership((each) =>
        byAggregate ? (smallestValue(each, option) ?? null) : null,
      );
      const free = (row: number) =>
        total[row]! * scale * (override(row) ?? ratio ?? ownRatio[row]!) - used(hosts, row);
      return {
        // A host that does not report the resource is left to Placement's rule.
        passes: (row) => total[row] === 0 || size <= free(row),
        explain: (row) => `has ${Math.max(0, Math.floor(free(row)))} ${unit} free, needs ${size}`,
      };
    },
  };
}

export const overcommitFilters = MEASURES.flatMap((measure) => [
  filterOf(measure, false),
  filterOf(measure, true),
]);

export function fallbackRatios(policy: Policy): HostDefaults['ratios'] {
  const isOn = (name: string) => policy.enabled_filters.includes(name);
  return new Map(
    MEASURES.filter(({ name }) => isOn(name) || isOn(`Aggregate${name}`)).map(
      ({ name, resource, option }) => [
        resource,
        (membership) =>
          (isOn(`Aggregate${name}`) ? smallestValue(membership, option) : undefined) ?? policy[option] ?? 1,
      ],
    ),
  );
}
