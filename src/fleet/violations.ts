// Where a host and its claims disagree. The scheduler never causes this; a host that shrinks or a guest that
// is adopted can.
import type { Claim } from '../model/records.js';
import { addressKey, cpusOf, deviceIndex, poolOf } from './charge.js';
import type { HostTable } from './host-table.js';
import { FIRST_POOL, VCPUS_FLOATING } from './topology.js';

export interface Violations {
  readonly ofHost: readonly string[];
  readonly ofInstance: ReadonlyMap<string, ReadonlySet<string>>;
}

export function findViolations(
  hosts: HostTable,
  row: number,
  claims: readonly Claim[],
): Violations | undefined {
  const ofInstance = new Map<string, Set<string>>();
  const flag = (instance: string, violation: string) =>
    ofInstance.set(instance, (ofInstance.get(instance) ?? new Set<string>()).add(violation));
  const holders = new Map<number | string, string>();
  const hold = (thing: number | string, instance: string, clash: string) => {
    const other = holders.get(thing);
    if (other !== undefined) for (const each of [other, instance]) flag(each, clash);
    holders.set(thing, instance);
  };

  const topology = hosts.topology(row);
  for (const { instance, seat } of claims) {
    if (seat === undefined) continue;
    for (const cell of seat.cells) {
      const node = topology?.nodes.find(({ id }) => id === cell.hostNode);
      if (node === undefined) flag(instance, 'missing_node');
      else if (poolOf(node, cell) < 0) flag(instance, 'missing_pages');
    }
    for (const cpu of cpusOf(seat)) {
      hold(cpu, instance, 'pin_clash');
      if (!topology?.nodeOfDedicated[cpu]) flag(instance, 'missing_cpu');
    }
    for (const address of seat.devices) {
      hold(addressKey(address), instance, 'device_clash');
      if (deviceIndex(hosts, row, address) < 0) flag(instance, 'missing_device');
    }
  }
  const ofHost = new Set([...ofInstance.values()].flatMap((violations) => [...violations]));
  if (isOverfilled(hosts, row)) ofHost.add('overfilled');
  return ofHost.size > 0 ? { ofHost: [...ofHost].sort(), ofInstance } : undefined;
}

export function isOverfilled(hosts: HostTable, row: number): boolean {
  for (const { used, limit } of hosts.resources.values()) if (used[row]! > limit[row]!) return true;
  const { counters } = hosts;
  return (hosts.topology(row)?.nodes ?? []).some((node) => {
    const at = hosts.words.numaBlock[row]! + node.offset;
    if (counters[at + VCPUS_FLOATING]! > node.sharedCount * hosts.vcpu.ratio[row]!) return true;
    // The smallest pages may be overcommitted.
    return node.pools.some((pool, index) => index > 0 && counters[at + FIRST_POOL + index]! > pool.usableKb);
  });
}
