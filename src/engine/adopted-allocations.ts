// Which providers a guest that already runs draws on.
import type { Guest } from '../filters/request.js';
import { withProviders } from '../fleet/charge.js';
import { notFound } from '../model/errors.js';
import type { Adoption } from '../model/placement.js';
import { remainder, sumOf, type Allocations } from '../model/provider.js';
import type { GuestSpec, HardwareAssignment } from '../model/records.js';
import { requestBeyondHost } from '../providers/flavor-groups.js';
import { HostProvider } from '../providers/host-provider.js';
import { ProviderFit } from '../providers/provider-fit.js';
import type { Core } from './core.js';

/** Stated `allocations` are the truth, and replace what the flavor asks for. */
export function withAllocations(
  core: Core,
  { allocations }: Pick<Adoption, 'allocations'>,
  guest: Guest,
  row: number,
  hardware: HardwareAssignment | undefined,
): { spec: GuestSpec; seat: HardwareAssignment | undefined } {
  const { hosts, providers } = core.state;
  if (allocations === undefined)
    return { spec: guest.spec, seat: withProviders(hardware, likelyAllocations(core, guest, row)) };

  const others = Object.entries(allocations).filter(([name]) => name !== hosts.names[row]);
  for (const [name] of others)
    if (!providers.get(name) && !hosts.rows.has(name)) throw notFound('allocations', 'provider', name);
  // The ledger adds the idle siblings itself.
  const resources = remainder(sumOf(Object.values(allocations)), [{ PCPU: hardware?.idleCpus.length ?? 0 }]);
  const drawn = others.length > 0 ? structuredClone(Object.fromEntries(others)) : undefined;
  return { spec: { ...guest.spec, resources }, seat: withProviders(hardware, drawn) };
}

/** What placing it now would take. If it does not fit, each class is on the first provider that has any. */
function likelyAllocations(core: Core, guest: Guest, row: number): Allocations | undefined {
  const { hosts, providers } = core.state;
  if (providers.reachOf(row).length === 0) return undefined;
  const { groups, traitsOfHost } = guest.parsed;
  const request = requestBeyondHost(groups, guest.spec.resources, traitsOfHost, providers);
  const fit = request && new ProviderFit(request, hosts, providers);
  if (fit === undefined || fit.passes(row)) return fit?.assign(row, undefined)?.providers;
  const host = new HostProvider(hosts, row);
  const drawn = new Map<string, Record<string, number>>();
  for (const [resource, amount] of Object.entries(guest.spec.resources)) {
    const { name } = [host, ...providers.reachOf(row)].find((each) => each.limit(resource) > 0) ?? host;
    if (name !== host.name) drawn.set(name, { ...drawn.get(name), [resource]: amount });
  }
  return drawn.size > 0 ? Object.fromEntries(drawn) : undefined;
}
