export const code = (text: string) => `\`${text}\``;

/** A Markdown table, which Prettier aligns later. With no rows there is no table. */
export function table(titles: string[], rows: string[][]): string {
  if (rows.length === 0) return '';
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [titles, titles.map(() => '---'), ...rows].map(line).join('\n');
}

export const paragraphs = (...parts: string[]) => parts.filter(Boolean).join('\n\n');
