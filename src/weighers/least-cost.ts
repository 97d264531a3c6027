// Folsom's cost functions. They are not normalised, and the lowest weighted sum wins, so a host's weight is
// its cost negated.
import { invalid, quote } from '../model/errors.js';
import { nearest } from '../model/suggest.js';
import { freeRam } from './free-resources.js';
import { usageWeigher, type HostWeigher, type Weighing } from './weigher.js';

const COSTS = new Map<string, (weighing: Weighing) => HostWeigher>([
  ['compute_fill_first_cost_fn', (weighing) => usageWeigher(weighing, (hosts) => freeRam(hosts, -Infinity))],
  ['noop_cost_fn', (weighing) => ({ ...weighing, of: 'host', compile: () => () => 1 })],
]);

export function costFunction(name: string, weight: number): HostWeigher {
  const cost = COSTS.get(name);
  if (cost) return cost({ name, multiplier: 0 - weight, scale: 'raw' });
  const closest = nearest(name, COSTS.keys());
  throw invalid(
    'least_cost_functions',
    `there is no cost function ${quote(name)}; the nearest known one is ${closest}`,
  );
}
