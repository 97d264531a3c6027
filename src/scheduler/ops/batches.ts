import { Type } from '@sinclair/typebox';
import { BilletError, type ErrorBody } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { SLICE_MS, type Work } from '../work.js';

/** A batch whose entries are checked one by one, so that a bad one fails alone. */
export const UncheckedBatch = Type.Array(Type.Unknown(), { maxItems: LIMITS.requests_per_batch });

/** The error of one entry in a batch. Anything but a caller's error is thrown on. */
export function failureOf(error: unknown, path: string): { error: ErrorBody } {
  if (error instanceof BilletError) return { error: error.under(path).body };
  throw error;
}

/** Answers each entry of the batch in `field`, with pauses between them. */
export function* eachAlone<E, T>(
  field: string,
  entries: readonly E[],
  answer: (entry: E) => T,
): Work<(T | { error: ErrorBody })[]> {
  const answers: (T | { error: ErrorBody })[] = [];
  let pauseAt = performance.now() + SLICE_MS;
  for (const [at, entry] of entries.entries()) {
    if (performance.now() > pauseAt) {
      yield;
      pauseAt = performance.now() + SLICE_MS;
    }
    try {
      answers.push(answer(entry));
    } catch (error) {
      answers.push(failureOf(error, `${field}[${at}]`));
    }
  }
  return answers;
}
