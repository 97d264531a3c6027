import type { HostWeigher } from './weigher.js';

export const buildFailure: HostWeigher = {
  name: 'BuildFailureWeigher',
  of: 'host',
  multiplier: 'build_failure_weight_multiplier',
  negated: true,
  scale: 'range',
  compile:
    ({ facts }) =>
    (row) =>
      facts.failedBuilds[row]!,
};
