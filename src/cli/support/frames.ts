import { encode } from '../../wire/codec.js';
import { tooLarge } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';

const ENVELOPE_BYTES = 1024;
const ROOM_BYTES = LIMITS.frame_bytes - ENVELOPE_BYTES;
export const FRAME = `${LIMITS.frame_bytes / 2 ** 20} MiB`;

/** Cuts a list into as few calls as hold it, of at most `most` items each. */
export function inFrames<T>(
  items: readonly T[],
  sent: (item: T) => object,
  originOf: (item: T, at: number) => string,
  most = Infinity,
): T[][] {
  const parts: T[][] = [[]];
  let room = ROOM_BYTES;
  for (const [at, item] of items.entries()) {
    const bytes = encode(sent(item)).length;
    if (bytes > ROOM_BYTES)
      throw tooLarge(originOf(item, at), `it has ${bytes} bytes, and a call holds ${FRAME}`);
    if (bytes > room || parts.at(-1)!.length === most) {
      parts.push([]);
      room = ROOM_BYTES;
    }
    parts.at(-1)!.push(item);
    room -= bytes;
  }
  return parts;
}
