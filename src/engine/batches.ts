import { failureOf, type ErrorBody } from '../model/errors.js';
import { SLICE_MS, type Work } from '../scheduler/work.js';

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
