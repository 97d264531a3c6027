// The columns that follow hosts' usage. A claim changes several, so they are all put in one call.
import { refreshReference } from './reference';
import { put } from './tree';

/** A word for each column, and a float for its next value. */
let columns: usize = 0;
let values: usize = 0;
let count: i32 = 0;

export function placeUsage(columnsAddress: usize, valuesAddress: usize, columnCount: i32): void {
  columns = columnsAddress;
  values = valuesAddress;
  count = columnCount;
}

export function putUsage(slot: i32): void {
  for (let index: usize = 0; index < <usize>count; index++) {
    put(load<usize>(columns + (index << 2)), slot, load<f64>(values + (index << 3)));
  }
  refreshReference(slot);
}
