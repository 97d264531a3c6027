// Where to cut a set of hosts in two. Any cut is correct; a good one lets searches skip a whole side.
import quickselect from 'quickselect';
import { FREE_SLOTS, type Points } from './points.js';

/** A point goes left if it is below `value` in `slot` or, being equal, below `rank` in its rank slot. */
export interface Cut {
  slot: number;
  value: number;
  rank: number;
}

const SAMPLE = 24;
/** A dimension's whole span counts as much as this many e-fold steps of a free amount. */
const DIMENSION_WIDTH = 3;
/** A cut that leaves less than this share on one side gives way to the median. */
const SMALLEST_SIDE = 1 / 32;

/** Sets `cut`, puts the hosts that go left first in `rows[from..to)`, and returns where the others start. */
export function split(points: Points, rows: number[], from: number, to: number, cut: Cut): number {
  const { values, stride, rankSlot } = points;
  cutAtWidestMean(points, rows, from, to, cut);
  const { slot, value } = cut;
  let middle = from;
  for (let at = from; at < to; at++) {
    const row = rows[at]!;
    if (values[row * stride + slot]! >= value) continue;
    rows[at] = rows[middle]!;
    rows[middle++] = row;
  }
  if (Math.min(middle - from, to - middle) > (to - from) * SMALLEST_SIDE) return middle;

  // Like hosts end up here, and are kept in order of registration, which is how their ties are settled.
  middle = (from + to) >> 1;
  quickselect(rows, middle, from, to - 1, (a, b) => {
    const gap = values[a * stride + slot]! - values[b * stride + slot]!;
    return gap || values[a * stride + rankSlot]! - values[b * stride + rankSlot]!;
  });
  cut.value = values[rows[middle]! * stride + slot]!;
  cut.rank = values[rows[middle]! * stride + rankSlot]!;
  return middle;
}

/** Free amounts are compared by their logarithms: near zero, a small difference decides whether a guest fits. */
function cutAtWidestMean(
  { values, stride, scoreSlot, spans }: Points,
  rows: number[],
  from: number,
  to: number,
  cut: Cut,
): void {
  const step = Math.ceil((to - from) / SAMPLE);
  let widest = 0;
  cut.slot = 0;
  cut.value = cut.rank = -Infinity;
  for (let slot = 0; slot < scoreSlot; slot += slot < FREE_SLOTS ? 1 : 2) {
    const unit = slot < FREE_SLOTS ? 0 : spans[(slot - FREE_SLOTS) / 2]! / DIMENSION_WIDTH;
    let sum = 0;
    let squares = 0;
    let count = 0;
    for (let at = from; at < to; at += step, count++) {
      const raw = values[rows[at]! * stride + slot]!;
      const scaled = unit === 0 ? Math.log(raw + 0.5) : raw / unit;
      sum += scaled;
      squares += scaled * scaled;
    }
    const spread = squares - (sum * sum) / count;
    if (spread <= widest + 1e-12 * squares) continue;
    widest = spread;
    cut.slot = slot;
    cut.value = unit === 0 ? Math.exp(sum / count) - 0.5 : (sum / count) * unit;
  }
}
