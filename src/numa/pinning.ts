// Choosing dedicated CPUs within one host node.
import { hasBit, type Bitmap } from '../fleet/bitmap.js';
import type { HostNode } from '../fleet/topology.js';
import type { ThreadPolicy } from './cpu-policy.js';

export interface Pins {
  /** One for each pinned vCPU, in order. */
  readonly cpus: readonly number[];
  readonly emulator: readonly number[];
  readonly idle: readonly number[];
}

/** `taken` from `firstWord` is the host's bitmap of CPUs; `emulators` is 0 or 1. */
export function choosePins(
  node: HostNode,
  taken: Bitmap,
  firstWord: number,
  count: number,
  emulators: number,
  policy: ThreadPolicy,
): Pins | undefined {
  const cores: number[][] = [];
  for (const { threads, exclusive } of node.cores) {
    const free = threads.filter((cpu) => !hasBit(taken, cpu, firstWord));
    const usable =
      policy === 'isolate'
        ? (exclusive || node.threadsPerCore === 1) && free.length === threads.length
        : free.length > 0;
    if (usable) cores.push(free);
  }
  if (policy === 'isolate') return onWholeCores(cores, count, emulators);

  const cpus =
    onFewestCores(cores, count, policy === 'require' ? 2 : 1) ?? (policy === 'prefer' && cores.flat());
  if (!cpus || cpus.length < count) return undefined;
  cpus.length = count;
  if (emulators === 0) return { cpus, emulator: [], idle: [] };
  const emulator = cores.flat().find((cpu) => !cpus.includes(cpu));
  return emulator === undefined ? undefined : { cpus, emulator: [emulator], idle: [] };
}

/** The same number of threads from each core, as many as will still cover `count`. */
function onFewestCores(cores: number[][], count: number, fewestThreads: number): number[] | undefined {
  let threads = cores.reduce((most, free) => Math.max(most, free.length), 0);
  for (; threads >= fewestThreads; threads--) {
    const cpus: number[] = [];
    for (const free of cores) {
      if (free.length < threads) continue;
      for (let thread = 0; thread < threads; thread++) cpus.push(free[thread]!);
      if (cpus.length >= count) return cpus;
    }
  }
  return count === 0 ? [] : undefined;
}

function onWholeCores(cores: number[][], count: number, emulators: number): Pins | undefined {
  if (cores.length < count + emulators) return undefined;
  const used = cores.slice(0, count + emulators);
  const first = used.map((threads) => threads[0]!);
  return {
    cpus: first.slice(0, count),
    emulator: first.slice(count),
    idle: used.flatMap((threads) => threads.slice(1)),
  };
}
