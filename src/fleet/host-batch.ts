// Some hosts' descriptions as a small table of their own, which is how a snapshot holds them. They go from one table to
// another as numbers and JSON, and never become objects.
import { WORD_BITS } from './bitmap.js';
import { ABSENT, DictionaryWriter } from './dictionary.js';
import { HostTable } from './host-table.js';
import { DOCUMENT_COLUMNS, Flag, isStandardClass, newLayout } from './layout.js';
import type { SharedMemory } from './shared-memory.js';

/** The other documents follow from aggregates and datasets. */
const STATED_DOCUMENTS = DOCUMENT_COLUMNS.filter((name) => name !== 'membership' && name !== 'caches');
const STATED_FACTS = [
  'rank',
  'revision',
  'hypervisorVersion',
  'ioWorkload',
  'failedBuilds',
  'deviceCount',
] as const;
const STATED_INVENTORY = ['total', 'reserved', 'statedRatio', 'minUnit', 'maxUnit', 'stepSize'] as const;

const MOST_HOSTS = 2048;
const ENOUGH_DOCUMENT_BYTES = 128 * 1024;

/** The hosts of `table`. A batch has no empty rows. */
export function* batchesOf(table: HostTable, end: number): Generator<HostTable, void> {
  for (let row = 0; row < end;) {
    const rows: number[] = [];
    const documents = new Map<number, string>();
    let bytes = 0;
    for (; row < end && rows.length < MOST_HOSTS && bytes < ENOUGH_DOCUMENT_BYTES; row++) {
      if (!table.has(row, Flag.Present)) continue;
      rows.push(row);
      for (const name of STATED_DOCUMENTS) {
        const id = table.words[name][row]!;
        if (id === ABSENT || documents.has(id)) continue;
        documents.set(id, table.dictionary.text(id));
        bytes += DictionaryWriter.sizeOf(documents.get(id)!);
      }
    }
    if (rows.length > 0) yield batchOf(table, rows, documents, bytes);
  }
}

function batchOf(
  table: HostTable,
  rows: readonly number[],
  documents: Map<number, string>,
  bytes: number,
): HostTable {
  const dictionary = new DictionaryWriter(DictionaryWriter.sizeOf('') + bytes);
  const classes = [...table.resources]
    .filter(([name, { stepSize }]) => !isStandardClass(name) && rows.some((row) => stepSize[row] !== 0))
    .map(([name]) => name);
  const { traitNames, traitBits } = traitsAmong(table, rows);
  const batch = new HostTable(newLayout(dictionary.buffer, rows.length, classes, traitNames, ArrayBuffer));
  const sources = statedColumns(table, traitBits);
  for (const [name, column] of statedColumns(batch)) {
    const source = sources.get(name)!;
    for (let at = 0; at < rows.length; at++) column[at] = source[rows[at]!]!;
  }
  for (const name of STATED_DOCUMENTS) {
    const ids = batch.words[name];
    for (let at = 0; at < ids.length; at++)
      if (ids[at] !== ABSENT) ids[at] = dictionary.intern(documents.get(ids[at]!)!)!;
  }
  return batch;
}

/** Only the traits that these hosts have, or every batch would repeat all of the fleet's names. */
function traitsAmong(table: HostTable, rows: readonly number[]) {
  const [traitNames, traitBits]: [string[], Int32Array[]] = [[], []];
  for (const [at, column] of table.traitBits.entries()) {
    const had = rows.reduce((all, row) => all | column[row]!, 0);
    if (had === 0) continue;
    traitBits.push(column);
    for (let bit = 0; bit < WORD_BITS; bit++)
      traitNames.push(had & (1 << bit) ? table.layout.traitNames[at * WORD_BITS + bit]! : '');
  }
  return { traitNames, traitBits };
}

/** The columns that hold what hosts say of themselves. The store writes these names, so they are part of its format. */
export function statedColumns(
  table: HostTable,
  traitBits = table.traitBits,
): Map<string, Float64Array | Int32Array> {
  const columns = new Map<string, Float64Array | Int32Array>([['flags', table.words.flags]]);
  for (const name of STATED_FACTS) columns.set(name, table.facts[name]);
  for (const name of STATED_DOCUMENTS) columns.set(name, table.words[name]);
  for (const [at, column] of traitBits.entries()) columns.set(`traits ${at}`, column);
  for (const [resource, inventory] of table.resources)
    for (const name of STATED_INVENTORY) columns.set(`${resource} ${name}`, inventory[name]);
  return columns;
}

/** The row given to `copyBatch` for a host that is not to be copied. */
export const SKIPPED = -1;

/** Copies each host of a batch to its row, which is new. What follows from the copy is left to the caller. */
export function copyBatch(batch: HostTable, rows: Int32Array, memory: SharedMemory): void {
  const copy = (target: Float64Array | Int32Array, source: Float64Array | Int32Array) => {
    for (let at = 0; at < rows.length; at++) if (rows[at] !== SKIPPED) target[rows[at]!] = source[at]!;
  };
  copy(memory.table.words.flags, batch.words.flags);
  for (const name of STATED_FACTS) copy(memory.table.facts[name], batch.facts[name]);
  for (const [resource, source] of batch.resources) {
    memory.addClasses({ [resource]: source });
    for (const name of STATED_INVENTORY) copy(memory.table.columnsOf(resource)![name], source[name]);
  }
  for (let at = 0; at < rows.length; at++)
    if (rows[at] !== SKIPPED) memory.putTraits(rows[at]!, batch.traits(at));
  for (const name of STATED_DOCUMENTS) {
    const ids = batch.words[name];
    const jsonAt = batch.oncePerId(name, (id) => batch.dictionary.text(id));
    for (let at = 0; at < rows.length; at++)
      if (rows[at] !== SKIPPED && ids[at] !== ABSENT) memory.putJson(name, rows[at]!, jsonAt(at));
  }
}
