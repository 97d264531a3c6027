// Encodes a result that has long lists, a few items at a time, so that a plan of a whole zone holds nobody up.
import { ITEMS_PER_STEP } from '../model/steps.js';
import { chunksOf } from '../model/values.js';
import { encode } from './codec.js';
import { ARRAY_32, HEAD_BYTES, MAP_32 } from './tokens.js';

const MOST_AT_ONCE = 4096;

const isLong = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > MOST_AT_ONCE;

/** Whether it is such a list, or has one as a field. */
export function hasLongList(result: unknown): result is object {
  if (Array.isArray(result)) return isLong(result);
  return typeof result === 'object' && result !== null && Object.values(result).some(isLong);
}

/** Laid end to end, the pieces are its encoding. */
export function* encodeInPieces(value: unknown): Generator<undefined, Buffer[], void> {
  if (!hasLongList(value)) return [encode(value)];
  if (isLong(value)) {
    const pieces = [listHead(value.length)];
    for (const chunk of chunksOf(value, ITEMS_PER_STEP)) {
      pieces.push(itemsOf(chunk));
      yield;
    }
    return pieces;
  }
  const fields = Object.entries(value).filter(([, each]) => each !== undefined);
  let pieces = [head(MAP_32, fields.length)];
  for (const [key, each] of fields) pieces = pieces.concat(encode(key), yield* encodeInPieces(each));
  return pieces;
}

export const listHead = (length: number): Buffer => head(ARRAY_32, length);

function head(type: number, length: number): Buffer {
  const bytes = Buffer.of(type, 0, 0, 0, 0);
  bytes.writeUInt32BE(length, 1);
  return bytes;
}

function itemsOf(items: unknown[]): Buffer {
  const list = encode(items);
  return list.subarray(HEAD_BYTES[list[0]!]);
}
