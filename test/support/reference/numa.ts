// Seating a guest on a host, by walking every permutation of its nodes.
import { cpusetOf, cpusIn } from './cpus.js';
import { capacityOf, freeDevicesOf, nodeUseOf, poolsOf, usedOf } from './usage.js';

/** In lexicographic order. */
export function* permutations(items, length) {
  if (length === 0) return yield [];
  for (const first of items) {
    const others = items.filter((item) => item !== first);
    for (const rest of permutations(others, length - 1)) yield [first, ...rest];
  }
}

function pageSizeFor(cell, node, guest) {
  const pools = poolsOf(node);
  const neededKb = cell.memoryMb * 1024;
  if (!guest.pageSize && !guest.isPinned) return neededKb <= pools[0].totalKb ? pools[0].sizeKb : undefined;
  const named = { small: [pools[0]], large: pools.slice(1).reverse(), any: pools.toReversed() };
  const allowed = named[guest.pageSize ?? 'small'] ?? pools.filter((pool) => pool.sizeKb === +guest.pageSize);
  return allowed.find(
    ({ sizeKb, usableKb }) => neededKb % sizeKb === 0 && node.use.pagesKb(sizeKb) + neededKb <= usableKb,
  )?.sizeKb;
}

function pinsFor({ pinned: { length: count }, emulators }, node, policy) {
  const dedicated = cpusIn(node.dedicated_cpus);
  const cores = (node.siblings?.map(cpusIn) ?? dedicated.map((cpu) => [cpu])).sort(([a], [b]) => a - b);
  const isFree = (cpu) => dedicated.includes(cpu) && !node.use.pinnedCpus.includes(cpu);
  if (policy === 'isolate') {
    const whole = cores.filter((core) => core.every(isFree)).slice(0, count);
    const others = cores.filter((core) => !whole.includes(core) && core.some(isFree));
    const held = [...whole, ...others.slice(0, emulators).map((core) => core.filter(isFree))];
    if (held.length < count + emulators) return undefined;
    const firsts = held.map(([first]) => first);
    const idle = held.flatMap((core) => core.slice(1));
    return { cpus: firsts.slice(0, count), emulator: firsts.slice(count), idle };
  }
  const free = cores.map((core) => core.filter(isFree));
  const deals = [];
  for (let t = Math.max(...free.map((core) => core.length)); t >= (policy === 'require' ? 2 : 1); t--) {
    deals.push(free.filter((core) => core.length >= t).flatMap((core) => core.slice(0, t)));
  }
  if (policy === 'prefer') deals.push(free.flat());
  const cpus = deals.find((deal) => deal.length >= count)?.slice(0, count);
  const emulator = free.flat().filter((cpu) => !cpus?.includes(cpu));
  if (!cpus || emulator.length < emulators) return undefined;
  return { cpus, emulator: emulator.slice(0, emulators), idle: [] };
}

function fitCell(cell, node, guest, { inventory: { VCPU, MEMORY_MB } }) {
  const floating = cell.vcpus.length - cell.pinned.length;
  const shared = cpusIn(node.shared_cpus);
  const memoryMb = node.use.memoryMb + cell.memoryMb;
  if (guest.isPinned && memoryMb > node.memory_mb) return undefined;
  if (floating > 0) {
    if (floating > shared.length) return undefined;
    if (node.use.floatingVcpus + floating > shared.length * (VCPU.allocation_ratio ?? 1)) return undefined;
    if (memoryMb > node.memory_mb * (MEMORY_MB.allocation_ratio ?? 1)) return undefined;
  }
  const pageKb = pageSizeFor(cell, node, guest);
  const pins = guest.isPinned ? pinsFor(cell, node, guest.threads) : { emulator: [], idle: [] };
  if (!pageKb || !pins) return undefined;
  const placed = {
    id: cell.id,
    host_node: node.id,
    vcpus: cpusetOf(cell.vcpus),
    memory_mb: cell.memoryMb,
    ...(guest.pageSize && { page_size_kb: pageKb }),
    ...(cell.pinned.length > 0 && { pinning: cell.pinned.map((vcpu, at) => [vcpu, pins.cpus[at]]) }),
    ...(floating > 0 && { host_cpus: cpusetOf(shared) }),
  };
  return { placed, ...pins };
}

/** Stable sorts, the least important key first. */
function inOrder(nodes, guest, free, packs) {
  const mostFirst = (list, key, isReversed) =>
    list.toSorted((a, b) => (isReversed ? key(a) - key(b) : key(b) - key(a)));
  const byMemory = mostFirst(nodes, (node) => node.memory_mb - node.use.memoryMb, packs);
  const byCpus = mostFirst(
    byMemory,
    ({ dedicated_cpus, use }) =>
      guest.isPinned ? cpusIn(dedicated_cpus).length - use.pinnedCpus.length : -use.floatingVcpus,
    packs,
  );
  const devicesOn = (node) => free.filter((device) => device.numa_node === node.id).length;
  return mostFirst(byCpus, devicesOn, guest.deviceCount === 0);
}

function devicesFor({ deviceCount, devicePolicy }, free, nodes) {
  const near = free.filter((device) => !nodes || nodes.some(({ id }) => id === device.numa_node));
  const anywhere = free.filter(
    (device) => nodes && devicePolicy === 'legacy' && device.numa_node === undefined,
  );
  const chosen = [...near, ...anywhere].slice(0, deviceCount).map(({ address }) => ({ address }));
  if (chosen.length < deviceCount) return undefined;
  return deviceCount > 0 ? { devices: chosen } : {};
}

/** The fields that a seat adds to a placement, or undefined if the guest does not fit. */
export function seatOf(guest, host, policy) {
  const free = freeDevicesOf(host, host.placements);
  if (!guest.cells) return devicesFor(guest, free);
  let nodes = (host.numa ?? []).map((node) => ({ ...node, use: nodeUseOf(node, host.placements) }));
  if (guest.threads === 'isolate' && !host.isolatesCores && host.hasThreads) return undefined;
  if (nodes.length > guest.cells.length) {
    nodes = inOrder(nodes, guest, free, policy.packing_host_numa_cells_allocation_strategy);
  }
  for (const chosen of permutations(nodes, guest.cells.length)) {
    const fits = guest.cells.map((cell, at) => fitCell(cell, chosen[at], guest, host));
    const devices = devicesFor(guest, free, chosen);
    if (fits.includes(undefined) || !devices) continue;
    const idle = fits.flatMap((fit) => fit.idle);
    const seat = { numa: fits.map((fit) => fit.placed), ...devices };
    if (fits[0].emulator.length > 0) seat.emulator_cpus = cpusetOf(fits[0].emulator);
    if (idle.length === 0) return seat;
    const PCPU = guest.resources.PCPU + idle.length;
    if (usedOf(host.placements, 'PCPU') + PCPU > capacityOf(host, 'PCPU')) return undefined;
    return { ...seat, idle_cpus: cpusetOf(idle), resources: { ...guest.resources, PCPU } };
  }
  return undefined;
}
