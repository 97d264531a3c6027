// A host's NUMA nodes: each core as a stack of its threads, lettered by the guest that holds them.
import type { NumaNode } from '../../model/host.js';
import type { Listed } from '../../model/results.js';
import { el } from '../dom.js';
import { counted, figure, size } from '../words.js';
import { coresOf, holdersOf, type Guest, type Holder, type Thread } from './cpus.js';
import { meters, type Meter } from './meters.js';

type NodeUse = NonNullable<Listed<'hosts'>['use']['numa']>[number];

/** Steps of the golden angle keep the hues of neighbours apart. */
const HUE_STEP = 137.5;
const FIRST_HUE = 250;

const LOOKS = {
  dedicated: 'free',
  pinned: 'pinned',
  emulator: 'emulator',
  idle: 'kept idle',
  shared: 'shared',
  reserved: "the host's own",
  clash: 'held twice',
};
type Look = keyof typeof LOOKS;

/** What ties an element to a guest: its colour, and the highlight that follows the pointer. */
export function guestAttributes({ key }: Guest) {
  return key ? { 'data-guest': key.letters, '--hue': FIRST_HUE + key.index * HUE_STEP } : {};
}

export function nodeViews(host: Listed<'hosts'>, guests: readonly Guest[]): HTMLElement[] {
  if (host.numa === undefined) return [el('p', { class: 'muted' }, 'This host describes no NUMA nodes.')];
  const holders = holdersOf(guests);
  const looks = new Set<Look>();

  const views = host.numa.map((node) => {
    const cores = coresOf(node);
    const coreViews = cores.map((threads) => {
      const views = threads.map((thread) => {
        const held = holders.get(thread.cpu) ?? [];
        looks.add(lookOf(thread, held));
        return threadView(thread, held);
      });
      return el('li', {}, ...views);
    });
    const use = host.use.numa!.find(({ id }) => id === node.id)!;
    const title = `Node ${node.id}`;
    return el(
      'section',
      { class: 'node' },
      el('h3', {}, title, el('span', { class: 'muted' }, summaryOf(cores.flat(), holders, use))),
      el('ul', { class: 'cores', 'aria-label': `Cores of node ${node.id}` }, ...coreViews),
      meters(`Memory of node ${node.id}`, memoryOf(node, use)),
    );
  });
  const keys = (Object.keys(LOOKS) as Look[])
    .filter((look) => looks.has(look))
    .map((look) => el('span', {}, el('span', { class: `thread ${look}` }), LOOKS[look]));
  return [...views, el('p', { class: 'keys', 'aria-hidden': 'true' }, ...keys)];
}

function lookOf({ kind }: Thread, [first, second]: readonly Holder[]): Look {
  if (first === undefined) return kind;
  if (second !== undefined) return 'clash';
  return typeof first.use === 'number' ? 'pinned' : first.use;
}

function threadView(thread: Thread, held: readonly Holder[]): HTMLElement {
  const look = lookOf(thread, held);
  const claims = held.map(({ guest, use }) => {
    const what = typeof use === 'number' ? `vCPU ${use}` : LOOKS[use];
    return `${guest.allocation.instance}, ${what}`;
  });
  const label = `CPU ${thread.cpu}: ${claims.join(' and ') || LOOKS[look]}`;
  const guest = held[0]?.guest;
  return el(
    'span',
    {
      class: `thread ${look}`,
      role: 'img',
      'aria-label': label,
      title: label,
      ...(guest && guestAttributes(guest)),
    },
    el('small', {}, `${thread.cpu}`),
    el('b', {}, held.map(({ guest }) => guest.key!.letters).join('+')),
  );
}

function summaryOf(threads: readonly Thread[], holders: ReadonlyMap<number, unknown>, use: NodeUse): string {
  const dedicated = threads.filter(({ kind }) => kind === 'dedicated');
  const free = dedicated.filter(({ cpu }) => !holders.has(cpu)).length;
  const shared = threads.filter(({ kind }) => kind === 'shared').length;
  const parts = [
    dedicated.length > 0 && `${figure(free)} of ${figure(dedicated.length)} dedicated free`,
    shared > 0 && `${counted(use.shared_vcpus, 'vCPU')} on ${figure(shared)} shared`,
  ];
  return parts.filter(Boolean).join(' · ');
}

function memoryOf({ memory_mb, pages = [] }: NumaNode, use: NodeUse): Meter[] {
  const pools = pages.map(({ size_kb, total, reserved = 0 }) => ({
    name: `${size(size_kb)} pages`,
    used: use.pages.find((pool) => pool.size_kb === size_kb)!.used,
    capacity: total - reserved,
    write: figure,
  }));
  if (memory_mb === undefined) return pools;
  const write = (mib: number) => (mib === 0 ? '0' : size(mib * 1024));
  return [{ name: 'Memory', used: use.memory_mb, capacity: memory_mb, write }, ...pools];
}
