import { quote } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { compact } from '../model/values.js';
import { badCell, checkWidth, foldTitle, isTotal, rowsUnder, topRows, type Header, type Row } from './csv.js';
import { GIB, numberReader, type NumberRule } from './csv-numbers.js';
import { badFile, readSource, type Source } from './source.js';
import { isCountField, matchHeader, parseColumns, type CountField, type Field } from './trace-columns.js';

/** One guest of a trace. Times are in the trace's own unit. */
export interface TraceGuest {
  id: string;
  flavor?: string;
  /** A guest with a flavor may leave its sizes out. MiB and GiB as in a flavor, rounded up. */
  vcpus?: number;
  ram?: number;
  disk?: number;
  gpus?: number;
  /** Only those above 0. */
  counts?: [CountField, number][];
  zone?: string;
  project?: string;
  arrival: number;
  /** Infinity for a guest that never leaves. */
  departure: number;
}

interface TraceHeader extends Header {
  readonly positions: ReadonlyMap<Field, number>;
}

const TEXTS: Field[] = ['id', 'flavor', 'zone', 'availability_zone', 'project'];
const LARGEST_SIZE = 2 ** 30;

/**
 * Reads a CSV trace, by arrival and then in the file's order. `columns` says which column holds each field,
 * as in `id=vmid,vcpus=cpu`; a field that it leaves out is in the column of its own name.
 */
export async function readTrace(path: string, columns = ''): Promise<TraceGuest[]> {
  return parseTrace(await readSource(path), columns);
}

export function parseTrace(source: Source, columns = ''): TraceGuest[] {
  const chosen = parseColumns(columns);
  const header = findHeader(source, chosen);
  const rows = rowsUnder(source, header);
  const numeric = [...header.positions].flatMap(([field, at]) => (TEXTS.includes(field) ? [] : at));
  const read = numberReader(source, header, rows, numeric);
  const entries = rows
    .map((row) => ({ line: row.line, guest: guestOf(source, header, row, read) }))
    .sort((a, b) => a.guest.arrival - b.guest.arrival);
  if (entries.length === 0) throw badFile(source, header.line, 'no row follows the header');

  const latest = new Map<string, (typeof entries)[number]>();
  for (const entry of entries) {
    const { id, arrival } = entry.guest;
    const earlier = latest.get(id);
    if (earlier && earlier.guest.departure >= arrival) {
      throw badFile(source, entry.line, `the id ${quote(id)} is still in use by line ${earlier.line}`);
    }
    latest.set(id, entry);
  }
  return entries.map(({ guest }) => guest);
}

/** Whether the top of a file has the title of the arrivals' column. */
export function isTrace(source: Source, columns = ''): boolean {
  const title = foldTitle(parseColumns(columns).get('arrival') ?? 'arrival');
  return topRows(source).some(({ cells }) => cells.map(foldTitle).includes(title));
}

function findHeader(source: Source, chosen: ReadonlyMap<Field, string>): TraceHeader {
  const candidates = topRows(source).map((row) => ({ ...row, ...matchHeader(row.cells, chosen) }));
  const header = candidates.find(({ problem }) => problem === undefined);
  if (header) return header;
  const [likeliest] = candidates.sort(
    (a, b) => b.positions.size - a.positions.size || b.cells.length - a.cells.length,
  );
  if (!likeliest) throw badFile(source, undefined, 'there is no trace in it');
  const { cells, line, problem } = likeliest;
  throw badFile(source, line, `${problem}; the columns are ${cells.map(quote).join(', ')}`);
}

function guestOf(
  source: Source,
  header: TraceHeader,
  row: Row,
  read: ReturnType<typeof numberReader>,
): TraceGuest {
  checkWidth(source, header, row);
  const { positions } = header;
  const textOf = (field: Field) => row.cells[positions.get(field) ?? -1] || undefined;
  const fault = (field: Field, rule: string) => badCell(source, header, row, positions.get(field)!, rule);
  const numberOf = (field: Field, rule: string, holds: (value: number) => boolean, format?: NumberRule) => {
    const value = read(row, positions.get(field)!, format);
    if (Number.isNaN(value) || !holds(value)) throw fault(field, rule);
    return value;
  };
  /** Rounded up, since a share of a device or of a GiB takes a whole one. */
  const amountOf = (field: Field, unitMib?: number) => {
    if (textOf(field) === undefined) return undefined;
    const isAmount = (value: number) => value >= 0 && value <= LARGEST_SIZE;
    return Math.ceil(numberOf(field, `empty or a number from 0 to ${LARGEST_SIZE}`, isAmount, { unitMib }));
  };

  const id = positions.has('id') ? textOf('id') : `line-${row.line}`;
  if (id === undefined || Buffer.byteLength(id) > LIMITS.id_bytes) {
    throw fault('id', `text of 1 to ${LIMITS.id_bytes} bytes`);
  }
  if (isTotal(id)) throw fault('id', "a guest's id");
  const flavor = textOf('flavor');
  const sizeOf = (field: Field, rule: string, format: NumberRule) => {
    if (flavor !== undefined && textOf(field) === undefined) return undefined;
    if (!positions.has(field)) throw fault('flavor', "a flavor's name");
    return Math.ceil(
      numberOf(field, rule, (n) => n > 0 && n <= LARGEST_SIZE, format) * (format.unitMib ?? 1),
    );
  };
  const vcpus = sizeOf('vcpus', 'a whole number above 0', { isWhole: true });
  const [memory, unitMib] = positions.has('ram_mb') ? (['ram_mb', 1] as const) : (['ram_gb', GIB] as const);
  const ram = sizeOf(memory, `a number above 0 and up to ${LARGEST_SIZE}`, { unitMib });
  const counts = [...positions.keys()]
    .filter(isCountField)
    .map((field): [CountField, number] => [field, amountOf(field) ?? 0])
    .filter(([, count]) => count > 0);

  const arrival = numberOf('arrival', 'a number', () => true);
  let departure = Infinity;
  if (textOf('lifetime') !== undefined) {
    departure = arrival + numberOf('lifetime', 'empty or a number from 0 up', (n) => n >= 0);
  } else if (textOf('departure') !== undefined) {
    departure = numberOf('departure', 'empty or a number from the arrival up', (n) => n >= arrival);
  }
  return compact({
    id,
    flavor,
    vcpus,
    ram,
    disk: amountOf('disk_gb', GIB) ?? (flavor === undefined ? 0 : undefined),
    gpus: (amountOf('gpus') ?? amountOf('gpu')) || undefined,
    counts: counts.length > 0 ? counts : undefined,
    zone: textOf('zone') ?? textOf('availability_zone'),
    project: textOf('project'),
    arrival,
    departure,
  });
}
