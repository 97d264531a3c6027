import { END_OF_TEXTS, FIRST_TEXT, HOST, LONG_ID, RECORD_WORDS } from '../fleet/claims/claim-record.js';
import { offsetOf, type RecordPages } from '../fleet/claims/record-pages.js';
import { NO_TEXT } from '../fleet/claims/text-pool.js';
import type { Commit } from '../fleet/transaction.js';
import { mostBytesOf, writeColumns } from './columns.js';
import { notesOn } from './history/notes.js';
import { FORMAT_AT, FORMAT_VERSION, HAS_EVENTS_AT, HEADER_BYTES, OUTLINE_BYTES_AT } from './record.js';
import { objectTuple, RELEASE_WORDS } from './record.js';
import type { Contents, ObjectTuple, Origin, Outline, Section } from './record.js';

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
  private readonly objects: ObjectTuple[] = [];
  private hasEvents = false;

  constructor(readonly firstRevision: number) {}

  get lastRevision(): number {
    return this.firstRevision + this.sections.length - 1;
  }

  /** Without an `origin` it makes no history. */
  add(commit: Omit<Commit, 'revision'>, origin?: Origin): this {
    const { objects, records, released, lapsed, claimed, departures } = commit;
    const notes = origin && notesOn(commit, origin);
    for (const object of objects) this.objects.push(objectTuple(object));
    this.sections.push({
      objects: objects.length || undefined,
      released: this.copy(this.keys, records, released),
      lapsed: this.copy(this.keys, records, lapsed),
      claimed: this.copy(this.claims, records, claimed),
      departures: departures?.length ? departures : undefined,
      ...notes,
    });
    const guests = released.length + lapsed.length + claimed.length;
    this.changes += objects.length + guests;
    if (notes && (guests > 0 || notes.edits)) this.hasEvents = true;
    return this;
  }

  /** Its checksum is left for `seal`. */
  finish(): Buffer {
    const { keys, claims } = this;
    const names = this.names();
    const others = this.texts.filter((_, at) => names[at] === 0);
    // JSON keeps every string that a client can send, lone surrogates too.
    const outline = JSON.stringify([this.firstRevision, names, this.sections] satisfies Outline);
    const contents = JSON.stringify([others, this.objects] satisfies Contents);
    const jsonBytes = Buffer.byteLength(outline) + Buffer.byteLength(contents);
    const bytes = Buffer.allocUnsafe(HEADER_BYTES + mostBytesOf(keys) + mostBytesOf(claims) + jsonBytes);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    let end = writeColumns(view, writeColumns(view, HEADER_BYTES, keys), claims);
    end += bytes.write(outline, end);
    view.setInt32(FORMAT_AT, -FORMAT_VERSION, true);
    view.setUint32(OUTLINE_BYTES_AT, end, true);
    view.setUint8(HAS_EVENTS_AT, Number(this.hasEvents));
    return bytes.subarray(0, end + bytes.write(contents, end));
  }

  private names(): (string | 0)[] {
    const { texts } = this;
    const names = new Array<string | 0>(texts.length).fill(0);
    for (const { words, count, width } of [this.keys, this.claims]) {
      for (let at = 0; at < count * width; at += width) {
        const id = words[at + LONG_ID]!;
        const host = words[at + HOST]!;
        if (id !== NO_TEXT) names[id - 1] = texts[id - 1]!;
        names[host - 1] = texts[host - 1]!;
      }
    }
    return names;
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
