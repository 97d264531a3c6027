// What a domain holds on its host, as `adopt` takes it, and the extra specs that would ask for as much.
import { unlessEmpty } from '../../fleet/host-form.js';
import { formatCpuset, parseCpuset } from '../../model/cpuset.js';
import { SMALL_PAGE_KB, type Host } from '../../model/host.js';
import { MOST_THREADS_PER_CORE } from '../../model/limits.js';
import type { AdoptedCell, Adoption } from '../../model/placement.js';
import type { Scalars } from '../../model/primitives.js';
import { compact } from '../../model/values.js';
import type { Domain, DomainCell } from './findings.js';
import { groupBy, rising } from './values.js';
import type { Warn } from './warnings.js';

/** The extra specs and image properties that give a guest a NUMA topology. */
const TOPOLOGY_KEY = /^(hw[:_](cpu_policy|numa_nodes|mem_page_size)|resources:PCPU)$/;

/** How a domain uses its host's CPUs. */
interface CpuUse {
  dedicated: ReadonlySet<number>;
  /** The vCPUs that have one host CPU to themselves. */
  pins: ReadonlyMap<number, number>;
  /** The dedicated CPUs that only its emulator and I/O threads run on. */
  emulatorCpus: number[];
  /** It has pins, huge pages or a host node of its own. */
  isBound: boolean;
}

function cpuUseOf({ affinity, cpuset, flavor, cells, emulatorCpus }: Domain, host: Host | undefined): CpuUse {
  const dedicated = new Set(host?.numa?.flatMap(({ dedicated_cpus = '' }) => parseCpuset(dedicated_cpus)));
  const sharers = groupBy(affinity.values(), (cpus) => cpus.join());
  const alone = [...affinity].filter(
    ([, cpus]) => cpus.length === 1 && sharers.get(cpus.join())!.length === 1,
  );
  // The set for the whole domain may just be a host's one shared CPU.
  if (flavor.vcpus === 1 && affinity.size === 0 && cpuset.length === 1 && dedicated.has(cpuset[0]!))
    alone.push([0, cpuset]);
  const pins = new Map(alone.map(([vcpu, [cpu]]) => [vcpu, cpu!]));
  const pinned = new Set(pins.values());
  const apart = emulatorCpus.filter((cpu) => dedicated.has(cpu) && !pinned.has(cpu));
  return {
    dedicated,
    pins,
    // `adopt` lets the emulator hold only one core.
    emulatorCpus: pins.size > 0 && apart.length <= MOST_THREADS_PER_CORE ? apart : [],
    isBound: pins.size > 0 || cells.some(({ hostNodes, pageKb }) => hostNodes.length === 1 || pageKb),
  };
}

/** The specs that Nova has noted in the domain, and any more that a move needs to give it what it has now. */
export function specsOf(domain: Domain, host: Host | undefined): Scalars | undefined {
  const { flavor, image, realtimeVcpus } = domain;
  const { pins, emulatorCpus, isBound } = cpuUseOf(domain, host);
  const isAskedFor = Object.keys({ ...flavor.extra_specs, ...image?.properties }).some((key) =>
    TOPOLOGY_KEY.test(key),
  );
  if (!isBound || isAskedFor) return unlessEmpty(flavor.extra_specs);
  const cells = wholeCells(domain.cells);
  const specs: Record<string, Scalars[string]> = {
    ...flavor.extra_specs,
    'hw:numa_nodes': String(cells.length),
  };
  for (const [id, { vcpus, memoryMb }] of cells.length > 1 ? cells.entries() : []) {
    specs[`hw:numa_cpus.${id}`] = formatCpuset(vcpus);
    specs[`hw:numa_mem.${id}`] = String(memoryMb);
  }
  if (pins.size > 0) specs['hw:cpu_policy'] = pins.size < flavor.vcpus ? 'mixed' : 'dedicated';
  if (specs['hw:cpu_policy'] === 'mixed') specs['hw:cpu_dedicated_mask'] = formatCpuset(pins.keys());
  if (emulatorCpus.length > 0) specs['hw:emulator_threads_policy'] = 'isolate';
  if (specs['hw:cpu_policy'] === 'dedicated' && realtimeVcpus.length > 0) {
    specs['hw:cpu_realtime'] = 'true';
    specs['hw:cpu_realtime_mask'] = formatCpuset(realtimeVcpus);
    if (realtimeVcpus.length === flavor.vcpus) specs['hw:emulator_threads_policy'] ??= 'share';
  }
  const pageKb = domain.cells.find((cell) => cell.pageKb)?.pageKb;
  if (pageKb) specs['hw:mem_page_size'] = String(pageKb);
  return specs;
}

/** A flavor cannot ask for a cell that lacks vCPUs or memory, so what such a cell has goes to the first. */
function wholeCells(cells: DomainCell[]): Pick<DomainCell, 'vcpus' | 'memoryMb'>[] {
  const others = cells.filter(({ vcpus, memoryMb }) => vcpus.length > 0 && memoryMb > 0).slice(1);
  const joined = cells.filter((cell) => !others.includes(cell));
  const memoryMb = joined.reduce((sum, cell) => sum + cell.memoryMb, 0);
  return [{ vcpus: rising(joined.flatMap(({ vcpus }) => vcpus)), memoryMb }, ...others];
}

export function hardwareAssignmentOf(
  domain: Domain,
  host: Host | undefined,
  specs: Scalars,
  warn: Warn,
): Pick<Adoption, 'numa' | 'emulator_cpus' | 'devices'> {
  const use = cpuUseOf(domain, host);
  const { dedicated, pins, isBound } = use;
  if (host && [...pins.values()].some((cpu) => !dedicated.has(cpu))) {
    warn(
      "it is pinned to CPUs that its host does not have as dedicated; add the host's nova.conf, or --dedicated-cpus",
    );
  }
  const floating = domain.cells.flatMap(({ vcpus }) => vcpus).filter((vcpu) => !pins.has(vcpu));
  if (cpusUnder(floating, domain).some((cpu) => dedicated.has(cpu)))
    warn('it has vCPUs that float over dedicated CPUs, which other guests may still be pinned to');
  if (host && domain.devices.some((address) => !host.devices?.some((device) => device.address === address)))
    warn("it holds PCI devices that its host does not offer; add `lspci -Dnnvv` and nova.conf's device_spec");
  const cells = isBound ? domain.cells.map((cell, id) => cellOf(cell, id, domain, pins, host, warn)) : [];
  // A cell of memory alone may be bound to no node, and so is counted beside the first that is.
  const usualNode = cells.find(({ host_node }) => host_node !== undefined)?.host_node;
  const numa = cells.map((cell) => ({ ...cell, host_node: cell.host_node ?? usualNode! }));
  if (cells.some(({ host_node, vcpus }) => host_node === undefined && vcpus !== '')) {
    warn(
      "no file says which host node it is on, so its pins and pages are not protected; add the host's layout",
    );
    numa.length = 0;
  }
  // Such a flavor leaves the size open, and libvirt names only huge ones.
  const pageSize = domain.image?.properties?.hw_mem_page_size ?? specs['hw:mem_page_size'];
  if (pageSize === 'any') for (const cell of numa) cell.page_size_kb ??= SMALL_PAGE_KB;
  const isolates = specs['hw:emulator_threads_policy'] === 'isolate' && use.emulatorCpus.length === 0;
  const emulatorCpus = isolates && domain.emulatorCpus.length === 1 ? domain.emulatorCpus : use.emulatorCpus;
  return compact({
    numa: unlessEmpty(numa),
    emulator_cpus: (numa.length > 0 && formatCpuset(emulatorCpus)) || undefined,
    devices: unlessEmpty(domain.devices.map((address) => ({ address }))),
  });
}

const cpusUnder = (vcpus: number[], { affinity, cpuset }: Domain) =>
  rising([...new Set(vcpus.map((vcpu) => affinity.get(vcpu) ?? cpuset))].flat());

function cellOf(
  { vcpus, memoryMb, hostNodes, pageKb }: DomainCell,
  id: number,
  domain: Domain,
  pins: ReadonlyMap<number, number>,
  host: Host | undefined,
  warn: Warn,
): Partial<AdoptedCell> {
  const used = new Set(cpusUnder(vcpus, domain));
  const underCpus = (host?.numa ?? [])
    .filter(({ shared_cpus = '', dedicated_cpus = '' }) =>
      parseCpuset(`${shared_cpus},${dedicated_cpus}`).some((cpu) => used.has(cpu)),
    )
    .map((node) => node.id);
  // On a host of one node, nothing needs binding.
  const bound = hostNodes.length === 0 && host?.numa?.length === 1 ? [host.numa[0]!.id] : hostNodes;
  const [host_node, other] = bound.length === 1 || underCpus.length === 0 ? bound : underCpus;
  if (other !== undefined)
    warn(`a cell spans several host nodes; its memory is counted on node ${host_node}`);
  if (host?.numa && host_node !== undefined && !host.numa.some((node) => node.id === host_node))
    warn(`it is bound to node ${host_node}, which its host does not have`);
  const pinning = vcpus.flatMap((vcpu): [number, number][] =>
    pins.has(vcpu) ? [[vcpu, pins.get(vcpu)!]] : [],
  );
  const floating = vcpus.filter((vcpu) => !pins.has(vcpu));
  return compact({
    id,
    host_node,
    vcpus: formatCpuset(vcpus),
    memory_mb: memoryMb,
    page_size_kb: pageKb,
    pinning: unlessEmpty(pinning),
    host_cpus: formatCpuset(cpusUnder(floating, domain)) || undefined,
  });
}
