// The fast path of `encode`, for the outcomes of a batch. It writes what placements are made of: short ASCII text,
// amounts, weights, maps and lists. Any other value, and each error, is left to msgpackr.
import type { Outcome } from '../model/results.js';
import { encode } from './codec.js';
import { ARRAY_32, FLOAT_64, MAP_16, STR_8, UINT_16, UINT_32 } from './tokens.js';

/** About a thousand placements. Others get a turn after each such piece. */
const PIECE_BYTES = 128 * 1024;
const LONGEST_TEXT = 255;
/** Enough for any value that is written here, without its children. */
const ROOM_BYTES = LONGEST_TEXT + 2;

let bytes = Buffer.allocUnsafeSlow(2 * PIECE_BYTES);
let view = new DataView(bytes.buffer);

/** Joined, the pieces encode the outcomes. All calls share one buffer, so this pauses only just after emptying it. */
export function* encodeOutcomes(outcomes: readonly Outcome[]): Generator<undefined, Buffer[], void> {
  const pieces: Buffer[] = [];
  let at = writeListHead(0, outcomes.length);
  for (let index = 0; index < outcomes.length; index++) {
    const outcome = outcomes[index]!;
    const { placements = [], warnings } = outcome as Outcome & { warnings?: string[] };
    if (outcome.error) at = writeEncoded(at, outcome);
    else
      at = writeListHead(writeText(writeByte(at, warnings ? 0x82 : 0x81), 'placements'), placements.length);
    let written = 0;
    do {
      if (at >= PIECE_BYTES) {
        pieces.push(Buffer.from(bytes.subarray(0, at)));
        at = 0;
        yield;
      }
      if (written < placements.length) at = writeMap(at, placements[written]!);
    } while (++written < placements.length);
    if (warnings) at = writeValue(writeText(at, 'warnings'), warnings);
  }
  pieces.push(Buffer.from(bytes.subarray(0, at)));
  return pieces;
}

// Each of these is told where to write, and returns where it ended.

function writeValue(at: number, value: unknown): number {
  if (typeof value === 'string') return writeText(at, value);
  if (typeof value === 'number') return writeNumber(at, value);
  if (typeof value !== 'object' || value === null) return writeEncoded(at, value);
  if (!Array.isArray(value)) return writeMap(at, value);
  at = writeListHead(at, value.length);
  for (let item = 0; item < value.length; item++) at = writeValue(at, value[item]);
  return at;
}

function writeMap(start: number, map: object): number {
  let at = writeByte(start, MAP_16) + 2;
  let size = 0;
  for (const key in map) {
    const value = map[key as keyof object];
    if (value === undefined) continue;
    at = writeValue(writeText(at, key), value);
    size++;
  }
  if (size > 0xffff) return writeEncoded(start, map);
  view.setUint16(start + 1, size);
  return at;
}

function writeListHead(at: number, length: number): number {
  if (length < 16) return writeByte(at, 0x90 + length);
  at = writeByte(at, ARRAY_32);
  view.setUint32(at, length);
  return at + 4;
}

function writeText(start: number, text: string): number {
  const { length } = text;
  if (length > LONGEST_TEXT) return writeEncoded(start, text);
  const at = length < 32 ? writeByte(start, 0xa0 + length) : writeByte(writeByte(start, STR_8), length);
  const target = bytes;
  let bits = 0;
  for (let next = 0; next < length; next++) bits |= target[at + next] = text.charCodeAt(next);
  return bits < 0x80 ? at + length : writeEncoded(start, text);
}

function writeNumber(start: number, value: number): number {
  if (value === (value & 0x7f)) return writeByte(start, value);
  const type = value === (value & 0xffff) ? UINT_16 : value === value >>> 0 ? UINT_32 : FLOAT_64;
  if (type === FLOAT_64 && Number.isInteger(value)) return writeEncoded(start, value);
  const at = writeByte(start, type);
  if (type === UINT_16) view.setUint16(at, value);
  else if (type === UINT_32) view.setUint32(at, value);
  else view.setFloat64(at, value);
  return at + (type === UINT_16 ? 2 : type === UINT_32 ? 4 : 8);
}

function writeEncoded(at: number, value: unknown): number {
  const encoded = encode(value);
  if (at + encoded.length > bytes.length) grow(at + encoded.length);
  return at + encoded.copy(bytes, at);
}

/** Every value begins with this, so it makes room for the rest too. */
function writeByte(at: number, byte: number): number {
  if (at + ROOM_BYTES > bytes.length) grow(at + ROOM_BYTES);
  bytes[at] = byte;
  return at + 1;
}

function grow(least: number): void {
  const larger = Buffer.allocUnsafeSlow(2 * least);
  bytes.copy(larger);
  [bytes, view] = [larger, new DataView(larger.buffer)];
}
