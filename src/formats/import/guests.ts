// Joins Nova's servers and libvirt's domains, by UUID, into guests to adopt.
import { isDeepStrictEqual } from 'node:util';
import { unlessEmpty } from '../../fleet/host-form.js';
import { invalid, quote } from '../../model/errors.js';
import type { Flavor, InlineFlavor } from '../../model/fleet.js';
import type { Host } from '../../model/host.js';
import type { Adoption } from '../../model/placement.js';
import { textMap, type Scalars } from '../../model/primitives.js';
import { compact } from '../../model/values.js';
import type { Domain, Reading, Server } from './findings.js';
import { hardwareAssignmentOf, specsOf } from './hardware-assignment.js';
import { hostFinder } from './host-names.js';
import { groupBy } from './values.js';
import type { Warn, Warnings } from './warnings.js';

/** The imported objects that guests refer to. */
interface Surroundings {
  hosts: Host[];
  /** There is no daemon that might have others. */
  hasAllHosts: boolean;
  /** By id and by name. */
  flavors: ReadonlyMap<string, Flavor>;
  /** A group's name, by its id and by the id of each member. */
  groups: ReadonlyMap<string, string>;
}

export function guestsOf(readings: Reading[], around: Surroundings, warnings: Warnings): Adoption[] {
  // Each listing may have a part of a server.
  const servers = new Map<string, Server>();
  for (const each of readings.flatMap((reading) => reading.servers ?? [])) {
    const earlier = servers.get(each.instance);
    const flavor = unlessEmpty(each.flavor) ?? earlier?.flavor ?? [];
    servers.set(each.instance, { ...earlier, ...each, flavor });
  }
  const dumps = groupBy(
    readings.filter(({ domain }) => domain),
    ({ domain }) => domain!.id,
  );
  const hosts = new Map(around.hosts.map((host) => [host.name, host]));
  const find = hostFinder(around.hosts);

  return [...new Set([...servers.keys(), ...dumps.keys()])].flatMap((instance): Adoption[] => {
    const warn = (message: string) => warnings.add(`guest ${instance}`, message);
    const server = servers.get(instance);
    const [dump, again] = dumps.get(instance) ?? [];
    if (again) throw invalid(again.file, `${dump!.file} has the domain ${quote(instance)} too`);
    const domain = dump?.domain;
    const word =
      server?.host ?? dump?.owner ?? (dump && hosts.size === 1 ? around.hosts[0]!.name : undefined);
    if (word === undefined) {
      const advice = server
        ? 'an administrator sees it with `server list --long`'
        : 'give --name, or a folder';
      warn(`no file names its host, so it is left out; ${advice}`);
      return [];
    }
    const name = find(word) ?? word;
    const host = hosts.get(name);
    if (!host && around.hasAllHosts) {
      warn(`its host ${quote(name)} is not in the list of hosts, so it is left out; --apply would keep it`);
      return [];
    }
    if (!host) warn(`its host ${quote(name)} is in none of the files, so the daemon must have it already`);
    if (dump?.owner !== undefined && dump.owner !== name && find(dump.owner) !== undefined) {
      throw invalid(
        dump.file,
        `it is taken to be of ${quote(dump.owner)}, but Nova has it on ${quote(name)}`,
      );
    }
    const flavor = flavorOf(server, domain, host, around.flavors, warn);
    if (flavor === undefined) return [];

    const specs = (typeof flavor === 'string' ? around.flavors.get(flavor) : flavor)?.extra_specs ?? {};
    if (!domain) warnOfUnknownHardware(specs, server!, warn);
    const group = around.groups.get(instance) ?? around.groups.get(server?.group ?? '');
    if (server?.group && !group)
      warn('its server group is in none of the files, so a move will not keep to it');
    const project = server?.project ?? domain?.project;
    if (server && project === undefined) {
      warn(
        "it has no project, so tenant isolation would strand it; add `server list --all-projects -c ID -c 'Project ID'`",
      );
    }
    const terms = server ?? { boot_from_volume: domain!.bootsFromVolume || undefined };
    const hardware = domain && hardwareAssignmentOf(domain, host, specs, warn);
    const image = server?.image ?? domain?.image;
    return [compact({ instance, ...terms, host: name, flavor, image, project, group, ...hardware })];
  });
}

function flavorOf(
  server: Server | undefined,
  domain: Domain | undefined,
  host: Host | undefined,
  flavors: Surroundings['flavors'],
  warn: Warn,
): InlineFlavor | string | undefined {
  const given = server?.flavor ?? [domain!.flavor.name ?? ''];
  const known = Array.isArray(given) ? given.map((word) => flavors.get(word)).find(Boolean) : given;
  // A flavor can be edited, or made again with other sizes, which its old guests do not follow.
  const { vcpus, ram, extra_specs } = domain?.flavor ?? known ?? {};
  const isOutdated =
    known &&
    (known.vcpus !== vcpus ||
      known.ram !== ram ||
      (extra_specs && !isDeepStrictEqual(textMap(extra_specs), textMap(known.extra_specs))));
  if (isOutdated)
    warn(`its domain and its flavor differ; the ${known === given ? 'flavor' : 'domain'} counts`);
  if (!Array.isArray(given)) return given;
  if (known && !isOutdated) return known.name;
  if (domain) {
    if (domain.flavor.disk === undefined)
      warn('a domain does not give the size of its disks, so none is counted');
    return compact({ ...domain.flavor, extra_specs: specsOf(domain, host) });
  }
  const which =
    given[0] === undefined ? 'no file names its flavor' : `its flavor ${quote(given[0])} is in no file`;
  warn(`${which}, so it is left out; add \`flavor list --all --long\``);
  return undefined;
}

function warnOfUnknownHardware(specs: Scalars, { image }: Server, warn: Warn): void {
  const properties = (typeof image === 'object' && image.properties) || {};
  const stated = (name: string) => specs[`hw:${name}`] ?? properties[`hw_${name}`];
  const isPinned =
    ['dedicated', 'mixed'].includes(`${stated('cpu_policy')}`) || Number(specs['resources:PCPU']) > 0;
  if (isPinned)
    warn('it is pinned, but no file gives its pins, so those CPUs are not protected; add `virsh dumpxml`');
  else if (stated('numa_nodes') ?? stated('mem_page_size')) {
    warn(
      'it has a NUMA topology, but no file gives its nodes, so they look freer than they are; add `virsh dumpxml`',
    );
  }
}
