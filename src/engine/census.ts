import { providerUse, resourceUse } from '../fleet/host-state.js';
import type { Hosts } from '../fleet/hosts.js';
import { Flag } from '../fleet/layout.js';
import type { FleetState } from '../fleet/state.js';
import type { ResourceUse } from '../model/results.js';
import type { Core } from './core.js';
import { zoneOf } from './host-choice.js';

/** The fleet in a few figures, for gauges. */
export interface Census {
  readonly hosts: { total: number; disabled: number; down: number; flagged: number };
  readonly claims: { active: number; held: number; moving: number };
  readonly oldestMoveOpenedAt?: number;
  readonly lastAudit?: Core['lastAudit'];
  /** Of hosts and all other providers. */
  readonly resources: Map<string, ResourceUse>;
  /** The same for each sharing provider. */
  readonly pools: Map<string, Map<string, ResourceUse>>;
}

function countOutOfService({ table, end }: Hosts): { disabled: number; down: number } {
  const { flags } = table.words;
  const { Present, Enabled, Up, ForcedDown } = Flag;
  let disabled = 0;
  let down = 0;
  for (let row = 0; row < end; row++) {
    if ((flags[row]! & (Present | Enabled)) === Present) disabled++;
    if (flags[row]! & Present && (flags[row]! & (Up | ForcedDown)) !== Up) down++;
  }
  return { disabled, down };
}

export function takeCensus({ hosts, ledger, providers }: FleetState): Census {
  let oldestMoveOpenedAt: number | undefined;
  for (const id of ledger.arrivals.keys()) {
    oldestMoveOpenedAt = Math.min(oldestMoveOpenedAt ?? Infinity, ledger.get(id)!.details!.move!.openedAt);
  }
  const resources = resourceUse(hosts.table);
  const pools: Census['pools'] = new Map();
  for (const provider of providers.all()) {
    if (provider.isSharing)
      pools.set(provider.name, new Map(Object.entries(providerUse(providers, provider.name))));
    for (const name in provider.object.inventory) {
      const sum = resources.get(name) ?? resources.set(name, { capacity: 0, used: 0 }).get(name)!;
      sum.capacity += provider.limit(name);
      sum.used += provider.used(name);
    }
  }
  const { held, arrivals, claims } = ledger;
  return {
    hosts: { total: hosts.rows.size, ...countOutOfService(hosts), flagged: ledger.audit().size },
    claims: { active: claims.size - held - arrivals.size, held, moving: arrivals.size },
    oldestMoveOpenedAt,
    resources,
    pools,
  };
}

export function useByZone(core: Core, groupOf: (zone: string) => string): Map<string, Census['resources']> {
  const { table } = core.hosts;
  const groups = new Map<string, number[]>();
  // Hosts of the same aggregates share a document, so its id spares looking up each one's zone.
  const byMembership = new Map<number, number[]>();
  for (const row of core.hosts.inOrder()) {
    const membership = table.words.membership[row]!;
    let rows = byMembership.get(membership);
    if (rows === undefined) {
      const group = groupOf(zoneOf(core, row));
      groups.set(group, (rows = groups.get(group) ?? []));
      byMembership.set(membership, rows);
    }
    rows.push(row);
  }
  return new Map(Array.from(groups, ([group, rows]) => [group, resourceUse(table, rows)]));
}
