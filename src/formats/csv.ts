import { CsvError, parse, type Options } from 'csv-parse/sync';
import { quote } from '../model/errors.js';
import { badFile, type Source } from './source.js';

export interface Row {
  readonly cells: string[];
  readonly line: number;
}

/** A row of titles. The separator that gives the titles which a reader wants is that of the whole file. */
export interface Header extends Row {
  readonly separator: string;
}

const SEPARATORS = [',', ';', '\t'];
/** How far down a header may stand, under titles and notes. */
const HEADER_ROWS = 20;
const HEADER_CHARACTERS = 65_536;

/** The rows that hold anything. */
export function parseRows(source: Source, options: Options = {}): Row[] {
  const rows: Row[] = [];
  try {
    parse(source.text, {
      delimiter: SEPARATORS,
      ...options,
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

/** The rows that could be a header, under each separator in turn. The file need not be CSV. */
export function topRows({ name, text }: Source): Header[] {
  const top = { name, text: text.slice(0, HEADER_CHARACTERS) };
  return SEPARATORS.flatMap((separator) =>
    parseRows(top, { delimiter: separator, to: HEADER_ROWS, skip_records_with_error: true }).map((row) => ({
      ...row,
      separator,
    })),
  );
}

/** Files that were joined end to end repeat their header, and those rows are left out. */
export function rowsUnder(source: Source, header: Header): Row[] {
  return parseRows(source, { delimiter: header.separator }).filter(
    ({ cells, line }) => line > header.line && cells.some((cell, at) => cell !== header.cells[at]),
  );
}

/** "RAM GB", "RAM (GB)" and "ram_gb" are the same title. */
export function foldTitle(title: string): string {
  return title
    .toLowerCase()
    .split(/[\s_()[\]-]+/)
    .filter(Boolean)
    .join('_');
}

/** Whether a name is that of a row of sums in a spreadsheet, as "Total", "Total (3 hosts)" or "east Total". */
export const isTotal = (name: string): boolean =>
  /(^|\s)((sub-?|grand)?total[es]?|totaal|sum(me|a)?|gesamt\w*|average)($|[\s:(])/i.test(name);

export function checkWidth(source: Source, header: Row, { cells, line }: Row): void {
  const width = header.cells.length;
  if (cells.length === width) return;
  const isMixed = cells.length < width && cells.some((cell) => /[;\t]/.test(cell));
  const advice =
    cells.length > width
      ? '; put quotes around a value that has the separator in it'
      : isMixed
        ? '; use one separator throughout'
        : '';
  throw badFile(source, line, `the row has ${cells.length} values, and the header ${width}${advice}`);
}

export function badCell(source: Source, header: Row, { cells, line }: Row, at: number, rule: string) {
  return badFile(
    source,
    line,
    `column ${quote(header.cells[at]!)} must be ${rule}, not ${quote(cells[at]!)}`,
  );
}
