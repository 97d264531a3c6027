// Reads a record of any format: as entries, or straight into a state that is being loaded.
import {
  END_OF_TEXTS,
  FIRST_TEXT,
  HOST,
  KEY_WORDS,
  readClaim,
  readId,
  RECORD_WORDS,
} from '../fleet/claims/claim-record.js';
import { NO_TEXT, TextList } from '../fleet/claims/text-pool.js';
import type { StoredState } from '../fleet/stored-state.js';
import type { Entry } from '../model/records.js';
import { readColumns, type Rows } from './columns.js';
import { decodeFormat1 } from './format-1/decode.js';
import { decodeHosts } from './host-piece.js';
import {
  HEADER_BYTES,
  HOSTS,
  isFormat1,
  KIND_AT,
  objectOf,
  outlineBytesOf,
  RELEASE_WORDS,
} from './record.js';
import type { Contents, Outline } from './record.js';

/** `bytes` is a record of format 2, or only its outline. */
export function openOutline(bytes: Buffer) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const keys = readColumns(view, HEADER_BYTES, RELEASE_WORDS);
  const claims = readColumns(view, keys.end, RECORD_WORDS);
  const json = bytes.toString('utf8', claims.end, outlineBytesOf(bytes));
  const [firstRevision, names, sections] = JSON.parse(json) as Outline;
  return { keys, claims, firstRevision, names, sections };
}

function open(bytes: Buffer) {
  const { keys, claims, firstRevision, names, sections } = openOutline(bytes);
  const [others, objects] = JSON.parse(bytes.toString('utf8', outlineBytesOf(bytes))) as Contents;
  let [other, object] = [0, 0];
  const texts = [undefined, ...names.map((name) => (name === 0 ? others[other++]! : name))];
  const nextObjects = (count = 0) => objects.slice(object, (object += count)).map(objectOf);
  return { keys, claims, firstRevision, texts, sections, nextObjects };
}

export function entriesOf(bytes: Buffer): Entry[] {
  if (isFormat1(bytes)) return decodeFormat1(bytes);
  const { keys, claims, firstRevision, texts, sections, nextObjects } = open(bytes);
  const list = new TextList(texts);
  let [nextKey, nextClaim] = [0, 0];
  return sections.map(({ objects, released, lapsed, claimed = 0, departures: others = [] }, at) => {
    const departures = [...others];
    const ids = (length = 0) =>
      Array.from({ length }, () => {
        const key = nextKey++ * RELEASE_WORDS;
        const id = readId(keys.words, key, list);
        departures.push([id, texts[keys.words[key + HOST]!]!]);
        return id;
      });
    return {
      revision: firstRevision + at,
      objects: nextObjects(objects),
      released: ids(released),
      lapsed: ids(lapsed),
      claims: Array.from({ length: claimed }, () =>
        readClaim(claims.words, nextClaim++ * RECORD_WORDS, list),
      ),
      departures,
    };
  });
}

/** Folds in each section that `wants` accepts the revision of. Claims go from columns to records, never to objects. */
export function fold(saved: StoredState, bytes: Buffer, wants: (revision: number) => boolean): void {
  if (isFormat1(bytes)) {
    for (const entry of decodeFormat1(bytes)) if (wants(entry.revision)) saved.add(entry);
    return;
  }
  if (bytes[KIND_AT] === HOSTS) return void saved.hostBatches.push(decodeHosts(bytes));
  const { keys, claims, firstRevision, texts, sections, nextObjects } = open(bytes);
  const table = saved.claims;
  const numbers = new Int32Array(texts.length);
  const pool = table.records.texts;
  /** Places in the record's texts become numbers in the pool. */
  const renumber = ({ words, width }: Rows, endOfTexts: number) => {
    for (let at = 0; at < words.length; at += width) {
      for (let word = at + FIRST_TEXT; word < at + endOfTexts; word++) {
        const place = words[word]!;
        if (place !== NO_TEXT) words[word] = numbers[place] ||= pool.acquire(texts[place]);
      }
    }
  };
  renumber(keys, KEY_WORDS); // A key's host is only for history.
  renumber(claims, END_OF_TEXTS);
  let [key, claim] = [0, 0];
  for (const [at, { objects: count, released = 0, lapsed = 0, claimed = 0 }] of sections.entries()) {
    const [endOfKeys, endOfClaims] = [key + released + lapsed, claim + claimed];
    const objects = nextObjects(count);
    if (wants(firstRevision + at)) {
      saved.add({ objects, released: [], lapsed: [], claims: [] });
      table.deleteAll(keys.words, RELEASE_WORDS, key, endOfKeys);
      table.putAll(claims.words, claim, endOfClaims);
    }
    [key, claim] = [endOfKeys, endOfClaims];
  }
  for (const number of numbers) pool.release(number);
}
