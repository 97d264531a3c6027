// Choosing dedicated CPUs within one host node. Searches ask this of many hosts, so it counts before it lists.
import { hasBit, type Bitmap } from '../fleet/bitmap.js';
import type { Core, HostNode } from '../fleet/topology.js';
import type { ThreadPolicy } from './cpu-policy.js';

export interface Pins {
  /** One for each pinned vCPU, in order. */
  readonly cpus: readonly number[];
  readonly emulator: readonly number[];
  readonly idle: readonly number[];
}

const NONE: readonly never[] = Object.freeze([]);

/** One node's cores as they are now. The caller has seen that it has enough free CPUs in all. */
export class NodeCores {
  /** `taken` from `firstWord` is the host's bitmap of CPUs. */
  constructor(
    private readonly node: HostNode,
    private readonly taken: Bitmap,
    private readonly firstWord: number,
  ) {}

  /** `emulators` is 0 or 1. */
  canPin(count: number, emulators: number, policy: ThreadPolicy): boolean {
    if (policy === 'isolate') {
      const usable = this.node.cores.filter((core) => this.freeThreads(core) > 0);
      return this.wholeCores().length >= count && usable.length >= count + emulators;
    }
    return policy === 'prefer' || count === 0 || this.threadsFromEach(count, 2) > 0;
  }

  pin(count: number, emulators: number, policy: ThreadPolicy): Pins {
    if (policy === 'isolate') return this.onWholeCores(count, emulators);
    const threads = this.threadsFromEach(count, 1);
    const cpus = threads > 0 ? this.deal(count, threads, threads) : this.deal(count, 1, Infinity);
    if (emulators === 0) return { cpus, emulator: NONE, idle: NONE };
    const emulator = this.deal(count + 1, 1, Infinity).find((cpu) => !cpus.includes(cpu))!;
    return { cpus, emulator: [emulator], idle: NONE };
  }

  private freeThreads({ threads }: Core): number {
    const { taken, firstWord } = this;
    let free = 0;
    // With no branch, since the processor cannot guess which CPUs are taken.
    for (let at = 0; at < threads.length; at++) free += +!hasBit(taken, threads[at]!, firstWord);
    return free;
  }

  /** The most threads, and at least `least`, that can be taken from each core alike and still cover `count`; or 0. */
  private threadsFromEach(count: number, least: number): number {
    const { cores, threadsPerCore } = this.node;
    for (let threads = threadsPerCore; threads >= least; threads--) {
      for (let at = 0, covered = 0; at < cores.length; at++) {
        if (this.freeThreads(cores[at]!) >= threads && (covered += threads) >= count) return threads;
      }
    }
    return 0;
  }

  /** The first `count` free CPUs, taking up to `most` from each core that has `least`. */
  private deal(count: number, least: number, most: number): number[] {
    const cpus: number[] = [];
    for (const core of this.node.cores) {
      if (cpus.length === count) break;
      if (this.freeThreads(core) < least) continue;
      const end = Math.min(count, cpus.length + most);
      for (const cpu of core.threads)
        if (cpus.length < end && !hasBit(this.taken, cpu, this.firstWord)) cpus.push(cpu);
    }
    return cpus;
  }

  private wholeCores(): Core[] {
    const { cores, threadsPerCore } = this.node;
    return cores.filter(
      (core) => (core.exclusive || threadsPerCore === 1) && this.freeThreads(core) === core.threads.length,
    );
  }

  /** The emulator needs only a thread, on a core that is not the vCPUs'. It keeps what is free of that core. */
  private onWholeCores(count: number, emulators: number): Pins {
    const whole = this.wholeCores().slice(0, count);
    const spare = this.node.cores.filter((core) => this.freeThreads(core) > 0 && !whole.includes(core));
    const free = [...whole, ...spare.slice(0, emulators)].map(({ threads }) =>
      threads.filter((cpu) => !hasBit(this.taken, cpu, this.firstWord)),
    );
    const first = free.map((threads) => threads[0]!);
    const idle = free.flatMap((threads) => threads.slice(1));
    return { cpus: first.slice(0, count), emulator: first.slice(count), idle };
  }
}
