// The codec of both ends of a WebSocket: plain MessagePack, which any language's library reads.
import type { Options } from 'msgpackr';
import { Packr } from 'msgpackr/pack';
// This build shares no state with other users of msgpackr, and never has its native addon. That addon
// returns strings as slices of a block of 6 KB, which each stored instance id would then keep alive.
import { Unpackr } from 'msgpackr/unpack-no-eval';
import { dataBytes, FLOAT_64, HEAD_BYTES, INT_64 } from './tokens.js';

// The casts are for `skipValues` and 'auto', which msgpackr documents but leaves out of its typings.
const packr = new Packr({
  useRecords: false,
  useToJSON: false,
  encodeUndefinedAsNil: true,
  skipValues: [undefined],
} as Options);
const unpackr = new Unpackr({ useRecords: false, copyBuffers: true, int64AsType: 'auto' as 'bigint' });

export function encode(message: object): Buffer {
  const frame = packr.pack(message);
  restoreIntegers(frame);
  return frame;
}

/** An integer is a number up to 2^53, and a bigint above. Nothing in the result refers to `frame`. */
export function decode(frame: Buffer): unknown {
  return unpackr.unpack(frame);
}

/** msgpackr writes integers past 32 bits as floats. A 64-bit integer has the same length, so swap in place. */
function restoreIntegers(frame: Buffer): void {
  for (let at = 0; at < frame.length; at += HEAD_BYTES[frame[at]!]! + dataBytes(frame, at)) {
    const type = frame[at]!;
    if (HEAD_BYTES[type] === 0) return; // An extension, such as a caller's Date. The daemon refuses it.
    if (type !== FLOAT_64) continue;
    const value = frame.readDoubleBE(at + 1);
    if (!Number.isInteger(value) || Math.abs(value) > 2 ** 53) continue;
    frame[at] = INT_64;
    frame.writeBigInt64BE(BigInt(value), at + 1);
  }
}
