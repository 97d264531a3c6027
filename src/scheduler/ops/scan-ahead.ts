import { BilletError } from '../../model/errors.js';
import type { Scanner, Urgency } from '../scans/scanner.js';
import type { Survey } from '../scans/survey.js';
import type { Shortlist } from '../shortlist.js';
import type { Work } from '../work.js';

/** How many requests are read ahead when one must wait for the pool, so that they can share its tasks. */
export const LOOK_AHEAD = 256;

/** The surveys that these will need. One that is in error is passed over, to fail in its turn. */
export function surveysFor<T>(items: readonly T[], shortlistOf: (item: T) => Shortlist): Survey[] {
  const surveys = items.flatMap((item) => {
    try {
      return shortlistOf(item).plan.surveys();
    } catch (error) {
      if (error instanceof BilletError) return [];
      throw error;
    }
  });
  return [...new Set(surveys)];
}

/**
 * Lets the pool do the scanning that an op is about to need. Whatever `surveys` compiled may be out of date
 * afterwards, so the op then starts afresh and finds the answers cached.
 */
export function* scanAhead(
  scanner: Scanner | undefined,
  urgency: Urgency,
  surveys: () => readonly Survey[],
): Work<void> {
  if (scanner === undefined) return;
  const wanted = surveys();
  if (scanner.isWorthSending(wanted)) yield scanner.fill(wanted, urgency);
}
