// `billet import --apply`. A second run changes only what the files now say differently.
import type { Imported } from '../../formats/import/assemble.js';
import { Host } from '../../model/host.js';
import { compact } from '../../model/primitives.js';
import type { Listed } from '../../model/results.js';
import { adoptAll, reportAdoptions } from '../adoption.js';
import { listAll, type Caller } from '../caller.js';
import { applyItems } from '../fleet-items.js';
import { show } from '../terminal.js';
import { describeCounts, describeDone } from '../views/words.js';
import { importedItems } from './items.js';

export async function send(
  caller: Caller,
  { fleet, guests }: Imported,
  flags: { json?: boolean },
): Promise<void> {
  const names = fleet.hosts?.map(({ name }) => name);
  const known = new Map(
    (names ? await listAll(caller, 'hosts', { names }) : []).map((host) => [host.name, host]),
  );
  const hosts = fleet.hosts?.map((host) =>
    known.has(host.name) ? laidOver(known.get(host.name)!, host) : host,
  );
  const applied = await applyItems(caller, importedItems({ ...fleet, hosts }));
  const adopted = await adoptAll(caller, guests, 'the guests');
  show({ applied, adopted }, flags, () => [
    `Applied ${describeCounts(applied)}.`,
    ...(guests.length > 0 ? [describeDone('Adopted', adopted, 'guest')] : []),
  ]);
  await reportAdoptions(caller, guests, adopted);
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
