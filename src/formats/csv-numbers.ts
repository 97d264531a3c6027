// Numbers as spreadsheets write them: with thousands marked, with a decimal comma, or with a unit.
import { quote } from '../model/errors.js';
import { own, parseDecimal } from '../model/values.js';
import { foldTitle, type Header, type Row } from './csv.js';
import { badFile, type Source } from './source.js';

/** Binary throughout, as in OpenStack, whose GB is a GiB. */
const MIB_IN = { k: 2 ** -10, m: 1, g: 2 ** 10, t: 2 ** 20 };
export const GIB = MIB_IN.g;

/** The MiB in a unit such as `GB`, `(GiB)` or `Gi`. */
export function parseUnit(text: string): number | undefined {
  return own(MIB_IN, /^([kmgt])i?b?$/.exec(foldTitle(text))?.[1] ?? '');
}

/** `256 GB` as its number and its unit. */
export function splitUnit(text: string): [digits: string, unitMib?: number] {
  const [, digits, unit] = /^(.*\d)\s*([a-z]+)$/i.exec(text) ?? [];
  const unitMib = parseUnit(unit ?? '');
  return unitMib ? [digits!, unitMib] : [text];
}

/** What the text means if the decimal mark is a point, and if it is a comma; NaN where it cannot be. */
function readingsOf(text: string): [byPoint: number, byComma: number] {
  const byPoint = (each: string) =>
    parseDecimal(/^[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d+)?$/.test(each) ? each.replace(/[,'’\s]/g, '') : each);
  return [byPoint(text), byPoint(text.replace(/[.,]/g, (mark) => (mark === '.' ? ',' : '.')))];
}

export interface NumberRule {
  isWhole?: boolean;
  /** For a size, the MiB in the unit of the result. A cell may then have a unit of its own. */
  unitMib?: number;
}

/**
 * Makes a reader of the numbers in some columns, which gives NaN for a cell that holds none. `1.500` and `1,500`
 * have two meanings, so the other numbers must show which mark is decimal, as `0.25` does. Failing that, a comma
 * marks thousands, unless the file has the semicolons that go with decimal commas.
 */
export function numberReader(
  source: Source,
  header: Header,
  rows: readonly Row[],
  columns: readonly number[],
) {
  const marks = new Set<'.' | ','>();
  for (const { cells } of rows) {
    for (const at of columns.filter((each) => /[.,]/.test(cells[each] ?? ''))) {
      const [byPoint, byComma] = readingsOf(splitUnit(cells[at]!)[0]).map(Number.isFinite);
      if (byPoint !== byComma) marks.add(byPoint ? '.' : ',');
    }
  }

  return ({ cells, line }: Row, at: number, { isWhole, unitMib }: NumberRule = {}): number => {
    const [digits, statedMib] = unitMib ? splitUnit(cells[at]!) : [cells[at]!];
    const scale = statedMib ? statedMib / unitMib! : 1;
    const readings = readingsOf(digits);
    const [byPoint, byComma] = readings;
    const possible = readings.filter(isWhole && !statedMib ? Number.isInteger : Number.isFinite);
    if (possible.length < 2 || byPoint === byComma) return (possible[0] ?? NaN) * scale;
    if (marks.size === 1) return (marks.has('.') ? byPoint : byComma) * scale;
    if (marks.size === 0 && digits.includes(',') && header.separator !== ';') return byPoint * scale;
    const mark = digits.includes(',') ? 'comma' : 'point';
    const advice = `write ${Math.max(...readings)}, or ${digits}0 for a fraction`;
    throw badFile(
      source,
      line,
      `the ${mark} of ${digits} in column ${quote(header.cells[at]!)} may mark thousands; ${advice}`,
    );
  };
}
