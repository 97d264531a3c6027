import { distance } from 'fastest-levenshtein';
import { quote } from './errors.js';

const LONGEST_COMPARED = 100;

function gap(a: string, b: string): number {
  return distance(a.slice(0, LONGEST_COMPARED).toLowerCase(), b.toLowerCase());
}

export function nearest(word: string, known: Iterable<string>): string | undefined {
  let best: string | undefined;
  let least = Infinity;
  for (const each of known) {
    const apart = gap(word, each);
    if (apart < least) [best, least] = [each, apart];
  }
  return best;
}

/** The known name that `word` differs from only by a slip. For keys that are free-form, where most are no slip. */
export function slipFor(word: string, known: Iterable<string>): string | undefined {
  const best = nearest(word, known);
  // Short names such as "alias" are a slip away from too many others.
  return best !== undefined && gap(word, best) <= Math.min(2, best.length / 6) ? best : undefined;
}

/** The end of a sentence about a mistyped word; empty unless a known one is close. */
export function didYouMean(word: string, known: Iterable<string>): string {
  const best = nearest(word, known);
  const isClose = best !== undefined && gap(word, best) <= Math.max(2, best.length / 3);
  return isClose ? `; did you mean ${quote(best)}?` : '';
}
