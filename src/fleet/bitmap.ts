/** One bit for each host or CPU. */
export type Bitmap = Int32Array;

export const WORD_BITS = 32;

export function wordsFor(bits: number): number {
  return Math.ceil(bits / WORD_BITS);
}

export function hasBit(words: Bitmap, bit: number, firstWord = 0): boolean {
  return (words[firstWord + (bit >>> 5)]! & (1 << bit)) !== 0;
}

export function putBit(words: Bitmap, bit: number, on: boolean, firstWord = 0): void {
  const at = firstWord + (bit >>> 5);
  words[at] = on ? words[at]! | (1 << bit) : words[at]! & ~(1 << bit);
}

/** Visits the numbers of the bits that are set, in rising order. */
export function eachBit(words: Bitmap, visit: (bit: number) => void): void {
  for (let at = 0; at < words.length; at++) {
    for (let word = words[at]!; word !== 0; word &= word - 1) {
      visit(at * WORD_BITS + 31 - Math.clz32(word & -word));
    }
  }
}

export function setBits(words: Bitmap): number[] {
  const bits: number[] = [];
  eachBit(words, (bit) => bits.push(bit));
  return bits;
}

export function countBits(words: Bitmap): number {
  let count = 0;
  for (let at = 0; at < words.length; at++) for (let word = words[at]!; word !== 0; word &= word - 1) count++;
  return count;
}
