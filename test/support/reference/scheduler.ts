// The engine's plain twin. It shares no code with src/, keeps no cache and scans every host for every instance.
import { choose } from './choice.js';
import { stepsFor } from './filters.js';
import { guestOf } from './guest.js';
import { seatOf } from './numa.js';
import { membersOf } from './steering.js';
import { weigh } from './weighers.js';

export class ReferenceScheduler {
  /** A map keeps its keys in the order first set, which for hosts is the order of registration. */
  fleet = { hosts: new Map(), aggregates: new Map(), server_groups: new Map(), datasets: new Map() };
  claims = new Map();
  /** The second claims of moving guests. */
  arrivals = new Map();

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
    for (const id of instances) for (const each of [this.claims, this.arrivals]) each.delete(id);
  }

  confirm({ instances }) {
    this.lapse();
    for (const id of instances) {
      if (this.arrivals.has(id)) this.claims.set(id, this.arrivals.get(id));
      this.arrivals.delete(id);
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

  revert({ instances }) {
    this.lapse();
    for (const id of instances)
      if (!this.arrivals.delete(id) && this.claims.get(id)?.isBuilding) this.claims.delete(id);
  }

  /** Migrates, evacuates or resizes a guest that is neither held nor moving. Answers as `schedule` does. */
  move({ instance, kind, flavor, among, ignore_hosts, alternates, dry_run }, seen = []) {
    this.lapse();
    const own = this.claims.get(instance);
    // The guest keeps what it asked of its hosts, but not which hosts it asked for.
    const kept = { ...own.request, flavor: flavor ?? own.request.flavor, force_hosts: undefined };
    const peers = kept.hints?.same_host?.filter((id) => this.claims.has(id));
    const hints = { ...kept.hints, same_host: peers?.length ? peers : undefined };
    const mayStay = kind === 'resize' && this.policy.allow_resize_to_same_host;
    const request = { ...kept, hints, among, ignore_hosts, alternates };
    const { found, removed } = this.find(
      request,
      seen[0],
      instance,
      mayStay ? undefined : own.placement.host,
    );
    if (!found) return { removed };
    const placement = { instance, ...found };
    if (!dry_run) this.arrivals.set(instance, { request: kept, placement, isBuilding: false });
    return { placements: [placement] };
  }

  private lapse() {
    for (const [id, { expiresAt }] of this.claims) if (expiresAt <= this.now()) this.claims.delete(id);
  }

  private find(request, seen, own?, avoided?) {
    const { policy } = this;
    const { alternates = 0 } = request;
    const hosts = this.hosts();
    const guest = guestOf(request);
    const group = this.fleet.server_groups.get(request.group);
    const situation = {
      request,
      guest,
      policy,
      hosts,
      group,
      avoided,
      ...(group && membersOf(hosts, group, own)),
    };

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
    const claimsOn = byHost([...this.claims.values(), ...this.arrivals.values()], ({ placement }) => [
      placement.host,
    ]);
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
