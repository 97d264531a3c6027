// A large fleet's state is far larger than a core's cache, and JavaScript has no prefetch instruction. But the loads of
// one short loop overlap, so reading the cells that a batch will need costs far less than missing each in turn.

/** More would push each other out of the nearest cache. */
export const PREFETCH_BATCH = 32;

const sink = new Float64Array(1);

/** Something must use a load, or it is compiled away. */
export function keep(loaded: number): void {
  sink[0] = loaded;
}

/** Reads one cell, of every `stride`, for each of `places`. */
export function prefetch(cells: Float64Array, places: readonly number[], stride = 1, offset = 0): void {
  let sum = 0;
  for (let at = 0; at < places.length; at++) sum += cells[places[at]! * stride + offset]!;
  keep(sum);
}
