import type { HostWeigher } from './weigher.js';

export const hypervisorVersion: HostWeigher = {
  name: 'HypervisorVersionWeigher',
  of: 'host',
  multiplier: 'hypervisor_version_weight_multiplier',
  scale: 'range',
  compile:
    ({ facts }) =>
    (row) =>
      facts.hypervisorVersion[row]!,
};
