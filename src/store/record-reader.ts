// Reads a record of any format: as entries, or straight into a state that is being loaded.
import {
  END_OF_TEXTS,
  FIRST_TEXT,
  HOST,
  readClaim,
  readId,
  RECORD_WORDS,
} from '../fleet/claims/claim-record.js';
import type { ClaimTable } from '../fleet/claims/claim-table.js';
import { TextList } from '../fleet/claims/text-pool.js';
import type { Entry } from '../model/records.js';
import type { SavedState } from '../model/saved-state.js';
import { readColumns, type Rows } from './columns.js';
import { decodeFormat1 } from './format-1/decode.js';
import { HEADER_BYTES, isFormat1, objectOf, outlineBytesOf, RELEASE_WORDS } from './record.js';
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
export function fold(
  saved: SavedState<ClaimTable>,
  bytes: Buffer,
  wants: (revision: number) => boolean,
): void {
  if (isFormat1(bytes)) {
    for (const entry of decodeFormat1(bytes)) if (wants(entry.revision)) saved.add(entry);
    return;
  }
  const { keys, claims, firstRevision, texts, sections, nextObjects } = open(bytes);
  const table = saved.claims;
  const numbers = texts.map((text) => table.records.texts.acquire(text));
  renumber(keys, numbers);
  renumber(claims, numbers);
  let [key, claim] = [0, 0];
  for (const [at, { objects: count, released = 0, lapsed = 0, claimed = 0 }] of sections.entries()) {
    const [endOfKeys, endOfClaims] = [key + released + lapsed, claim + claimed];
    const objects = nextObjects(count);
    if (wants(firstRevision + at)) {
      saved.add({ objects, released: [], lapsed: [], claims: [] });
      table.fold(keys.words, RELEASE_WORDS, key, endOfKeys);
      table.fold(claims.words, RECORD_WORDS, claim, endOfClaims);
    }
    [key, claim] = [endOfKeys, endOfClaims];
  }
  for (const number of numbers) table.records.texts.release(number);
}

function renumber({ words, width }: Rows, numbers: readonly number[]): void {
  const end = Math.min(width, END_OF_TEXTS);
  for (let at = 0; at < words.length; at += width) {
    for (let field = FIRST_TEXT; field < end; field++) words[at + field] = numbers[words[at + field]!]!;
  }
}
