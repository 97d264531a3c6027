// Where to cut a set of hosts in two. Any cut is correct; a good one lets searches skip a whole side.
import quickselect from 'quickselect';
import { FREE_SLOTS, type PointLayout } from './points.js';

/** A point goes left if it is below `value` in `slot` or, being equal, below `rank` in its rank slot. */
export interface Cut {
  readonly slot: number;
  readonly value: number;
  readonly rank: number;
  /** Where the hosts that go right start. */
  readonly middle: number;
}

const SAMPLE = 24;
/** A dimension's whole span counts as much as this many e-fold steps of a free amount. */
const DIMENSION_WIDTH = 3;
/** A cut that leaves less than this share on one side gives way to the median. */
const SMALLEST_SIDE = 1 / 32;

/** Puts the points that go left first in `order[from..to)`, which lists places in `values`. */
export function split(
  layout: PointLayout,
  values: Float64Array,
  order: number[],
  from: number,
  to: number,
): Cut {
  const { stride, rankSlot } = layout;
  const { slot, value } = widestMean(layout, values, order, from, to);
  let middle = from;
  for (let at = from; at < to; at++) {
    const point = order[at]!;
    if (values[point * stride + slot]! >= value) continue;
    order[at] = order[middle]!;
    order[middle++] = point;
  }
  if (Math.min(middle - from, to - middle) > (to - from) * SMALLEST_SIDE)
    return { slot, value, rank: -Infinity, middle };

  // Like hosts end up here, and are kept in order of registration, which is how their ties are settled.
  middle = (from + to) >> 1;
  quickselect(order, middle, from, to - 1, (a, b) => {
    const gap = values[a * stride + slot]! - values[b * stride + slot]!;
    return gap || values[a * stride + rankSlot]! - values[b * stride + rankSlot]!;
  });
  const median = order[middle]! * stride;
  return { slot, value: values[median + slot]!, rank: values[median + rankSlot]!, middle };
}

/** Free amounts are compared by their logarithms: near zero, a small difference decides whether a guest fits. */
function widestMean(
  { stride, shapes }: PointLayout,
  values: Float64Array,
  order: number[],
  from: number,
  to: number,
) {
  const step = Math.ceil((to - from) / SAMPLE);
  const cut = { slot: 0, value: -Infinity };
  let widest = 0;
  for (let slot = 0; slot < FREE_SLOTS + shapes.length; slot++) {
    const unit = slot < FREE_SLOTS ? 0 : shapes[slot - FREE_SLOTS]!.span / DIMENSION_WIDTH;
    let sum = 0;
    let squares = 0;
    let count = 0;
    for (let at = from; at < to; at += step, count++) {
      const raw = values[order[at]! * stride + slot]!;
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
  return cut;
}
