// The NUMA cells that a flavor and image give a guest.
import { formatCpuset } from '../model/cpuset.js';
import { invalid, tooLarge } from '../model/errors.js';
import type { InlineFlavor } from '../model/fleet.js';
import { LIMITS } from '../model/limits.js';
import { pinnedVcpus, readVcpus, type CpuPolicy, type ThreadPolicy } from './cpu-policy.js';
import { readPageSize, type PageSize } from './page-size.js';
import { contradiction, type Setting, type Settings } from './settings.js';

export interface GuestCell {
  readonly vcpus: string;
  readonly pinned: readonly number[];
  readonly floating: number;
  readonly memoryMb: number;
}

/** Plain data, so that it can be sent to a worker. */
export interface GuestTopology {
  readonly cells: readonly GuestCell[];
  readonly pageSize: PageSize | undefined;
  /** Its CPU policy is dedicated or mixed. */
  readonly pins: boolean;
  readonly threads: ThreadPolicy;
  readonly needsThreadedHost: boolean;
  readonly isolatesEmulator: boolean;
}

/** What a flavor and image say of a topology, whatever the flavor's size. */
export interface TopologyRules {
  readonly settings: Settings;
  readonly cpu: CpuPolicy;
  readonly pageSize: PageSize | undefined;
  readonly nodes: number;
  readonly nodesSetting: Setting | undefined;
  /** Each cell's `numa_cpus.N` and `numa_mem.N`; undefined for an even split. */
  readonly split: readonly { readonly cpus: Setting; readonly memory: Setting }[] | undefined;
}

/** Undefined for a guest that has no topology. */
export function readTopologyRules(settings: Settings, cpu: CpuPolicy): TopologyRules | undefined {
  const [ofFlavor, ofImage] = settings.both('hw:numa_nodes');
  if (ofFlavor && ofImage) throw contradiction(ofImage, ofFlavor);
  const nodesSetting = ofFlavor ?? ofImage;
  const nodes = nodesSetting?.wholeNumber(1) ?? 1;
  if (nodes > LIMITS.numa_nodes) throw nodesSetting!.invalid(`is more than ${LIMITS.numa_nodes}`);
  const pageSize = readPageSize(settings);
  const cpus = perCell(settings, 'numa_cpus');
  const memory = perCell(settings, 'numa_mem');
  const [anyListed] = [...cpus.values(), ...memory.values()];

  if (!nodesSetting && !pageSize && cpu.kind === 'shared' && !settings.ofFlavor('hw:pmem')) {
    if (anyListed) throw anyListed.invalid('needs hw:numa_nodes');
    return undefined;
  }
  for (const [index, setting] of [...cpus, ...memory]) {
    if (!/^(0|[1-9]\d*)$/.test(index) || Number(index) >= nodes) {
      throw setting.invalid(`is for no cell: the guest's are numbered 0 to ${nodes - 1}`);
    }
  }
  const cellOf = (_: unknown, cell: number) => {
    const given = (settings: Map<string, Setting>, name: string): Setting => {
      const setting = settings.get(String(cell));
      if (setting) return setting;
      throw invalid(anyListed!.path, `${name}.${cell} is missing: every cell needs numa_cpus and numa_mem`);
    };
    return { cpus: given(cpus, 'numa_cpus'), memory: given(memory, 'numa_mem') };
  };
  const split = anyListed && Array.from({ length: nodes }, cellOf);
  return { settings, cpu, pageSize, nodes, nodesSetting, split };
}

/** The settings `hw:NAME.N`, by N. They must all be the flavor's or all the image's. */
function perCell(settings: Settings, name: string): Map<string, Setting> {
  const collect = (values: object, prefix: string, read: (key: string) => Setting | undefined) =>
    Object.keys(values).flatMap((key) => {
      const setting = key.startsWith(prefix) && read(key);
      return setting ? [[key.slice(prefix.length), setting] as const] : [];
    });
  const ofFlavor = collect(settings.specs, `hw:${name}.`, (key) => settings.ofFlavor(key));
  const ofImage = collect(settings.properties, `hw_${name}.`, (key) => settings.ofImage(key));
  if (ofFlavor[0] && ofImage[0]) throw contradiction(ofImage[0][1], ofFlavor[0][1]);
  return new Map([...ofFlavor, ...ofImage]);
}

export function guestTopology(rules: TopologyRules, flavor: InlineFlavor): GuestTopology {
  if (flavor.vcpus > LIMITS.cpus_per_host) {
    throw tooLarge(
      'flavor.vcpus',
      `a guest with a NUMA topology may have at most ${LIMITS.cpus_per_host} vCPUs`,
    );
  }
  const { settings, cpu, pageSize, split } = rules;
  const all = [...Array(flavor.vcpus).keys()];
  const pinned = new Set(pinnedVcpus(settings, cpu, all));
  const parts = split ? statedSplit(split, all, flavor.ram) : evenSplit(rules, all, flavor.ram);
  const cells = parts.map(({ vcpus, memoryMb }) => {
    const pinnedHere = vcpus.filter((vcpu) => pinned.has(vcpu));
    return {
      vcpus: formatCpuset(vcpus),
      pinned: pinnedHere,
      floating: vcpus.length - pinnedHere.length,
      memoryMb,
    };
  });
  return {
    cells,
    pageSize,
    pins: cpu.kind !== 'shared',
    threads: cpu.threads,
    needsThreadedHost: cpu.needsThreadedHost,
    isolatesEmulator: cpu.isolatesEmulator,
  };
}

interface Part {
  vcpus: number[];
  memoryMb: number;
}

function evenSplit({ nodes, nodesSetting }: TopologyRules, all: number[], ramMb: number): Part[] {
  if (all.length % nodes !== 0 || ramMb % nodes !== 0) {
    const sizes = `${all.length} vCPUs and ${ramMb} MiB`;
    throw nodesSetting!.invalid(`does not divide ${sizes} evenly; give numa_cpus.N and numa_mem.N`);
  }
  const each = all.length / nodes;
  return Array.from({ length: nodes }, (_, cell) => ({
    vcpus: all.slice(cell * each, (cell + 1) * each),
    memoryMb: ramMb / nodes,
  }));
}

function statedSplit(split: NonNullable<TopologyRules['split']>, all: number[], ramMb: number): Part[] {
  const left = new Set(all);
  const parts = split.map(({ cpus, memory }) => {
    const vcpus = readVcpus(cpus, all);
    for (const vcpu of vcpus)
      if (!left.delete(vcpu)) throw cpus.invalid(`puts vCPU ${vcpu} in a second cell`);
    return { vcpus, memoryMb: memory.wholeNumber(1) };
  });
  const last = split.at(-1)!;
  if (left.size > 0) throw invalid(last.cpus.path, `vCPUs ${formatCpuset(left)} are in no cell`);
  const totalMb = parts.reduce((sum, part) => sum + part.memoryMb, 0);
  if (totalMb !== ramMb) {
    throw invalid(
      last.memory.path,
      `the cells' memory adds up to ${totalMb} MiB, but the flavor has ${ramMb}`,
    );
  }
  return parts;
}
