// A machine's nodes in the fleet's form.
import { unlessEmpty } from '../../fleet/host-form.js';
import { formatCpuset } from '../../model/cpuset.js';
import { LARGEST_BASE_PAGE_KB, SMALL_PAGE_KB, type NumaNode, type PagePool } from '../../model/host.js';
import { compact } from '../../model/values.js';
import type { ReservedPages } from './compute-options.js';
import type { CpuRoles } from './cpu-roles.js';
import type { Machine, MachineNode } from './hardware.js';
import type { Warn } from './warnings.js';

/** The memory of all nodes, if each states its own. */
export function memoryOf({ nodes }: Machine): number | undefined {
  const sizes = Array.from(nodes.values(), ({ memoryMb }) => memoryMb ?? NaN);
  return sizes.reduce((a, b) => a + b) || undefined;
}

export function numaNodesOf(
  machine: Machine,
  roles: CpuRoles,
  { totalMb, reserves }: { totalMb: number | undefined; reserves: ReservedPages[] },
  warn: Warn,
): NumaNode[] {
  const withCpus = [...machine.nodes.values()].filter(({ cpus }) => cpus.length > 0);
  const shareMb =
    totalMb && memoryOf(machine) === undefined ? Math.floor(totalMb / withCpus.length) : undefined;
  if (shareMb && withCpus.length > 1) {
    warn('no file gives the memory of each node, so it is divided evenly; add `numactl -H`');
  }
  const unmet = new Set(reserves);
  const nodes = Array.from(machine.nodes, ([id, node]) => {
    const own = new Set(node.cpus);
    const among = (cpus: number[]) => formatCpuset(cpus.filter((cpu) => own.has(cpu))) || undefined;
    const sockets = new Set(node.cpus.map((cpu) => machine.socketOf?.get(cpu)));
    const cores = machine.cores?.map((threads) => threads.filter((cpu) => own.has(cpu))) ?? [];
    const memory_mb = node.memoryMb ?? (own.size > 0 ? shareMb : undefined);
    const ofNode = reserves.filter((reserve) => reserve.node === id);
    const pages = poolsOf(node, memory_mb, ofNode).map((pool) => {
      const ofPool = ofNode.filter(({ sizeKb }) => sizeKb === pool.size_kb);
      for (const reserve of ofPool) unmet.delete(reserve);
      return compact({ ...pool, reserved: ofPool.at(-1)?.count });
    });
    return compact({
      id,
      socket: sockets.size === 1 ? [...sockets][0] : undefined,
      memory_mb,
      shared_cpus: among(roles.shared),
      dedicated_cpus: among(roles.dedicated),
      siblings: unlessEmpty(cores.filter((threads) => threads.length > 1).map((threads) => threads.join())),
      pages: unlessEmpty(pages),
    });
  });
  for (const { node, sizeKb } of unmet) {
    warn(
      `pages of ${sizeKb} KiB are reserved on node ${node}, but no file lists any; add \`virsh capabilities\``,
    );
  }
  return nodes;
}

/** Small pages are the rest of a node's memory, so their pool is listed only where it has more to say. */
function poolsOf(
  { pages = [] }: MachineNode,
  memoryMb: number | undefined,
  reserves: ReservedPages[],
): PagePool[] {
  const larger = pages.filter(({ size_kb }) => size_kb > SMALL_PAGE_KB);
  const small = pages.filter(({ size_kb }) => size_kb <= SMALL_PAGE_KB);
  // Without the small pool beside it, such a pool would pass for the base pages of POWER or Arm.
  if (larger.some(({ size_kb }) => size_kb <= LARGEST_BASE_PAGE_KB)) return pages;
  if (!reserves.some(({ sizeKb }) => sizeKb === SMALL_PAGE_KB)) return larger;
  if (small.length > 0 || memoryMb === undefined) return pages;
  const restKb = larger.reduce((rest, { size_kb, total }) => rest - size_kb * total, memoryMb * 1024);
  return [{ size_kb: SMALL_PAGE_KB, total: Math.max(0, Math.floor(restKb / SMALL_PAGE_KB)) }, ...larger];
}
