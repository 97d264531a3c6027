import type { Bitmap } from '../../fleet/bitmap.js';
import type { Weigher } from '../../weighers/weigher.js';

/** Hosts within this of the highest weight are tied, and the one registered first wins. */
export const TIE = 1e-9;
export const NO_HOST = -1;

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

/** What a ranking is of. */
export interface Field {
  /** What it needs of each of `STANDARD_CLASSES`. */
  readonly amounts: readonly number[];
  /** Whether every eligible host that has those amounts passes. */
  readonly asksOnlyRoom: boolean;
  /** No other host passes. */
  readonly eligible: Bitmap;
  /** By slot, the host that was the extreme for a like request. Only a guess, which a search keeps up. */
  readonly likelyExtremes: number[];
  /** `hasRoom` says that the host is known to have the standard classes' amounts. */
  passes(row: number, hasRoom: boolean): boolean;
}

/** Every ranking must add its terms with this, columns first and in one order, to agree to the last bit. */
export function normalised(raw: number, low: number, range: number): number {
  return range === 0 ? 0 : (raw - low) / range;
}
