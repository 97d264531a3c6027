// Folsom's scheduler names cost functions in one option, and gives each its weight in another.
import { Real } from '../model/primitives.js';
import { readList, readValue } from './ini-values.js';
import type { Ini, Place } from './ini.js';
import { bareName, placesOf } from './options.js';

const FILL_FIRST = 'compute_fill_first_cost_fn';
const FOLSOM_WEIGHTS = new Map([
  [FILL_FIRST, -1],
  ['noop_cost_fn', 1],
]);

const weightPlace = (costFunction: string): Place => `DEFAULT.${costFunction}_weight`;

export const COST_WEIGHT_PLACES = [...FOLSOM_WEIGHTS.keys()].map(weightPlace);

export function readCostFunctions(ini: Ini): Record<string, number> | undefined {
  const givenWeight = (name: string) => {
    const setting = ini.last(weightPlace(name));
    return setting && readValue(ini, setting, Real);
  };
  const listing = ini.last(...placesOf('least_cost_functions'));
  if (!listing) {
    // Folsom's list held this one function unless it was set, so its weight alone selects it.
    const weight = givenWeight(FILL_FIRST);
    return weight === undefined ? undefined : { [FILL_FIRST]: weight };
  }
  return Object.fromEntries(
    readList(ini, listing)
      .map(bareName)
      .map((name) => {
        const weight = givenWeight(name) ?? FOLSOM_WEIGHTS.get(name);
        if (weight === undefined) throw ini.fault(listing, `[DEFAULT] ${name}_weight must be set too`);
        return [name, weight];
      }),
  );
}
