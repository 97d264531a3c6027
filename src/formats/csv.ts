import { CsvError, parse, type Options } from 'csv-parse/sync';
import { quote } from '../model/errors.js';
import { badFile, type Source } from './source.js';

export interface Row {
  readonly cells: string[];
  readonly line: number;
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
      on_record(cells, { lines }) {
        rows.push({ cells, line: lines });
        return null;
      },
    });
  } catch (error) {
    throw error instanceof CsvError ? badFile(source, undefined, `not valid CSV: ${error.message}`) : error;
  }
  return rows;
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

export function checkWidth(source: Source, header: Row, { cells, line }: Row): void {
  const width = header.cells.length;
  if (cells.length === width) return;
  const advice = cells.length > width ? '; write 0.5 for 0,5, and quote text that has , or ; in it' : '';
  throw badFile(source, line, `the row has ${cells.length} values, and the header ${width}${advice}`);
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
