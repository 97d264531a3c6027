// A journal that has lost its tail looks like one that ends there. So a store notes its last revision apart from the
// journal. The note is made with or after the commit: it may be behind, but never ahead.
import { seal, verify } from './checksum.js';
import { CHECKSUM_BYTES } from './record.js';
import type { Change, Row } from './store.js';

/** In the `meta` table, where the store keeps the note as a row. */
export const LAST_REVISION_KEY = 2;

/** Always of one length, so that it can be overwritten in place. */
export function noteOf(revision: number): Row {
  const bytes = Buffer.alloc(CHECKSUM_BYTES + 8);
  bytes.writeBigUInt64LE(BigInt(revision), CHECKSUM_BYTES);
  return seal({ key: LAST_REVISION_KEY, bytes });
}

export function revisionIn(note: Buffer): number {
  return Number(verify('meta', { key: LAST_REVISION_KEY, bytes: note }).readBigUInt64LE(CHECKSUM_BYTES));
}

export function lastRevisionAfter(revision: number, changes: readonly Change[]): number {
  return changes.findLast(({ table, bytes }) => table === 'journal' && bytes)?.key ?? revision;
}
