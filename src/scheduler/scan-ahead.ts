import { BilletError } from '../model/errors.js';
import { KERNEL_DISCOUNT, type Scanner, type Urgency } from './feasibility/scanner.js';
import type { CachedScan } from './feasibility/cached-scan.js';
import type { Candidates } from './candidates.js';
import { QUESTION_SLICE_MS, SLICE_MS, type Work } from './work.js';

/** How many requests are read ahead when one must wait for the pool, so that they can share its tasks. */
export const LOOK_AHEAD = 256;
/** Reading ahead has no pause, and a flavor with a thousand extra specs takes tens of milliseconds to compile. */
const LOOK_AHEAD_MS = 50;
/** Counting the room on one NUMA host can take a tenth of a millisecond. */
const HOSTS_PER_STEP = 8;
/** Reading the clock costs more than asking several hosts of their descriptions. */
const DESCRIPTIONS_PER_STEP = 64;
/** Each step of a plug-in pays for its guard. */
const PLUGIN_HOSTS_PER_STEP = 64;
/** It stops pausing once it has asked every host this many times over. */
const MOST_PASSES = 4;

/**
 * The cached scans that these requests will need. One that is in error is passed over, to fail in its turn. Those that
 * there is no time for are scanned in their turn.
 */
export function scansFor<T>(items: readonly T[], candidatesOf: (item: T) => Candidates): CachedScan[] {
  const scans = new Set<CachedScan>();
  const stopAt = performance.now() + LOOK_AHEAD_MS;
  for (const item of items) {
    try {
      for (const scan of candidatesOf(item).compiled.scans()) scans.add(scan);
    } catch (error) {
      if (!(error instanceof BilletError)) throw error;
    }
    if (performance.now() > stopAt) break;
  }
  return [...scans];
}

/**
 * Lets the pool do the scanning that an op is about to need, and does what it leaves here. Whatever `scans` compiled may
 * be out of date afterwards, so the op then starts afresh and finds the answers cached.
 */
export function* scanAhead(
  scanner: Scanner | undefined,
  urgency: Urgency,
  scans: () => readonly CachedScan[],
): Work<void> {
  let wanted = scans();
  if (scanner?.isWorthSending(wanted)) {
    yield scanner.fill(wanted, urgency);
    wanted = scans();
  }
  yield* scanHere(urgency, scans, wanted);
}

function stepOf({ job, reads, isForKernel }: CachedScan): number {
  if (job.plugin !== undefined) return PLUGIN_HOSTS_PER_STEP;
  if (job.isHeavy) return 1;
  return reads === 'usage' ? HOSTS_PER_STEP : DESCRIPTIONS_PER_STEP * (isForKernel ? KERNEL_DISCOUNT : 1);
}

/** With pauses, until so little is left that the op can finish it at once. It gives up if hosts change faster than that. */
export function* scanHere(
  urgency: Urgency,
  scans: () => readonly CachedScan[],
  wanted = scans(),
): Work<void> {
  const sliceMs = urgency === 'placement' ? SLICE_MS : QUESTION_SLICE_MS;
  let pauseAt = performance.now() + sliceMs;
  let rowsLeft = MOST_PASSES * wanted.reduce((sum, { table }) => sum + table.layout.rows, 0);
  for (let behind: CachedScan | undefined; rowsLeft > 0; rowsLeft -= stepOf(behind)) {
    if (!behind || behind.backlog <= stepOf(behind))
      behind = wanted.find((scan) => scan.backlog > stepOf(scan));
    if (behind === undefined) return;
    try {
      behind.advance(stepOf(behind));
    } catch (error) {
      if (error instanceof BilletError) return; // The request that needs this scan fails in its turn.
      throw error;
    }
    if (performance.now() < pauseAt) continue;
    yield;
    if (behind.isOutdated) [behind] = wanted = scans();
    if (behind === undefined) return;
    pauseAt = performance.now() + sliceMs;
  }
}
