// What the map keeps of each host, and how it groups them.
import type { Listed, ResourceUse } from '../../model/results.js';
import { counted, percent, shareOf, spoken } from '../words.js';

export const CONDITIONS = ['down', 'disabled', 'flagged'] as const;
export type Condition = (typeof CONDITIONS)[number];

/** In place of a resource class: whichever one a host has least of to spare. */
export const FULLEST = '';

type Resources = ReadonlyMap<string, ResourceUse>;

export interface MapHost {
  readonly name: string;
  readonly guests: number;
  readonly flags: readonly string[];
  /** The gravest first. */
  readonly conditions: readonly Condition[];
  readonly resources: Resources;
  /** Its value for each way to group: `zone`, `cell` and `label KEY`. */
  readonly places: ReadonlyMap<string, string>;
  /** What identifies it: its name, short name, service, address and UUID. */
  readonly names: readonly string[];
  /** What a search finds it by: each of its values, alone and as `key=value`, and its labels' keys. */
  readonly terms: Iterable<string>;
}

/** Without its domain. An IP address has none. */
export function shortName(name: string): string {
  return name.replace(/(?<=.)\.[a-z].*/i, '');
}

export function conditionOf(flag: string): Condition {
  return flag === 'down' || flag === 'disabled' ? flag : 'flagged';
}

export function summarise(host: Listed<'hosts'>): MapHost {
  const { name, flags, availability_zone: zone, cell, aggregates, traits = [], use } = host;
  const labels = Object.entries(host.labels ?? {});
  const conditions = CONDITIONS.filter((each) => flags.some((flag) => conditionOf(flag) === each));
  const places = new Map([
    ['zone', zone],
    ...labels.map(([key, value]) => [`label ${key}`, `${value}`] as const),
  ]);
  if (cell !== undefined) places.set('cell', cell);
  const identity = {
    name: [name, shortName(name)],
    service: host.service,
    ip: host.host_ip,
    uuid: host.uuid,
  };
  const state = [...conditions, ...flags, ...flags.map(spoken)];
  const facts = { ...identity, zone, cell, aggregate: aggregates, trait: traits, state };
  const terms = {
    // Made on demand: a large fleet has millions, and most visits never search.
    *[Symbol.iterator]() {
      for (const [key] of labels) yield* [key, `${key}=`];
      for (const [key, values = []] of [...Object.entries(facts), ...labels]) {
        for (const value of [values].flat()) yield* [`${value}`, `${key}=${value}`];
      }
    },
  };
  const names = Object.values(identity).flatMap((each) => each ?? []);
  const resources = new Map(Object.entries(use.resources));
  return { name, guests: use.instances, flags, conditions, resources, places, names, terms };
}

export interface Heat {
  readonly resource: string;
  readonly share: number;
}

/** Undefined where there is no such resource. */
export function heatOf(resources: Resources, wanted: string): Heat | undefined {
  let hottest: Heat | undefined;
  for (const [resource, use] of resources) {
    if ((wanted !== FULLEST && resource !== wanted) || (use.capacity === 0 && use.used === 0)) continue;
    const share = shareOf(use);
    if (hottest === undefined || share > hottest.share) hottest = { resource, share };
  }
  return hottest;
}

export interface Group {
  readonly title: string;
  readonly hosts: readonly MapHost[];
  /** Of its hosts together. */
  readonly heat: Heat | undefined;
}

/** `rack-9` comes before `rack-10`. */
export const compareNames = new Intl.Collator('en', { numeric: true }).compare;

/** With no `place` there is one group. Hosts that lack the place come last. */
export function groupHosts(hosts: readonly MapHost[], place: string, resource: string): Group[] {
  const groups = new Map<string | undefined, MapHost[]>();
  for (const host of hosts) {
    const value = host.places.get(place);
    if (!groups.has(value)) groups.set(value, []);
    groups.get(value)!.push(host);
  }
  return [...groups]
    .sort(([a], [b]) => (a === undefined ? 1 : b === undefined ? -1 : compareNames(a, b)))
    .map(([value, members]) => ({
      title: value ?? (place === '' ? 'All hosts' : `no ${place}`),
      hosts: members,
      heat: heatOf(totalOf(members), resource),
    }));
}

function totalOf(hosts: readonly MapHost[]): Resources {
  const totals = new Map<string, ResourceUse>();
  for (const { resources } of hosts) {
    for (const [name, { used, capacity }] of resources) {
      const total = totals.get(name) ?? totals.set(name, { used: 0, capacity: 0 }).get(name)!;
      total.used += used;
      total.capacity += capacity;
    }
  }
  return totals;
}

export function fullestFirst(hosts: readonly MapHost[], resource: string): MapHost[] {
  return hosts
    .map((host) => ({ host, share: heatOf(host.resources, resource)?.share ?? -1 }))
    .sort((a, b) => b.share - a.share)
    .map(({ host }) => host);
}

/** All that its cell shows, and more, in words. */
export function describe({ name, flags, guests, resources, places }: MapHost): string {
  const shares = [...resources].map(([resource, use]) => `${resource} ${percent(shareOf(use))}`);
  return [name, ...flags.map(spoken), places.get('zone'), counted(guests, 'guest'), ...shares].join(' · ');
}
