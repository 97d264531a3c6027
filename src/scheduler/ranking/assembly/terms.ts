// A host's weight is a sum with a term for each weigher: multiplier × (value - low) / range.
import { highOf, lowOf } from './tree';

// How a weigher is normalised, as in ../kernel.ts. Any other is scaled over its range.
export const FROM_ZERO = 1;
export const RAW = 2;

@unmanaged
export class Term {
  values!: usize;
  /** A column of each host's multiplier, or 0 if all have `multiplier`. */
  multipliers!: usize;
  multiplier!: f64;
  scale!: i32;
  isInReference!: bool;

  // Of the request in hand.
  /** Every candidate's value lies between these. */
  least!: f64;
  most!: f64;
  low!: f64;
  /** 0 if the term adds nothing. */
  range!: f64;
  /** 1 / range, less `referenceSlope`. */
  slope!: f64;
  /** The nth term holds the index of the nth active one. */
  active!: i32;

  // See reference.ts.
  usualSlope!: f64;
  referenceSlope!: f64;

  /**
   * The term for a host. For a higher entry, the most that it can be for any candidate below: each operation rounds
   * monotonically, so this bound needs no margin, and it is met exactly where the hosts are alike.
   */
  at(entry: i32): f64 {
    if (this.multipliers == 0) return this.times(this.multiplier, entry);
    return max(
      this.times(highOf(this.multipliers, entry), entry),
      this.times(lowOf(this.multipliers, entry), entry),
    );
  }

  private times(multiplier: f64, entry: i32): f64 {
    const value = multiplier > 0 ? highOf(this.values, entry) : lowOf(this.values, entry);
    return (
      multiplier *
      (((value > this.most ? this.most : value < this.least ? this.least : value) - this.low) / this.range)
    );
  }
}

export const TERM_BYTES: usize = 128;

let terms: usize = 0;
export let termCount: i32 = 0;
/** Most terms add nothing to most requests. Those that do, or that are in the reference column, are active. */
export let activeCount: i32 = 0;

export function placeTerms(address: usize): void {
  terms = address;
}

export function termAt(index: i32): Term {
  return changetype<Term>(terms + <usize>index * TERM_BYTES);
}

export function countTerms(count: i32): void {
  termCount = count;
}

export function setTerm(
  index: i32,
  values: usize,
  multipliers: usize,
  multiplier: f64,
  scale: i32,
  isInReference: bool,
): void {
  const term = termAt(index);
  term.values = values;
  term.multipliers = multipliers;
  term.multiplier = multiplier;
  term.scale = scale;
  term.isInReference = isInReference;
}

export function lowOfTerm(index: i32): f64 {
  return termAt(index).low;
}

export function rangeOfTerm(index: i32): f64 {
  return termAt(index).range;
}

export function activeAt(index: i32): Term {
  return termAt(termAt(index).active);
}

/** To be called when the request's ranges are known. */
export function listActive(): void {
  activeCount = 0;
  for (let index = 0; index < termCount; index++) {
    const term = termAt(index);
    term.slope = (term.range == 0 ? 0 : 1 / term.range) - term.referenceSlope;
    if (term.range != 0 || term.slope != 0) termAt(activeCount++).active = index;
  }
}

/** A host's weight, or a bound on the weights below a higher entry. The order of the sum is the plain ranking's. */
export function weightOf(entry: i32): f64 {
  let weight: f64 = 0;
  for (let index = 0; index < activeCount; index++) {
    const term = activeAt(index);
    if (term.range != 0) weight += term.at(entry);
  }
  return weight;
}
