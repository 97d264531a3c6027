// The emptiest host wins or, with negative multipliers, the fullest.
import { freeDiskMb, freeRamMb, vcpusUsed } from '../fleet/host-state.js';
import type { ColumnWeigher } from './weigher.js';

export const ram: ColumnWeigher = {
  name: 'RAMWeigher',
  of: 'host',
  reads: 'usage',
  multiplier: 'ram_weight_multiplier',
  scale: 'fromZero',
  compile: (hosts) => (row) => Math.max(0, freeRamMb(hosts, row)),
};

/** The only one of the three that counts the allocation ratio. */
export const cpu: ColumnWeigher = {
  name: 'CPUWeigher',
  of: 'host',
  reads: 'usage',
  multiplier: 'cpu_weight_multiplier',
  scale: 'fromZero',
  compile(hosts) {
    const { total, ratio } = hosts.vcpu;
    return (row) => Math.max(0, total[row]! * ratio[row]! - vcpusUsed(hosts, row));
  },
};

export const disk: ColumnWeigher = {
  name: 'DiskWeigher',
  of: 'host',
  reads: 'usage',
  multiplier: 'disk_weight_multiplier',
  scale: 'fromZero',
  compile: (hosts) => (row) => Math.max(0, freeDiskMb(hosts, row)),
};
