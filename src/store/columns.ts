// Records of 32-bit words, stored a column at a time. Each column takes as few bytes a word as its largest needs, so
// one that no record uses takes none.

/** `words` holds `count` records of `width` words each. */
export interface Rows {
  readonly words: Int32Array;
  readonly count: number;
  readonly width: number;
}

const HEAD_BYTES = 5;

export function mostBytesOf({ count, width }: Rows): number {
  return HEAD_BYTES + width * (1 + 4 * count);
}

/** Returns where they end. */
export function writeColumns(view: DataView, at: number, { words, count, width }: Rows): number {
  view.setUint32(at, count, true);
  view.setUint8(at + 4, count === 0 ? 0 : width);
  at += HEAD_BYTES;
  const end = count * width;
  for (let column = 0; column < width && count > 0; column++) {
    let bits = 0;
    for (let word = column; word < end; word += width) bits |= words[word]!;
    const size = bits === 0 ? 0 : bits >>> 8 === 0 ? 1 : bits >>> 16 === 0 ? 2 : 4;
    view.setUint8(at++, size);
    if (size === 4)
      for (let word = column; word < end; word += width, at += 4) view.setInt32(at, words[word]!, true);
    if (size === 2)
      for (let word = column; word < end; word += width, at += 2) view.setUint16(at, words[word]!, true);
    if (size === 1)
      for (let word = column; word < end; word += width, at += 1) view.setUint8(at, words[word]!);
  }
  return at;
}

/** Columns that were not written, because they came into use later, are read as zeros. */
export function readColumns(view: DataView, at: number, width: number): Rows & { readonly end: number } {
  const count = view.getUint32(at, true);
  const columns = view.getUint8(at + 4);
  if (columns > width) throw new Error(`a record has ${columns} columns, where ${width} are known`);
  at += HEAD_BYTES;
  const words = new Int32Array(count * width);
  const end = words.length;
  for (let column = 0; column < columns; column++) {
    const size = view.getUint8(at++);
    if (size === 4)
      for (let word = column; word < end; word += width, at += 4) words[word] = view.getInt32(at, true);
    if (size === 2)
      for (let word = column; word < end; word += width, at += 2) words[word] = view.getUint16(at, true);
    if (size === 1)
      for (let word = column; word < end; word += width, at += 1) words[word] = view.getUint8(at);
  }
  return { words, count, width, end: at };
}
