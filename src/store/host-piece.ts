// A snapshot's piece that holds a batch of hosts. These positions are the format: see docs/storage.md.
import { statedColumns } from '../fleet/host-batch.js';
import { HostTable } from '../fleet/host-table.js';
import { isStandardClass, newLayout } from '../fleet/layout.js';
import { seal } from './checksum.js';
import { mostBytesOf, readColumns, writeColumns, type Rows } from './columns.js';
import {
  FORMAT_AT,
  FORMAT_VERSION,
  HEADER_BYTES,
  HOSTS,
  KIND_AT,
  OUTLINE_BYTES_AT,
  outlineBytesOf,
} from './record.js';

type Legend = [hosts: number, classes: string[], traits: readonly string[], columns: string[]];

const float = new DataView(new ArrayBuffer(8));

export function encodeHosts(batch: HostTable, key: number): Buffer {
  const { rows, traitNames, dictionary } = batch.layout;
  const columns = statedColumns(batch);
  const classes = [...batch.resources.keys()].filter((name) => !isStandardClass(name));
  const legend = Buffer.from(
    JSON.stringify([rows, classes, traitNames, [...columns.keys()]] satisfies Legend),
  );
  const all = [...columns.values()].map(asWords);
  const start = HEADER_BYTES + legend.length;
  const bytes = Buffer.alloc(
    all.reduce((sum, each) => sum + mostBytesOf(each), start + dictionary.byteLength),
  );
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  view.setInt32(FORMAT_AT, -FORMAT_VERSION, true);
  view.setUint32(OUTLINE_BYTES_AT, start, true);
  view.setUint8(KIND_AT, HOSTS);
  bytes.set(legend, HEADER_BYTES);
  const end = all.reduce((at, each) => writeColumns(view, at, each), start);
  bytes.set(new Uint8Array(dictionary), end);
  return seal({ key, bytes: bytes.subarray(0, end + dictionary.byteLength) }).bytes;
}

/** A column that the piece lacks, because it came into use later, holds zeros. */
export function decodeHosts(bytes: Buffer): HostTable {
  let at = outlineBytesOf(bytes);
  const [rows, classes, traitNames, names] = JSON.parse(bytes.toString('utf8', HEADER_BYTES, at)) as Legend;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const stored = names.map(() => {
    const { words, width, end } = readColumns(view, at, view.getUint8(at + 4));
    at = end;
    return { words, width };
  });
  const dictionary = new Uint8Array(bytes.subarray(at)).buffer;
  const batch = new HostTable(newLayout(dictionary, rows, classes, traitNames, ArrayBuffer));
  const columns = statedColumns(batch);
  for (const [place, { words, width }] of stored.entries()) {
    const column = columns.get(names[place]!);
    if (column?.BYTES_PER_ELEMENT !== 4 * width)
      throw new Error(`hosts have the unknown column ${names[place]}`);
    if (width === 1) column.set(words);
    else for (let row = 0; row < rows; row++) column[row] = floatOf(words[2 * row]!, words[2 * row + 1]!);
  }
  return batch;
}

/** A float is two words, the low one first. That of a whole number is mostly 0, and so takes no room. */
function asWords(column: Float64Array | Int32Array): Rows {
  const count = column.length;
  if (column instanceof Int32Array) return { words: column, count, width: 1 };
  const words = new Int32Array(2 * count);
  for (let row = 0; row < count; row++) {
    float.setFloat64(0, column[row]!, true);
    words[2 * row] = float.getInt32(0, true);
    words[2 * row + 1] = float.getInt32(4, true);
  }
  return { words, count, width: 2 };
}

function floatOf(low: number, high: number): number {
  float.setInt32(0, low, true);
  float.setInt32(4, high, true);
  return float.getFloat64(0, true);
}
