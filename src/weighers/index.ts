// Which weighers there are, and which of them a policy turns on.
import { invalid, quote } from '../model/errors.js';
import { ALL_WEIGHERS, type Policy } from '../model/policy.js';
import { nearest } from '../model/suggest.js';
import { buildFailure } from './build-failure.js';
import { crossCell } from './cross-cell.js';
import { cpu, disk, ram } from './free-resources.js';
import { ioOps, numInstances } from './host-load.js';
import { hypervisorVersion } from './hypervisor-version.js';
import { imageProperties } from './image-properties.js';
import { costFunction } from './least-cost.js';
import { metrics } from './metrics.js';
import { dataLocality, nodeAffinity } from './node-affinity.js';
import { pci } from './pci.js';
import { softAffinity, softAntiAffinity } from './server-groups.js';
import { taints } from './taints.js';
import type { Weigher } from './weigher.js';

const NOVA: Weigher[] = [
  ram,
  cpu,
  disk,
  ioOps,
  numInstances,
  pci,
  buildFailure,
  hypervisorVersion,
  metrics,
  crossCell,
  softAffinity,
  softAntiAffinity,
  imageProperties,
];

/** No nova.conf can name these, so they are always on; a multiplier of 0 silences one. */
const KUBERNETES: Weigher[] = [nodeAffinity, dataLocality, taints];

export const BUILT_IN_WEIGHERS: readonly Weigher[] = [...NOVA, ...KUBERNETES];

export function weighersOf(policy: Policy, plugins: readonly Weigher[]): Weigher[] {
  const known = new Map([...BUILT_IN_WEIGHERS, ...plugins].map((weigher) => [weigher.name, weigher]));
  const named = policy.weight_classes.flatMap((name) => {
    const found = name === ALL_WEIGHERS ? NOVA : known.get(name);
    if (found) return found;
    const closest = nearest(name, [ALL_WEIGHERS, ...known.keys()]);
    throw invalid(
      'weight_classes',
      `there is no weigher ${quote(name)}; the nearest known one is ${closest}`,
    );
  });
  const costs = Object.entries(policy.least_cost_functions).map(([name, weight]) =>
    costFunction(name, weight),
  );
  return [...new Set([...(costs.length > 0 ? costs : named), ...KUBERNETES, ...plugins])];
}
