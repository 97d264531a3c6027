// What a journal record or a snapshot's piece is made of. These positions are the format: see docs/storage.md.
import { HOST } from '../fleet/claims/claim-record.js';
import type { Departure, ObjectRecord } from '../model/records.js';

export const CHECKSUM_BYTES = 4;
/** The checksum, then the record's format, negated. In format 1 that word is a count, which is never negative. */
export const HEADER_BYTES = CHECKSUM_BYTES + 4;
export const FORMAT_VERSION = 2;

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

/** One revision. The counts say how many of the record's keys and claims are its own. What is 0 or empty is left out. */
export interface Section {
  objects?: ObjectTuple[];
  released?: number;
  lapsed?: number;
  claimed?: number;
  departures?: readonly Departure[];
}

/** Claims refer to `texts` by place, counted from 1. */
export type Body = readonly [firstRevision: number, texts: readonly string[], sections: readonly Section[]];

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
