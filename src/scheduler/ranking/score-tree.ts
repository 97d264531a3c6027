// A box's corner is a loose bound on a score: it joins one host's RAM to another's disk. So each point also
// holds its score under a reference set of coefficients, taken from recent requests. A request's own
// coefficients are a multiple of those plus a small remainder, and only the remainder is bounded by the corner.
import type { BoxTrees } from './box-trees.js';
import { highSlot } from './points.js';

/** The reference is renewed after searches have cost this many times what renewing it does. */
const VISITS_PER_HOST = 24;
/** Nova's default weighers make three dimensions. Any that a tree lacks of these have the weight 0. */
const UNROLLED = 3;

/** One of the box trees, whose hosts share their multipliers. */
export class ScoreTree {
  readonly root: number;
  /** Nodes that searches may visit before the reference is renewed. */
  visitsLeft = -1;
  /** The bound for the request in hand: `base` + `share` × reference score + Σ `weights` × their `slots`. */
  base = NaN;
  share = NaN;
  readonly weights: Float64Array;
  readonly slots: Int32Array;
  /** The largest part of `base` that a sum may cancel, which limits its precision. */
  magnitude = NaN;
  /** The root's bound, while a search orders the trees. */
  ceiling = NaN;
  private size: number;
  private readonly scoreSlot: number;
  private readonly reference: Float64Array;
  /** Each dimension's coefficient nearest to zero since then, or 0. With these, `share` stays near 1. */
  private readonly gentlest: Float64Array;

  /** `factors` are the multipliers of the dimensions. The points' reference scores must be 0. */
  constructor(
    private readonly trees: BoxTrees,
    rows: readonly number[],
    points: Float64Array,
    readonly multipliers: readonly number[],
    readonly factors: Float64Array,
    /** Its hosts' value of the preference that the forest is divided by. */
    readonly level: number,
  ) {
    const { dimensions, lowSlots, scoreSlot } = trees.layout;
    this.root = trees.plant(rows, points);
    this.size = rows.length;
    this.scoreSlot = scoreSlot;
    this.weights = new Float64Array(Math.max(dimensions, UNROLLED));
    this.slots = new Int32Array(this.weights.length);
    // A remainder has the sign of its multiplier.
    factors.forEach((factor, d) => (this.slots[d] = factor < 0 ? lowSlots[d]! : highSlot(d)));
    this.reference = new Float64Array(dimensions);
    this.gentlest = new Float64Array(dimensions);
  }

  add(row: number, point: Float64Array): void {
    point[this.scoreSlot] = this.score(point, 0);
    this.trees.insert(this.root, row, point);
    this.size++;
  }

  remove(row: number): void {
    this.trees.remove(row);
    this.size--;
  }

  /** Sets the bound for a request. Where a range is 0, every host that passes has the value `low`. */
  aim(lows: Float64Array, ranges: Float64Array): void {
    const { factors, reference, gentlest, weights } = this;
    for (let d = 0; d < factors.length; d++) {
      const coefficient = (weights[d] = ranges[d] === 0 ? 0 : factors[d]! / ranges[d]!);
      if (coefficient === 0) continue;
      if (gentlest[d] === 0 || Math.abs(coefficient) < Math.abs(gentlest[d]!)) gentlest[d] = coefficient;
    }
    if (this.visitsLeft < 0) this.renewReference();

    let share = Infinity;
    for (let d = 0; d < factors.length; d++) {
      if (weights[d] === 0 || reference[d] === 0) continue;
      const ratio = weights[d]! / reference[d]!;
      if (ratio < share) share = ratio;
    }
    if (share === Infinity) share = 0;
    let base = 0;
    let magnitude = 0;
    for (let d = 0; d < factors.length; d++) {
      const covered = share * reference[d]!;
      const coefficient = ranges[d] === 0 ? covered : weights[d]!;
      const remainder = coefficient - covered;
      base -= coefficient * lows[d]!;
      magnitude += Math.abs(coefficient * lows[d]!);
      weights[d] = Math.abs(remainder);
    }
    this.share = share;
    this.base = base;
    this.magnitude = magnitude;
  }

  /** But for rounding, no host within the point or box at `at` scores higher. */
  bound(vectors: Float64Array, at: number): number {
    const { weights, slots } = this;
    let sum = this.base + this.share * vectors[at + this.scoreSlot]!;
    sum += weights[0]! * vectors[at + slots[0]!]!;
    sum += weights[1]! * vectors[at + slots[1]!]!;
    sum += weights[2]! * vectors[at + slots[2]!]!;
    for (let d = UNROLLED; d < weights.length; d++) sum += weights[d]! * vectors[at + slots[d]!]!;
    return sum;
  }

  private renewReference(): void {
    this.gentlest.forEach((coefficient, d) => (this.reference[d] = coefficient || this.reference[d]!));
    this.gentlest.fill(0);
    this.visitsLeft = VISITS_PER_HOST * this.size;
    this.trees.rework(this.root, this.scoreSlot, (points, at) => this.score(points, at));
  }

  private score(points: Float64Array, at: number): number {
    const { reference } = this;
    let sum = 0;
    for (let d = 0; d < reference.length; d++) sum += reference[d]! * points[at + highSlot(d)]!;
    return sum;
  }
}
