/** The first slots of a point: the most that one guest can have of each class in `STANDARD_CLASSES`. */
export const FREE_SLOTS = 4;
export const NO_SLOT = -1;

/**
 * Each host as a vector. A tree's node holds the slot-wise maximum of the points below it, so every slot is
 * arranged to make the maximum the useful bound. After the free amounts come the dimensions' values; their
 * negations, for those whose lowest value matters; the score under the tree's reference; and the negated rank.
 */
export class Points {
  readonly dimensions: number;
  readonly lowSlots: readonly number[];
  readonly scoreSlot: number;
  readonly rankSlot: number;
  readonly stride: number;
  readonly values: Float64Array;
  /** The page of its tree that each host is on. */
  readonly pageOf: Int32Array;

  /** A `span` is roughly how far a dimension's values reach over the fleet. */
  constructor(
    readonly shapes: readonly { readonly span: number; readonly needsLow: boolean }[],
    rows: number,
  ) {
    this.dimensions = shapes.length;
    let next = highSlot(shapes.length);
    this.lowSlots = shapes.map(({ needsLow }) => (needsLow ? next++ : NO_SLOT));
    this.scoreSlot = next;
    this.rankSlot = next + 1;
    this.stride = next + 2;
    this.values = new Float64Array(rows * this.stride);
    this.pageOf = new Int32Array(rows);
  }
}

export function highSlot(dimension: number): number {
  return FREE_SLOTS + dimension;
}
