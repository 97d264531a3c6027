// What a journal record or a snapshot's piece is made of. These positions are the format: see docs/storage.md.
import { HOST } from '../fleet/claims/claim-record.js';
import type { Kind } from '../model/fleet.js';
import type { HistoryEvent } from '../model/history.js';
import type { Departure, ObjectRecord } from '../model/records.js';

export const CHECKSUM_BYTES = 4;
/** The record's format, negated. In format 1 that word is a count, which is never negative. */
export const FORMAT_AT = CHECKSUM_BYTES;
/** A record begins with its outline, which is all that history keeps: this is how long that is. */
export const OUTLINE_BYTES_AT = FORMAT_AT + 4;
export const KIND_AT = OUTLINE_BYTES_AT + 4;
/** The kinds: changes that history has nothing to tell of, other changes, and a batch of hosts (host-piece.ts). */
export const [NO_EVENTS, EVENTS, HOSTS] = [0, 1, 2];
export const HEADER_BYTES = KIND_AT + 1;
export const FORMAT_VERSION = 2;

export const isFormat1 = (record: Buffer) => record.readInt32LE(FORMAT_AT) >= 0;

export const outlineBytesOf = (bytes: Buffer, start = 0) => bytes.readUInt32LE(start + OUTLINE_BYTES_AT);

/** Undefined if it has no events. Format 1 did not note who made a change, or when. */
export function outlineOf(record: Buffer): Buffer | undefined {
  return isFormat1(record) || record[KIND_AT] !== EVENTS
    ? undefined
    : record.subarray(0, outlineBytesOf(record));
}

/** Of a released or lapsed claim, a record keeps the id and the host. */
export const RELEASE_WORDS = HOST + 1;

export type ObjectTuple = readonly [
  kind: ObjectRecord['kind'],
  key: string,
  generation: number,
  value: object | null,
  rank: number | null,
  reporting: boolean | null,
];

/** When a revision was made, by which op, and under which token's name. */
export type Origin = Pick<HistoryEvent, 'at' | 'op' | 'by'>;

/** Of like changes to some objects. For `joined` and `left` it has one aggregate, and the list is of hosts, not fields. */
export type EditNote = readonly [kind: Kind, keys: string[], type: HistoryEvent['type'], list?: string[]];

/** Of a claim that replaced another, by its place among the revision's claims. */
export type UpdateNote = readonly [place: number, type: HistoryEvent['type'], from?: string, to?: string];

export interface Notes extends Origin {
  edits?: readonly EditNote[];
  updates?: readonly UpdateNote[];
}

/**
 * One revision. The counts say how many of the record's objects, keys and claims are its own. What is 0 or empty is
 * left out, and a snapshot has no notes.
 */
export interface Section extends Partial<Notes> {
  objects?: number;
  released?: number;
  lapsed?: number;
  claimed?: number;
  departures?: readonly Departure[];
}

/** Claims refer to texts by place, counted from 1. `names` has the ids and hosts, and a 0 for each of the `others`. */
export type Outline = readonly [
  firstRevision: number,
  names: readonly (string | 0)[],
  sections: readonly Section[],
];
export type Contents = readonly [others: readonly string[], objects: readonly ObjectTuple[]];

export function objectTuple({ kind, key, generation, value, rank, reporting }: ObjectRecord): ObjectTuple {
  return [kind, key, generation, value ?? null, rank ?? null, reporting ?? null];
}

export function objectOf([kind, key, generation, value, rank, reporting]: ObjectTuple): ObjectRecord {
  const record: Record<string, unknown> = { kind, key, generation };
  if (value !== null) record.value = value;
  if (rank !== null) record.rank = rank;
  if (reporting !== null) record.reporting = reporting;
  return record as ObjectRecord;
}
