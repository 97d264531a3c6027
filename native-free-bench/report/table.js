const figures = new Intl.NumberFormat('en-US', {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: 'morePrecision',
});

const cellOf = (value) => (typeof value === 'number' ? figures.format(value) : (value ?? ''));

/** Rows as a Markdown table that also lines up in a terminal. */
export function table(rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))].map((key) => {
    const cells = rows.map((row) => cellOf(row[key]));
    const width = Math.max(3, key.length, ...cells.map((cell) => cell.length));
    return rows.some((row) => typeof row[key] === 'number')
      ? [key, `${'-'.repeat(width - 1)}:`, ...cells].map((cell) => cell.padStart(width))
      : [key, '-'.repeat(width), ...cells].map((cell) => cell.padEnd(width));
  });
  return columns[0].map((_, line) => `| ${columns.map((column) => column[line]).join(' | ')} |`).join('\n');
}
