import { END_OF_TEXTS, FIRST_TEXT, HOST, RECORD_WORDS } from '../fleet/claims/claim-record.js';
import { NO_TEXT, type NumberedTexts } from '../fleet/claims/text-pool.js';
import { seal } from './checksum.js';
import { mostBytesOf, writeColumns } from './columns.js';
import type { Draft } from './record-draft.js';
import {
  EVENTS,
  FORMAT_AT,
  FORMAT_VERSION,
  HEADER_BYTES,
  KIND_AT,
  NO_EVENTS,
  OUTLINE_BYTES_AT,
} from './record.js';
import { RELEASE_WORDS, type Outline } from './record.js';

export interface Encoder {
  /** The record, with the checksum for this key. Drafts come in order, and one at a time. */
  encode(draft: Draft, key: number): Buffer | Promise<Buffer>;
}

/** Turns drafts into records. It keeps a copy of the claim table's texts, which the drafts bring up to date. */
export class RecordEncoder implements Encoder {
  readonly texts: string[] = [];
  /** By a text's number: its place in the record in hand, counted from 1, or 0. */
  private readonly places: number[] = [];
  /** By place: the text's number, the text, and whether it is an id or a host. */
  private used = { numbers: [] as number[], texts: [] as string[], isName: [] as boolean[] };

  learn({ numbers, texts }: NumberedTexts): void {
    for (const [at, number] of numbers.entries()) {
      // A gap would make an array a hash table.
      while (this.texts.length < number) this.places[this.texts.push('') - 1] = 0;
      this.texts[number] = texts[at]!;
      this.places[number] = 0;
    }
  }

  encode({ firstRevision, parts, hasEvents }: Draft, key: number): Buffer {
    const room = (field: 'keys' | 'claims', width: number) => {
      const length = parts.reduce((sum, part) => sum + part[field].length, 0);
      return { words: new Int32Array(length), count: 0, width };
    };
    const [keys, claims] = [room('keys', RELEASE_WORDS), room('claims', RECORD_WORDS)];
    this.used = { numbers: [], texts: [], isName: [] };
    const { numbers, texts, isName } = this.used;
    for (const part of parts) {
      this.learn(part.newTexts);
      this.append(keys, part.keys);
      this.append(claims, part.claims);
    }
    for (const number of numbers) this.places[number] = 0;

    // JSON keeps every string that a client can send, lone surrogates too.
    const names = texts.map((text, at): string | 0 => (isName[at] ? text : 0));
    const sections = parts.map(({ section }) => section);
    const outline = JSON.stringify([firstRevision, names, sections] satisfies Outline);
    const objects = parts.flatMap(({ objects }) => objects || []);
    const contents = `[${JSON.stringify(texts.filter((_, at) => !isName[at]))},[${objects.join()}]]`;
    const jsonBytes = Buffer.byteLength(outline) + Buffer.byteLength(contents);
    const bytes = Buffer.allocUnsafe(HEADER_BYTES + mostBytesOf(keys) + mostBytesOf(claims) + jsonBytes);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    let end = writeColumns(view, writeColumns(view, HEADER_BYTES, keys), claims);
    end += bytes.write(outline, end);
    view.setInt32(FORMAT_AT, -FORMAT_VERSION, true);
    view.setUint32(OUTLINE_BYTES_AT, end, true);
    view.setUint8(KIND_AT, hasEvents ? EVENTS : NO_EVENTS);
    return seal({ key, bytes: bytes.subarray(0, end + bytes.write(contents, end)) }).bytes;
  }

  /** Copies rows, with their texts' places for their numbers. */
  private append(rows: { words: Int32Array; count: number; width: number }, more: Int32Array): void {
    const { words, width } = rows;
    const { places, used } = this;
    const start = rows.count * width;
    const endOfTexts = Math.min(width, END_OF_TEXTS);
    words.set(more, start);
    rows.count += more.length / width;
    for (let at = start; at < start + more.length; at += width) {
      for (let field = FIRST_TEXT; field < endOfTexts; field++) {
        const number = words[at + field]!;
        if (number === NO_TEXT) continue;
        if (places[number] === 0) {
          places[number] = used.numbers.push(number);
          used.texts.push(this.texts[number]!);
          used.isName.push(false);
        }
        words[at + field] = places[number]!;
        if (field <= HOST) used.isName[places[number]! - 1] = true;
      }
    }
  }
}
