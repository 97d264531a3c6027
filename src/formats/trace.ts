import { quote } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { parseDecimal } from '../model/primitives.js';
import {
  badCell,
  checkWidth,
  foldTitle,
  isTotal,
  MAYBE_THOUSANDS,
  parseRows,
  topRows,
  unclearPoint,
  type Row,
} from './csv.js';
import { badFile, readSource, type Source } from './source.js';
import { matchHeader, parseColumns, type Field } from './trace-columns.js';

/** One guest of a trace. Times are in the trace's own unit. */
export interface TraceGuest {
  id: string;
  vcpus: number;
  /** MiB and GiB as in a flavor, rounded up. */
  ram: number;
  disk: number;
  arrival: number;
  /** Infinity for a guest that never leaves. */
  departure: number;
}

interface Header extends Row {
  readonly positions: ReadonlyMap<Field, number>;
}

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
  const rows = parseRows(source);
  const header = findHeader(source, chosen);
  const body = rows.filter(({ line }) => line > header.line);
  checkPoints(source, header, body);
  const entries = body
    .map((row) => ({ line: row.line, guest: guestOf(source, header, row) }))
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

function findHeader(source: Source, chosen: ReadonlyMap<Field, string>): Header {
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

/** Times to the millisecond are common, so 1.500 is a fraction if any other number, such as 0.250, must be one. */
function checkPoints(source: Source, header: Header, rows: Row[]): void {
  const columns = [...header.positions].flatMap(([field, at]) => (field === 'id' ? [] : at));
  let unclear: [row: Row, at: number] | undefined;
  for (const row of rows) {
    for (const at of columns.filter((each) => row.cells[each]?.includes('.'))) {
      if (!MAYBE_THOUSANDS.test(row.cells[at]!)) return;
      unclear ??= [row, at];
    }
  }
  if (unclear) throw unclearPoint(source, header, ...unclear);
}

function guestOf(source: Source, header: Header, row: Row): TraceGuest {
  checkWidth(source, header, row);
  const { cells, line } = row;
  const has = (field: Field) => header.positions.has(field);
  const textOf = (field: Field) => cells[header.positions.get(field)!]!;
  const fault = (field: Field, rule: string) =>
    badCell(source, header, row, header.positions.get(field)!, rule);
  const numberOf = (field: Field, rule: string, holds: (value: number) => boolean) => {
    const value = parseDecimal(textOf(field));
    if (Number.isNaN(value) || !holds(value)) throw fault(field, rule);
    return value;
  };
  const isSize = (value: number) => value > 0 && value <= LARGEST_SIZE;
  const sizeOf = (field: Field) => numberOf(field, `a number above 0 and up to ${LARGEST_SIZE}`, isSize);

  const id = has('id') ? textOf('id') : `line-${line}`;
  if (id === '' || Buffer.byteLength(id) > LIMITS.id_bytes) {
    throw fault('id', `text of 1 to ${LIMITS.id_bytes} bytes`);
  }
  if (isTotal(id)) throw fault('id', "a guest's id");
  const vcpus = numberOf('vcpus', 'a whole number above 0', (n) => Number.isInteger(n) && isSize(n));
  const ram = Math.ceil(has('ram_mb') ? sizeOf('ram_mb') : sizeOf('ram_gb') * 1024);
  const hasDisk = has('disk_gb') && textOf('disk_gb') !== '' && parseDecimal(textOf('disk_gb')) !== 0;
  const disk = hasDisk ? Math.ceil(sizeOf('disk_gb')) : 0;
  const arrival = numberOf('arrival', 'a number', () => true);
  let departure = Infinity;
  if (has('lifetime') && textOf('lifetime') !== '') {
    departure = arrival + numberOf('lifetime', 'empty or a number from 0 up', (n) => n >= 0);
  } else if (has('departure') && textOf('departure') !== '') {
    departure = numberOf('departure', 'empty or a number from the arrival up', (n) => n >= arrival);
  }
  return { id, vcpus, ram, disk, arrival, departure };
}
