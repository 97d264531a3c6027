// The rows of a spreadsheet that has one for each host, without the rows of units and totals that people add.
import { quote } from '../../model/errors.js';
import { badCell, checkWidth, isTotal, rowsUnder, type Header, type Row } from '../csv.js';
import { numberReader, type NumberRule } from '../csv-numbers.js';
import { parseBoolean } from '../from-text.js';
import { badFile, type Source } from '../source.js';
import { groupBy } from './values.js';
import type { Warnings } from './warnings.js';

const HOST_NAME = /^[\w.-]+$/;

/** Its readers take a column's position, and give nothing for an empty cell or a column that is not there. */
export interface HostRow {
  name: string;
  line: number;
  /** What the row of units says of a column. */
  unit(at: number): string | undefined;
  text(at: number): string | undefined;
  number(at: number, rule?: NumberRule): number | undefined;
  flag(at: number): boolean | undefined;
  fault(at: number, rule: string): Error;
}

/** `numeric` has the positions of the columns of numbers. */
export function hostRows(
  source: Source,
  header: Header,
  nameAt: number,
  numeric: number[],
  warnings: Warnings,
): HostRow[] {
  const all = rowsUnder(source, header);
  const numbersOf = ({ cells }: Row) => numeric.flatMap((at) => cells[at] || []);
  // With one word only, it is likelier a host with a slip in its row.
  const isUnits = (row: Row) =>
    !/\d/.test(row.cells.join()) && numbersOf(row).length > (row.cells[nameAt] ? 1 : 0);
  const units = all[0] && isUnits(all[0]) ? all.shift() : undefined;
  const read = numberReader(source, header, all, numeric);
  const isCalledTotal = ({ cells }: Row) => isTotal(cells[nameAt] || cells.find(Boolean)!);
  // Whatever its wording or language, a last row is a total if it adds up and is not named as the hosts are.
  const isLastSum = (row: Row) => {
    if (row !== all.at(-1) || numbersOf(row).length === 0) return false;
    const above = all.slice(0, -1).filter((each) => !isCalledTotal(each));
    const isNamedAsHost = ({ cells }: Row) => HOST_NAME.test(cells[nameAt] ?? '');
    if (row.cells[nameAt] && (isNamedAsHost(row) || !above.every(isNamedAsHost))) return false;
    const at = numeric.find((each) => row.cells[each])!;
    const valueOf = (each: Row) => (each.cells[at] ? read(each, at, { unitMib: 1 }) : 0);
    return above.length > 1 && above.reduce((sum, each) => sum + valueOf(each), 0) === valueOf(row);
  };
  const rows = all.filter((row) => {
    if (!isCalledTotal(row) && !isLastSum(row)) return true;
    warnings.add(`${source.name}:${row.line}`, 'this row is taken for totals, and left out');
    return false;
  });
  if (rows.length === 0) throw badFile(source, header.line, 'no row follows the header');

  const hosts = rows.map((row): HostRow => {
    checkWidth(source, header, row);
    const fault = (at: number, rule: string) => badCell(source, header, row, at, rule);
    const text = (at: number) => row.cells[at] || undefined;
    const name = text(nameAt);
    if (!name || /\p{Cc}/u.test(name)) throw fault(nameAt, "a host's name");
    return {
      name,
      line: row.line,
      unit: (at) => units?.cells[at] || undefined,
      text,
      fault,
      number(at, rule) {
        const value = text(at) === undefined ? undefined : read(row, at, rule);
        if (value === undefined || value >= 0) return value;
        throw fault(at, `a ${rule?.isWhole ? 'whole ' : ''}number from 0 up`);
      },
      flag(at) {
        const value = parseBoolean(text(at) ?? '');
        if (text(at) && value === undefined) throw fault(at, 'yes or no');
        return value;
      },
    };
  });
  for (const [name, [first, again]] of groupBy(hosts, ({ name }) => name)) {
    if (again)
      throw badFile(source, again.line, `${quote(name)} is listed twice, first on line ${first!.line}`);
  }
  return hosts;
}
