// An open loop: requests leave on a timetable, whether or not earlier ones have been answered, and each one's
// latency counts from its time in that table. So a stall shows in every request that it held up.
//
// Calls on one connection take effect in order, so each release is sent straight behind its request, and a
// backlog never fills the fleet. That is safe on a daemon in service because ids come from a random prefix.
// Each claim is also a hold, which lapses by itself if this process is killed or cut off.
import { randomBytes } from 'node:crypto';
import { createHistogram, type Histogram, type RecordableHistogram } from 'node:perf_hooks';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { BilletError, type ErrorBody, type ErrorCode } from '../../../model/errors.js';
import type { Question } from '../../../model/request.js';
import { releaseAll, type Caller } from '../../support/caller.js';

export type Percentiles = Record<'p50' | 'p90' | 'p99' | 'p99.9' | 'max', number>;

export interface BenchReport {
  rate: number;
  sent: number;
  placed: number;
  refused: number;
  overloaded: number;
  seconds: number;
  answers_per_s: number;
  latency_ms: Percentiles;
  /** How late requests left. It is part of their latency. */
  send_lag_ms: Percentiles;
}

const COUNTED = new Map<ErrorCode, 'refused' | 'overloaded'>([
  ['no_valid_host', 'refused'],
  ['overloaded', 'overloaded'],
]);

const HOLD_MS = 60_000;
/** Well within what a daemon queues for one connection, and what it can answer after a Ctrl-C. */
const MOST_IN_FLIGHT = 20_000;
/** A sender that is behind still reads replies and signals this often. */
const MOST_IN_A_ROW = 64;
/** A timer may be this late, so the end of a wait is spent polling. */
const TIMER_SLACK_MS = 2;
const LONGEST_SLEEP_MS = 100;

/** After an abort, it reports on the requests sent until then. */
export async function drive(
  caller: Caller,
  request: Question,
  { rate, count }: { rate: number; count: number },
  signal: AbortSignal,
): Promise<{ report: BenchReport; firstError?: ErrorBody }> {
  const owner = `bench-${randomBytes(8).toString('hex')}`;
  const [latency, lag] = [createHistogram(), createHistogram()];
  const counts = { sent: 0, placed: 0, refused: 0, overloaded: 0 };
  const inFlight = new Set<Promise<void>>();
  const unreleased = new Set<string>();
  let firstError: ErrorBody | undefined;
  let failure: unknown;
  let lastAnswerAt = 0;

  async function place(instance: string, dueAt: number): Promise<void> {
    record(lag, dueAt);
    const requests = [{ ...request, instances: [instance], owner, hold_ms: HOLD_MS }];
    const error = await caller
      .call('schedule', { requests })
      .then(([outcome]) => outcome!.error, ifOverloaded);
    lastAnswerAt = record(latency, dueAt);
    const answer = error ? COUNTED.get(error.code) : 'placed';
    if (answer === undefined) throw new BilletError(error!);
    counts[answer]++;
    firstError ??= error;
  }

  async function release(instance: string): Promise<void> {
    unreleased.add(instance);
    await caller
      .call('release', { instances: [instance] })
      .then(() => unreleased.delete(instance), ifOverloaded);
  }

  function track(work: Promise<void>): void {
    const call: Promise<void> = work
      .catch((error: unknown) => void (failure ??= error))
      .finally(() => inFlight.delete(call));
    inFlight.add(call);
  }

  const startedAt = performance.now();
  while (counts.sent < count && !signal.aborted && failure === undefined) {
    const dueAt = startedAt + (counts.sent * 1000) / rate;
    const waitMs = dueAt - performance.now();
    if (waitMs > 0 || inFlight.size >= MOST_IN_FLIGHT) {
      await (waitMs > TIMER_SLACK_MS
        ? setTimeout(Math.min(waitMs - TIMER_SLACK_MS, LONGEST_SLEEP_MS))
        : setImmediate());
      continue;
    }
    const instance = `${owner}-${counts.sent++}`;
    track(place(instance, dueAt));
    track(release(instance));
    if (counts.sent % MOST_IN_A_ROW === 0) await setImmediate();
  }
  await Promise.all(inFlight);
  await releaseAll(caller, unreleased).catch((error: unknown) => (failure ??= error));
  if (failure !== undefined) throw failure;
  if (counts.sent === 0) signal.throwIfAborted();

  // The last request's turn lasts until the next would have been due.
  const seconds = Math.max((lastAnswerAt - startedAt) / 1000, counts.sent / rate);
  const timing = { seconds: Number(seconds.toFixed(3)), answers_per_s: Math.round(counts.sent / seconds) };
  return {
    report: { rate, ...counts, ...timing, latency_ms: percentiles(latency), send_lag_ms: percentiles(lag) },
    firstError,
  };
}

/** A call that was turned away is counted. Any other failure ends the run. */
function ifOverloaded(error: unknown): ErrorBody {
  if (error instanceof BilletError && error.code === 'overloaded') return error.body;
  throw error;
}

/** Records the microseconds since `dueAt`, and gives the present time. */
function record(histogram: RecordableHistogram, dueAt: number): number {
  const now = performance.now();
  histogram.record(Math.max(1, Math.round((now - dueAt) * 1000)));
  return now;
}

function percentiles(histogram: Histogram): Percentiles {
  const ms = (share: number) => histogram.percentile(share) / 1000;
  return { p50: ms(50), p90: ms(90), p99: ms(99), 'p99.9': ms(99.9), max: ms(100) };
}
