// What a domain holds on its host, as `adopt` takes it, and the extra specs that would ask for as much.
import { unlessEmpty } from '../../fleet/host-form.js';
import { formatCpuset, parseCpuset } from '../../model/cpuset.js';
import type { Host } from '../../model/host.js';
import type { AdoptedCell, Adoption } from '../../model/placement.js';
import { compact, type Scalars } from '../../model/primitives.js';
import type { Domain, DomainCell } from './findings.js';
import { SMALL_PAGE_KB } from './numa-nodes.js';
import { groupBy } from './values.js';
import type { Warn } from './warnings.js';

/** The vCPUs that have one host CPU to themselves. */
function pinsOf({ affinity }: Domain): Map<number, number> {
  const sharers = groupBy(affinity.values(), (cpus) => cpus.join());
  const alone = [...affinity].filter(
    ([, cpus]) => cpus.length === 1 && sharers.get(cpus.join())!.length === 1,
  );
  return new Map(alone.map(([vcpu, [cpu]]) => [vcpu, cpu!]));
}

function dedicatedCpusOf(host: Host | undefined): Set<number> {
  return new Set(host?.numa?.flatMap(({ dedicated_cpus = '' }) => parseCpuset(dedicated_cpus)));
}

function isBound(domain: Domain): boolean {
  return (
    pinsOf(domain).size > 0 || domain.cells.some(({ hostNodes, pageKb }) => hostNodes.length === 1 || pageKb)
  );
}

/** For a guest whose flavor is not known, so that a move gives it what it has now. */
export function specsOf(domain: Domain, host: Host | undefined): Record<string, string> | undefined {
  if (!isBound(domain)) return undefined;
  const { cells, flavor, emulatorCpus } = domain;
  const pins = pinsOf(domain);
  const specs: Record<string, string> = { 'hw:numa_nodes': String(cells.length) };
  for (const { id, vcpus, memoryMb } of cells.length > 1 ? cells : []) {
    specs[`hw:numa_cpus.${id}`] = formatCpuset(vcpus);
    specs[`hw:numa_mem.${id}`] = String(memoryMb);
  }
  if (pins.size > 0) specs['hw:cpu_policy'] = pins.size < flavor.vcpus ? 'mixed' : 'dedicated';
  if (specs['hw:cpu_policy'] === 'mixed') specs['hw:cpu_dedicated_mask'] = formatCpuset(pins.keys());
  const [emulator = -1, second] = emulatorCpus;
  const isApart =
    second === undefined && dedicatedCpusOf(host).has(emulator) && ![...pins.values()].includes(emulator);
  if (pins.size > 0 && isApart) specs['hw:emulator_threads_policy'] = 'isolate';
  const pageKb = cells.find((cell) => cell.pageKb)?.pageKb;
  if (pageKb) specs['hw:mem_page_size'] = String(pageKb);
  return specs;
}

export function seatOf(
  domain: Domain,
  host: Host | undefined,
  specs: Scalars,
  warn: Warn,
): Pick<Adoption, 'numa' | 'emulator_cpus' | 'devices'> {
  const pins = pinsOf(domain);
  const dedicated = dedicatedCpusOf(host);
  if (host && [...pins.values()].some((cpu) => !dedicated.has(cpu))) {
    warn(
      "it is pinned to CPUs that its host does not have as dedicated; add the host's nova.conf, or --dedicated-cpus",
    );
  }
  if (host && domain.devices.length > 0) warn("it holds PCI devices; list them in its host's `devices`");
  const cells = isBound(domain) ? domain.cells.map((cell) => cellOf(cell, domain, pins, host, warn)) : [];
  const numa = cells.every((cell) => cell !== undefined) ? cells : [];
  if (numa.length < cells.length) {
    warn(
      "no file says which host node it is on, so its pins and pages are not protected; add the host's layout",
    );
  }
  // Such a flavor leaves the size open, and libvirt names only huge ones.
  if (specs['hw:mem_page_size'] === 'any') for (const cell of numa) cell.page_size_kb ??= SMALL_PAGE_KB;
  const ownsEmulator = numa.length > 0 && specs['hw:emulator_threads_policy'] === 'isolate';
  return compact({
    numa: unlessEmpty(numa),
    emulator_cpus: (ownsEmulator && formatCpuset(domain.emulatorCpus)) || undefined,
    devices: unlessEmpty(domain.devices.map((address) => ({ address }))),
  });
}

function cellOf(
  { id, vcpus, memoryMb, hostNodes, pageKb }: DomainCell,
  { affinity }: Domain,
  pins: ReadonlyMap<number, number>,
  host: Host | undefined,
  warn: Warn,
): AdoptedCell | undefined {
  const cpusOf = (some: number[]) => some.flatMap((vcpu) => affinity.get(vcpu) ?? []);
  const used = new Set(cpusOf(vcpus));
  const underCpus = (host?.numa ?? [])
    .filter(({ shared_cpus = '', dedicated_cpus = '' }) =>
      parseCpuset(`${shared_cpus},${dedicated_cpus}`).some((cpu) => used.has(cpu)),
    )
    .map((node) => node.id);
  const [host_node, other] = hostNodes.length === 1 || underCpus.length === 0 ? hostNodes : underCpus;
  if (host_node === undefined) return undefined;
  if (other !== undefined)
    warn(`a cell spans several host nodes; its memory is counted on node ${host_node}`);
  const pinning = vcpus.flatMap((vcpu): [number, number][] =>
    pins.has(vcpu) ? [[vcpu, pins.get(vcpu)!]] : [],
  );
  return compact({
    id,
    host_node,
    vcpus: formatCpuset(vcpus),
    memory_mb: memoryMb,
    page_size_kb: pageKb,
    pinning: unlessEmpty(pinning),
    host_cpus: formatCpuset(cpusOf(vcpus.filter((vcpu) => !pins.has(vcpu)))) || undefined,
  });
}
