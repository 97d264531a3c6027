// The engine's plain twin. It shares no code with src/, keeps no cache and scans every host for every instance.
import { choose } from './choice.js';
import { stepsFor } from './filters.js';
import { guestOf } from './guest.js';
import { seatOf } from './numa.js';
import { memberDomains } from './steering.js';
import { weigh } from './weighers.js';

export class ReferenceScheduler {
  /** A map keeps its keys in the order first set, which for hosts is the order of registration. */
  fleet = { hosts: new Map(), aggregates: new Map(), server_groups: new Map(), datasets: new Map() };
  claims = new Map();

  /** `policy` must have every option. */
  constructor(
    readonly policy,
    readonly now,
  ) {}

  apply({ fleet }) {
    for (const [kind, objects] of Object.entries(structuredClone(fleet))) {
      for (const object of objects) this.fleet[kind].set(object.name, object);
    }
  }

  remove({ hosts }) {
    const kept = (names) => names.filter((name) => !hosts.includes(name));
    for (const name of hosts) this.fleet.hosts.delete(name);
    for (const each of this.fleet.aggregates.values()) each.hosts = kept(each.hosts);
    for (const each of this.fleet.datasets.values()) each.cached_on = kept(each.cached_on);
  }

  release({ instances }) {
    for (const id of instances) this.claims.delete(id);
  }

  confirm({ instances }) {
    this.lapse();
    for (const id of instances) {
      if (this.claims.has(id))
        Object.assign(this.claims.get(id), { isBuilding: false, expiresAt: undefined });
    }
  }

  /**
   * Gives `{ placements }`, or `{ removed }` with the [step, count] of each step that removed hosts.
   * Where the rules allow several hosts, it takes the ones of the placements `seen`.
   */
  schedule(request, seen = []) {
    this.lapse();
    const placements = [];
    const isHeld = request.hold_ms !== undefined;
    const expiresAt = isHeld ? this.now() + request.hold_ms : undefined;
    for (const [at, instance] of request.instances.entries()) {
      const { found, removed } = this.find(request, seen[at]);
      if (!found) {
        this.release(request);
        return { removed };
      }
      const placement = { instance, ...found, ...(isHeld && { expires_at: expiresAt }) };
      this.claims.set(instance, { request, placement, expiresAt, isBuilding: true });
      placements.push(placement);
    }
    for (const id of request.instances) this.claims.get(id).isBuilding = isHeld;
    if (request.dry_run) this.release(request);
    return { placements };
  }

  private lapse() {
    for (const [id, { expiresAt }] of this.claims) if (expiresAt <= this.now()) this.claims.delete(id);
  }

  private find(request, seen) {
    const { policy } = this;
    const { alternates = 0 } = request;
    const hosts = this.hosts();
    const guest = guestOf(request);
    const group = this.fleet.server_groups.get(request.group);
    const situation = { request, guest, policy, hosts, group, members: group && memberDomains(hosts, group) };

    let left = hosts;
    const removed = [];
    for (const [name, passes] of stepsFor(situation)) {
      const before = left.length;
      left = left.filter(passes);
      if (left.length < before) removed.push([name, before - left.length]);
    }
    if (left.length === 0) return { removed };

    const [{ host, weight }, ...others] = choose(weigh(left, situation), alternates, policy, seen);
    const found = { host: host.name, weight, resources: guest.resources, ...seatOf(guest, host, policy) };
    return { found: alternates > 0 ? { ...found, alternates: others.map((each) => each.host.name) } : found };
  }

  /** Each host with all that the rest of the fleet says of it. */
  private hosts() {
    const { aggregates, datasets } = this.fleet;
    const byHost = (objects, namesOf) => {
      const lists = new Map();
      for (const each of objects.values()) {
        for (const name of namesOf(each)) lists.set(name, [...(lists.get(name) ?? []), each]);
      }
      return (name) => lists.get(name) ?? [];
    };
    const claimsOn = byHost(this.claims, ({ placement }) => [placement.host]);
    const aggregatesOf = byHost(aggregates, ({ hosts }) => hosts);
    const cachesOn = byHost(datasets, ({ cached_on }) => cached_on);
    return [...this.fleet.hosts.values()].map((host) => {
      const { name, inventory, enabled, up, traits, labels, taints, numa, devices, stats, metrics } = host;
      const own = aggregatesOf(name);
      return {
        ...{ name, inventory, enabled, up, traits, labels, taints, numa, devices, stats, metrics },
        hypervisor_version: host.hypervisor_version,
        claims: claimsOn(name),
        placements: claimsOn(name).map(({ placement }) => placement),
        zone: own.find((each) => each.availability_zone)?.availability_zone ?? 'nova',
        valuesOf: (key) => own.flatMap(({ metadata }) => metadata?.[key] ?? []),
        caches: cachesOn(name).map((dataset) => dataset.name),
        hasThreads: numa?.some((node) => node.siblings) ?? false,
        isolatesCores: host.isolate_cores ?? this.policy.isolate_cores,
      };
    });
  }
}
