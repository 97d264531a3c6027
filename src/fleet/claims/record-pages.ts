import { RECORD_WORDS } from './claim-record.js';
import type { TextList } from './text-pool.js';

const PAGE_BITS = 12;
export const PAGE_SLOTS = 1 << PAGE_BITS;
export const NO_SLOT = -1;

/** Where a slot's record starts in its page. */
export const offsetOf = (slot: number) => (slot & (PAGE_SLOTS - 1)) * RECORD_WORDS;

/** Claim records by slot number, in pages of shared memory, so that growing copies nothing. */
export class RecordPages<Texts extends TextList = TextList> {
  constructor(
    readonly texts: Texts,
    readonly pages: Int32Array[] = [],
  ) {}

  pageOf(slot: number): Int32Array {
    return this.pages[slot >> PAGE_BITS]!;
  }

  word(slot: number, field: number): number {
    return this.pageOf(slot)[offsetOf(slot) + field]!;
  }

  /** Decodes a part of a record with one of the readers of claim-record.ts. */
  read<T>(slot: number, reader: (words: Int32Array, at: number, texts: TextList) => T): T {
    return reader(this.pageOf(slot), offsetOf(slot), this.texts);
  }

  addPage(): void {
    this.pages.push(new Int32Array(new SharedArrayBuffer(PAGE_SLOTS * RECORD_WORDS * 4)));
  }
}
