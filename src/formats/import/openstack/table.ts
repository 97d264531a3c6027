// The table that OpenStack's client prints by default, with borders of `+`, `-` and `|`.
import stringWidth from 'string-width';
import { checkWidth, type Row } from '../../csv.js';
import { badFile, type Source } from '../../source.js';
import { linesOf } from '../values.js';

const BORDER = /^\+(-+\+)+$/;
const UUID = '00000000-0000-0000-0000-000000000000';

/** Each table's rows, of which the first is its header. Text between tables is passed over. */
export function parseTables(source: Source): Row[][] {
  const tables: Row[][] = [];
  let borders = 0;
  let border = '';
  let lines: Row[] = [];
  for (const { text: whole, line } of linesOf(source)) {
    const text = whole.trim();
    if (BORDER.test(text)) {
      border = text;
      borders = lines.length > 0 ? borders + 1 : 1;
      // One is above the header, one under it, and one at the end.
      if (borders < 3) continue;
      tables.push(unwrap(lines, border));
      [borders, lines] = [0, []];
    } else if (borders > 0 && text.startsWith('|')) {
      lines.push({ cells: cellsOf(text, border), line });
      checkWidth(source, lines[0]!, lines.at(-1)!);
    } else if (lines.length > 0 && text !== '') {
      throw badFile(source, line, 'this line is in a table, but is no row of it');
    }
  }
  if (lines.length > 0) throw badFile(source, lines.at(-1)!.line, 'the table is cut short after this row');
  return tables;
}

/** A paste may have lost its alignment, so that counts only where a value has a bar of its own. */
function cellsOf(text: string, border: string): string[] {
  const bars = Array.from(text.matchAll(/\|/g), ({ index }) => index);
  const isPlain = bars.length < border.split('+').length;
  const edges = isPlain ? bars : bars.filter((at) => border[stringWidth(text.slice(0, at))] === '+');
  return edges.slice(1).map((end, at) => text.slice(edges[at]! + 1, end).trim());
}

/** On a terminal, the client wraps long values over several lines. */
function unwrap(lines: Row[], border: string): Row[] {
  const widths = Array.from(border.matchAll(/-+/g), ([dashes]) => dashes.length - 2);
  const rows: Row[][] = [];
  for (const line of lines) {
    const above = rows.at(-1);
    // The first column has an id, which only goes on if it is a UUID, or a field's name.
    const id = [...(above ?? []), line].map(({ cells }) => cells[0]).join('');
    const goesOn = line.cells[0] === '' || (id.includes('-') && UUID.startsWith(id.replace(/[\da-f]/g, '0')));
    if (rows.length > 1 && goesOn) above!.push(line);
    else rows.push([line]);
  }
  return rows.map((parts) => ({
    line: parts[0]!.line,
    cells: parts[0]!.cells.map((_, at) =>
      rejoin(
        parts.map(({ cells }) => cells[at]!),
        widths[at]!,
      ),
    ),
  }));
}

/** A line breaks at a space, which is dropped; after a hyphen; or within a word that is wider than its column. */
function rejoin(pieces: string[], width: number): string {
  return pieces.filter(Boolean).reduce((text, piece, at, all) => {
    if (at === 0) return piece;
    const word = text.slice(text.lastIndexOf(' ') + 1) + piece.split(' ')[0];
    const isInWord = /\S-$/.test(text) || (all[at - 1]!.length >= width && word.length > width);
    return text + (isInWord ? '' : ' ') + piece;
  }, '');
}
