// Claims by instance and by host, kept as rows of arrays and not as objects: a million objects would make every
// full collection a long pause. A `Claim` that comes out is made on the spot, so never compare two by identity.
import { Claim, type ClaimDetails, type GuestSpec, type Seat } from '../model/records.js';
import type { ClaimsById } from '../model/saved-state.js';
import { IdTable, IN_PAGE, NO_SLOT, PAGE_BITS, PAGE_SLOTS } from './id-table.js';
import { keep } from './prefetch.js';

// A claim's 32 bytes of numbers: two counted in floats, then three in words. The last two chain a host's slots.
const REVISION = 0;
const WEIGHT = 1;
const ROW = 4;
const PREVIOUS = 5;
const NEXT = 6;
const FLOATS = 4;
const WORDS = 2 * FLOATS;

// Its references, nearly all to values that many claims share. A free slot has no spec.
const SPEC = 0;
const HOST = 1;
const PROJECT = 2;
const ZONE = 3;
const GROUP = 4;
const SEAT = 5;
const DETAILS = 6;
const REFERENCES = 7;

const NO_ROW = -1;
const SHARED_TEXTS = 1 << 16;

class Page {
  readonly floats = new Float64Array(PAGE_SLOTS * FLOATS);
  readonly words = new Int32Array(this.floats.buffer);
  readonly references = new Array<unknown>(PAGE_SLOTS * REFERENCES).fill(undefined);
}

export class ClaimTable implements ClaimsById {
  private readonly ids = new IdTable();
  private readonly pages: Page[] = [];
  private readonly firstOnRow: number[] = [];
  private readonly texts = new Map<string, string>();

  get size(): number {
    return this.ids.size;
  }

  has(id: string): boolean {
    return this.ids.slotOf(id) !== NO_SLOT;
  }

  get(id: string): Claim | undefined {
    const slot = this.ids.slotOf(id);
    return slot === NO_SLOT ? undefined : this.claimAt(slot, id);
  }

  /** With no `row`, the claim is on no host's list until `assignRows`. */
  set(id: string, claim: Claim, row = NO_ROW): void {
    const slot = this.ids.add(id);
    const { floats, references } = (this.pages[slot >> PAGE_BITS] ??= new Page());
    const at = (slot & IN_PAGE) * REFERENCES;
    if (references[at + SPEC] !== undefined) this.unchain(slot);
    floats[(slot & IN_PAGE) * FLOATS + REVISION] = claim.revision;
    floats[(slot & IN_PAGE) * FLOATS + WEIGHT] = claim.weight;
    references[at + SPEC] = claim.spec;
    references[at + HOST] = claim.host;
    references[at + PROJECT] = this.shared(claim.project);
    references[at + ZONE] = this.shared(claim.zone);
    references[at + GROUP] = claim.group;
    references[at + SEAT] = claim.seat;
    references[at + DETAILS] = claim.details;
    this.chain(slot, row);
  }

  delete(id: string): void {
    const slot = this.ids.delete(id);
    if (slot === NO_SLOT) return;
    this.unchain(slot);
    const { references } = this.pages[slot >> PAGE_BITS]!;
    for (let at = 0; at < REFERENCES; at++) references[(slot & IN_PAGE) * REFERENCES + at] = undefined;
  }

  *values(): Generator<Claim, void> {
    for (let slot = 0; slot < this.ids.end; slot++) {
      if (this.referenceOf(slot, SPEC) !== undefined) yield this.claimAt(slot, this.ids.idAt(slot));
    }
  }

  /** Puts every claim on the list of the row that `rowOf` gives it. Only a claim with details has its id. */
  assignRows(rowOf: (claim: Claim) => number): void {
    this.firstOnRow.length = 0;
    for (let slot = 0; slot < this.ids.end; slot++) {
      if (this.referenceOf(slot, SPEC) === undefined) continue;
      const id = this.referenceOf(slot, DETAILS) === undefined ? '' : this.ids.idAt(slot);
      this.chain(slot, rowOf(this.claimAt(slot, id)));
    }
  }

  /** The claims on a host, in no order; or only those that have a seat. */
  on(row: number, onlySeated = false): Claim[] {
    const claims: Claim[] = [];
    for (let slot = this.firstOnRow[row] ?? NO_SLOT; slot !== NO_SLOT; slot = this.wordOf(slot, NEXT)) {
      if (!onlySeated || this.referenceOf(slot, SEAT)) claims.push(this.claimAt(slot, this.ids.idAt(slot)));
    }
    return claims;
  }

  specsOn(row: number): GuestSpec[] {
    const specs: GuestSpec[] = [];
    for (let slot = this.firstOnRow[row] ?? NO_SLOT; slot !== NO_SLOT; slot = this.wordOf(slot, NEXT)) {
      specs.push(this.referenceOf(slot, SPEC) as GuestSpec);
    }
    return specs;
  }

  /**
   * Says that these ids, no more than `MOST_EXPECTED`, will be asked for in this order. Draws their claims, or the
   * slots for new ones, into the cache. Returns the rows that those claims are probably on.
   */
  expect(ids: readonly string[]): number[] {
    const slots = this.ids.expect(ids);
    this.prefetch(slots);
    this.prefetch(this.ids.nextSpares(ids.length - slots.length));
    let sum = 0;
    for (const slot of slots) {
      if (this.wordOf(slot, ROW) === NO_ROW) continue;
      const previous = this.wordOf(slot, PREVIOUS);
      const next = this.wordOf(slot, NEXT);
      if (previous !== NO_SLOT) sum += this.wordOf(previous, NEXT);
      if (next !== NO_SLOT) sum += this.wordOf(next, PREVIOUS);
      sum += (this.referenceOf(slot, SEAT) as Seat | undefined)?.cells.length ?? 0;
      sum += (this.referenceOf(slot, SPEC) as GuestSpec).flavor.ram;
    }
    keep(sum);
    return slots.map((slot) => this.wordOf(slot, ROW));
  }

  /** Draws all the claims on some hosts into the cache. Their chains are followed side by side. */
  prefetchRows(from: number, to: number): void {
    const slots = this.firstOnRow.slice(from, to).filter((slot) => slot !== NO_SLOT);
    for (let at = 0; at < slots.length; at++) {
      const next = this.wordOf(slots[at]!, NEXT);
      if (next !== NO_SLOT) slots.push(next);
    }
    this.prefetch(slots);
  }

  private prefetch(slots: readonly number[]): void {
    let sum = 0;
    for (let at = 0; at < slots.length; at++) {
      const slot = slots[at]!;
      sum += this.ids.peek(slot) + this.wordOf(slot, NEXT);
      sum += Number(this.referenceOf(slot, SPEC) === this.referenceOf(slot, DETAILS));
    }
    keep(sum);
  }

  private claimAt(slot: number, id: string): Claim {
    const { floats, references } = this.pages[slot >> PAGE_BITS]!;
    const at = (slot & IN_PAGE) * REFERENCES;
    const claim = new Claim(
      id,
      references[at + HOST] as string,
      floats[(slot & IN_PAGE) * FLOATS + REVISION]!,
      floats[(slot & IN_PAGE) * FLOATS + WEIGHT]!,
      references[at + SPEC] as GuestSpec,
      references[at + PROJECT] as string | undefined,
      references[at + ZONE] as string | undefined,
      references[at + GROUP] as string | undefined,
      references[at + SEAT] as Seat | undefined,
      references[at + DETAILS] as ClaimDetails | undefined,
    );
    claim.row = this.wordOf(slot, ROW);
    return claim;
  }

  private chain(slot: number, row: number): void {
    this.putWord(slot, ROW, row);
    if (row === NO_ROW) return;
    const { firstOnRow } = this;
    while (firstOnRow.length <= row) firstOnRow.push(NO_SLOT);
    const next = firstOnRow[row]!;
    this.putWord(slot, PREVIOUS, NO_SLOT);
    this.putWord(slot, NEXT, next);
    if (next !== NO_SLOT) this.putWord(next, PREVIOUS, slot);
    firstOnRow[row] = slot;
  }

  private unchain(slot: number): void {
    const row = this.wordOf(slot, ROW);
    if (row === NO_ROW) return;
    const previous = this.wordOf(slot, PREVIOUS);
    const next = this.wordOf(slot, NEXT);
    if (previous === NO_SLOT) this.firstOnRow[row] = next;
    else this.putWord(previous, NEXT, next);
    if (next !== NO_SLOT) this.putWord(next, PREVIOUS, previous);
  }

  /** Each request brings its own copy of a project's or zone's name. */
  private shared(text: string | undefined): string | undefined {
    if (text === undefined) return text;
    const known = this.texts.get(text);
    if (known !== undefined) return known;
    if (this.texts.size === SHARED_TEXTS) this.texts.clear();
    this.texts.set(text, text);
    return text;
  }

  private referenceOf(slot: number, field: number): unknown {
    return this.pages[slot >> PAGE_BITS]!.references[(slot & IN_PAGE) * REFERENCES + field];
  }

  private wordOf(slot: number, field: number): number {
    return this.pages[slot >> PAGE_BITS]!.words[(slot & IN_PAGE) * WORDS + field]!;
  }

  private putWord(slot: number, field: number, value: number): void {
    this.pages[slot >> PAGE_BITS]!.words[(slot & IN_PAGE) * WORDS + field] = value;
  }
}
