// A host's NUMA nodes, checked and arranged for fitting. What is in use lives in the host's shared block:
// each node's counters, then one bitmap of the CPUs that are taken.
import { formatCpuset, parseCpuset } from '../model/cpuset.js';
import { invalid, tooLarge, within } from '../model/errors.js';
import { LARGEST_BASE_PAGE_KB, SMALL_PAGE_KB, type NumaNode } from '../model/host.js';
import { LIMITS } from '../model/limits.js';
import { wordsFor } from './bitmap.js';

/** A node's counters, from its `offset`. The KiB used of each page pool follow them. */
export const MEMORY_USED = 0;
export const VCPUS_FLOATING = 1;
export const CPUS_TAKEN = 2;
export const FIRST_POOL = 3;

/** Enough for each of eight threads to spell its core's list in its own way. */
const MOST_LISTED = 8 * LIMITS.cpus_per_host;

/** A node that does not state its memory is never short of it. */
const UNSTATED_MEMORY_MB = 2 ** 40;

export interface Pool {
  readonly sizeKb: number;
  readonly totalKb: number;
  readonly usableKb: number;
}

export interface Core {
  /** Its dedicated threads. */
  readonly threads: readonly number[];
  /** No sibling of them is shared or the host's own, so a guest can have the core to itself. */
  readonly exclusive: boolean;
}

export interface HostNode {
  readonly id: number;
  readonly socket: number | undefined;
  readonly offset: number;
  readonly memoryMb: number;
  readonly sharedCpus: string;
  readonly sharedCount: number;
  readonly dedicatedCount: number;
  /** In order of each core's lowest usable CPU. */
  readonly cores: readonly Core[];
  readonly threadsPerCore: number;
  /** Smallest pages first. */
  readonly pools: readonly Pool[];
}

export interface Topology {
  readonly nodes: readonly HostNode[];
  /** By CPU. */
  readonly nodeOfDedicated: readonly (HostNode | undefined)[];
  /** Where the bitmap starts and the block ends, in 8-byte slots. */
  readonly bitmapOffset: number;
  readonly blockSize: number;
}

export function parseTopology(described: readonly NumaNode[]): Topology {
  const nodes: HostNode[] = [];
  const owners = new Map<number, number>();
  const nodeOfDedicated: (HostNode | undefined)[] = [];
  let offset = 0;
  for (const [at, each] of described.entries()) {
    const node = within(`numa[${at}]`, () => {
      if (nodes.some(({ id }) => id === each.id)) throw invalid('id', `two nodes have the id ${each.id}`);
      return parseNode(each, offset, owners);
    });
    for (const cpu of node.cores.flatMap((core) => core.threads)) nodeOfDedicated[cpu] = node;
    nodes.push(node);
    offset += FIRST_POOL + node.pools.length;
  }
  const bitmapWords = wordsFor(Math.max(1, nodeOfDedicated.length));
  return { nodes, nodeOfDedicated, bitmapOffset: offset, blockSize: offset + Math.ceil(bitmapWords / 2) };
}

function parseNode(node: NumaNode, offset: number, owners: Map<number, number>): HostNode {
  const read = (field: 'shared_cpus' | 'dedicated_cpus'): Set<number> => {
    const cpus = parseCpuset(node[field] ?? '', field);
    for (const cpu of cpus) {
      const owner = owners.get(cpu);
      if (owner === node.id) throw invalid(field, `CPU ${cpu} is both shared and dedicated`);
      if (owner !== undefined)
        throw invalid(field, `CPU ${cpu} is on both node ${owner} and node ${node.id}`);
      owners.set(cpu, node.id);
    }
    return new Set(cpus);
  };
  const shared = read('shared_cpus');
  const dedicated = read('dedicated_cpus');
  const cores = usableCores(node, new Set([...shared, ...dedicated]));
  return {
    id: node.id,
    socket: node.socket,
    offset,
    memoryMb: node.memory_mb ?? UNSTATED_MEMORY_MB,
    sharedCpus: formatCpuset(shared),
    sharedCount: shared.size,
    dedicatedCount: dedicated.size,
    cores: cores
      .map(({ cpus, isWhole }) => ({
        threads: cpus.filter((cpu) => dedicated.has(cpu)),
        exclusive: isWhole && cpus.every((cpu) => dedicated.has(cpu)),
      }))
      .filter((core) => core.threads.length > 0),
    threadsPerCore: Math.max(1, ...cores.map(({ cpus }) => cpus.length)),
    pools: parsePools(node),
  };
}

function usableCores({ siblings = [] }: NumaNode, usable: Set<number>) {
  const coreOf = new Map<number, string>();
  const cores: { cpus: number[]; isWhole: boolean }[] = [];
  const seen = new Set<string | number>();
  let listedCpus = 0;
  for (const [at, listed] of siblings.entries()) {
    // Linux and libvirt repeat a core's list once for each of its threads.
    if (seen.size === seen.add(listed).size) continue;
    const cpus = parseCpuset(listed, `siblings[${at}]`);
    if ((listedCpus += cpus.length) > MOST_LISTED) {
      throw tooLarge(
        'siblings',
        `the different lists of siblings may name at most ${MOST_LISTED} CPUs in all`,
      );
    }
    const core = formatCpuset(cpus);
    if (coreOf.get(cpus[0]!) === core) continue;
    for (const cpu of cpus) {
      if (coreOf.has(cpu)) throw invalid(`siblings[${at}]`, `CPU ${cpu} is a thread of two cores`);
      coreOf.set(cpu, core);
    }
    cores.push({
      cpus: cpus.filter((cpu) => usable.has(cpu)),
      isWhole: cpus.every((cpu) => usable.has(cpu)),
    });
  }
  for (const cpu of usable) if (!coreOf.has(cpu)) cores.push({ cpus: [cpu], isWhole: true });
  return cores.filter(({ cpus }) => cpus.length > 0).sort((a, b) => a.cpus[0]! - b.cpus[0]!);
}

function parsePools({ pages = [], memory_mb = UNSTATED_MEMORY_MB }: NumaNode): Pool[] {
  const pools: Pool[] = [];
  for (const [at, { size_kb: sizeKb, total, reserved = 0 }] of pages.entries()) {
    if (pools.some((pool) => pool.sizeKb === sizeKb)) {
      throw invalid(`pages[${at}].size_kb`, `pages of ${sizeKb} KiB are listed twice`);
    }
    if (reserved > total) {
      throw invalid(`pages[${at}].reserved`, `${reserved} pages are reserved, but there are only ${total}`);
    }
    pools.push({ sizeKb, totalKb: total * sizeKb, usableKb: (total - reserved) * sizeKb });
  }
  const restKb = memory_mb * 1024 - pools.reduce((sum, pool) => sum + pool.totalKb, 0);
  // A node's memory is often given rounded down to whole MiB.
  if (restKb <= -1024) throw invalid('pages', `the pages add up to more than the node's ${memory_mb} MiB`);
  if (pools.every((pool) => pool.sizeKb > LARGEST_BASE_PAGE_KB)) {
    const totalKb = Math.max(0, restKb - (restKb % SMALL_PAGE_KB));
    pools.push({ sizeKb: SMALL_PAGE_KB, totalKb, usableKb: totalKb });
  }
  return pools.sort((a, b) => a.sizeKb - b.sizeKb);
}
