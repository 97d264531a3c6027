// Makes one whole machine of what several tools and the user say.
import { unlessEmpty } from '../../fleet/host-form.js';
import { formatCpuset } from '../../model/cpuset.js';
import { invalid, quote } from '../../model/errors.js';
import { compact } from '../../model/values.js';
import type { CpuChoice } from './cpu-choice.js';
import type { ImportOptions, Reading } from './findings.js';
import type { Machine, MachineNode } from './hardware.js';
import { rising, upTo } from './values.js';
import type { Warn } from './warnings.js';

const ONE_HOST_A_FOLDER = "put each host's files in a folder named after it";
const POWER_UP = 'describe the machine while all its CPUs are online';

/** Tools round sizes in their own ways, and the kernel's count of memory drifts a little. */
const SIZE_TOLERANCE = 0.01;

export const differsInSize = (a: number, b: number) => Math.abs(a - b) > SIZE_TOLERANCE * Math.max(a, b);

/**
 * The machine that the readings describe, with each online CPU on exactly one node. Those of `powerManaged`
 * count as online, but are on no node if no file says which.
 */
export function machineOf(
  readings: Reading[],
  powerManaged: CpuChoice | undefined,
  options: ImportOptions,
  warn: Warn,
): Machine | undefined {
  const found = readings.filter((reading) => reading.machine);
  if (found.length === 0) return undefined;
  found.forEach(checkAlone);
  const idle = found.map(({ machine }) => powerManaged?.offlineIn(machine!) ?? []);
  const described = found.map((reading, at) => ({
    ...reading,
    machine: { ...reading.machine!, cpus: rising([...reading.machine!.cpus, ...idle[at]!]) },
  }));
  for (const [at, reading] of described.entries()) {
    for (const earlier of found.slice(0, at).keys()) {
      checkAgreement(described[earlier]!, reading);
      for (const difference of differences(found[earlier]!, found[at]!)) warn(difference);
    }
  }
  const machine = described.map((reading): Machine => reading.machine).reduce(merge);
  const neverSeen = idle.reduce((cpus, others) => cpus.filter((cpu) => others.includes(cpu)));
  machine.nodes = completeNodes(machine, neverSeen, warn);
  const cores = machine.threadsPerCore === 1 ? undefined : machine.cores;
  if (cores && neverSeen.length > 0)
    warn(`no file says which of the powered-down CPUs share a core, so each counts as one; ${POWER_UP}`);
  return { ...machine, cores: cores ?? coresByPattern(machine, options, warn) };
}

function nodeOfEach({ nodes }: Machine): Map<number, number> {
  return new Map([...nodes].flatMap(([id, { cpus }]) => cpus.map((cpu) => [cpu, id] as const)));
}

function checkAlone({ file, machine }: Reading): void {
  if (machine!.cpus.length === 0) throw invalid(file, 'it lists no online CPU');
  const nodeOf = nodeOfEach(machine!);
  for (const [id, { cpus }] of machine!.nodes) {
    const cpu = cpus.find((each) => nodeOf.get(each) !== id);
    if (cpu !== undefined)
      throw invalid(file, `CPU ${cpu} is on both node ${id} and node ${nodeOf.get(cpu)}`);
  }
}

function checkAgreement(first: Reading, second: Reading): void {
  const refuse = (difference: string) =>
    invalid(second.file, `${difference}; if they are two machines, ${ONE_HOST_A_FOLDER}`);
  if (first.format === second.format) throw refuse(`${first.file} is from ${first.format} too`);
  const [theirs, ours] = [first, second].map(({ machine }) => formatCpuset(machine!.cpus));
  if (theirs !== ours)
    throw refuse(`it has the CPUs ${quote(ours!)}, and ${first.file} has ${quote(theirs!)}`);
  const nodeOf = nodeOfEach(first.machine!);
  for (const [cpu, id] of nodeOfEach(second.machine!)) {
    const other = nodeOf.get(cpu) ?? id;
    if (other !== id) throw refuse(`it has CPU ${cpu} on node ${id}, and ${first.file} on node ${other}`);
  }
}

/** What two files say differently without being of two machines, and whose word is taken. */
function* differences(first: Reading, second: Reading): Generator<string> {
  const [a, b] = [first.machine!, second.machine!];
  const differ = (what: string, outcome = 'the last counts') =>
    `${first.format} and ${second.format} differ on ${what}; ${outcome}`;
  for (const [id, { memoryMb }] of b.nodes) {
    const earlierMb = a.nodes.get(id)?.memoryMb;
    if (memoryMb !== undefined && earlierMb !== undefined && differsInSize(earlierMb, memoryMb))
      yield differ(`the memory of node ${id}, ${earlierMb} or ${memoryMb} MiB`);
  }
  const [arch, otherArch] = [a, b].map(({ platform }) => platform?.cpu_info?.arch);
  if (arch && otherArch && arch !== otherArch) yield differ('the architecture');
  // With CPUs powered down in between, the cores are bound to differ.
  if (a.cpus.join() !== b.cpus.join()) return;
  const [cores, otherCores] = [a, b].map((each) => each.cores?.map(formatCpuset).sort().join(' '));
  const [threads, otherThreads] = [a, b].map(mostThreadsOf);
  if (cores && otherCores) {
    if (cores !== otherCores) yield differ('which CPUs share a core');
  } else if (threads && otherThreads && threads !== otherThreads) {
    const isSingle = (a.threadsPerCore ?? b.threadsPerCore) === 1;
    const outcome = isSingle ? 'each CPU counts as a core' : 'the list of CPUs counts';
    yield differ(`the threads of a core, ${threads} or ${otherThreads}`, outcome);
  }
}

export function mostThreadsOf({ cores, threadsPerCore }: Machine): number | undefined {
  return cores?.reduce((most, { length }) => Math.max(most, length), 1) ?? threadsPerCore;
}

function merge(first: Machine, second: Machine): Machine {
  const nodes = new Map(first.nodes);
  for (const [id, node] of second.nodes) {
    const cpus = rising([...(nodes.get(id)?.cpus ?? []), ...node.cpus]);
    nodes.set(id, { ...nodes.get(id), ...compact(node), cpus });
  }
  const infos = [first, second].map(({ platform }) => platform?.cpu_info);
  // libvirt lists only the features that its CPU model lacks, so neither list replaces the other.
  const features = unlessEmpty([...new Set(infos.flatMap((info) => info?.features ?? []))]);
  const cpu_info = compact({ ...infos[0], ...infos[1], features });
  return {
    ...first,
    ...compact(second),
    nodes,
    socketOf: new Map([...(first.socketOf ?? []), ...(second.socketOf ?? [])]),
    platform: { ...first.platform, ...second.platform, cpu_info },
  };
}

function completeNodes(machine: Machine, poweredDown: number[], warn: Warn): Map<number, MachineNode> {
  const online = new Set(machine.cpus);
  const nodes = new Map<number, MachineNode>();
  for (const [id, node] of machine.nodes) {
    nodes.set(id, { ...node, cpus: node.cpus.filter((cpu) => online.has(cpu)) });
  }
  const nodeOf = nodeOfEach(machine);
  const unplaced = machine.cpus.filter((cpu) => !nodeOf.has(cpu));
  const strays = unplaced.filter((cpu) => !poweredDown.includes(cpu));
  if (strays.length > 0) {
    const id = upTo(nodes.size + 1).find((each) => !nodes.has(each))!;
    warn(`no file gives a NUMA node for the CPUs ${formatCpuset(strays)}, so they are taken as node ${id}`);
    nodes.set(id, { cpus: strays });
  }
  const idle = unplaced.filter((cpu) => poweredDown.includes(cpu));
  const [only, second] = nodes.values();
  if (!second) only!.cpus = rising([...only!.cpus, ...idle]);
  else if (idle.length > 0) {
    const cpus = formatCpuset(idle);
    warn(`no file gives a node for the powered-down CPUs ${cpus}, so nothing is pinned to them; ${POWER_UP}`);
  }
  return new Map([...nodes].sort(([a], [b]) => a - b));
}

function coresByPattern(machine: Machine, options: ImportOptions, warn: Warn): number[][] | undefined {
  const { cpus, nodes, coreCount } = machine;
  const threads = machine.threadsPerCore ?? options.threads;
  if (threads === 1) return cpus.map((cpu) => [cpu]);
  if (options.siblings === undefined) {
    const flags = threads === undefined ? '--threads and --siblings' : '--siblings';
    warn(`no file says which CPUs share a core, so each counts as one; add \`lscpu -e\`, or give ${flags}`);
    return undefined;
  }
  if (threads === undefined)
    throw invalid('--siblings', 'no file says how many threads a core has; give --threads');
  const isEven = [...nodes.values()].every((node) => node.cpus.length % threads === 0);
  if (!isEven || (machine.threadsPerCore && coreCount && coreCount * threads !== cpus.length)) {
    const cause = `not every core of these ${cpus.length} CPUs has ${threads} threads online`;
    throw invalid('--siblings', `${cause}, so no pattern fits; add \`lscpu -e\``);
  }
  return [...nodes.values()].flatMap((node) => {
    const cores = node.cpus.length / threads;
    const [coreStep, threadStep] = options.siblings === 'adjacent' ? [threads, 1] : [1, cores];
    return upTo(cores).map((core) =>
      upTo(threads).map((at) => node.cpus[core * coreStep + at * threadStep]!),
    );
  });
}
