// The row for each CPU that `lscpu -e` and `lscpu -p` print. The user may have chosen the columns.
import { quote } from '../../model/errors.js';
import { checkWidth, parseRows, type Row } from '../csv.js';
import { parseBoolean } from '../from-text.js';
import { badFile, type Source } from '../source.js';
import type { Importer, MachineNode, Recognised } from './findings.js';
import { groupBy, linesOf, readCount, readCpu, rising } from './values.js';
import type { Warnings } from './warnings.js';

interface CpuRow {
  readonly cells: ReadonlyMap<string, string>;
  readonly line?: number;
}

const TITLE = /^(cpu|core|socket|node|online|book|drawer|cluster|cache|\w*mhz%?|l\d[\w:]*|bogomips|)$/;
const OTHER_TITLES = ['address', 'configured', 'polarization', 'modelname', 'microcode'];

function isHeader({ cells }: Row): boolean {
  const titles = cells.map((cell) => cell.toLowerCase());
  const areKnown = titles.every((title) => TITLE.test(title) || OTHER_TITLES.includes(title));
  return areKnown && titles.includes('cpu') && titles.length > 1;
}

export const importLscpuExtended: Importer = (source, warnings) => {
  const rows = linesOf(source).map(({ text, line }) => ({ cells: text.trim().split(/\s+/), line }));
  return tableOf(source, 'lscpu -e', rows, warnings);
};

export const importLscpuParsable: Importer = (source, warnings) => {
  if (!/^"?# ?(\w*[,;\t]){0,30}cpu\b/im.test(source.text)) return undefined;
  // The header is the last comment.
  const rows = parseRows(source).map(({ cells, line }) => ({
    cells: cells.with(0, cells[0]!.replace(/^#\s*/, '')),
    line,
  }));
  return tableOf(source, 'lscpu -p', rows, warnings);
};

function tableOf(source: Source, format: string, rows: Row[], warnings: Warnings): Recognised | undefined {
  const header = rows.find(isHeader);
  if (!header) return undefined;
  const titles = header.cells.map((title) => title.toLowerCase());
  // A model's name has spaces in it, and an offline CPU has fewer caches; columns before those are sound.
  const lastNeeded = titles.findLastIndex((title) => /^(cpu|core|socket|node|online)$/.test(title));
  const cpuRows = rows
    .filter(({ cells, line }) => line > header.line && cells.some(Boolean))
    .map((row) => {
      if (row.cells.length <= lastNeeded || lastNeeded === titles.length - 1) checkWidth(source, header, row);
      return { cells: new Map(titles.map((title, at) => [title, row.cells[at] ?? ''])), line: row.line };
    });
  return machineOf(source, format, cpuRows, warnings);
}

/** `entries` is the list under "cpus" of `lscpu -e -J`. */
export function importLscpuTableJson(source: Source, entries: unknown[], warnings: Warnings): Recognised {
  const rows = entries.map((entry) => {
    const cells = Object.entries<unknown>({ ...(entry as object) }).map(
      ([title, value]) => [title.toLowerCase(), typeof value === 'object' ? '' : String(value)] as const,
    );
    return { cells: new Map(cells) };
  });
  return machineOf(source, 'lscpu -e', rows, warnings);
}

function machineOf(source: Source, format: string, rows: CpuRow[], warnings: Warnings): Recognised {
  const listed = rows.map((row) => cpuOf(source, row));
  for (const [cpu, [, again]] of groupBy(listed, ({ cpu }) => cpu)) {
    if (again) throw badFile(source, again.line, `CPU ${cpu} is listed twice`);
  }
  const online = listed.filter(({ isOnline }) => isOnline);
  const cpusOf = (group: typeof online) => rising(group.map(({ cpu }) => cpu));
  const nodes = new Map<number, MachineNode>();
  for (const [id, group] of groupBy(online, ({ node }) => node)) {
    if (id !== undefined) nodes.set(id, { cpus: cpusOf(group) });
  }
  if (rows[0]?.cells.has('node') === false) warnings.add(source.name, 'there is no NODE column');
  // With --physical, core numbers start again in each socket.
  const cores = groupBy(online, ({ node, socket, core }) => `${node}/${socket}/${core}`);
  const machine = {
    cpus: cpusOf(online),
    nodes,
    cores: online.every(({ core }) => core !== undefined) ? Array.from(cores.values(), cpusOf) : undefined,
    socketOf: new Map(online.flatMap(({ cpu, socket }) => (socket === undefined ? [] : [[cpu, socket]]))),
  };
  return { format, machine };
}

function cpuOf(source: Source, { cells, line }: CpuRow) {
  const cellOf = (title: string) => cells.get(title)?.replace(/^-$/, '') || undefined;
  const [node, socket, core] = ['node', 'socket', 'core'].map((title) =>
    cellOf(title) === undefined ? undefined : readCount(source, line, title.toUpperCase(), cellOf(title)),
  );
  const state = cellOf('online');
  // Without that column, an offline CPU shows by having no core.
  const isOnline =
    state === undefined
      ? core !== undefined || !cells.has('core')
      : parseBoolean(state.replace(/^y$/i, 'yes').replace(/^n$/i, 'no'));
  if (isOnline === undefined) {
    throw badFile(source, line, `ONLINE must be yes or no, not ${quote(state!)}; run lscpu with LC_ALL=C`);
  }
  return { cpu: readCpu(source, line, 'CPU', cells.get('cpu')), node, socket, core, isOnline, line };
}
