// `billet import --apply`. A second run changes only what the files now say differently.
import type { Imported } from '../../../formats/import/assemble.js';
import type { Fleet } from '../../../model/fleet.js';
import { Host } from '../../../model/host.js';
import { compact } from '../../../model/values.js';
import type { Listed, ListKind } from '../../../model/results.js';
import { adoptAll, reportAdoptions } from '../../support/adoption.js';
import { listAll, type Caller } from '../../support/caller.js';
import { applyItems, warningsAbout } from '../../support/fleet-items.js';
import { nodesFinder } from '../../support/host-names.js';
import { show, warn } from '../../support/terminal.js';
import { describeCounts, describeDone } from '../../views/words.js';
import { importedItems } from './items.js';

export async function send(caller: Caller, imported: Imported, flags: { json?: boolean }): Promise<void> {
  const { guests } = imported;
  const items = importedItems(await laidOverDaemon(caller, imported));
  warn(warningsAbout(items));
  const applied = await applyItems(caller, items);
  const adopted = await adoptAll(caller, guests, 'the guests');
  show({ applied, adopted }, flags, () => [
    `Applied ${describeCounts(applied)}.`,
    ...(guests.length > 0 ? [describeDone('Adopted', adopted, 'guest')] : []),
  ]);
  await reportAdoptions(caller, guests, adopted);
}

/** The imported fleet, with what the daemon has and the files cannot know. */
export async function laidOverDaemon(caller: Caller, { fleet, partialAggregates }: Imported): Promise<Fleet> {
  // A file may name by its service a host that the daemon has.
  const nodesOf = await nodesFinder(caller, fleet.hosts?.map(({ name }) => name) ?? []);
  const nodes = fleet.hosts?.flatMap((host) => nodesOf(host.name).map((name) => ({ ...host, name })));
  const oldHosts = await byName(caller, 'hosts', new Set(nodes?.map(({ name }) => name)));
  const oldAggregates = await byName(caller, 'aggregates', partialAggregates);
  const hosts = nodes?.map((host) =>
    oldHosts.has(host.name) ? laidOver(oldHosts.get(host.name)!, host) : host,
  );
  const imported = new Set(hosts?.flatMap(({ name, service = name }) => [name, service]));
  const aggregates = fleet.aggregates?.map((aggregate) => {
    const { availability_zone, metadata, hosts: members = [] } = oldAggregates.get(aggregate.name) ?? {};
    const others = members.filter((member) => !imported.has(member));
    return compact({
      availability_zone,
      metadata,
      ...aggregate,
      hosts: [...others, ...(aggregate.hosts ?? [])],
    });
  });
  return compact({ ...fleet, hosts, aggregates });
}

async function byName<K extends ListKind>(caller: Caller, kind: K, names: ReadonlySet<string>) {
  const items = names.size > 0 ? await listAll(caller, kind, { names: [...names] }) : [];
  return new Map(items.map((item) => [item.name, item]));
}

/** `apply` replaces a host whole, which would lose the labels, taints and devices that no import can know. */
function laidOver(listed: Listed<'hosts'>, host: Host): Host {
  const old = Object.fromEntries(
    Object.entries(listed).filter(([field]) => field in Host.properties),
  ) as Host;
  const { VCPU, PCPU, ...others } = old.inventory ?? {};
  // A list of hosts has no word on dedicated CPUs.
  const statesCpus = host.numa ?? host.inventory?.PCPU;
  return compact({
    ...old,
    disabled_reason: host.enabled === undefined ? old.disabled_reason : undefined,
    ...host,
    inventory: { ...(statesCpus ? others : old.inventory), ...host.inventory },
    labels: { ...old.labels, ...host.labels },
    traits: [...(old.traits ?? []), ...(host.traits ?? [])],
  });
}
