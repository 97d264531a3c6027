import type { ColumnWeigher } from './weigher.js';

export const hypervisorVersion: ColumnWeigher = {
  name: 'HypervisorVersionWeigher',
  of: 'host',
  reads: 'description',
  multiplier: 'hypervisor_version_weight_multiplier',
  scale: 'range',
  compile:
    ({ facts }) =>
    (row) =>
      facts.hypervisorVersion[row]!,
};
