// Gives each instance id a slot number. A Map of a million strings costs several cache misses a lookup, stops
// for a rehash as ids come and go, and gives the collector a million objects to trace. Here an id the size of
// a UUID is nine words of a typed array, found by open addressing. Any other id goes in a Map.
import { Buffer } from 'node:buffer';
import { ID_BYTES, ID_WORDS, ODD, PackedIds } from './packed-ids.js';
import { keep } from './prefetch.js';

export const NO_SLOT = -1;
export const PAGE_BITS = 10;
export const PAGE_SLOTS = 1 << PAGE_BITS;
export const IN_PAGE = PAGE_SLOTS - 1;

export class IdTable {
  size = 0;
  /** One past the highest slot ever used. */
  end = 0;
  /** Pairs of a hash and a slot plus one, or of zeros. At most half are in use. */
  private index = new Int32Array(2 * 64);
  private readonly pages: { words: Int32Array; bytes: Buffer }[] = [];
  private readonly spareSlots: number[] = [];
  private readonly slotOfOdd = new Map<string, number>();
  private readonly oddOfSlot = new Map<number, string>();
  private readonly packed = new PackedIds();

  // The id in hand, which is usually looked up and then added or deleted.
  private id: string | undefined;
  private hash = ODD;
  private firstWord = 0;
  /** Where it is in the index, or the free place where it would go. */
  private place = 0;

  slotOf(id: string): number {
    if (id !== this.id) this.take(id);
    return this.hash === ODD ? (this.slotOfOdd.get(id) ?? NO_SLOT) : this.index[this.place + 1]! - 1;
  }

  /** The id's slot, which is a new one if it had none. */
  add(id: string): number {
    const known = this.slotOf(id);
    if (known !== NO_SLOT) return known;
    const slot = this.spareSlots.pop() ?? this.newSlot();
    this.size++;
    if (this.hash === ODD) {
      this.slotOfOdd.set(id, slot);
      this.oddOfSlot.set(slot, id);
      return slot;
    }
    this.index[this.place] = this.hash;
    this.index[this.place + 1] = slot + 1;
    const { words } = this.pages[slot >> PAGE_BITS]!;
    const given = this.packed.words;
    for (let at = 0; at < ID_WORDS; at++)
      words[(slot & IN_PAGE) * ID_WORDS + at] = given[this.firstWord + at]!;
    if (this.size * 4 > this.index.length) this.growIndex();
    return slot;
  }

  /** Returns the slot that the id had, if any. */
  delete(id: string): number {
    const slot = this.slotOf(id);
    if (slot === NO_SLOT) return slot;
    this.size--;
    this.spareSlots.push(slot);
    if (this.hash !== ODD) this.vacate(this.place);
    else if (this.slotOfOdd.delete(id)) this.oddOfSlot.delete(slot);
    this.id = undefined;
    return slot;
  }

  /** For a slot that is in use. */
  idAt(slot: number): string {
    const odd = this.oddOfSlot.size > 0 ? this.oddOfSlot.get(slot) : undefined;
    if (odd !== undefined) return odd;
    const { bytes } = this.pages[slot >> PAGE_BITS]!;
    const start = (slot & IN_PAGE) * ID_BYTES;
    let end = start + ID_BYTES;
    while (bytes[end - 1] === 0) end--;
    return bytes.toString('latin1', start, end);
  }

  /**
   * Says that these ids, no more than `MOST_EXPECTED`, will be asked for in this order. Draws their part of the
   * index into the cache, and returns the slots that they may have.
   */
  expect(ids: readonly string[]): number[] {
    const { index } = this;
    const { hashes } = this.packed;
    const mask = index.length - 2;
    this.id = undefined;
    this.packed.expect(ids);
    let sum = 0;
    for (let at = 0; at < ids.length; at++) sum += index[hashes[at]! & mask]!;
    keep(sum);
    const slots: number[] = [];
    for (let at = 0; at < ids.length; at++) {
      let place = hashes[at]! & mask;
      while (index[place + 1] !== 0 && index[place] !== hashes[at]) place = (place + 2) & mask;
      if (index[place + 1] !== 0) slots.push(index[place + 1]! - 1);
    }
    return slots;
  }

  /** The used slots that the next `count` new ids will get. */
  nextSpares(count: number): number[] {
    return this.spareSlots.slice(Math.max(0, this.spareSlots.length - count));
  }

  /** Reads both ends of a slot's id. The result means nothing. */
  peek(slot: number): number {
    const { words } = this.pages[slot >> PAGE_BITS]!;
    return words[(slot & IN_PAGE) * ID_WORDS]! ^ words[(slot & IN_PAGE) * ID_WORDS + ID_WORDS - 1]!;
  }

  private take(id: string): void {
    const { index } = this;
    const packedAt = this.packed.placeOf(id);
    const hash = (this.hash = this.packed.hashes[packedAt]!);
    this.id = id;
    this.firstWord = packedAt * ID_WORDS;
    const mask = index.length - 2;
    let place = hash & mask;
    while (index[place + 1] !== 0 && !(index[place] === hash && this.isAt(index[place + 1]! - 1)))
      place = (place + 2) & mask;
    this.place = place;
  }

  private isAt(slot: number): boolean {
    const { words } = this.pages[slot >> PAGE_BITS]!;
    const start = (slot & IN_PAGE) * ID_WORDS;
    const given = this.packed.words;
    for (let at = 0; at < ID_WORDS; at++) if (words[start + at] !== given[this.firstWord + at]) return false;
    return true;
  }

  /** Closes the gap with the entries that were pushed past it, so that deleting leaves no trace. */
  private vacate(gap: number): void {
    const { index } = this;
    const mask = index.length - 2;
    for (let place = (gap + 2) & mask; index[place + 1] !== 0; place = (place + 2) & mask) {
      const pushed = (place - (index[place]! & mask)) & mask;
      if (pushed < ((place - gap) & mask)) continue;
      index[gap] = index[place]!;
      index[gap + 1] = index[place + 1]!;
      gap = place;
    }
    index[gap] = index[gap + 1] = 0;
  }

  private growIndex(): void {
    const old = this.index;
    this.id = undefined;
    const index = (this.index = new Int32Array(old.length * 2));
    const mask = index.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let place = old[from]! & mask;
      while (index[place + 1] !== 0) place = (place + 2) & mask;
      index[place] = old[from]!;
      index[place + 1] = old[from + 1]!;
    }
  }

  private newSlot(): number {
    if ((this.end & IN_PAGE) === 0) {
      const words = new Int32Array(PAGE_SLOTS * ID_WORDS);
      this.pages.push({ words, bytes: Buffer.from(words.buffer) });
    }
    return this.end++;
  }
}
