// One host: its state, resources, nodes, devices, guests and description.
import type { Allocation } from '../../model/placement.js';
import type { Listed } from '../../model/results.js';
import { hostLink } from '../address.js';
import { el, named, table, type Child } from '../dom.js';
import { conditionOf } from '../map/hosts.js';
import { amount, counted, figure, spoken } from '../words.js';
import { cpusHeld, guestsOn, type Guest } from './cpus.js';
import { meters } from './meters.js';
import { guestAttributes, nodeViews } from './nodes.js';

type Host = Listed<'hosts'>;

export function hostView(host: Host, allocations: readonly Allocation[]): Child[] {
  const guests = guestsOn(host.name, allocations);
  const resources = Object.entries(host.use.resources).map(([name, use]) => ({
    ...use,
    name,
    write: (units: number) => amount(name, units),
  }));
  return [
    host.flags.length > 0 && el('p', { class: 'tags' }, ...host.flags.map(tag), reasonOf(host)),
    meters('Resources', resources),
    ...nodeViews(host, guests),
    ...deviceViews(host, guests),
    el('h3', {}, 'Guests', el('span', { class: 'muted' }, figure(allocations.length))),
    guests.length > 0 && guestTable(guests),
    el('h3', {}, 'Description'),
    description(host),
  ];
}

function tag(flag: string): HTMLElement {
  return el('span', { class: `tag ${conditionOf(flag)}` }, spoken(flag));
}

function reasonOf({ enabled, disabled_reason, forced_down }: Host): Child {
  const reasons = [forced_down && 'forced down', !enabled && disabled_reason];
  return el('bdi', { class: 'muted' }, reasons.filter(Boolean).join('; '));
}

function guestTable(guests: readonly Guest[]): HTMLElement {
  const key = ({ key }: Guest) => key && el('b', { class: 'letter' }, key.letters);
  const flavor = ({ flavor: { name, vcpus, ram } }: Guest) =>
    named(name ?? `${counted(vcpus, 'vCPU')}, ${amount('MEMORY_MB', ram)}`);
  return table(
    'Guests',
    guests,
    [
      {
        title: 'Id',
        kind: 'wide',
        cell: (guest) => el('span', { class: 'keyed' }, key(guest), named(guest.placement.instance)),
      },
      { title: 'Flavor', cell: flavor },
      { title: 'CPUs', kind: 'prose', cell: (guest) => [el('p', {}, cpusOf(guest)), ...notesOn(guest)] },
    ],
    guestAttributes,
  );
}

/** Pins are in the order of the guest's vCPUs. */
function cpusOf({ placement }: Guest): string {
  const pins = cpusHeld(placement).flatMap(([cpu, use]) => (typeof use === 'number' ? [cpu] : []));
  const floating = (placement.numa ?? []).flatMap(({ host_cpus, host_node }) =>
    host_cpus ? [host_node] : [],
  );
  const parts = [
    pins.join(' '),
    floating.length > 0 && `floats on node ${floating.join(', ')}`,
    placement.emulator_cpus && `emulator ${placement.emulator_cpus}`,
    placement.idle_cpus && `idle ${placement.idle_cpus}`,
  ];
  return parts.filter(Boolean).join(' · ') || 'floats';
}

function notesOn({ state, allocation: { host, move, flags = [] } }: Guest): Child[] {
  const link = (name: string) => el('a', { href: hostLink(name) }, named(name));
  const note = (...children: Child[]) => el('span', { class: 'tag' }, ...children);
  return [
    state === 'held' && note('held'),
    state === 'leaving' && note(`${move!.kind} to `, link(move!.placement.host)),
    state === 'arriving' && note(`${move!.kind} from `, link(host)),
    ...flags.map(tag),
  ];
}

function deviceViews({ devices }: Host, guests: readonly Guest[]): Child[] {
  if (devices === undefined) return [];
  const holdersOf = (address: string) =>
    guests
      .filter(({ placement }) =>
        placement.devices?.some((each) => each.address.toLowerCase() === address.toLowerCase()),
      )
      .map(({ placement }) => placement.instance);
  return [
    el('h3', {}, 'Devices'),
    table('Devices', devices, [
      { title: 'Address', cell: ({ address }) => named(address) },
      {
        title: 'Model',
        cell: (device) => named([device.vendor_id, device.product_id].filter(Boolean).join(':')),
      },
      { title: 'Node', cell: ({ numa_node }) => `${numa_node ?? ''}` },
      {
        title: 'Guest',
        kind: 'wide',
        cell: ({ address }) =>
          el('span', { class: 'keyed' }, named([...new Set(holdersOf(address))].join(', ') || 'free')),
      },
    ]),
  ];
}

function description(host: Host): HTMLElement {
  const facts: Record<string, string | string[] | undefined> = {
    Zone: host.availability_zone,
    Cell: host.cell,
    Address: host.host_ip,
    Hypervisor: host.hypervisor_type,
    Aggregates: host.aggregates,
    Labels: Object.entries(host.labels ?? {}).map((pair) => pair.join('=')),
    Taints: host.taints?.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`),
    Traits: host.traits,
  };
  const entries = Object.entries(facts).flatMap(([term, fact = []]) =>
    fact.length > 0 ? [el('dt', {}, term), el('dd', {}, ...[fact].flat().map(named))] : [],
  );
  return el('dl', { class: 'facts' }, ...entries);
}
