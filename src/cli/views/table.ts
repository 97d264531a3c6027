import stringWidth from 'string-width';
import { printable } from '../support/terminal.js';

export interface Column<Row> {
  title: string;
  cell(row: Row): string | undefined;
  /** Figures stand to the right. */
  isFigure?: boolean;
}

const BAR_WIDTH = 20;

/** Aligns rows under their titles. A column with nothing in it is left out. */
export function table<Row>(rows: readonly Row[], columns: readonly Column<Row>[]): string[] {
  const aligned = columns.flatMap(({ title, cell, isFigure }) => {
    const cells = rows.map((row) => printable(cell(row) ?? ''));
    return cells.some(Boolean) ? [align([printable(title), ...cells], isFigure)] : [];
  });
  return (aligned[0] ?? []).map((_, at) =>
    aligned
      .map((cells) => cells[at])
      .join('  ')
      .trimEnd(),
  );
}

function align(cells: string[], toRight = false): string[] {
  const widths = cells.map((cell) => stringWidth(cell));
  const widest = widths.reduce((a, b) => Math.max(a, b));
  return cells.map((cell, at) => {
    const padding = ' '.repeat(widest - widths[at]!);
    return toRight ? padding + cell : cell + padding;
  });
}

/** Names and their values, one value a line. A name without a value is left out. */
export function facts(values: Record<string, string | readonly string[] | undefined>): string[] {
  const rows = Object.entries(values).flatMap(([name, value = []]) =>
    [value]
      .flat()
      .filter(Boolean)
      .map((line, at) => ({ name: at === 0 ? name : '', line })),
  );
  return table(rows, [
    { title: '', cell: ({ name }) => name },
    { title: '', cell: ({ line }) => line },
  ]).slice(1);
}

/** Any share above zero shows. */
export function bar(part: number, whole: number): string {
  return whole > 0 ? '█'.repeat(Math.ceil(BAR_WIDTH * Math.min(part / whole, 1))) : '';
}

/** Joins the blocks that have lines, with an empty line between each two. */
export function paragraphs(...blocks: string[][]): string[] {
  return blocks.flatMap((lines) => (lines.length > 0 ? ['', ...lines] : [])).slice(1);
}
