// The attributes of a host that capabilities and JSON queries can name.
import { buildsInFlight, freeDiskMb, freeRamMb, vcpusUsed } from '../fleet/host-state.js';
import type { HostTable } from '../fleet/host-table.js';
import { Flag } from '../fleet/layout.js';
import { own } from '../model/values.js';
import type { Reads } from './filter.js';

type Attribute = (hosts: HostTable, row: number) => unknown;

const OF_USAGE: Record<string, Attribute> = {
  free_ram_mb: freeRamMb,
  free_disk_mb: freeDiskMb,
  disk_mb_used: (hosts, row) => hosts.disk.total[row]! * 1024 - freeDiskMb(hosts, row),
  vcpus_used: vcpusUsed,
  num_instances: (hosts, row) => hosts.usage.instances[row],
  num_io_ops: buildsInFlight,
};

const ATTRIBUTES: Record<string, Attribute> = {
  ...OF_USAGE,
  total_usable_ram_mb: (hosts, row) => hosts.memory.total[row],
  total_usable_disk_gb: (hosts, row) => hosts.disk.total[row],
  vcpus_total: (hosts, row) => hosts.vcpu.total[row],
  ram_allocation_ratio: (hosts, row) => hosts.memory.ratio[row],
  cpu_allocation_ratio: (hosts, row) => hosts.vcpu.ratio[row],
  disk_allocation_ratio: (hosts, row) => hosts.disk.ratio[row],
  failed_builds: (hosts, row) => hosts.facts.failedBuilds[row],
  host: (hosts, row) => hosts.identity(row).service ?? hosts.identity(row).name,
  nodename: (hosts, row) => hosts.identity(row).name,
  hypervisor_hostname: (hosts, row) => hosts.identity(row).name,
  uuid: (hosts, row) => hosts.identity(row).uuid,
  cell_uuid: (hosts, row) => hosts.identity(row).cell,
  host_ip: (hosts, row) => hosts.identity(row).host_ip,
  hypervisor_type: (hosts, row) => hosts.document('platform', row)?.hypervisor_type ?? '',
  hypervisor_version: (hosts, row) => hosts.facts.hypervisorVersion[row],
  supported_instances: (hosts, row) => hosts.document('platform', row)?.supported_instances ?? [],
  cpu_info: (hosts, row) => hosts.document('platform', row)?.cpu_info,
  stats: (hosts, row) => hosts.document('stats', row),
  service: (hosts, row) => ({
    disabled: !hosts.has(row, Flag.Enabled),
    forced_down: hosts.has(row, Flag.ForcedDown),
  }),
};

export const ATTRIBUTE_NAMES = Object.keys(ATTRIBUTES);

export function readsOfAttributes(names: readonly string[]): Reads {
  return names.some((name) => Object.hasOwn(OF_USAGE, name)) ? 'usage' : 'description';
}

/** Follows a path from an attribute or, if there is none of that name, from the host's stats. */
export function attributeReader(
  [name = '', ...keys]: readonly string[],
  hosts: HostTable,
): (row: number) => unknown {
  const attribute = own(ATTRIBUTES, name) ?? ((_, row) => own(hosts.document('stats', row), name));
  return (row) => {
    let value = attribute(hosts, row);
    for (const key of keys) {
      value =
        typeof value === 'object' && value !== null ? own(value as Record<string, unknown>, key) : undefined;
    }
    return value;
  };
}
