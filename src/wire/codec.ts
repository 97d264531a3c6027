// The codec of both ends of a WebSocket: plain MessagePack, which any language's library reads.
import type { Options } from 'msgpackr';
import { Packr } from 'msgpackr/pack';
// This build shares no state with other users of msgpackr, and never has its native addon. That addon
// returns strings as slices of a block of 6 KB, which each stored instance id would then keep alive.
import { Unpackr } from 'msgpackr/unpack-no-eval';
import { dataBytes, FLOAT_64, HEAD_BYTES, INT_64, NIL } from './tokens.js';

// The casts are for `skipValues` and 'auto', which msgpackr documents but leaves out of its typings.
const packing = { useRecords: false, useToJSON: false, encodeUndefinedAsNil: true };
const quickPackr = new Packr(packing);
const skippingPackr = new Packr({ ...packing, skipValues: [undefined] } as Options);
const unpackr = new Unpackr({ useRecords: false, copyBuffers: true, int64AsType: 'auto' as 'bigint' });

/** A field that is undefined is left out. Looking for those is slow, so it is done only if the message has a nil. */
export function encode(message: unknown): Buffer {
  try {
    const quick = quickPackr.pack(message);
    if (!restoreIntegers(quick)) return quick;
  } catch {
    // It has no room for a map of more than 65,535 keys. Any other fault comes up again below.
  }
  const frame = skippingPackr.pack(message);
  restoreIntegers(frame);
  return frame;
}

/** An integer is a number up to 2^53, and a bigint above. Nothing in the result refers to `frame`. */
export function decode(frame: Buffer): unknown {
  return unpackr.unpack(frame);
}

/**
 * msgpackr writes integers past 32 bits as floats. A 64-bit integer has the same length, so swap in place.
 * Returns whether it met a nil.
 */
function restoreIntegers(frame: Buffer): boolean {
  let hasNil = false;
  for (let at = 0; at < frame.length; at += HEAD_BYTES[frame[at]!]! + dataBytes(frame, at)) {
    const type = frame[at]!;
    if (HEAD_BYTES[type] === 0) break; // An extension, such as a caller's Date. The daemon refuses it.
    hasNil ||= type === NIL;
    if (type !== FLOAT_64) continue;
    const value = frame.readDoubleBE(at + 1);
    if (!Number.isInteger(value) || Math.abs(value) > 2 ** 53) continue;
    frame[at] = INT_64;
    frame.writeBigInt64BE(BigInt(value), at + 1);
  }
  return hasNil;
}
