// The fast path of `decode`, for batches. They name the same few fields, flavors, zones and projects thousands of
// times a second. Here each of those is one string, made once, which no map of the scheduler has to hash again.
//
// It reads only what batches are made of, and leaves any other frame, sound or not, to msgpackr.
import { ARRAY_16, FALSE, MAP_16, STR_8, TRUE, UINT_16, UINT_32, UINT_8 } from './tokens.js';

const LONGEST_NAME = 64;
const KEPT_NAMES = 4096;
const DEEPEST = 8;
const NO_FRAME = Buffer.alloc(0);
/** Thrown to give up. */
const UNUSUAL = Symbol();

/** Each in the one place that its bytes hash to. */
const names = new Array<string>(KEPT_NAMES).fill('');
let frame: Buffer = NO_FRAME;
let at = 0;

/** Undefined unless the frame is one value of maps, lists, ASCII text, booleans and whole numbers of 32 bits. */
export function readBatch(bytes: Buffer): unknown {
  [frame, at] = [bytes, 0];
  try {
    const value = readValue(0, false);
    return at === bytes.length ? value : undefined;
  } catch (error) {
    if (error === UNUSUAL) return undefined;
    throw error;
  } finally {
    frame = NO_FRAME;
  }
}

/** The items of a list are mostly ids, which never come again, and so are no names. */
function readValue(depth: number, isName: boolean): unknown {
  const type = frame[take(1)]!;
  if (type < 0x80) return type;
  if (type < 0x90) return readMap(type - 0x80, depth + 1);
  if (type < 0xa0) return readList(type - 0x90, depth + 1);
  if (type < 0xc0) return readText(type - 0xa0, isName);
  switch (type) {
    case FALSE:
    case TRUE:
      return type === TRUE;
    case UINT_8:
    case UINT_16:
    case UINT_32:
      return readNumber(1 << (type - UINT_8));
    case STR_8:
      return readText(readNumber(1), isName);
    case ARRAY_16:
      return readList(readNumber(2), depth + 1);
    case MAP_16:
      return readMap(readNumber(2), depth + 1);
    default:
      throw UNUSUAL;
  }
}

/** Steps over so many bytes, and returns where they start. */
function take(count: number): number {
  if (at + count > frame.length) throw UNUSUAL;
  return (at += count) - count;
}

function readNumber(size: number): number {
  let value = 0;
  for (let next = take(size); next < at; next++) value = value * 256 + frame[next]!;
  return value;
}

function readMap(size: number, depth: number): object {
  if (depth > DEEPEST) throw UNUSUAL;
  const map: Record<string, unknown> = {};
  for (; size > 0; size--) {
    const key = readValue(depth, true);
    if (typeof key !== 'string' || key === '__proto__') throw UNUSUAL;
    map[key] = readValue(depth, true);
  }
  return map;
}

function readList(length: number, depth: number): unknown[] {
  if (depth > DEEPEST || length > frame.length - at) throw UNUSUAL;
  const list = new Array<unknown>(length);
  for (let item = 0; item < length; item++) list[item] = readValue(depth, false);
  return list;
}

function readText(length: number, isName: boolean): string {
  const bytes = frame;
  const start = take(length);
  const end = start + length;
  if (!isName || length > LONGEST_NAME) return ascii(start, end);
  let hash = length;
  for (let next = Math.max(start, end - 5); next < end; next++) hash = (hash * 37 + bytes[next]!) | 0;
  const place = hash & (KEPT_NAMES - 1);
  return isSpelledBy(names[place]!, start, end) ? names[place]! : (names[place] = ascii(start, end));
}

function isSpelledBy(name: string, start: number, end: number): boolean {
  const bytes = frame;
  if (name.length !== end - start) return false;
  for (let next = start; next < end; next++) if (name.charCodeAt(next - start) !== bytes[next]) return false;
  return true;
}

function ascii(start: number, end: number): string {
  const bytes = frame;
  let bits = 0;
  for (let next = start; next < end; next++) bits |= bytes[next]!;
  if (bits >= 0x80) throw UNUSUAL;
  return bytes.toString('latin1', start, end);
}
