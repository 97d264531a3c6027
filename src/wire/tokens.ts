// Steps over MessagePack without building values, for the few things that msgpackr has no option for.
// A token is a whole scalar, or the header of an array or map.

export const NIL = 0xc0;
export const FALSE = 0xc2;
export const TRUE = 0xc3;
export const FLOAT_64 = 0xcb;
export const UINT_8 = 0xcc;
export const UINT_16 = 0xcd;
export const UINT_32 = 0xce;
export const INT_64 = 0xd3;
export const STR_8 = 0xd9;
export const ARRAY_16 = 0xdc;
export const ARRAY_32 = 0xdd;
export const MAP_16 = 0xde;
export const MAP_32 = 0xdf;

export function isText(type: number): boolean {
  return (type >= 0xa0 && type <= 0xbf) || (type >= 0xd9 && type <= 0xdb);
}

export function isExtension(type: number): boolean {
  return (type >= 0xc7 && type <= 0xc9) || (type >= 0xd4 && type <= 0xd8);
}

/** By a token's first byte: its length without any text or binary data. 0 if it is not a plain type. */
export const HEAD_BYTES = new Uint8Array(256).fill(1);
HEAD_BYTES.set([1, 0, 1, 1], 0xc0); // nil, unused, false, true
HEAD_BYTES.set([2, 3, 5, 0, 0, 0], 0xc4); // binary, extensions
HEAD_BYTES.set([5, 9, 2, 3, 5, 9, 2, 3, 5, 9], 0xca); // floats, unsigned, signed
HEAD_BYTES.set([0, 0, 0, 0, 0], 0xd4); // extensions
HEAD_BYTES.set([2, 3, 5, 3, 5, 3, 5], 0xd9); // text, arrays, maps

/** The length of the text or binary data that follows a token's head. */
export function dataBytes(bytes: Buffer, at: number): number {
  const type = bytes[at]!;
  if (type < 0xc0) return type >= 0xa0 ? type - 0xa0 : 0;
  const hasData = (type >= 0xc4 && type <= 0xc6) || (type >= 0xd9 && type <= 0xdb);
  return hasData ? statedLength(bytes, at) : 0;
}

/** How many values an array or map holds, keys included; 0 for any other token. */
export function childCount(bytes: Buffer, at: number): number {
  const type = bytes[at]!;
  if (type >= 0x80 && type <= 0x9f) return type < 0x90 ? 2 * (type - 0x80) : type - 0x90;
  if (type >= 0xdc && type <= 0xdf) return (type >= 0xde ? 2 : 1) * statedLength(bytes, at);
  return 0;
}

function statedLength(bytes: Buffer, at: number): number {
  return bytes.readUIntBE(at + 1, HEAD_BYTES[bytes[at]!]! - 1);
}
