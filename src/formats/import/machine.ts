// Makes one whole machine of what several tools and the user say.
import { formatCpuset } from '../../model/cpuset.js';
import { invalid, quote } from '../../model/errors.js';
import { compact } from '../../model/primitives.js';
import type { ImportOptions, Machine, MachineNode, Reading } from './findings.js';
import { upTo } from './values.js';
import type { Warn } from './warnings.js';

const ONE_HOST_A_FOLDER = "put each host's files in a folder named after it";

/** The machine that the readings describe, with each online CPU on exactly one node. */
export function machineOf(readings: Reading[], options: ImportOptions, warn: Warn): Machine | undefined {
  const described = readings.filter((reading) => reading.machine);
  if (described.length === 0) return undefined;
  for (const [at, reading] of described.entries()) {
    checkAlone(reading);
    for (const earlier of described.slice(0, at)) checkAgreement(earlier, reading);
  }
  const machine = described.map((reading) => reading.machine!).reduce(merge);
  machine.nodes = completeNodes(machine, warn);
  return { ...machine, cores: machine.cores ?? coresByPattern(machine, options, warn) };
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

function merge(first: Machine, second: Machine): Machine {
  const nodes = new Map(first.nodes);
  for (const [id, node] of second.nodes) nodes.set(id, { ...nodes.get(id), ...compact(node) });
  const cpu_info = { ...first.platform?.cpu_info, ...second.platform?.cpu_info };
  return {
    ...first,
    ...compact(second),
    nodes,
    socketOf: new Map([...(first.socketOf ?? []), ...(second.socketOf ?? [])]),
    platform: { ...first.platform, ...second.platform, cpu_info },
  };
}

function completeNodes(machine: Machine, warn: Warn): Map<number, MachineNode> {
  const online = new Set(machine.cpus);
  const nodes = new Map<number, MachineNode>();
  for (const [id, node] of machine.nodes) {
    nodes.set(id, { ...node, cpus: node.cpus.filter((cpu) => online.has(cpu)) });
  }
  const nodeOf = nodeOfEach(machine);
  const strays = machine.cpus.filter((cpu) => !nodeOf.has(cpu));
  if (strays.length > 0) {
    const id = upTo(nodes.size + 1).find((each) => !nodes.has(each))!;
    warn(`no file gives a NUMA node for the CPUs ${formatCpuset(strays)}, so they are taken as node ${id}`);
    nodes.set(id, { cpus: strays });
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
