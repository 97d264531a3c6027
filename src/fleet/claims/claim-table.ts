// Every claim, as a record in shared memory. A record is written once: a claim's next state is a new record.
//
// That lets another thread read the table with no lock and no copy. `pin` notes which slots are live, and until it is
// undone none of those is used again, nor is any text that one refers to. So whatever the main thread goes on to do, the
// pinned records stay as they were.
import type { Claim } from '../../model/records.js';
import type { ClaimsById } from '../../model/saved-state.js';
import { eachBit, hasBit, putBit, wordsFor, type Bitmap } from '../bitmap.js';
import { PREFETCH_BATCH } from '../prefetch.js';
import { END_OF_TEXTS, FIRST_TEXT, HOST, KEY_WORDS, LONG_ID, RECORD_WORDS } from './claim-record.js';
import { packId, readClaim, writeClaim } from './claim-record.js';
import { IdIndex } from './id-index.js';
import { NO_SLOT, offsetOf, PAGE_SLOTS, RecordPages } from './record-pages.js';
import { NO_TEXT, TextPool } from './text-pool.js';

/** The claims that were live at one moment, in a form that can be sent to another thread. */
export interface PinnedClaims {
  readonly pages: Int32Array[];
  readonly live: Bitmap;
}

const RECYCLED_AT_ONCE = 8;

const keys = new Int32Array(PREFETCH_BATCH * KEY_WORDS);

/** A `Claim` that comes out is made on the spot, so never compare two by identity. */
export class ClaimTable implements ClaimsById {
  readonly records: RecordPages<TextPool>;
  private readonly index: IdIndex;
  private live: Bitmap = new Int32Array(0);
  /** One past the highest slot ever used. */
  private end = 0;
  private readonly spare: number[] = [];
  /** Oldest first, each with the slots that were freed while it was the newest. No later pin can read those. */
  private readonly pins: { claims: PinnedClaims | undefined; readonly retired: number[] }[] = [];
  /** Slots below this belong to the table that this one was forked from, and are only read. */
  private readonly borrowed: number = 0;
  /** By row, the number that the host's name last had. */
  private readonly hostTexts: number[] = [];
  /** The last id packed: it is usually looked up and then written. */
  private readonly key = new Int32Array(KEY_WORDS);
  private keyId: string | undefined;
  private isKeyShort = false;

  constructor(fork?: PinnedClaims & { readonly texts: (string | undefined)[] }) {
    this.records = new RecordPages(new TextPool(fork?.texts), fork?.pages);
    this.index = new IdIndex(this.records);
    if (fork === undefined) return;
    this.end = this.borrowed = fork.pages.length * PAGE_SLOTS;
    this.live = fork.live;
    eachBit(fork.live, (slot) => this.index.add(slot));
  }

  get size(): number {
    return this.index.size;
  }

  slotOf(id: string): number {
    const { key } = this;
    key[LONG_ID] = this.pack(id) ? NO_TEXT : this.records.texts.find(id);
    return this.index.find(key, 0);
  }

  /** For up to `PREFETCH_BATCH` ids. */
  slotsOf(ids: readonly string[]): number[] {
    for (let at = 0; at < ids.length; at++) {
      keys[at * KEY_WORDS + LONG_ID] = packId(ids[at]!, keys, at * KEY_WORDS)
        ? NO_TEXT
        : this.records.texts.find(ids[at]!);
    }
    return this.index.findAll(keys, 0, ids.length, KEY_WORDS);
  }

  has(id: string): boolean {
    return this.slotOf(id) !== NO_SLOT;
  }

  get(id: string): Claim | undefined {
    const slot = this.slotOf(id);
    return slot === NO_SLOT ? undefined : this.claimAt(slot, id);
  }

  claimAt(slot: number, id?: string): Claim {
    return readClaim(this.records.pageOf(slot), offsetOf(slot), this.records.texts, id);
  }

  /** Slots in rising order. A claim that stays as it is throughout is met once. */
  *slots(): Generator<number, void> {
    for (let slot = 0, { end } = this; slot < end; slot++) if (hasBit(this.live, slot)) yield slot;
  }

  eachSlot(visit: (slot: number) => void): void {
    eachBit(this.live, visit);
  }

  *values(): Generator<Claim, void> {
    for (const slot of this.slots()) yield this.claimAt(slot);
  }

  /** Makes a record, which no lookup finds until it is linked. */
  write(claim: Claim): number {
    const { records, key } = this;
    const slot = this.allocate();
    const page = records.pageOf(slot);
    const at = offsetOf(slot);
    key[LONG_ID] = this.pack(claim.instance) ? NO_TEXT : records.texts.acquire(claim.instance);
    for (let word = 0; word < KEY_WORDS; word++) page[at + word] = key[word]!;
    const { hostTexts } = this;
    const row = Math.max(0, claim.row || 0);
    while (hostTexts.length <= row) hostTexts.push(NO_TEXT);
    writeClaim(page, at, claim, records.texts, hostTexts[row]!);
    hostTexts[row] = page[at + HOST]!;
    return slot;
  }

  link(slot: number, hash?: number): void {
    this.index.add(slot, hash);
    putBit(this.live, slot, true);
  }

  unlink(slot: number): void {
    this.index.delete(slot);
    putBit(this.live, slot, false);
  }

  /** For a slot that is not linked. */
  free(slot: number): void {
    if (slot < this.borrowed) return;
    const newest = this.pins.at(-1);
    if (newest && this.pins.some(({ claims }) => claims)) newest.retired.push(slot);
    else this.recycle(slot);
  }

  private recycle(slot: number): void {
    const page = this.records.pageOf(slot);
    const at = offsetOf(slot);
    for (let field = FIRST_TEXT; field < END_OF_TEXTS; field++) this.records.texts.release(page[at + field]!);
    this.spare.push(slot);
  }

  pin(): PinnedClaims {
    const claims = { pages: [...this.records.pages], live: this.live.slice() };
    this.pins.push({ claims, retired: [] });
    return claims;
  }

  unpin(claims: PinnedClaims): void {
    this.pins.find((pin) => pin.claims === claims)!.claims = undefined;
    this.dropSpentPins();
  }

  // `set`, `delete`, `deleteAll` and `putAll` replay stored records, before a ledger has the table.

  set(id: string, claim: Claim): void {
    this.delete(id);
    this.link(this.write(claim));
  }

  delete(id: string): void {
    this.discard(this.slotOf(id));
  }

  /** Deletes by the keys in rows of `width` words. Their texts, as in `putAll`, must be in this table's pool. */
  deleteAll(words: Int32Array, width: number, from: number, to: number): void {
    for (let row = from; row < to; row++) {
      if ((row - from) % PREFETCH_BATCH === 0)
        this.index.findAll(words, row * width, Math.min(PREFETCH_BATCH, to - row), width);
      this.discard(this.index.find(words, row * width));
    }
  }

  /** Puts copies of whole records. */
  putAll(words: Int32Array, from: number, to: number): void {
    const { index } = this;
    for (let first = from; first < to; first += PREFETCH_BATCH) {
      const count = Math.min(PREFETCH_BATCH, to - first);
      const hashes = index.prefetch(words, first * RECORD_WORDS, count, RECORD_WORDS);
      for (let row = 0, at = first * RECORD_WORDS; row < count; row++, at += RECORD_WORDS) {
        this.discard(index.find(words, at, hashes[row]));
        this.link(this.copyIn(words, at), hashes[row]);
      }
    }
  }

  private copyIn(words: Int32Array, at: number): number {
    const slot = this.allocate();
    const page = this.records.pageOf(slot);
    const start = offsetOf(slot);
    for (let word = 0; word < RECORD_WORDS; word++) page[start + word] = words[at + word]!;
    for (let field = FIRST_TEXT; field < END_OF_TEXTS; field++) {
      if (words[at + field] !== NO_TEXT) this.records.texts.retain(words[at + field]!);
    }
    return slot;
  }

  private discard(slot: number): void {
    if (slot === NO_SLOT) return;
    this.unlink(slot);
    this.free(slot);
  }

  private pack(id: string): boolean {
    if (id !== this.keyId) this.isKeyShort = packId((this.keyId = id), this.key, 0);
    return this.isKeyShort;
  }

  /** A few at a time, so that the end of a long pin is no pause. */
  private recycleSome(): void {
    const { claims, retired } = this.pins[0]!;
    if (claims) return;
    for (const slot of retired.splice(-RECYCLED_AT_ONCE)) this.recycle(slot);
    this.dropSpentPins();
  }

  private dropSpentPins(): void {
    const { pins } = this;
    while (pins[0] && !pins[0].claims && pins[0].retired.length === 0) pins.shift();
  }

  private allocate(): number {
    if (this.pins.length > 0) this.recycleSome();
    const spare = this.spare.pop();
    if (spare !== undefined) return spare;
    if (this.end % PAGE_SLOTS === 0) {
      this.records.addPage();
      const live = new Int32Array(wordsFor(this.end + PAGE_SLOTS));
      live.set(this.live);
      this.live = live;
    }
    return this.end++;
  }
}
