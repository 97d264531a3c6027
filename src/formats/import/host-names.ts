// A host has two names in OpenStack: its node's, which hypervisors and Placement use, and its service's, which
// aggregates, services and servers use. Most lists give only one, and often the two differ only by a domain.
import { quote } from '../../model/errors.js';
import type { Host } from '../../model/host.js';
import { compact } from '../../model/values.js';
import type { ListedHost, Listing, Reading } from './findings.js';
import { groupBy } from './values.js';
import type { Warnings } from './warnings.js';

export const shortName = (name: string): string => name.split('.')[0]!;

/**
 * Makes a function that gives the names of the hosts that a word stands for. A host answers to its name, its
 * service and its UUID; failing those, to its name in another letter case, or with or without a domain.
 */
function hostsFinder(hosts: readonly Listing[]): (word: string) => string[] {
  const by = (keyOf: (host: Listing) => string | undefined) => groupBy(hosts, keyOf);
  const exact = [by(({ name }) => name), by(({ service }) => service), by(({ uuid }) => uuid)];
  const [whole, short] = [
    by(({ name }) => name.toLowerCase()),
    by(({ name }) => shortName(name).toLowerCase()),
  ];
  return (word) => {
    const namesOf = (found: Listing[] = []) => [...new Set(found.map(({ name }) => name))];
    const found = exact.map((index) => index.get(word)).find(Boolean);
    if (found) return namesOf(found);
    const folded = word.toLowerCase();
    const alike = namesOf(whole.get(folded) ?? short.get(folded) ?? whole.get(shortName(folded)));
    return alike.length === 1 ? alike : [];
  };
}

/** The same, for a word that must stand for one host. */
export function hostFinder(hosts: readonly Listing[]): (word: string) => string | undefined {
  const find = hostsFinder(hosts);
  return (word) => (find(word).length === 1 ? find(word)[0] : undefined);
}

/** The readings, with each listed host under one name: its node's, or else the one that has a domain. */
export function withNodeNames(readings: Reading[], warnings: Warnings): Reading[] {
  const listed = readings.flatMap(({ hosts = [] }) => hosts);
  const finderOf = (keeps: (each: ListedHost) => boolean) =>
    hostsFinder(listed.filter(keeps).map(({ host }) => host));
  const findNodes = finderOf(({ namedAs }) => namedAs === 'node');
  const findFull = finderOf(({ host }) => host.name.includes('.'));
  const findDescribed = finderOf(({ namedAs }) => namedAs !== 'service');
  const isOfServices = ({ hosts }: Reading) => hosts?.[0]?.namedAs === 'service';
  const hasOthers = listed.some(({ namedAs }) => namedAs !== 'service');
  const hasZones = readings.some(
    (each) => !isOfServices(each) && each.aggregates?.some((one) => one.availability_zone),
  );

  return readings.map((reading) => {
    const { hosts, aggregates, file } = reading;
    if (!hosts || hosts[0]?.namedAs === 'node') return reading;
    const meanings = hosts.map(({ host: { name } }) => {
      if (isOfServices(reading) && hasOthers && findDescribed(name).length === 0) {
        warnings.add(
          `service ${name}`,
          `no other file lists a host of it, so it is left out of ${quote(file)}`,
        );
        return [name, [] as string[]] as const;
      }
      return [name, [findNodes(name), findFull(name), [name]].find(({ length }) => length > 0)!] as const;
    });
    // Two rows of one file are two hosts, however alike their names.
    const claims = groupBy(
      meanings.flatMap(([, names]) => names),
      (name) => name,
    );
    const nodesOf = new Map(
      meanings.map(([word, names]) => [
        word,
        names.some((name) => claims.get(name)!.length > 1) ? [word] : names,
      ]),
    );
    return {
      ...reading,
      hosts: hosts.flatMap(({ host, ...more }) =>
        nodesOf.get(host.name)!.map((name) => {
          const service = more.namedAs === 'service' && name !== host.name ? host.name : undefined;
          return { ...more, host: compact({ ...host, name, service }) };
        }),
      ),
      // A service only repeats the zone of its aggregates.
      aggregates: (isOfServices(reading) && hasZones ? [] : aggregates)?.map((aggregate) => ({
        ...aggregate,
        hosts: aggregate.hosts?.flatMap((word) => nodesOf.get(word) ?? word),
      })),
    };
  });
}

/** The hosts, each with the other name by which aggregates or servers know it as its service. */
export function withServices(hosts: Host[], readings: Reading[]): Host[] {
  const find = hostFinder(hosts);
  const words = readings.flatMap(({ aggregates = [], servers = [] }) => [
    ...aggregates.flatMap((aggregate) => aggregate.hosts ?? []),
    ...servers.flatMap(({ host }) => host ?? []),
  ]);
  const services = new Map(
    [...new Set(words)].flatMap((word) => (find(word) === word ? [] : [[find(word), word]])),
  );
  return hosts.map(({ name, ...rest }) => compact({ name, service: services.get(name), ...rest }));
}
