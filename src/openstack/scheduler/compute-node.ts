// What Nova's database has of a host and no API gives. Its sizes, traits and state are the mirror's to read.
import { formatCpuset } from '../../model/cpuset.js';
import type { Device, Host, NumaNode } from '../../model/host.js';
import { compact, pick } from '../../model/values.js';
import type { ComputeNode } from './messages.js';

/** The others are gone, or cannot be had while a related function is in use. */
const USABLE = ['available', 'claimed', 'allocated'];

export function hostOf(node: ComputeNode, cell: string): Host {
  const metrics = node.metrics?.flatMap(({ name, value }) =>
    value === undefined ? [] : [[name, value] as const],
  );
  return compact({
    name: node.hypervisor_hostname,
    cell,
    ...pick(node, ['uuid', 'host_ip', 'hypervisor_type', 'hypervisor_version']),
    cpu_info: cpuInfoOf(node.cpu_info),
    supported_instances: node.supported_hv_specs?.map((each) => [each.arch, each.hv_type, each.vm_mode]),
    numa: numaOf(node),
    devices: devicesOf(node),
    metrics: metrics && Object.fromEntries(metrics),
    // Builds end long before the next description, and billet's holds stand for them.
    stats: { io_workload: 0, failed_builds: Number(node.stats?.failed_builds ?? 0) },
  });
}

/** The addresses that each guest holds. */
export function deviceHolders({ devices = [] }: ComputeNode): Map<string, { address: string }[]> {
  const holders = new Map<string, { address: string }[]>();
  for (const { instance_uuid: guest, address } of devices)
    if (guest !== undefined) holders.set(guest, [...(holders.get(guest) ?? []), { address }]);
  return holders;
}

function numaOf({ numa_topology }: ComputeNode): NumaNode[] | undefined {
  return numa_topology?.cells.map(
    ({ id, memory, socket, cpuset = [], pcpuset = [], siblings = [], mempages }) =>
      compact({
        id,
        memory_mb: memory,
        socket,
        shared_cpus: formatCpuset(cpuset),
        dedicated_cpus: formatCpuset(pcpuset),
        siblings: siblings.filter((core) => core.length > 1).map(formatCpuset),
        pages: mempages,
      }),
  );
}

function devicesOf({ devices }: ComputeNode): Device[] | undefined {
  return devices
    ?.filter(({ status }) => USABLE.includes(status))
    .map(({ address, vendor_id, product_id, dev_type, numa_node = -1 }) =>
      compact({
        address,
        vendor_id,
        product_id,
        device_type: dev_type,
        numa_node: numa_node < 0 ? undefined : numa_node,
      }),
    );
}

/** JSON from libvirt, but free text from some other drivers. */
function cpuInfoOf(text = ''): Host['cpu_info'] {
  try {
    const value: unknown = JSON.parse(text);
    return value?.constructor === Object ? (value as Host['cpu_info']) : undefined;
  } catch {
    return undefined;
  }
}
