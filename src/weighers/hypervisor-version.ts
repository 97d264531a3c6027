import type { ColumnWeigher } from './weigher.js';

export const hypervisorVersion: ColumnWeigher = {
  name: 'HypervisorVersionWeigher',
  of: 'host',
  multiplier: 'hypervisor_version_weight_multiplier',
  scale: 'range',
  compile:
    ({ facts }) =>
    (row) =>
      facts.hypervisorVersion[row]!,
};
