import { crc32 } from 'node:zlib';
import type { Row, Table } from './store.js';
import { CHECKSUM_BYTES } from './record.js';

// Starting from the key exposes a sound value that sits under the wrong one.
const checksumOf = ({ key, bytes }: Row) => crc32(bytes.subarray(CHECKSUM_BYTES), key % 2 ** 32);

/** Fills in the checksum, for which the value's first bytes were left free. */
export function seal(row: Row): Row {
  row.bytes.writeUInt32LE(checksumOf(row));
  return row;
}

export function verify(table: Table, row: Row): Buffer {
  if (row.bytes.length < CHECKSUM_BYTES || row.bytes.readUInt32LE() !== checksumOf(row)) {
    throw new Error(`${table} record ${row.key} fails its checksum`);
  }
  return row.bytes;
}
