// Child and sharing providers, from Placement's listings. The list of providers says which are children, and a
// provider's traits say whether it shares. The files of any other provider are a host's.
import { basename } from 'node:path';
import { invalid, quote } from '../../model/errors.js';
import type { Aggregate } from '../../model/fleet.js';
import type { Host } from '../../model/host.js';
import { compact } from '../../model/values.js';
import { SHARING_TRAIT, type Provider } from '../../model/provider.js';
import type { ImportOptions, ListedProvider, Reading } from './findings.js';
import { hostFinder, shortName } from './host-names.js';
import { groupBy } from './values.js';
import type { Warnings } from './warnings.js';

/** Takes those providers' files out of the readings. `name` is the owner of files that are in no folder. */
export function splitProviders(readings: Reading[], name: string | undefined, warnings: Warnings) {
  const listed = readings.flatMap((reading) => reading.providerList ?? []);
  const known = new Map(listed.flatMap((each) => [[each.name, each] as const, [each.uuid, each] as const]));
  const ownerOf = (reading: Reading): string | undefined => {
    if (!(reading.provider ?? reading.memberOf)) return undefined;
    const key = reading.owner ?? name ?? stemOf(basename(reading.file), known);
    return known.get(key)?.name ?? key;
  };
  const byOwner = groupBy(readings, ownerOf);
  const shares = (owner: string) =>
    byOwner.get(owner)!.some(({ provider }) => provider?.traits?.includes(SHARING_TRAIT));
  const children = listed.flatMap((each) => (each.parent ? each.name : []));
  const pools = [...byOwner.keys()].flatMap((owner) => (owner !== undefined && shares(owner) ? owner : []));
  const names = new Set<string | undefined>([...children, ...pools]);

  const providers = Array.from(names as Set<string>, (each): Provider => {
    const files = byOwner.get(each) ?? [];
    for (const [first, second] of groupBy(files, ({ format }) => format).values())
      if (second) throw invalid(second.file, `${first!.file} has the ${second.format} of ${quote(each)} too`);
    const { inventory, traits }: Reading['provider'] & object = Object.assign(
      {},
      ...files.map(({ provider }) => provider),
    );
    const aggregates = files.find(({ memberOf }) => memberOf)?.memberOf;
    const { uuid, parent } = known.get(each) ?? {};
    const warn = (message: string) => warnings.add(`provider ${each}`, message);
    if (files.length === 0) warn('no file describes it, so it has nothing to give');
    if (parent)
      return compact({
        name: each,
        uuid,
        parent: known.get(parent)?.name ?? parent,
        member_of: aggregates,
        inventory,
        traits,
      });
    if (!aggregates?.length) warn('no file puts it in an aggregate, so it serves no host');
    const others = traits!.filter((trait) => trait !== SHARING_TRAIT);
    return compact({ name: each, uuid, shared_with: aggregates ?? [], inventory, traits: others });
  });
  const rest = readings
    .filter((reading) => !names.has(ownerOf(reading)))
    .map((reading) =>
      known.has(reading.owner ?? '') ? { ...reading, owner: known.get(reading.owner!)!.name } : reading,
    );
  return { providers, rest };
}

/** A name may have dots, so the longest that is listed counts. */
function stemOf(file: string, known: ReadonlyMap<string, ListedProvider>): string {
  const parts = file.split('.');
  const stems = parts.map((_, at) => parts.slice(0, at + 1).join('.'));
  return stems.findLast((stem) => known.has(stem)) ?? shortName(file);
}

/** Nova knows a host by its provider's UUID. The one in `virsh capabilities` is only the machine's. */
export function withProviderUuids(hosts: Host[], readings: Reading[]): Host[] {
  const roots = readings.flatMap(({ providerList = [] }) => providerList.filter(({ parent }) => !parent));
  const find = hostFinder(hosts);
  const byHost = groupBy(roots, ({ name }) => find(name));
  return hosts.map((host) => {
    const alike = byHost.get(host.name) ?? [];
    const root = alike.length === 1 ? alike[0] : alike.find(({ name }) => name === host.name);
    return root ? { ...host, uuid: root.uuid } : host;
  });
}

/** With each host under the name that it has in the fleet. A fleet that stands alone cannot refer to a daemon's hosts. */
export function onHosts(
  found: Provider[],
  hosts: Host[],
  { standsAlone }: ImportOptions,
  warnings: Warnings,
): Provider[] {
  const [find, names] = [hostFinder(hosts), new Set(found.map(({ name }) => name))];
  const providers = found.map((each) =>
    each.parent === undefined || names.has(each.parent)
      ? each
      : { ...each, parent: find(each.parent) ?? each.parent },
  );
  if (!standsAlone) return providers;
  const byParent = groupBy(providers, ({ parent }) => parent);
  const kept = [undefined, ...hosts.map(({ name }) => name)].flatMap((name) => byParent.get(name) ?? []);
  const seen = new Set(kept);
  for (const { name } of seen) for (const child of byParent.get(name) ?? []) seen.add(child);
  for (const { name, parent } of providers.filter((each) => !seen.has(each)))
    warnings.add(`provider ${name}`, `no file gives its parent ${quote(parent!)}, so it is left out`);
  return [...seen];
}

/** Names a pool of disk in one of the aggregates that a host's files give. */
export function diskPoolFinder(providers: readonly Provider[]): (own: Reading[]) => string | undefined {
  const pools = providers.filter(({ inventory }) => inventory?.DISK_GB);
  const byAggregate = new Map(
    pools.flatMap(({ name, shared_with = [] }) => shared_with.map((uuid) => [uuid, name])),
  );
  return (own) =>
    own.flatMap(({ memberOf = [] }) => memberOf.flatMap((uuid) => byAggregate.get(uuid) ?? []))[0];
}

/** Placement knows an aggregate only by its UUID, so that is its name. */
export function placementAggregates(owned: Reading[], hosts: readonly Host[]): Aggregate[] {
  const names = new Set(hosts.map(({ name }) => name));
  const members = owned.flatMap(({ owner, memberOf = [] }) =>
    memberOf.map((uuid) => ({ uuid, host: owner! })),
  );
  const byUuid = groupBy(
    members.filter(({ host }) => names.has(host)),
    ({ uuid }) => uuid,
  );
  return Array.from(byUuid, ([name, same]) => ({ name, hosts: same.map(({ host }) => host) }));
}
