import { END_OF_TEXTS, FIRST_TEXT, RECORD_WORDS } from '../fleet/claims/claim-record.js';
import { offsetOf, type RecordPages } from '../fleet/claims/record-pages.js';
import { NO_TEXT } from '../fleet/claims/text-pool.js';
import type { Commit } from '../fleet/transaction.js';
import { mostBytesOf, writeColumns } from './columns.js';
import {
  CHECKSUM_BYTES,
  FORMAT_VERSION,
  HEADER_BYTES,
  objectTuple,
  RELEASE_WORDS,
  type Body,
  type Section,
} from './record.js';

interface GrowingRows {
  words: Int32Array;
  count: number;
  readonly width: number;
}

/** By a text's number, its place in the last record that had it. That is checked before use, so writers can share this. */
const lastPlaces: number[] = [];

/** Gathers consecutive revisions into one record. Their claims are copied word for word; nothing is decoded. */
export class RecordWriter {
  /** How many objects and claims it has put or removed. */
  changes = 0;
  private readonly keys: GrowingRows = { words: new Int32Array(0), count: 0, width: RELEASE_WORDS };
  private readonly claims: GrowingRows = { words: new Int32Array(0), count: 0, width: RECORD_WORDS };
  private readonly texts: string[] = [];
  private readonly sections: Section[] = [];

  constructor(readonly firstRevision: number) {}

  get lastRevision(): number {
    return this.firstRevision + this.sections.length - 1;
  }

  add({ objects, records, released, lapsed, claimed, departures }: Omit<Commit, 'revision'>): this {
    this.sections.push({
      objects: objects.length > 0 ? objects.map(objectTuple) : undefined,
      released: this.copy(this.keys, records, released),
      lapsed: this.copy(this.keys, records, lapsed),
      claimed: this.copy(this.claims, records, claimed),
      departures: departures?.length ? departures : undefined,
    });
    this.changes += objects.length + released.length + lapsed.length + claimed.length;
    return this;
  }

  /** Its checksum is left for `seal`. */
  finish(): Buffer {
    const { keys, claims } = this;
    // JSON keeps every string that a client can send, lone surrogates too.
    const body = JSON.stringify([this.firstRevision, this.texts, this.sections] satisfies Body);
    const bytes = Buffer.allocUnsafe(
      HEADER_BYTES + mostBytesOf(keys) + mostBytesOf(claims) + Buffer.byteLength(body),
    );
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    view.setInt32(CHECKSUM_BYTES, -FORMAT_VERSION, true);
    const end = writeColumns(view, writeColumns(view, HEADER_BYTES, keys), claims);
    return bytes.subarray(0, end + bytes.write(body, end));
  }

  private copy(rows: GrowingRows, records: RecordPages, slots: readonly number[]): number | undefined {
    if (slots.length === 0) return undefined;
    const { width } = rows;
    let to = rows.count * width;
    rows.count += slots.length;
    if (rows.count * width > rows.words.length) {
      const words = new Int32Array(to + rows.count * width);
      words.set(rows.words);
      rows.words = words;
    }
    const { words } = rows;
    const { texts } = records.texts;
    const endOfTexts = Math.min(width, END_OF_TEXTS);
    for (const slot of slots) {
      const page = records.pageOf(slot);
      const from = offsetOf(slot);
      for (let field = 0; field < width; field++) words[to + field] = page[from + field]!;
      for (let field = FIRST_TEXT; field < endOfTexts; field++) {
        const number = page[from + field]!;
        if (number !== NO_TEXT) words[to + field] = this.placeOf(number, texts[number]!);
      }
      to += width;
    }
    return slots.length;
  }

  private placeOf(number: number, text: string): number {
    while (lastPlaces.length <= number) lastPlaces.push(1);
    return this.texts[lastPlaces[number]! - 1] === text
      ? lastPlaces[number]!
      : (lastPlaces[number] = this.texts.push(text));
  }
}
