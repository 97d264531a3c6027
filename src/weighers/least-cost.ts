// Folsom's cost functions. They are not normalised, and the lowest weighted sum wins, so a host's weight is
// its cost negated.
import { freeRamMb } from '../fleet/host-state.js';
import { invalid, quote } from '../model/errors.js';
import { nearest } from '../model/suggest.js';
import type { ColumnWeigher } from './weigher.js';

const COSTS = new Map<string, ColumnWeigher['compile']>([
  ['compute_fill_first_cost_fn', (hosts) => (row) => freeRamMb(hosts, row)],
  ['noop_cost_fn', () => () => 1],
]);

export function costFunction(name: string, weight: number): ColumnWeigher {
  const compile = COSTS.get(name);
  if (compile) return { name, of: 'host', reads: 'usage', multiplier: 0 - weight, scale: 'raw', compile };
  const closest = nearest(name, COSTS.keys());
  throw invalid(
    'least_cost_functions',
    `there is no cost function ${quote(name)}; the nearest known one is ${closest}`,
  );
}
