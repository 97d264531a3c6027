// Reads a cloud again and again, and only ever reads. After the first time it asks for what has changed, where the
// APIs allow. A reading is given whole or not at all.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Fleet, Image } from '../model/fleet.js';
import type { Finding, GuestState } from '../model/sync.js';
import {
  readAggregates,
  readFlavors,
  readGroups,
  readHypervisors,
  readImages,
  readServices,
} from './catalog.js';
import type { Cloud } from './cloud.js';
import { consumersOf, type Share } from './consumers.js';
import { aggregatesOf, groupsOf, hostsOf, providersOf } from './fleet.js';
import { GuestList, isAtRest, isMoving, type Discrepancy, type Migration } from './guests.js';
import { eachAtOnce } from './http.js';
import { Providers, type ResourceProvider } from './providers.js';
import { Servers, type Server } from './servers.js';

export interface CloudReading {
  fleet: Fleet;
  guests: GuestState[];
  /** Servers that exist, but that cannot be described now. */
  unplaced: string[];
  /** Servers that are known to hold nothing. */
  gone: string[];
  findings: Finding[];
  /** Whether every server was read again. */
  isFull: boolean;
}

export interface MirrorOptions {
  /** How often to read every server and allocation again: an archived row or a deleted allocation shows no change. */
  fullEveryMs?: number;
  /** The wait before a second look at a new discrepancy. */
  secondLookMs?: number;
}

const HOUR_MS = 3_600_000;
const NUMA_SETTING = /^(hw[:_](cpu_policy|numa_nodes|mem_page_size|pmem)|resources:PCPU)$/;

export class Mirror {
  readonly #servers: Servers;
  readonly #providers: Providers;
  #images = new Map<string, Image | undefined>();
  #suspects = new Set<string>();
  /** The ids of the orphans' stand-ins in the last reading, and of those that the daemon may still have. */
  #standIns = { current: new Set<string>(), ended: new Set<string>() };
  #fullAtMs = -Infinity;
  /** A full reading that fails is tried again, but need not list every server again. */
  #listedAtMs = -Infinity;

  constructor(
    private readonly cloud: Cloud,
    private readonly options: MirrorOptions = {},
  ) {
    this.#servers = new Servers(cloud);
    this.#providers = new Providers(cloud);
  }

  /** A discrepancy counts once two passes in a row have seen it. */
  async read(): Promise<CloudReading> {
    const { fullEveryMs = HOUR_MS, secondLookMs = 1000 } = this.options;
    const isDue = (lastMs: number) => performance.now() - lastMs >= fullEveryMs;
    const isFull = isDue(this.#fullAtMs);
    let pass = await this.#pass(isFull, isFull && isDue(this.#listedAtMs));
    if (pass.hasNewSuspects) {
      await sleep(secondLookMs);
      pass = await this.#pass(false, false);
    }
    const { reading } = pass;
    if (isFull) this.#fullAtMs = performance.now();
    return { ...reading, isFull };
  }

  /** Says that the daemon has the last reading, so the next need not repeat its deletions. */
  delivered(): void {
    this.#servers.deleted.clear();
    this.#standIns.ended.clear();
  }

  async #pass(isFull: boolean, listsAll: boolean) {
    const { cloud } = this;
    // First, since it is refused to all but an administrator.
    const hypervisors = await readHypervisors(cloud);
    await this.#servers.refresh(listsAll);
    if (listsAll) this.#listedAtMs = performance.now();
    const servers = this.#servers.byId;
    const nodes = new Map(hypervisors.map(({ id, hypervisor_hostname }) => [id, hypervisor_hostname]));
    await this.#providers.refresh((provider) => isFull || this.#mayHaveLost(provider, nodes));
    // After the servers, so that each one's group is there.
    const groups = await readGroups(cloud);
    const [novaAggregates, flavors] = [await readAggregates(cloud), await readFlavors(cloud)];
    const images = await this.#readImages(isFull);
    const hosts = hostsOf(hypervisors, await readServices(cloud), this.#providers);
    const { providers, aggregates: pools } = await providersOf(this.#providers, hosts, novaAggregates);
    const aggregates = [...aggregatesOf(novaAggregates, hosts), ...pools];
    const consumers = consumersOf(this.#providers, hosts, providers);
    const migrations = await this.#readMigrations(consumers);
    await this.#readTopologies(consumers);

    const list = new GuestList({
      servers,
      consumers,
      migrations,
      hosts,
      aggregates,
      flavors,
      images,
      groups,
    });
    const keyOf = ({ finding: { kind, instance, host } }: Discrepancy) => `${kind} ${instance} ${host}`;
    const confirmed = list.discrepancies.filter((each) => this.#suspects.has(keyOf(each)));
    this.#suspects = new Set(list.discrepancies.map(keyOf));
    const standIns = confirmed.flatMap(({ standIn }) => standIn ?? []);
    this.#noteStandIns(standIns);
    const reading = {
      fleet: { hosts, aggregates, flavors, images, server_groups: groupsOf(groups), providers },
      guests: list.guests.concat(standIns),
      unplaced: list.unplaced,
      gone: list.hostless.concat([...this.#servers.deleted, ...this.#standIns.ended]),
      findings: confirmed.map(({ finding }) => finding),
    };
    return { reading, hasNewSuspects: confirmed.length < list.discrepancies.length };
  }

  /** One that has ended is named as gone, or many at once would look like a reading of the wrong cloud. */
  #noteStandIns(standIns: readonly GuestState[]): void {
    const current = new Set(standIns.map(({ instance }) => instance));
    const earlier = [...this.#standIns.current, ...this.#standIns.ended];
    this.#standIns = { current, ended: new Set(earlier.filter((id) => !current.has(id))) };
  }

  /** Whether it has an allocation that may have been deleted since: any but that of a server at rest on its host. */
  #mayHaveLost(
    { allocations, root_provider_uuid, sharedWith }: ResourceProvider,
    nodes: Map<string, string>,
  ): boolean {
    const node = nodes.get(root_provider_uuid);
    for (const consumer of allocations.keys()) {
      const server = this.#servers.byId.get(consumer);
      if (!server?.node || !isAtRest(server) || (!sharedWith && server.node !== node)) return true;
    }
    return false;
  }

  /** Again only when a server names one that is new. One that was deleted is remembered as such. */
  async #readImages(isFull: boolean): Promise<Image[]> {
    const named = new Set<string>();
    for (const { image } of this.#servers.byId.values()) if (image !== undefined) named.add(image);
    if (isFull || [...named].some((id) => !this.#images.has(id))) {
      const images = (await this.cloud.offers('image')) ? await readImages(this.cloud) : [];
      this.#images = new Map(Array.from(named, (id) => [id, undefined]));
      for (const image of images) this.#images.set(image.name, image);
    }
    return [...this.#images.values()].filter((image) => image !== undefined);
  }

  async #readMigrations(consumers: ReadonlyMap<string, Share[]>): Promise<Map<string, Migration>> {
    const migrations = new Map<string, Migration>();
    await eachAtOnce(this.#serversWhere(isMoving), async ([id]) => {
      const newestFirst = await this.cloud.get<Migration[]>(
        'compute',
        `/os-migrations?instance_uuid=${id}`,
        'migrations',
      );
      const [latest] = newestFirst.filter(({ uuid }) => consumers.has(uuid));
      if (latest) migrations.set(id, latest);
    });
    return migrations;
  }

  /** Until a server is built or resized, Nova has only the topology that it asked for. */
  async #readTopologies(consumers: ReadonlyMap<string, Share[]>): Promise<void> {
    const known = new Map<object | undefined, boolean>();
    const asksForNuma = (settings: object | undefined) =>
      known.get(settings) ??
      known
        .set(
          settings,
          Object.keys(settings ?? {}).some((key) => NUMA_SETTING.test(key)),
        )
        .get(settings)!;
    const isWanted = (server: Server, id: string) =>
      server.numa === undefined &&
      server.node !== undefined &&
      server.status !== 'BUILD' &&
      !/^(resize_|spawning|rebuild)/.test(server.task ?? '') &&
      (asksForNuma(server.flavor.extra_specs) ||
        asksForNuma(this.#images.get(server.image ?? '')?.properties) ||
        Boolean(
          consumers.get(id)?.some(({ allocations }) => Object.values(allocations).some(({ PCPU }) => PCPU)),
        ));
    await eachAtOnce(this.#serversWhere(isWanted), ([id, server]) => this.#servers.readTopology(id, server));
  }

  *#serversWhere(isWanted: (server: Server, id: string) => boolean): Iterable<[string, Server]> {
    for (const entry of this.#servers.byId) if (isWanted(entry[1], entry[0])) yield entry;
  }
}
