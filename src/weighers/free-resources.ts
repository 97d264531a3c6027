// The emptiest host wins or, with negative multipliers, the fullest.
import type { HostTable } from '../fleet/host-table.js';
import { usageWeigher, type Balance } from './weigher.js';

export function freeRam({ memory, usage }: HostTable, least: number): Balance {
  return { start: (row) => memory.total[row]! - memory.reserved[row]!, sign: -1, used: usage.ramMb, least };
}

export const ram = usageWeigher(
  { name: 'RAMWeigher', multiplier: 'ram_weight_multiplier', scale: 'fromZero' },
  (hosts) => freeRam(hosts, 0),
);

/** The only one of the three that counts the allocation ratio. Pinned guests count too. */
export const cpu = usageWeigher(
  { name: 'CPUWeigher', multiplier: 'cpu_weight_multiplier', scale: 'fromZero' },
  ({ vcpu, usage }) => ({
    start: (row) => vcpu.total[row]! * vcpu.ratio[row]! - vcpu.reserved[row]!,
    sign: -1,
    used: usage.vcpus,
    least: 0,
  }),
);

export const disk = usageWeigher(
  { name: 'DiskWeigher', multiplier: 'disk_weight_multiplier', scale: 'fromZero' },
  ({ disk, usage }) => ({
    start: (row) => (disk.total[row]! - disk.reserved[row]!) * 1024,
    sign: -1,
    used: usage.diskMb,
    least: 0,
  }),
);
