// Joins Nova's servers with Placement's consumers. Nova says what a guest is, and Placement what it holds.
//
// While a server migrates or is resized, Placement has the server on the destination, and its migration on the
// source. While it is evacuated, the server is on both.
import { MOVING_STATUSES } from '../formats/import/openstack/servers.js';
import type { Aggregate, Flavor, Image, InlineFlavor } from '../model/fleet.js';
import type { Host } from '../model/host.js';
import type { MoveKind } from '../model/placement.js';
import { compact } from '../model/values.js';
import { sumOf } from '../model/provider.js';
import type { Finding, GuestState, Site } from '../model/sync.js';
import type { NovaGroup } from './catalog.js';
import type { Share } from './consumers.js';
import type { Server } from './servers.js';

export interface Migration {
  uuid: string;
  migration_type: string;
  status: string;
}

export interface Sources {
  servers: ReadonlyMap<string, Server>;
  consumers: ReadonlyMap<string, Share[]>;
  /** By server, for those that are moving. */
  migrations: ReadonlyMap<string, Migration>;
  hosts: readonly Host[];
  aggregates: readonly Aggregate[];
  flavors: readonly Flavor[];
  images: readonly Image[];
  groups: readonly NovaGroup[];
}

/** Where Nova and Placement disagree. They are read one after the other, so it may only be a change under way. */
export interface Discrepancy {
  finding: Finding;
  /** Takes up the room that Placement will give to nobody. */
  standIn?: GuestState;
}

const STAND_IN_OWNER = 'placement';

export const isMoving = ({ status }: Server): boolean => MOVING_STATUSES.includes(status);
export const isAtRest = (server: Server): boolean =>
  !server.task && server.status !== 'BUILD' && !isMoving(server);

export class GuestList {
  readonly guests: GuestState[] = [];
  /** Servers that hold nothing, and are not about to. */
  readonly hostless: string[] = [];
  /** Servers on a host that the reading does not have. */
  readonly unplaced: string[] = [];
  readonly discrepancies: Discrepancy[] = [];
  readonly #groupOf: ReadonlyMap<string, string>;
  readonly #zoneOf: ReadonlyMap<string, string | undefined>;
  readonly #images: ReadonlySet<string>;
  readonly #accounted = new Set<Share>();

  constructor(private readonly sources: Sources) {
    const { servers, consumers, groups, aggregates, hosts, images } = sources;
    this.#groupOf = new Map(
      groups.flatMap(({ id, members }) => members.map((member) => [member, id] as const)),
    );
    const zones = new Map(
      aggregates.flatMap(({ availability_zone: zone, hosts = [] }) =>
        zone ? hosts.map((host) => [host, zone] as const) : [],
      ),
    );
    this.#zoneOf = new Map(hosts.map(({ name, service = name }) => [name, zones.get(service)]));
    this.#images = new Set(images.map(({ name }) => name));
    for (const [id, server] of servers) this.#add(id, server);
    for (const [consumer, shares] of consumers)
      for (const share of shares) if (!this.#accounted.has(share)) this.#addOrphan(consumer, share);
  }

  #add(id: string, server: Server): void {
    const { source, destination, kind } = this.#sharesOf(id, server);
    const host = source?.host ?? server.node;
    if (host === undefined) {
      if (isAtRest(server)) this.hostless.push(id);
      return;
    }
    if (!this.#zoneOf.has(host)) return void this.unplaced.push(id);
    for (const share of [source, destination]) if (share) this.#accounted.add(share);
    if (!source && isAtRest(server)) {
      const message = 'Placement holds nothing for it here; see `nova-manage placement heal_allocations`';
      this.discrepancies.push({ finding: { kind: 'missing_allocation', instance: id, host, message } });
    }

    const image = server.image && (this.#images.has(server.image) ? server.image : { name: server.image });
    // Nova gives one topology: the destination's once a resize waits for confirmation.
    const hasArrived = destination && (server.status === 'VERIFY_RESIZE' || server.node !== host);
    const siteOf = (at: string, share: Share | undefined, hasPins: boolean): Site => ({
      host: at,
      flavor: kind === 'resize' ? this.#flavorFor(share!, server) : server.flavor,
      image,
      allocations: share?.allocations,
      numa: hasPins && server.numa?.length ? server.numa : undefined,
    });
    const move = destination && {
      kind: kind!,
      ...compact(siteOf(destination.host!, destination, hasArrived!)),
    };
    this.guests.push(
      compact({
        instance: id,
        ...siteOf(host, source, !hasArrived && server.node === host),
        boot_from_volume: image === undefined,
        project: server.project,
        // If Nova does not say whether it asked for its zone, it is safest to keep it there.
        availability_zone: server.isZoneAsked
          ? (server.zone ?? (false as const))
          : (this.#zoneOf.get(host) ?? server.zone),
        group: this.#groupOf.get(id),
        hints: server.hints,
        // Nova may be choosing a destination, for which billet has already opened a move.
        move: move ?? (isAtRest(server) ? (false as const) : undefined),
      }),
    );
  }

  #sharesOf(id: string, server: Server): { source?: Share; destination?: Share; kind?: MoveKind } {
    const { consumers, migrations } = this.sources;
    const onHosts = (consumer = '') =>
      consumers.get(consumer)?.filter(({ host }) => host !== undefined) ?? [];
    const own = onHosts(id);
    const migration = migrations.get(id);
    const [left] = onHosts(migration?.uuid);
    if (left)
      return {
        source: left,
        destination: own[0],
        kind: migration!.migration_type === 'resize' ? 'resize' : 'migrate',
      };
    const source = own.find(({ host }) => host === server.node);
    if (isAtRest(server)) return { source };
    // It is being built, unshelved or evacuated, and Placement is the first to know where.
    const elsewhere = own.find((share) => share !== source);
    return source && server.status === 'REBUILD'
      ? { source, destination: elsewhere, kind: 'evacuate' }
      : { source: source ?? elsewhere };
  }

  /** Nova shows only one of a resize's two flavors. The other is known by its size. */
  #flavorFor({ allocations }: Share, server: Server): InlineFlavor {
    const size = sizeOf(allocations);
    const fits = ({ vcpus, ram }: InlineFlavor) => vcpus === size.vcpus && ram === size.ram;
    const alike = [server.flavor, ...this.sources.flavors].filter(fits);
    return alike.find(({ disk }) => disk === size.disk) ?? alike[0] ?? size;
  }

  #addOrphan(consumer: string, { host, allocations }: Share): void {
    const server = this.sources.servers.get(consumer);
    if (server && !isAtRest(server)) return;
    const amounts = Object.entries(sumOf(Object.values(allocations))).map(
      ([name, amount]) => `${amount} ${name}`,
    );
    const where = host === undefined ? `on ${Object.keys(allocations).join(', ')}` : 'here';
    const cause = server ? `its server is on ${server.node ?? 'no host'}` : 'there is no such server';
    const message = `Placement holds ${amounts.sort().join(', ')} ${where}, but ${cause}`;
    const finding = compact({ kind: 'orphan_allocation' as const, instance: consumer, host, message });
    this.discrepancies.push({
      finding,
      standIn: host === undefined ? undefined : standIn(consumer, host, allocations),
    });
  }
}

function sizeOf(allocations: Share['allocations']): InlineFlavor {
  const { VCPU = 0, PCPU = 0, MEMORY_MB = 0, DISK_GB = 0 } = sumOf(Object.values(allocations));
  return { vcpus: VCPU + PCPU || 1, ram: MEMORY_MB || 1, disk: DISK_GB };
}

/** It is bound to its host, since no plan could move it. */
function standIn(consumer: string, host: string, allocations: Share['allocations']): GuestState {
  const matchFields = [{ key: 'metadata.name', operator: 'In' as const, values: [host] }];
  return {
    instance: `${consumer}@${host}`,
    host,
    flavor: sizeOf(allocations),
    allocations,
    owner: STAND_IN_OWNER,
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchFields }] },
      },
    },
  };
}
