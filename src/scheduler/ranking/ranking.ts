import type { Bitmap } from '../../fleet/bitmap.js';
import type { Weigher } from '../../weighers/weigher.js';

/** Hosts within this of the highest weight are tied, and the one registered first wins. */
export const TIE = 1e-9;
export const NO_HOST = -1;

/** The hosts whose descriptions suit a class of requests. Only a change to a host's description changes them. */
export interface HostSet {
  readonly bits: Bitmap;
  /** Rises whenever `bits` changes. */
  readonly version: number;
}

/** One request, as a ranking needs it. */
export interface RankingRequest {
  readonly eligible: HostSet;
  /** What it needs of each of `STANDARD_CLASSES`. */
  readonly amounts: readonly number[];
  /** If no other hosts can pass: those. */
  readonly only: readonly number[] | undefined;
  /** Hosts that an earlier ranking of this request found to fail for good. The list only grows. */
  readonly ruledOut?: readonly number[];
  /** False if every eligible host that has room for the amounts passes. */
  readonly hasOtherChecks: boolean;
  /** For an eligible host. `hasRoom` says that it is known to have room for the amounts. */
  passes(row: number, hasRoom: boolean): boolean;
}

/** The hosts that pass, best first. It is valid until a host changes or another ranking is made. */
export interface Ranking {
  /** Takes the best host that is left. */
  next(): number;
  /** Takes any of the hosts that are tied for best, each as likely as another. */
  draw(random: () => number): number;
  weightOf(row: number): number;
  /** What a raw value of this weigher counts as, before its multiplier. */
  normalise(weigher: Weigher, raw: number): number;
}

/** Every ranking adds its terms with this, host weighers first and in one order, so all agree to the last bit. */
export function normalised(raw: number, low: number, range: number): number {
  return range === 0 ? 0 : (raw - low) / range;
}
