// A cloud's hosts, aggregates, providers and groups, in billet's terms.
import { unlessEmpty } from '../fleet/host-form.js';
import { nativeGuests } from '../formats/import/host.js';
import { groupBy } from '../formats/import/values.js';
import type { Aggregate, ServerGroup } from '../model/fleet.js';
import type { Host } from '../model/host.js';
import { PositiveAmount } from '../model/primitives.js';
import { compact, compareText } from '../model/values.js';
import type { Provider } from '../model/provider.js';
import type { ComputeService, Hypervisor, NovaAggregate, NovaGroup } from './catalog.js';
import type { Providers, ResourceProvider } from './providers.js';

export function hostsOf(
  hypervisors: Hypervisor[],
  services: ComputeService[],
  { byUuid }: Providers,
): Host[] {
  const serviceOf = new Map(services.map((service) => [service.host, service]));
  // A host that was reinstalled can leave a second hypervisor of its name, of which Placement knows nothing.
  const named = groupBy(hypervisors, (hypervisor) => hypervisor.hypervisor_hostname);
  return Array.from(named, ([name, same]) => {
    const hypervisor = same.find(({ id }) => byUuid.has(id)) ?? same[0]!;
    const { id, hypervisor_type, hypervisor_version, host_ip, cpu_info } = hypervisor;
    const service = serviceOf.get(hypervisor.service.host);
    const { inventory = {}, traits = [] } = byUuid.get(id) ?? {};
    return compact({
      name,
      service: hypervisor.service.host === name ? undefined : hypervisor.service.host,
      uuid: id,
      host_ip: host_ip ?? undefined,
      enabled: service?.status === 'enabled',
      disabled_reason: service?.disabled_reason ?? undefined,
      up: service?.state === 'up',
      forced_down: service?.forced_down ?? false,
      inventory,
      traits,
      hypervisor_type,
      hypervisor_version,
      supported_instances: nativeGuests(cpu_info?.arch, hypervisor_type, () => {}),
      cpu_info: unlessEmpty(cpu_info),
    });
  });
}

/** Nova lets an aggregate name a service that has no hypervisor. */
export function aggregatesOf(aggregates: NovaAggregate[], hosts: readonly Host[]): Aggregate[] {
  const services = new Set(hosts.map(({ name, service = name }) => service));
  return aggregates.map(({ name, availability_zone, hosts: members, metadata }) =>
    compact({
      name,
      availability_zone: availability_zone || undefined,
      hosts: members.filter((member) => services.has(member)).sort(),
      metadata,
    }),
  );
}

/** A group goes by its UUID, since projects often choose the same name. */
export function groupsOf(groups: NovaGroup[]): ServerGroup[] {
  return groups.map(({ id, policy, rules }) => {
    // Nova sets no bound, and one group that billet refuses would fail the whole reading.
    const most = Math.min(Number(rules?.max_server_per_host), PositiveAmount.maximum!);
    return compact({ name: id, policy, rules: most ? { max_server_per_host: most } : undefined });
  });
}

/** The providers that hosts can draw on, parents first, and the aggregates of theirs that only Placement has. */
export async function providersOf(providers: Providers, hosts: readonly Host[], known: NovaAggregate[]) {
  const { byUuid } = providers;
  const hostNames = new Map(hosts.map(({ uuid, name }) => [uuid, name]));
  const aggregateNames = new Map(known.map(({ uuid, name }) => [uuid, name]));
  const depthOf = ({ parent_provider_uuid: parent }: ResourceProvider): number =>
    byUuid.has(parent!) ? 1 + depthOf(byUuid.get(parent!)!) : 0;
  const others = [...byUuid.values()]
    .filter(({ uuid }) => !hostNames.has(uuid))
    .sort((a, b) => depthOf(a) - depthOf(b) || compareText(a.name, b.name));

  const names = new Map(hostNames);
  const listed: Provider[] = [];
  const aggregates: Aggregate[] = [];
  for (const { uuid, name, parent_provider_uuid, inventory, traits, sharedWith } of others) {
    const parent = names.get(parent_provider_uuid ?? '');
    if (parent === undefined && !sharedWith) continue;
    const shared = parent === undefined ? sharedWith : undefined;
    for (const aggregate of shared?.filter((each) => !aggregateNames.has(each)) ?? []) {
      aggregateNames.set(aggregate, aggregate);
      const members = (await providers.membersOf(aggregate)).flatMap((member) => hostNames.get(member) ?? []);
      aggregates.push({ name: aggregate, hosts: members.sort() });
    }
    names.set(uuid, name);
    const shared_with = shared?.map((each) => aggregateNames.get(each)!);
    listed.push(compact({ name, uuid, parent, shared_with, inventory, traits }));
  }
  return { providers: listed, aggregates };
}
