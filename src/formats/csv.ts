import { CsvError, parse, type Options } from 'csv-parse/sync';
import { quote } from '../model/errors.js';
import { badFile, type Source } from './source.js';

export interface Row {
  readonly cells: string[];
  readonly line: number;
  /** Whether commas part some of its cells, and another separator the rest. */
  readonly isMixed?: boolean;
}

/** How far down a header may stand, under titles and notes. */
const HEADER_ROWS = 20;
const HEADER_CHARACTERS = 65_536;

/** In much of the world, 2.000 is two thousand. */
export const MAYBE_THOUSANDS = /^[1-9]\d{0,2}\.\d{3}$/;

/** The rows that hold anything, whichever of the usual separators they use. */
export function parseRows(source: Source, options: Options = {}): Row[] {
  const rows: Row[] = [];
  try {
    parse(source.text, {
      ...options,
      delimiter: [',', ';', '\t'],
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      relax_quotes: true,
      skip_records_with_empty_values: true,
      trim: true,
      raw: true,
      on_record(parsed, { lines }) {
        const { record: cells, raw } = parsed as unknown as { record: string[]; raw: string };
        rows.push({ cells, line: lines, isMixed: mixesSeparators(raw) });
        return null;
      },
    });
  } catch (error) {
    throw error instanceof CsvError ? badFile(source, undefined, `not valid CSV: ${error.message}`) : error;
  }
  return rows;
}

function mixesSeparators(line: string): boolean {
  const unquoted = line.replace(/"[^"]*"/g, 'x');
  return unquoted.includes(',') && /[;\t]/.test(unquoted);
}

/** The rows that could be a header. The file need not be CSV. */
export function topRows({ name, text }: Source): Row[] {
  const top = { name, text: text.slice(0, HEADER_CHARACTERS) };
  return parseRows(top, { to: HEADER_ROWS, skip_records_with_error: true });
}

/** "RAM GB", "RAM (GB)" and "ram_gb" are the same title. */
export function foldTitle(title: string): string {
  return title
    .toLowerCase()
    .split(/[\s_()[\]-]+/)
    .filter(Boolean)
    .join('_');
}

/** Whether a name is that of the row of sums under a spreadsheet's table. */
export const isTotal = (name: string): boolean => /^((sub|grand )?totals?|sum):?$/i.test(name);

export function checkWidth(source: Source, header: Row, { cells, line, isMixed }: Row): void {
  const width = header.cells.length;
  const advice = '; write 0.5 for 0,5, and quote text that has , or ; in it';
  if (cells.length !== width) {
    const counts = `the row has ${cells.length} values, and the header ${width}`;
    throw badFile(source, line, cells.length > width ? counts + advice : counts);
  }
  // A decimal comma can make up for a missing cell.
  if (isMixed && !header.isMixed)
    throw badFile(source, line, `the row mixes commas with another separator${advice}`);
}

export function badCell(source: Source, header: Row, { cells, line }: Row, at: number, rule: string) {
  return badFile(
    source,
    line,
    `column ${quote(header.cells[at]!)} must be ${rule}, not ${quote(cells[at]!)}`,
  );
}

export function unclearPoint(source: Source, header: Row, { cells, line }: Row, at: number) {
  const text = cells[at]!;
  const advice = `write ${text.replace('.', '')}, or ${text}0 for a fraction`;
  return badFile(
    source,
    line,
    `the point of ${text} in column ${quote(header.cells[at]!)} may mark thousands; ${advice}`,
  );
}
