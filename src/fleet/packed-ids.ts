// An id the size of a UUID as nine words, with a hash. Reading a string's characters is slow, so an id is packed
// once, though it is usually prefetched, looked up, and then added or deleted.
import { MOST_EXPECTED } from '../model/saved-state.js';

export const ID_WORDS = 9;
export const ID_BYTES = ID_WORDS * 4;
/** The hash of an id that cannot be packed. No other has it. */
export const ODD = 0;

/** The place for an id that was not expected. */
const UNEXPECTED = MOST_EXPECTED;

export class PackedIds {
  readonly words = new Int32Array((MOST_EXPECTED + 1) * ID_WORDS);
  readonly hashes = new Int32Array(MOST_EXPECTED + 1);
  private readonly view = new DataView(this.words.buffer);
  private readonly ids = new Array<string>(MOST_EXPECTED + 1).fill('');
  private next = 0;
  private end = 0;
  /** So that nobody can choose ids that collide. No answer depends on it. */
  private readonly salt = (Math.random() * 2 ** 32) | 0;

  /** Packs ids that will probably be asked for in this order, from place 0 on. */
  expect(ids: readonly string[]): void {
    for (let at = 0; at < ids.length; at++) this.pack(ids[at]!, at);
    this.next = 0;
    this.end = ids.length;
  }

  /** Where an id is packed. That holds until the next call. */
  placeOf(id: string): number {
    if (this.next < this.end && id === this.ids[this.next]) return this.next++;
    this.pack(id, UNEXPECTED);
    return UNEXPECTED;
  }

  private pack(id: string, place: number): void {
    const { length } = id;
    // Zeros pad an id, so it may have none, nor any character past one byte.
    let outside = length === 0 || length > ID_BYTES ? -1 : 0;
    let hash = this.salt;
    for (let start = 0; start < ID_BYTES; start += 4) {
      let word = 0;
      for (let at = start; at < start + 4 && at < length; at++) {
        const code = id.charCodeAt(at);
        outside |= code | (code - 1);
        word |= code << (8 * at);
      }
      this.view.setInt32(place * ID_BYTES + start, word, true);
      hash = Math.imul(hash ^ word, 0x9e3779b1);
      hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
      hash ^= hash >>> 13;
    }
    this.ids[place] = id;
    this.hashes[place] = outside >>> 8 === 0 ? hash | 1 : ODD;
  }
}
