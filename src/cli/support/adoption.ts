// Sends any number of running guests to `adopt`, and traces its errors back to their file.
import { LIMITS } from '../../model/limits.js';
import type { Adoption } from '../../model/placement.js';
import type { Outcome } from '../../model/results.js';
import type { Caller } from './caller.js';
import { inFrames } from './frames.js';
import { failEach } from './suggestions.js';
import { warn } from './terminal.js';
import { describeIds } from '../views/words.js';

export async function adoptAll(
  caller: Caller,
  guests: readonly Adoption[],
  origin: string,
): Promise<Outcome[]> {
  const originOf = (at: number) => `${origin}: allocations[${at}]`;
  const outcomes: Outcome[] = [];
  const parts = inFrames(
    guests,
    (guest) => guest,
    (_, at) => originOf(at),
    LIMITS.page_items,
  );
  for (const allocations of parts) {
    for (const outcome of await caller.call('adopt', { allocations })) {
      const { error } = outcome;
      const path = error?.path?.replace(/^allocations\[\d+\]/, () => originOf(outcomes.length));
      outcomes.push(error ? { error: { ...error, path } } : outcome);
    }
  }
  return outcomes;
}

export async function reportAdoptions(
  caller: Caller,
  guests: readonly Adoption[],
  outcomes: readonly Outcome[],
): Promise<void> {
  warnOfAdoptions(outcomes);
  await failEach(caller, outcomes, (at) => guests[at]!.instance);
}

/** One line for each warning, however many guests have it. */
export function warnOfAdoptions(outcomes: readonly Outcome[]): void {
  const guestsBy = new Map<string, string[]>();
  for (const outcome of outcomes) {
    if (outcome.error) continue;
    for (const warning of outcome.warnings ?? []) {
      if (!guestsBy.has(warning)) guestsBy.set(warning, []);
      guestsBy.get(warning)!.push(outcome.placements[0]!.instance);
    }
  }
  warn([...guestsBy].map(([warning, ids]) => `${describeIds(ids)}: ${warning}`));
}
