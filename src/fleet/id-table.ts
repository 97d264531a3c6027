// Gives each instance id a slot number. A Map of a million strings costs several cache misses a lookup, stops
// for a rehash as ids come and go, and gives the collector a million objects to trace. Here an id the size of
// a UUID is nine words of a typed array, found by open addressing. Any other id goes in a Map.
import { Buffer } from 'node:buffer';
import { prefetchBy } from './prefetch.js';

export const NO_SLOT = -1;
export const PAGE_BITS = 10;
export const PAGE_SLOTS = 1 << PAGE_BITS;
export const IN_PAGE = PAGE_SLOTS - 1;

const ID_WORDS = 9;
const ID_BYTES = ID_WORDS * 4;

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
  /** So that nobody can choose ids that collide. No answer depends on it. */
  private readonly salt = (Math.random() * 2 ** 32) | 0;

  // The id in hand. It is usually looked up and then added or deleted, so it is packed only once.
  private id = '';
  private isOdd = true;
  private hash = 0;
  private readonly bytes = new Uint8Array(ID_BYTES);
  private readonly words = new Int32Array(this.bytes.buffer);

  slotOf(id: string): number {
    this.take(id);
    return this.isOdd ? (this.slotOfOdd.get(id) ?? NO_SLOT) : this.index[this.place() + 1]! - 1;
  }

  /** The id's slot, which is a new one if it had none. */
  add(id: string): number {
    const known = this.slotOf(id);
    if (known !== NO_SLOT) return known;
    const slot = this.spareSlots.pop() ?? this.newSlot();
    this.size++;
    if (this.isOdd) {
      this.slotOfOdd.set(id, slot);
      this.oddOfSlot.set(slot, id);
      return slot;
    }
    if (this.size * 4 > this.index.length) this.growIndex();
    const place = this.place();
    this.index[place] = this.hash;
    this.index[place + 1] = slot + 1;
    const { words } = this.pages[slot >> PAGE_BITS]!;
    for (let at = 0; at < ID_WORDS; at++) words[(slot & IN_PAGE) * ID_WORDS + at] = this.words[at]!;
    return slot;
  }

  /** Returns the slot that the id had, if any. */
  delete(id: string): number {
    const slot = this.slotOf(id);
    if (slot === NO_SLOT) return slot;
    this.size--;
    this.spareSlots.push(slot);
    if (!this.isOdd) this.vacate(this.place());
    else if (this.slotOfOdd.delete(id)) this.oddOfSlot.delete(slot);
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

  /** Draws into the cache what looking these ids up will read, and returns the slots that they may have. */
  prefetch(ids: readonly string[]): number[] {
    const { index } = this;
    const mask = index.length - 2;
    const places = ids.map((id) => (this.take(id), this.hash & mask));
    const slots = places.map((place) => index[place + 1]! - 1).filter((slot) => slot !== NO_SLOT);
    prefetchBy((slot) => this.peek(slot), slots);
    return slots;
  }

  /** Reads from the middle of a slot's id. The result means nothing. */
  peek(slot: number): number {
    return this.pages[slot >> PAGE_BITS]!.words[(slot & IN_PAGE) * ID_WORDS + (ID_WORDS >> 1)]!;
  }

  private take(id: string): void {
    if (id === this.id) return;
    this.id = id;
    const { length } = id;
    this.isOdd = length === 0 || length > ID_BYTES;
    if (this.isOdd) return;
    const { bytes, words } = this;
    // Zeros pad an id, so it may have none, nor any character past one byte.
    let outside = 0;
    for (let at = 0; at < length; at++) {
      const code = id.charCodeAt(at);
      outside |= code | (code - 1);
      bytes[at] = code;
    }
    for (let at = length; at < ID_BYTES; at++) bytes[at] = 0;
    this.isOdd = outside >>> 8 !== 0;
    let hash = this.salt;
    for (let at = 0; at < ID_WORDS; at++) {
      hash = Math.imul(hash ^ words[at]!, 0x9e3779b1);
      hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
      hash ^= hash >>> 13;
    }
    this.hash = hash;
  }

  /** Where the id in hand is in the index, or the free place where it would go. */
  private place(): number {
    const { index, hash } = this;
    const mask = index.length - 2;
    let place = hash & mask;
    while (index[place + 1] !== 0 && !(index[place] === hash && this.isAt(index[place + 1]! - 1)))
      place = (place + 2) & mask;
    return place;
  }

  private isAt(slot: number): boolean {
    const { words } = this.pages[slot >> PAGE_BITS]!;
    const start = (slot & IN_PAGE) * ID_WORDS;
    for (let at = 0; at < ID_WORDS; at++) if (words[start + at] !== this.words[at]) return false;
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
