import { BilletError } from '../model/errors.js';
import type { Scanner, Urgency } from './feasibility/scanner.js';
import type { CachedScan } from './feasibility/cached-scan.js';
import type { Candidates } from './candidates.js';
import { QUESTION_SLICE_MS, type Work } from './work.js';

/** How many requests are read ahead when one must wait for the pool, so that they can share its tasks. */
export const LOOK_AHEAD = 256;
/** Counting the room on one NUMA host can take a tenth of a millisecond. */
const HOSTS_PER_STEP = 8;
/** A question stops pausing once it has asked every host this many times over. */
const MOST_PASSES = 4;

/** The cached scans that these requests will need. One that is in error is passed over, to fail in its turn. */
export function scansFor<T>(items: readonly T[], candidatesOf: (item: T) => Candidates): CachedScan[] {
  const scans = items.flatMap((item) => {
    try {
      return candidatesOf(item).compiled.scans();
    } catch (error) {
      if (error instanceof BilletError) return [];
      throw error;
    }
  });
  return [...new Set(scans)];
}

/**
 * Lets the pool do the scanning that an op is about to need. Whatever `scans` compiled may be out of date
 * afterwards, so the op then starts afresh and finds the answers cached.
 */
export function* scanAhead(
  scanner: Scanner | undefined,
  urgency: Urgency,
  scans: () => readonly CachedScan[],
): Work<void> {
  if (scanner === undefined) return;
  const wanted = scans();
  if (scanner.isWorthSending(wanted)) yield scanner.fill(wanted, urgency);
}

/**
 * The same for a question about every host. What the pool leaves to do is done here, with pauses, until so
 * little is left that the op can finish it at once. It gives up pausing if hosts change faster than that.
 */
export function* scanForQuestion(
  scanner: Scanner | undefined,
  scans: () => readonly CachedScan[],
): Work<void> {
  yield* scanAhead(scanner, 'background', scans);
  let wanted = scans();
  let pauseAt = performance.now() + QUESTION_SLICE_MS;
  const rowsInAll = wanted.reduce((sum, { table }) => sum + table.layout.rows, 0);
  for (let steps = (MOST_PASSES * rowsInAll) / HOSTS_PER_STEP; steps > 0; steps--) {
    const behind = wanted.find(({ backlog }) => backlog > HOSTS_PER_STEP);
    if (behind === undefined) return;
    behind.advance(HOSTS_PER_STEP);
    if (performance.now() < pauseAt) continue;
    yield;
    wanted = scans();
    pauseAt = performance.now() + QUESTION_SLICE_MS;
  }
}
