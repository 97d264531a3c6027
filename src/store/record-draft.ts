// What a record is made from. A commit's claims are good only for a moment, so their words are copied at once, and
// nothing more is done here. A draft is plain data, which record-encoder.ts turns into bytes on any thread.
import { RECORD_WORDS } from '../fleet/claims/claim-record.js';
import { offsetOf, type RecordPages } from '../fleet/claims/record-pages.js';
import type { NumberedTexts } from '../fleet/claims/text-pool.js';
import type { Commit } from '../fleet/transaction.js';
import { notesOn } from './history/notes.js';
import { objectTuple, RELEASE_WORDS, type Origin, type Section } from './record.js';

/** One revision. Its words refer to texts by their numbers in the claim table. */
interface Part {
  readonly section: Section;
  readonly keys: Int32Array;
  readonly claims: Int32Array;
  /** As JSON, without the brackets of their list. */
  readonly objects: string;
  /** What has been given a number since the part before. */
  readonly newTexts: NumberedTexts;
}

export interface Draft {
  readonly firstRevision: number;
  readonly parts: Part[];
  /** How many claims it puts or removes, and how many objects. */
  guests: number;
  objects: number;
  hasEvents: boolean;
}

const NO_WORDS = new Int32Array(0);

export function newDraft(firstRevision: number): Draft {
  return { firstRevision, parts: [], guests: 0, objects: 0, hasEvents: false };
}

export const lastRevisionOf = ({ firstRevision, parts }: Draft) => firstRevision + parts.length - 1;

/** Adds the next revision. Without an `origin` it makes no history. */
export function extend(draft: Draft, commit: Omit<Commit, 'revision'>, origin?: Origin): Draft {
  const { objects, records, released, lapsed, claimed, departures } = commit;
  const notes = origin && notesOn(commit, origin);
  draft.parts.push({
    section: {
      objects: objects.length || undefined,
      released: released.length || undefined,
      lapsed: lapsed.length || undefined,
      claimed: claimed.length || undefined,
      departures: departures?.length ? departures : undefined,
      ...notes,
    },
    keys: wordsOf(records, lapsed.length > 0 ? released.concat(lapsed) : released, RELEASE_WORDS),
    claims: wordsOf(records, claimed, RECORD_WORDS),
    objects: objects.length > 0 ? JSON.stringify(objects.map(objectTuple)).slice(1, -1) : '',
    newTexts: records.texts.takeNew(),
  });
  const guests = released.length + lapsed.length + claimed.length;
  draft.guests += guests;
  draft.objects += objects.length;
  if (notes && (guests > 0 || notes.edits)) draft.hasEvents = true;
  return draft;
}

function wordsOf(records: RecordPages, slots: readonly number[], width: number): Int32Array {
  if (slots.length === 0) return NO_WORDS;
  const words = new Int32Array(slots.length * width);
  for (let at = 0; at < slots.length; at++) {
    const page = records.pageOf(slots[at]!);
    const from = offsetOf(slots[at]!);
    for (let field = 0; field < width; field++) words[at * width + field] = page[from + field]!;
  }
  return words;
}
