// Who holds each of a host's CPUs.
import type { NumaNode } from '../../model/host.js';
import type { Allocation, Placement } from '../../model/placement.js';

/** One claim on the host. A guest that is resized in place has two. */
export interface Guest {
  readonly allocation: Allocation;
  readonly placement: Placement;
  readonly flavor: Allocation['flavor'];
  readonly state: 'active' | 'held' | 'leaving' | 'arriving';
  /** Stands for it on its CPUs; only a guest that holds some has one. */
  readonly key?: { readonly letters: string; readonly index: number };
}

export interface Holder {
  readonly guest: Guest;
  readonly use: number | 'emulator' | 'idle';
}

export interface Thread {
  readonly cpu: number;
  /** A sibling that is in neither set is the host's own. */
  readonly kind: 'dedicated' | 'shared' | 'reserved';
}

/** The daemon has checked it. The model's own reader brings the schema library, which a browser is not sent. */
export function cpusIn(cpuset: string | number = ''): number[] {
  const [wanted, barred] = [new Set<number>(), new Set<number>()];
  for (const [, caret, first, last = first] of `${cpuset}`.matchAll(/(\^)?\s*(\d+)(?:\s*-\s*(\d+))?/g)) {
    for (let cpu = Number(first); cpu <= Number(last); cpu++) (caret ? barred : wanted).add(cpu);
  }
  return [...wanted].filter((cpu) => !barred.has(cpu)).sort((a, b) => a - b);
}

export function coresOf(node: NumaNode): Thread[][] {
  const [shared, dedicated] = [new Set(cpusIn(node.shared_cpus)), new Set(cpusIn(node.dedicated_cpus))];
  const seen = new Set<number>();
  const cores: Thread[][] = [];
  for (const cpus of [
    ...(node.siblings ?? []).map(cpusIn),
    ...[...shared, ...dedicated].map((cpu) => [cpu]),
  ]) {
    if (cpus.length === 0 || seen.has(cpus[0]!)) continue;
    for (const cpu of cpus) seen.add(cpu);
    const kindOf = (cpu: number) =>
      dedicated.has(cpu) ? 'dedicated' : shared.has(cpu) ? 'shared' : 'reserved';
    cores.push(cpus.map((cpu) => ({ cpu, kind: kindOf(cpu) })));
  }
  return cores.sort(([a], [b]) => a!.cpu - b!.cpu);
}

/** A use that is a number is the vCPU pinned there. */
function cpusHeld({ numa = [], emulator_cpus, idle_cpus }: Placement): [number, Holder['use']][] {
  const as = (use: Holder['use'], cpus: number[]) => cpus.map((cpu): [number, Holder['use']] => [cpu, use]);
  return [
    ...numa.flatMap(({ pinning = [] }) => pinning.flatMap(([vcpu, cpu]) => as(vcpu, [cpu]))),
    ...as('emulator', cpusIn(emulator_cpus)),
    ...as('idle', cpusIn(idle_cpus)),
  ];
}

/** Those that hold CPUs come first, in the order of their lowest. */
export function guestsOn(host: string, allocations: readonly Allocation[]): Guest[] {
  const claims = allocations.flatMap((allocation): Guest[] => {
    const { move, flavor, state } = allocation;
    const own: Guest = {
      allocation,
      placement: allocation,
      flavor,
      state: state === 'moving' ? 'leaving' : state,
    };
    return move
      ? [own, { allocation, placement: move.placement, flavor: move.flavor, state: 'arriving' }]
      : [own];
  });
  const lowest = ({ placement }: Guest) => Math.min(...cpusHeld(placement).map(([cpu]) => cpu));
  const here = claims.filter(({ placement }) => placement.host === host);
  const pinned = here.filter((guest) => lowest(guest) < Infinity).sort((a, b) => lowest(a) - lowest(b));
  return [
    ...pinned.map((guest, index) => ({ ...guest, key: { letters: lettersFor(index), index } })),
    ...here.filter((guest) => lowest(guest) === Infinity),
  ];
}

/** A to Z, then AA. */
function lettersFor(index: number): string {
  return (index < 26 ? '' : lettersFor(Math.floor(index / 26) - 1)) + String.fromCharCode(65 + (index % 26));
}

/** A CPU has several holders only where guests clash. */
export function holdersOf(guests: readonly Guest[]): Map<number, Holder[]> {
  const holders = new Map<number, Holder[]>();
  for (const guest of guests) {
    for (const [cpu, use] of cpusHeld(guest.placement)) {
      const others = holders.get(cpu) ?? [];
      const isListed = others.some((other) => other.guest.allocation === guest.allocation);
      if (!isListed) holders.set(cpu, [...others, { guest, use }]);
    }
  }
  return holders;
}
