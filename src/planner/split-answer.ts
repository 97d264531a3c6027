// A search's answer on its way from the worker. As one object, a plan for a large fleet would keep the main thread
// busy for most of a second as it arrived. So its lists travel as pieces of JSON, and are read one at a time.
import { tooLarge } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { chunksOf } from '../model/values.js';
import { ITEMS_PER_STEP } from '../model/steps.js';
import type { Work } from '../scheduler/work.js';

export interface SplitAnswer<T> {
  /** The answer with its lists emptied. */
  readonly frame: T;
  readonly pieces: readonly (readonly [list: string, json: string])[];
}

export function splitAnswer<T extends object>(
  answer: T,
  mostBytes: number = LIMITS.search_bytes,
): SplitAnswer<T> {
  const lists = Object.entries(answer).filter((entry): entry is [string, unknown[]] =>
    Array.isArray(entry[1]),
  );
  const pieces: [string, string][] = [];
  let bytes = 0;
  for (const [list, items] of lists) {
    for (const some of chunksOf(items, ITEMS_PER_STEP)) {
      const json = JSON.stringify(some);
      pieces.push([list, json]);
      if ((bytes += Buffer.byteLength(json)) > mostBytes)
        throw tooLarge('', `the answer would have over ${mostBytes} bytes; ask about fewer hosts at a time`);
    }
  }
  return { frame: { ...answer, ...Object.fromEntries(lists.map(([list]) => [list, []])) }, pieces };
}

export function* joinAnswer<T>({ frame, pieces }: SplitAnswer<T>): Work<T> {
  for (const [list, json] of pieces) {
    (frame[list as keyof T] as unknown[]).push(...(JSON.parse(json) as unknown[]));
    yield;
  }
  return frame;
}
