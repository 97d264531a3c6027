// One host: its state, resources, nodes, devices, guests and description.
import type { Allocation } from '../../model/placement.js';
import type { Listed } from '../../model/results.js';
import { el, named, table, type Child } from '../dom.js';
import { hostLink } from '../host-link.js';
import { conditionOf } from '../map/hosts.js';
import { amount, counted, figure, spoken } from '../words.js';
import { guestsOn, type Guest } from './cpus.js';
import { meters } from './meters.js';
import { guestAttributes, nodeViews } from './nodes.js';
import { cpuPhrases } from './pins.js';

type Host = Listed<'hosts'>;
type Provider = Listed<'providers'>;

/** `marked` is the id of a guest that was looked for, or "". */
export function hostView(
  host: Host,
  providers: readonly Provider[],
  allocations: readonly Allocation[],
  marked: string,
): Child[] {
  const guests = guestsOn(host.name, allocations);
  const isMissing = marked !== '' && !allocations.some(({ instance }) => instance === marked);
  return [
    isMissing && el('p', { class: 'warning' }, `The guest ${marked} is not on this host now.`),
    host.flags.length > 0 && el('p', { class: 'tags' }, ...host.flags.map(tag), reasonOf(host)),
    resourceMeters('Resources', host),
    ...providers.flatMap(providerView),
    ...nodeViews(host, guests),
    ...deviceViews(host, guests),
    el('h3', {}, 'Guests', el('span', { class: 'muted' }, figure(allocations.length))),
    guests.length > 0 && guestTable(guests, marked),
    el('h3', {}, 'Description'),
    description(host),
  ];
}

function resourceMeters(label: string, { use }: Host | Provider): HTMLElement {
  const rows = Object.entries(use.resources).map(([name, each]) => ({
    ...each,
    name,
    write: (units: number) => amount(name, units),
  }));
  return meters(label, rows);
}

/** A pool's figures count the guests of every host that shares it. */
function providerView(provider: Provider): Child[] {
  const { name, parent } = provider;
  const place = parent === undefined ? ['shared pool'] : ['below ', named(parent)];
  return [
    el('h3', {}, named(name), el('span', { class: 'muted' }, ...place)),
    resourceMeters(name, provider),
  ];
}

function tag(flag: string): HTMLElement {
  return el('span', { class: `tag ${conditionOf(flag)}` }, spoken(flag));
}

function reasonOf({ enabled, disabled_reason, forced_down }: Host): Child {
  const reasons = [forced_down && 'forced down', !enabled && disabled_reason];
  return el('bdi', { class: 'muted' }, reasons.filter(Boolean).join('; '));
}

function guestTable(guests: readonly Guest[], marked: string): HTMLElement {
  const key = ({ key }: Guest) => key && el('b', { class: 'letter' }, key.letters);
  const flavor = ({ flavor: { name, vcpus, ram } }: Guest) =>
    el('small', {}, named(name ?? `${counted(vcpus, 'vCPU')}, ${amount('MEMORY_MB', ram)}`));
  const id = (guest: Guest) => el('span', {}, named(guest.placement.instance), flavor(guest));
  return table(
    'Guests',
    guests,
    [
      {
        title: 'Id and flavor',
        kind: 'wide',
        cell: (guest) => el('span', { class: 'keyed' }, key(guest), id(guest)),
      },
      { title: 'vCPU→CPU', kind: 'prose', cell: (guest) => [cpusOf(guest), ...notesOn(guest)] },
    ],
    (guest) => ({
      ...guestAttributes(guest),
      'aria-current': guest.placement.instance === marked ? 'true' : undefined,
    }),
  );
}

function cpusOf(guest: Guest): HTMLElement {
  return el('p', { class: 'pins' }, ...cpuPhrases(guest).flatMap((phrase) => [el('span', {}, phrase), ' ']));
}

function notesOn({ state, allocation: { instance, host, move, flags = [] } }: Guest): Child[] {
  const link = (name: string) => hostLink(name, instance);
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
