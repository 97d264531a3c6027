// Finds a claim's slot by its id. A Map of a million strings would cost several cache misses a lookup, stop for a
// rehash as ids come and go, and give the collector a million objects to trace. This is open addressing in one array.
import { keep, PREFETCH_BATCH } from '../prefetch.js';
import { KEY_WORDS, RECORD_WORDS } from './claim-record.js';
import { NO_SLOT, offsetOf, type RecordPages } from './record-pages.js';

const hashes = new Int32Array(PREFETCH_BATCH);

export class IdIndex {
  size = 0;
  /** Pairs of a hash and a slot plus one, or of zeros. At most half are in use. */
  private cells = new Int32Array(2 * 64);
  /** A factor for each half of a key's words, so that nobody can choose ids that collide. No answer depends on them. */
  private readonly factors = Int32Array.from({ length: 2 * KEY_WORDS }, () => Math.random() * 2 ** 32);

  constructor(private readonly records: RecordPages) {}

  /** The slot whose record has the key at `words[at]`. */
  find(words: Int32Array, at: number, hash = this.hashOf(words, at)): number {
    const { cells } = this;
    const mask = cells.length - 2;
    for (let place = hash & mask; cells[place + 1] !== 0; place = (place + 2) & mask) {
      if (cells[place] === hash && this.hasKey(cells[place + 1]! - 1, words, at))
        return cells[place + 1]! - 1;
    }
    return NO_SLOT;
  }

  /** Draws into the cache the cells of up to `PREFETCH_BATCH` keys that lie `stride` words apart. Returns their hashes. */
  prefetch(words: Int32Array, first: number, count: number, stride: number): Int32Array {
    const { cells } = this;
    for (let at = 0; at < count; at++) hashes[at] = this.hashOf(words, first + at * stride);
    let sum = 0;
    for (let at = 0; at < count; at++) sum += cells[hashes[at]! & (cells.length - 2)]!;
    keep(sum);
    return hashes;
  }

  /** Finds such keys, with their cache misses overlapped. */
  findAll(words: Int32Array, first: number, count: number, stride: number): number[] {
    const { cells, records } = this;
    const mask = cells.length - 2;
    this.prefetch(words, first, count, stride);
    let sum = 0;
    const slots: number[] = [];
    for (let at = 0; at < count; at++) {
      let place = hashes[at]! & mask;
      while (cells[place + 1] !== 0 && cells[place] !== hashes[at]) place = (place + 2) & mask;
      slots.push(cells[place + 1]! - 1);
    }
    for (const slot of slots)
      if (slot !== NO_SLOT)
        sum +=
          records.word(slot, 0) + records.word(slot, RECORD_WORDS / 2) + records.word(slot, RECORD_WORDS - 1);
    keep(sum);
    for (let at = 0; at < count; at++)
      if (slots[at] !== NO_SLOT) slots[at] = this.find(words, first + at * stride, hashes[at]);
    return slots;
  }

  /** No other slot in the index may have its key. */
  add(slot: number, hash = this.hashOf(this.records.pageOf(slot), offsetOf(slot))): void {
    if (++this.size * 4 > this.cells.length) this.grow();
    this.insert(hash, slot + 1);
  }

  /** Closes the gap with the entries that were pushed past it, so that deleting leaves no trace. */
  delete(slot: number): void {
    const { cells } = this;
    const mask = cells.length - 2;
    let gap = this.hashOf(this.records.pageOf(slot), offsetOf(slot)) & mask;
    while (cells[gap + 1] !== slot + 1) gap = (gap + 2) & mask;
    for (let place = (gap + 2) & mask; cells[place + 1] !== 0; place = (place + 2) & mask) {
      const pushed = (place - (cells[place]! & mask)) & mask;
      if (pushed < ((place - gap) & mask)) continue;
      cells[gap] = cells[place]!;
      cells[gap + 1] = cells[place + 1]!;
      gap = place;
    }
    cells[gap] = cells[gap + 1] = 0;
    this.size--;
  }

  private hashOf(words: Int32Array, at: number): number {
    const { factors } = this;
    let sum = 0;
    for (let word = 0; word < KEY_WORDS; word++) {
      const both = words[at + word]!;
      sum =
        (sum +
          Math.imul(both & 0xffff, factors[2 * word]!) +
          Math.imul(both >>> 16, factors[2 * word + 1]!)) |
        0;
    }
    sum = Math.imul(sum ^ (sum >>> 16), 0x85ebca6b);
    return sum ^ (sum >>> 13);
  }

  private hasKey(slot: number, words: Int32Array, at: number): boolean {
    const page = this.records.pageOf(slot);
    const start = offsetOf(slot);
    for (let word = 0; word < KEY_WORDS; word++) if (page[start + word] !== words[at + word]) return false;
    return true;
  }

  private insert(hash: number, value: number): void {
    const { cells } = this;
    const mask = cells.length - 2;
    let place = hash & mask;
    while (cells[place + 1] !== 0) place = (place + 2) & mask;
    cells[place] = hash;
    cells[place + 1] = value;
  }

  private grow(): void {
    const old = this.cells;
    this.cells = new Int32Array(old.length * 2);
    for (let at = 0; at < old.length; at += 2) if (old[at + 1] !== 0) this.insert(old[at]!, old[at + 1]!);
  }
}
