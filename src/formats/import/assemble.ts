// Makes one fleet, and its guests, of what the files say.
import { invalid, quote } from '../../model/errors.js';
import type { Aggregate, Fleet } from '../../model/fleet.js';
import type { Host } from '../../model/host.js';
import type { Adoption } from '../../model/placement.js';
import { compact } from '../../model/values.js';
import type { Synced } from '../../model/sync.js';
import type { Provider } from '../../model/provider.js';
import type { Identified, ImportOptions, Listing, Reading } from './findings.js';
import { guestsOf } from './guests.js';
import { withNodeNames, withServices } from './host-names.js';
import { hostOf } from './host.js';
import { joinListings } from './listings.js';
import { withOwners } from './owners.js';
import {
  diskPoolFinder,
  onHosts,
  placementAggregates,
  splitProviders,
  withProviderUuids,
} from './providers.js';
import { rehearse } from './rehearsal.js';
import { groupBy } from './values.js';
import type { Warnings } from './warnings.js';

export interface Imported {
  fleet: Fleet;
  guests: Adoption[];
  /** Those that only the rows of a CSV name, and that may have other members. */
  partialAggregates: Set<string>;
  /** The kinds of which a file has a list, which is taken to be of all that there are. */
  whole: Set<Synced>;
  /** The ids of guests that run, but that the files do not describe well enough. */
  leftOut: string[];
}

export function assemble(read: Reading[], options: ImportOptions, warnings: Warnings): Imported {
  const { providers, rest } = splitProviders(read, options.name, warnings);
  const found = withNodeNames(rest, warnings);
  const listings = found.flatMap((reading) => reading.hosts ?? []);
  const listed = joinListings(listings, warnings);
  const readings = withOwners(found, listed, options.name, warnings);
  if (
    options.name !== undefined &&
    providers.length === 0 &&
    !found.some(
      (each) =>
        each.owner === undefined && (each.machine ?? each.provider ?? each.pciFunctions ?? each.domain),
    )
  ) {
    warnings.add('--name', 'it is not used, since each file or folder names its own hosts');
  }
  const described = hostsOf(listed, readings, providers, options, warnings);
  const hosts = withProviderUuids(withServices(described, found), found);
  const flavors = byName(
    found.flatMap((reading) => reading.flavors ?? []),
    'flavor',
    warnings,
  );
  const listedGroups = found.flatMap((reading) => reading.groups ?? []);
  const groups = byName(listedGroups, 'group', warnings);
  const groupOf = listedGroups.flatMap(({ id, members }) =>
    [id, ...members].map((key) => [key, groups.get(id)!.name] as const),
  );
  const flavorOf = [...Array.from(flavors.values(), (flavor) => [flavor.name, flavor] as const), ...flavors];
  const hasAllHosts = Boolean(options.standsAlone) && listed.length > 0;
  const guests = guestsOf(
    readings,
    { hosts, hasAllHosts, flavors: new Map(flavorOf), groups: new Map(groupOf) },
    warnings,
  );

  const occupied = new Set(guests.map(({ host }) => host));
  for (const { host } of listings.filter(({ host, isInUse }) => isInUse && !occupied.has(host.name))) {
    warnings.add(
      `host ${host.name}`,
      'it runs guests that no file gives, so it looks empty; add the servers',
    );
  }
  const adopted = new Set(guests.map(({ instance }) => instance));
  for (const { object } of listedGroups.filter(({ members }) => members.some((id) => !adopted.has(id)))) {
    warnings.add(`group ${object.name}`, 'not all its members are among the guests, so those do not count');
  }
  const lists = {
    hosts,
    aggregates: [
      ...aggregatesOf(found, hosts, hasAllHosts, warnings),
      ...placementAggregates(readings, hosts),
    ],
    flavors: [...flavors.values()],
    server_groups: [...groups.values()],
    providers: onHosts(providers, hosts, options, warnings),
  };
  const fleet = Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length > 0));
  const partialAggregates = new Set(lists.aggregates.map(({ name }) => name));
  for (const { hosts: rows, aggregates = [] } of found) {
    if (!rows) for (const { name } of aggregates) partialAggregates.delete(name);
  }
  const named = found.flatMap(({ servers = [], domain }) => [
    ...servers.map(({ instance }) => instance),
    ...(domain ? [domain.id] : []),
  ]);
  const leftOut = [...new Set(named)].filter((id) => !adopted.has(id));
  const whole = new Set(found.flatMap(listIn));
  return { fleet, guests: rehearse(fleet, guests, warnings), partialAggregates, whole, leftOut };
}

/** Rows of hosts name aggregates too, but not all of them. */
function listIn({ isPart, hosts, aggregates, flavors, groups, servers }: Reading): Synced[] {
  const lists = {
    hosts,
    aggregates: hosts ? undefined : aggregates,
    flavors,
    server_groups: groups,
    allocations: servers,
  };
  return isPart ? [] : (Object.keys(compact(lists)) as Synced[]);
}

function hostsOf(
  listed: Listing[],
  readings: Reading[],
  providers: Provider[],
  options: ImportOptions,
  warnings: Warnings,
): Host[] {
  const hosts = new Map(listed.map((host) => [host.name, host]));
  for (const { owner, machine, provider, pciFunctions } of readings) {
    if (!(machine ?? provider ?? pciFunctions) || hosts.has(owner!)) continue;
    if (listed.length > 0) warnings.add(`host ${owner}`, 'it is not in the list of hosts, so it is added');
    hosts.set(owner!, { name: owner! });
  }
  warnOfConfs(readings, hosts, warnings);
  const { siblings, dedicatedCpus, sharedCpus, pinSet } = options;
  if ((siblings ?? dedicatedCpus ?? sharedCpus ?? pinSet) && !readings.some(({ machine }) => machine)) {
    throw invalid('', 'the flags about CPUs need a file that describes a machine, such as `lscpu -e`');
  }
  const byOwner = groupBy(readings, ({ owner }) => owner);
  const common = byOwner.get(undefined)?.filter(({ conf }) => conf) ?? [];
  const diskPoolOf = diskPoolFinder(providers);
  return Array.from(hosts.values(), (host) => {
    const own = [...common, ...(byOwner.get(host.name) ?? [])];
    return hostOf(host, own, diskPoolOf(own), options, (message) =>
      warnings.add(`host ${host.name}`, message),
    );
  });
}

function warnOfConfs(readings: Reading[], hosts: ReadonlyMap<string, Listing>, warnings: Warnings): void {
  const common = new Set<string>();
  for (const { file, conf, owner } of readings) {
    if (!conf) continue;
    if (hosts.size === 0) {
      warnings.add(file, 'no file describes a host for it to apply to; add `lscpu -e`');
    } else if (owner === undefined) {
      const options = Object.keys(conf);
      if (hosts.size > 1 && options.some((option) => common.has(option))) {
        warnings.add(
          file,
          "it overrides an earlier nova.conf for every host; put a host's own in its folder",
        );
      }
      for (const option of options) common.add(option);
    } else if (!hosts.has(owner)) {
      warnings.add(
        file,
        `it is not used, since no host is called ${quote(owner)}; for every host, give FOLDER/*`,
      );
    }
  }
}

/** A CSV names an aggregate once for each member, and `list` and `show` each have a part of one. */
function aggregatesOf(
  readings: Reading[],
  hosts: Host[],
  hasAllHosts: boolean,
  warnings: Warnings,
): Aggregate[] {
  const known = new Set(hosts.flatMap(({ name, service = name }) => [name, service]));
  const mentions = groupBy(
    readings.flatMap((reading) => reading.aggregates ?? []),
    ({ name }) => name,
  );
  const lookOf = (name: string) =>
    name
      .normalize('NFKC')
      .toLowerCase()
      .replace(/[\p{P}\s]/gu, '');
  for (const [first, second] of groupBy(mentions.keys(), lookOf).values()) {
    if (second) warnings.add(`aggregate ${first}`, `it is not the same as ${quote(second)}; was one meant?`);
  }
  return Array.from(mentions, ([name, same]) => {
    const named = [...new Set(same.flatMap((each) => each.hosts ?? []))];
    const members = named.filter((member) => known.has(member) || !hasAllHosts);
    const outcome = hasAllHosts ? 'it is left out; --apply would keep it' : 'the daemon must have it already';
    for (const member of named.filter((each) => !known.has(each))) {
      warnings.add(`host ${member}`, `only an aggregate names it, so ${outcome}`);
    }
    const [zone, other] = new Set(same.flatMap((each) => each.availability_zone ?? []));
    if (other)
      throw invalid(`aggregate ${name}`, `it is given two zones, ${quote(zone!)} and ${quote(other)}`);
    return { ...same.reduce((earlier, later) => ({ ...earlier, ...later })), hosts: members };
  });
}

/** The objects by id, each with a name of its own. Projects often choose the same name for their groups. */
function byName<T extends { name: string }>(found: Identified<T>[], noun: string, warnings: Warnings) {
  const objects = new Map<string, T>();
  for (const { id, object } of found) objects.set(id, { ...objects.get(id), ...object });
  for (const [name, same] of groupBy([...objects], ([, object]) => object.name)) {
    if (same.length === 1) continue;
    warnings.add(`${noun} ${name}`, 'several have this name, so each has its id added, as in NAME-ID');
    for (const [id, object] of same) objects.set(id, { ...object, name: `${name}-${id}` });
  }
  return objects;
}
