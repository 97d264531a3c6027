// Reads a call from a WebSocket frame. msgpackr alone would run its extensions, recurse without end and
// replace bad UTF-8, so that two ids could become one. A pass over the tokens rules these out first.
import { isUtf8 } from 'node:buffer';
import { childCount, dataBytes, HEAD_BYTES, isExtension, isText } from '../wire/tokens.js';
import { readBatch } from '../wire/batch-reader.js';
import { decode } from '../wire/codec.js';
import { invalid, tooLarge, type BilletError } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { BINARY_DATA } from '../model/validate.js';
import { checkFrameBulk } from './bulk.js';

/** The value in a frame, not yet validated as a call. Throws only BilletError. */
export function readFrame(frame: Buffer, isBinary: boolean): unknown {
  if (!isBinary) throw badFrame('is text; send MessagePack in a binary frame, or POST JSON to /v1/OP');
  if (frame.length > LIMITS.frame_bytes) {
    throw tooLarge('', `the frame has ${frame.length} bytes; the limit is ${LIMITS.frame_bytes}`);
  }
  checkFrameBulk(frame);
  return readBatch(frame) ?? readAnyFrame(frame);
}

export function readAnyFrame(frame: Buffer): unknown {
  const hasBinary = checkTokens(frame);
  try {
    return hasBinary ? markBinary(decode(frame)) : decode(frame);
  } catch {
    throw badFrame('has a map key that is not text'); // The only fault that well-formed tokens can have.
  }
}

const BIN_8 = 0xc4;
const BIN_32 = 0xc6;

/** For each array or map that is open, how many values were still due around it. */
const outerDue = new Float64Array(LIMITS.nesting);

/** Returns whether the frame has binary data. */
function checkTokens(frame: Buffer): boolean {
  let hasBinary = false;
  let at = 0;
  let depth = 0;
  let due = 1;
  while (due > 0) {
    if (at === frame.length) throw cutShort(frame);
    const type = frame[at]!;
    const data = at + HEAD_BYTES[type]!;
    if (data === at) throw notPlain(type, at);
    hasBinary ||= type >= BIN_8 && type <= BIN_32;
    if (data > frame.length) throw cutShort(frame);
    const end = data + dataBytes(frame, at);
    if (end > frame.length) throw cutShort(frame);
    if (isText(type) && !isAscii(frame, data, end) && !isUtf8(frame.subarray(data, end))) {
      throw badFrame(`has text that is not UTF-8 at byte ${at}`);
    }

    due--;
    const children = childCount(frame, at);
    if (children > 0) {
      if (depth === LIMITS.nesting) throw tooLarge('', `values may nest at most ${LIMITS.nesting} deep`);
      outerDue[depth++] = due;
      due = children;
    }
    while (due === 0 && depth > 0) due = outerDue[--depth]!;
    at = end;
  }
  if (at < frame.length) throw badFrame(`goes on after its value ends at byte ${at}; send one map a frame`);
  return hasBinary;
}

/** No field takes binary data, but a buffer would pass for a map. A symbol fails wherever it stands. */
function markBinary(value: unknown): unknown {
  if (ArrayBuffer.isView(value)) return BINARY_DATA;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(markBinary);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, markBinary(each)]));
}

// Most strings are a few ASCII letters, for which a call into Node costs more than this loop.
function isAscii(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (bytes[at]! >= 0x80) return false;
  return true;
}

function notPlain(type: number, at: number): BilletError {
  if (!isExtension(type)) return badFrame(`is not MessagePack at byte ${at}`);
  const causes = "such as a date, an undefined value or one of msgpackr's records";
  return badFrame(`has an extension type at byte ${at}, ${causes}; send plain MessagePack`);
}

function cutShort(frame: Buffer): BilletError {
  return badFrame(frame.length === 0 ? 'is empty' : 'ends in the middle of a MessagePack value');
}

function badFrame(fault: string): BilletError {
  return invalid('', `the frame ${fault}`, 'bad_frame');
}
