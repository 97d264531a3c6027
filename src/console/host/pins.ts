// Where each of a guest's vCPUs runs, in words.
import { cpusIn, type Guest } from './cpus.js';

/** Pins come first, in the order of their vCPUs, which can alternate between cells. */
export function cpuPhrases({ placement, flavor }: Pick<Guest, 'placement' | 'flavor'>): string[] {
  const { numa = [], resources, emulator_cpus, idle_cpus } = placement;
  const pins = numa.flatMap(({ pinning = [] }) => pinning).sort(([a], [b]) => a - b);
  const pinned = new Set(pins.map(([vcpu]) => vcpu));
  // An adopted guest can be charged for dedicated CPUs without its pins being known.
  const isUnknown = (resources.PCPU ?? 0) > 0 && flavor.vcpus - pins.length > (resources.VCPU ?? 0);
  const loose = numa.flatMap(({ vcpus, host_node }) => {
    const unpinned = cpusIn(vcpus).filter((vcpu) => !pinned.has(vcpu));
    if (unpinned.length === 0) return [];
    const verb = unpinned.length === 1 ? 'floats' : 'float';
    return `${ranges(unpinned)} ${isUnknown ? 'unknown,' : verb} on node ${host_node}`;
  });
  return [
    ...pins.map(([vcpu, cpu]) => `${vcpu}→${cpu}`),
    ...(numa.length > 0 ? loose : [isUnknown ? 'pins unknown' : 'floats']),
    ...(emulator_cpus ? [`emulator ${emulator_cpus}`] : []),
    ...(idle_cpus ? [`idle ${idle_cpus}`] : []),
  ];
}

/** Ascending numbers in cpuset syntax. */
function ranges(numbers: readonly number[]): string {
  const firsts = numbers.filter((each, at) => numbers[at - 1] !== each - 1);
  const lasts = numbers.filter((each, at) => numbers[at + 1] !== each + 1);
  return firsts.map((first, at) => (first === lasts[at] ? first : `${first}-${lasts[at]}`)).join(',');
}
