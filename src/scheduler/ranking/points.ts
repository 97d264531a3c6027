/** The first slots of a point: the most that one guest can have of each standard class, in the order of `STANDARD_CLASSES`. */
export const FREE_SLOTS = 4;

/**
 * Each host as a vector. A tree's node holds the slot-wise maximum of the points below it, so every slot is
 * arranged to make the maximum the useful bound: a dimension has its value and its negation, for the highest
 * and the lowest; then comes the score under the tree's reference; then the negated rank.
 */
export class Points {
  readonly stride: number;
  readonly scoreSlot: number;
  readonly rankSlot: number;
  readonly values: Float64Array;
  /** Roughly how far each dimension's values reach over the fleet. */
  readonly spans: number[] = [];

  constructor(
    readonly dimensions: number,
    rows: number,
  ) {
    this.scoreSlot = highSlot(dimensions);
    this.rankSlot = this.scoreSlot + 1;
    this.stride = this.rankSlot + 1;
    this.values = new Float64Array(rows * this.stride);
  }
}

export function highSlot(dimension: number): number {
  return FREE_SLOTS + 2 * dimension;
}

export function lowSlot(dimension: number): number {
  return highSlot(dimension) + 1;
}
