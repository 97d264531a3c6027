// Refuses, before it is decoded, a call that would take a gigabyte and stop the daemon for seconds: 16 MiB of
// empty maps. Only a call with more bytes than the limit can pass it, so most are not looked at.
import { dataBytes, HEAD_BYTES } from '../wire/tokens.js';
import { tooLarge } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';

const MOST = LIMITS.maps_and_lists;
const tooMany = () => tooLarge('', `a call may have at most ${MOST} maps and lists`);

/** MessagePack's types: fixmap and fixarray, and those with a length of 16 or 32 bits. */
const isMapOrList = (type: number) => (type >= 0x80 && type <= 0x9f) || (type >= 0xdc && type <= 0xdf);

export function checkFrameBulk(frame: Buffer): void {
  if (frame.length <= MOST) return;
  for (let at = 0, count = 0; at < frame.length;) {
    const type = frame[at]!;
    const head = HEAD_BYTES[type]!;
    if (head === 0 || at + head > frame.length) return; // The frame's reader will say what is wrong.
    if (isMapOrList(type) && ++count > MOST) throw tooMany();
    at += head + dataBytes(frame, at);
  }
}

const [QUOTE, BACKSLASH, BRACE, BRACKET] = Buffer.from('"\\{[');

export function checkBodyBulk(json: Buffer): void {
  if (json.length <= MOST) return;
  for (let at = 0, count = 0, isInText = false; at < json.length; at++) {
    const byte = json[at];
    if (byte === BACKSLASH) at++;
    else if (byte === QUOTE) isInText = !isInText;
    else if (!isInText && (byte === BRACE || byte === BRACKET) && ++count > MOST) throw tooMany();
  }
}
