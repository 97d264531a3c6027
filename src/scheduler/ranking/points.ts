/** The first slots of a point: the most that one guest can have of each class in `STANDARD_CLASSES`. */
export const FREE_SLOTS = 4;
export const NO_SLOT = -1;

/**
 * How a host is written as a vector. A tree's node holds the slot-wise maximum of the points below it, so every
 * slot is arranged to make the maximum the useful bound. After the free amounts come the dimensions' values; their
 * negations, for those whose lowest value matters; the score under the tree's reference; and the negated rank.
 */
export class PointLayout {
  readonly dimensions: number;
  readonly lowSlots: readonly number[];
  readonly scoreSlot: number;
  readonly rankSlot: number;
  readonly stride: number;

  /** A `span` is roughly how far a dimension's values reach over the fleet. */
  constructor(readonly shapes: readonly { readonly span: number; readonly needsLow: boolean }[]) {
    this.dimensions = shapes.length;
    let next = highSlot(shapes.length);
    this.lowSlots = shapes.map(({ needsLow }) => (needsLow ? next++ : NO_SLOT));
    this.scoreSlot = next;
    this.rankSlot = next + 1;
    this.stride = next + 2;
  }
}

export function highSlot(dimension: number): number {
  return FREE_SLOTS + dimension;
}
