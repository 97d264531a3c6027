// The fleet as it will be once a plan has been carried out.
import type { Allocation } from '../../model/placement.js';
import type { Plan } from '../../model/plans.js';
import type { MapHost } from '../map/hosts.js';

/** A moved guest is taken to need as much of its new host as it has of its present one. */
export function hostsAfter(hosts: readonly MapHost[], plan: Plan, guests: readonly Allocation[]): MapHost[] {
  const byName = new Map(hosts.map((host) => [host.name, host]));
  const charge = (name: string, { resources, allocations, host: home }: Allocation, sign: number) => {
    const host = byName.get(name);
    if (host === undefined) return;
    const amounts = allocations?.[home] ?? resources;
    const uses = [...host.resources].map(
      ([resource, use]) => [resource, { ...use, used: use.used + sign * (amounts[resource] ?? 0) }] as const,
    );
    byName.set(name, { ...host, guests: host.guests + sign, resources: new Map(uses) });
  };
  const byId = new Map(guests.map((guest) => [guest.instance, guest]));
  for (const { instance, from, to } of plan.moves) {
    const guest = byId.get(instance);
    if (guest === undefined) continue;
    charge(from, guest, -1);
    // One that is on its way is counted there already.
    if (guest.move?.placement.host !== to) charge(to, guest, 1);
  }
  return marked([...byName.values()], plan.hosts, 'disabled');
}

/** The hosts, with one mark on those that are named and none on the others. */
export function marked(
  hosts: readonly MapHost[],
  names: readonly string[],
  mark: 'disabled' | 'flagged',
): MapHost[] {
  const named = new Set(names);
  const flags = [mark === 'flagged' ? 'at_risk' : mark];
  return hosts.map((host) => ({
    ...host,
    ...(named.has(host.name) ? { conditions: [mark], flags } : { conditions: [], flags: [] }),
  }));
}
