// The figures that Nova's filters and weighers see. They count guests at their flavors' sizes.
import type { ResourceUse } from '../model/results.js';
import type { HostTable } from './host-table.js';
import type { Providers } from './providers.js';

export function freeRamMb({ memory, usage }: HostTable, row: number): number {
  return memory.total[row]! - memory.reserved[row]! - usage.ramMb[row]!;
}

export function freeDiskMb({ disk, usage }: HostTable, row: number): number {
  return (disk.total[row]! - disk.reserved[row]!) * 1024 - usage.diskMb[row]!;
}

/** Pinned guests count too. */
export function vcpusUsed({ vcpu, usage }: HostTable, row: number): number {
  return vcpu.reserved[row]! + usage.vcpus[row]!;
}

export function buildsInFlight({ facts, usage }: HostTable, row: number): number {
  return facts.ioWorkload[row]! + usage.builds[row]!;
}

export function freeDeviceCount({ facts, usage }: HostTable, row: number): number {
  return facts.deviceCount[row]! - usage.devicesTaken[row]!;
}

/** Capacity and use of each class that any of these hosts, or of all, offers or has claimed. */
export function resourceUse(hosts: HostTable, rows?: readonly number[]): Map<string, ResourceUse> {
  const all = new Map<string, ResourceUse>();
  for (const [name, { limit, used, stepSize }] of hosts.resources) {
    const use = { capacity: sumOver(limit, rows), used: sumOver(used, rows) };
    if (use.capacity + use.used > 0 || sumOver(stepSize, rows) > 0) all.set(name, use);
  }
  return all;
}

export function providerUse(providers: Providers, name: string): Record<string, ResourceUse> {
  const provider = providers.get(name)!;
  const classes = [...Object.keys(provider.object.inventory ?? {}), ...providers.usageOf(name).keys()];
  return Object.fromEntries(
    classes.map((each) => [each, { capacity: provider.limit(each), used: provider.used(each) }]),
  );
}

function sumOver(column: Float64Array, rows: readonly number[] | undefined): number {
  let sum = 0;
  if (rows) for (let at = 0; at < rows.length; at++) sum += column[rows[at]!]!;
  // A row with no host has zeros.
  else for (let row = 0; row < column.length; row++) sum += column[row]!;
  return sum;
}
