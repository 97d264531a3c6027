// What a host's guests use, summed afresh from their placements.
import { cpusHeldBy, cpusIn } from './cpus.js';

export const SMALL_PAGE_KB = 4;

export function sum(items, valueOf) {
  return items.reduce((total, item) => total + valueOf(item), 0);
}

export function capacityOf(host, resource) {
  const { total = 0, reserved = 0, allocation_ratio = 1 } = host.inventory[resource] ?? {};
  return Math.floor((total - reserved) * allocation_ratio);
}

export function usedOf(placements, resource) {
  return sum(placements, ({ resources }) => resources[resource] ?? 0);
}

export function devicesHeldBy({ devices = [] }) {
  return devices.map(({ address }) => address);
}

export function freeDevicesOf(host, placements) {
  const taken = placements.flatMap(devicesHeldBy);
  return (host.devices ?? []).filter(({ address }) => !taken.includes(address));
}

export function nodeUseOf(node, placements) {
  const cells = placements.flatMap(({ numa = [] }) => numa).filter((cell) => cell.host_node === node.id);
  const taken = placements.flatMap(cpusHeldBy);
  return {
    memoryMb: sum(cells, (cell) => cell.memory_mb),
    floatingVcpus: sum(cells, ({ vcpus, pinning = [] }) => cpusIn(vcpus).length - pinning.length),
    pinnedCpus: cpusIn(node.dedicated_cpus).filter((cpu) => taken.includes(cpu)),
    pagesKb: (sizeKb) =>
      sum(cells, (cell) => ((cell.page_size_kb ?? SMALL_PAGE_KB) === sizeKb ? cell.memory_mb * 1024 : 0)),
  };
}

/** A node's pages, smallest first. Memory that is in no listed pool is small pages. */
export function poolsOf({ memory_mb, pages = [] }) {
  const huge = pages.map(({ size_kb, total, reserved = 0 }) => ({
    sizeKb: size_kb,
    totalKb: size_kb * total,
    usableKb: size_kb * (total - reserved),
  }));
  const restKb = memory_mb * 1024 - sum(huge, (pool) => pool.totalKb);
  const small = { sizeKb: SMALL_PAGE_KB, totalKb: restKb, usableKb: restKb };
  return [small, ...huge].sort((a, b) => a.sizeKb - b.sizeKb);
}

/** The figures that Nova's filters and weighers see: guests count at their flavors' sizes. */
export function freeRamMb({ inventory: { MEMORY_MB: ram }, claims }) {
  return ram.total - (ram.reserved ?? 0) - sum(claims, ({ request }) => request.flavor.ram);
}

export function freeDiskMb({ inventory: { DISK_GB: disk }, claims }) {
  const usedGb = sum(claims, ({ request }) => localDiskGb(request));
  return (disk.total - (disk.reserved ?? 0) - usedGb) * 1024;
}

export function freeVcpus({
  inventory: { VCPU: { total = 0, reserved = 0, allocation_ratio = 1 } = {} },
  claims,
}) {
  return total * allocation_ratio - reserved - sum(claims, ({ request }) => request.flavor.vcpus);
}

export function buildsInFlight({ stats, claims }) {
  return (stats?.io_workload ?? 0) + claims.filter((claim) => claim.isBuilding).length;
}

export function localDiskGb({ flavor: { disk = 0, ephemeral = 0 }, boot_from_volume }) {
  return (boot_from_volume ? 0 : disk) + ephemeral;
}
