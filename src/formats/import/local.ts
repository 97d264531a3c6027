// The machine that billet runs on, as Linux shows it in sysfs.
import { existsSync, readdirSync } from 'node:fs';
import { hostname, machine as architecture, totalmem } from 'node:os';
import { join } from 'node:path';
import { invalid } from '../../model/errors.js';
import { readSource } from '../source.js';
import type { Reading } from './findings.js';
import type { MachineNode } from './hardware.js';
import { readCount, readCpus, rising } from './values.js';

export async function readLocalMachine(system = '/sys/devices/system'): Promise<Reading> {
  if (!existsSync(join(system, 'cpu'))) {
    throw invalid('--local', `there is no ${system}/cpu here; run lscpu -e on the host, and import that`);
  }
  const cpus = await cpusIn(join(system, 'cpu/online'));
  const cores = new Map<string, number[]>();
  const socketOf = new Map<number, number>();
  for (const cpu of cpus) {
    const topology = join(system, `cpu/cpu${cpu}/topology`);
    const threads = await cpusIn(join(topology, 'thread_siblings_list'));
    cores.set(threads.join(), threads);
    const socket = Number((await readSource(join(topology, 'physical_package_id'))).text);
    if (socket >= 0) socketOf.set(cpu, socket); // It is -1 where the firmware does not say.
  }
  const nodes = new Map<number, MachineNode>();
  for (const [id, folder] of numbered(join(system, 'node'), /^node(\d+)$/))
    nodes.set(id, await nodeIn(folder));
  // A kernel built without NUMA lists no nodes.
  if (nodes.size === 0) nodes.set(0, { cpus, memoryMb: Math.floor(totalmem() / 2 ** 20) });
  const offline = cpusLinkedIn(join(system, 'cpu')).filter((cpu) => !cpus.includes(cpu));
  const platform = { cpu_info: { arch: architecture() } };
  return {
    file: hostname(),
    format: 'this machine',
    machine: { cpus, offline, nodes, cores: [...cores.values()], socketOf, platform },
  };
}

async function nodeIn(folder: string): Promise<MachineNode> {
  const meminfo = await readSource(join(folder, 'meminfo'));
  const totalKb = readCount(meminfo, undefined, 'MemTotal', /MemTotal:\s*(\d+)/.exec(meminfo.text)?.[1]);
  const pages = [];
  for (const [size_kb, pool] of numbered(join(folder, 'hugepages'), /^hugepages-(\d+)kB$/)) {
    const source = await readSource(join(pool, 'nr_hugepages'));
    const total = readCount(source, undefined, 'the number of pages', source.text);
    if (total > 0) pages.push({ size_kb, total });
  }
  const cpus = rising([...(await cpusIn(join(folder, 'cpulist'))), ...cpusLinkedIn(folder)]);
  return { cpus, memoryMb: Math.floor(totalKb / 1024), pages };
}

async function cpusIn(path: string): Promise<number[]> {
  const source = await readSource(path);
  return readCpus(source, undefined, 'the CPUs', source.text);
}

/** Unlike the lists, these have offline CPUs too. */
const cpusLinkedIn = (folder: string) => numbered(folder, /^cpu(\d+)$/).map(([cpu]) => cpu);

/** The entries of a folder that have a number in their name, by that number. */
function numbered(folder: string, pattern: RegExp): [number, string][] {
  return (existsSync(folder) ? readdirSync(folder) : [])
    .flatMap((name): [number, string][] => {
      const number = pattern.exec(name)?.[1];
      return number === undefined ? [] : [[Number(number), join(folder, name)]];
    })
    .sort(([a], [b]) => a - b);
}
