// Reads the commands out of a page of the manual.
//
// - Each line of an `sh` block is one command. A backslash continues it, and a here-document belongs to it.
// - A command must exit with 0, unless its comment starts with `exits N`.
// - A `text` block straight after an `sh` block is what that block prints, standard error included. Its lines
//   must be printed in that order, though others may come between. In a line, `…` stands for any text.
import { marked } from 'marked';
import { split } from 'shlex';

export interface Step {
  /** As the page has it, without its comment. */
  line: string;
  /** The words of each program in its pipeline, without redirections. */
  programs: string[][];
  exitCode: number;
}

export interface Block {
  steps: Step[];
  shows: string[];
}

const SHELLS = /^(sh|bash|shell|console)\b/;
const HERE_DOCUMENT = /<<'?(\w+)'?/;
const QUOTED = /'[^']*'|"(?:[^"\\]|\\.)*"/g;

export function blocksOf(markdown: string): Block[] {
  const tokens = [];
  // The walk also finds blocks inside lists and quotations.
  marked.walkTokens(marked.lexer(markdown), (token) => void (token.type === 'space' || tokens.push(token)));
  return tokens.flatMap(({ type, lang = '', text }, at) => {
    if (type !== 'code' || !SHELLS.test(lang)) return [];
    const next = tokens[at + 1];
    const shows = next?.lang === 'text' ? next.text.split('\n').filter((line) => line.trim()) : [];
    return [{ steps: stepsOf(text), shows }];
  });
}

function stepsOf(block: string): Step[] {
  const lines = block.split('\n');
  const steps: Step[] = [];
  while (lines.length > 0) {
    let text = lines.shift();
    while (text.endsWith('\\')) text = text.slice(0, -1) + lines.shift();
    const [command, comment = ''] = cut(text, /(?:^|\s)#/g);
    if (command.trim() === '') continue;
    const [, end] = HERE_DOCUMENT.exec(command) ?? [];
    const body = end ? lines.splice(0, lines.indexOf(end) + 1) : [];
    steps.push({
      line: [command.trim(), ...body].join('\n'),
      programs: cut(command, /\|\||&&|[|;]|\$\(|`/g).map((part) => split(cut(part, /\s\d?[<>]|\)/g)[0])),
      exitCode: Number(/^\s*exits (\d+)/.exec(comment)?.[1] ?? 0),
    });
  }
  return steps;
}

/** Splits text where a pattern matches outside quotes. */
function cut(text: string, pattern: RegExp): string[] {
  const bare = text.replace(QUOTED, (quoted) => '_'.repeat(quoted.length));
  let from = 0;
  const parts = [...bare.matchAll(pattern)].map(({ index, 0: found }) => {
    const part = text.slice(from, index);
    from = index + found.length;
    return part;
  });
  return [...parts, text.slice(from)];
}

/** The first of the lines shown that the output lacks. */
export function firstMissing(shows: string[], output: string): string | undefined {
  const printed = output.split('\n').map((line) => line.trimEnd());
  let at = 0;
  return shows.find((line) => {
    if (line.trim() === '…') return false;
    const literals = line
      .trimEnd()
      .split('…')
      .map((part) => part.replace(/[^\w\s]/g, (mark) => `\\${mark}`));
    const pattern = new RegExp(`^${literals.join('.*')}$`);
    at = printed.findIndex((each, index) => index >= at && pattern.test(each)) + 1;
    return at === 0;
  });
}
