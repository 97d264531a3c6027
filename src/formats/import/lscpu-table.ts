// The row for each CPU that `lscpu -e` and `lscpu -p` print. The user may have chosen the columns.
import { unlessEmpty } from '../../fleet/host-form.js';
import { quote } from '../../model/errors.js';
import { checkWidth, parseRows, type Row } from '../csv.js';
import { parseBoolean } from '../from-text.js';
import { badFile, type Source } from '../source.js';
import type { Importer, Recognised } from './findings.js';
import type { MachineNode } from './hardware.js';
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
  const wordForYes = rows.find((row) => cellOf(row, 'core'))?.cells.get('online');
  const listed = rows.map((row) => cpuOf(source, row, wordForYes));
  for (const [cpu, [, again]] of groupBy(listed, ({ cpu }) => cpu)) {
    if (again) throw badFile(source, again.line, `CPU ${cpu} is listed twice`);
  }
  const online = listed.filter(({ isOnline }) => isOnline);
  const nodes = new Map<number, MachineNode>();
  for (const [id, group] of groupBy(listed, ({ node }) => node)) {
    if (id !== undefined) nodes.set(id, { cpus: cpusOf(group) });
  }
  if (rows[0]?.cells.has('node') === false) warnings.add(source.name, 'there is no NODE column');
  const offline = listed.filter(({ isOnline }) => !isOnline);
  const machine = {
    cpus: cpusOf(online),
    offline: unlessEmpty(cpusOf(offline)),
    nodes,
    cores: online.every(({ core }) => core !== undefined) ? coresOf(online) : undefined,
    socketOf: new Map(online.flatMap(({ cpu, socket }) => (socket === undefined ? [] : [[cpu, socket]]))),
  };
  return { format, machine };
}

type Cpu = ReturnType<typeof cpuOf>;

const cpusOf = (group: Cpu[]) => rising(group.map(({ cpu }) => cpu));

/** Core numbers start again in each socket with --physical, and for each kind of core on Arm. */
function coresOf(online: Cpu[]): number[][] {
  const numberedAlike = groupBy(online, ({ node, socket, core }) => `${node}/${socket}/${core}`);
  return [...numberedAlike.values()].flatMap((group) => {
    const cpus = cpusOf(group);
    // POWER's threads are numbered in a row, and one core has two sets of caches.
    if (cpus.at(-1)! - cpus[0]! < cpus.length) return [cpus];
    return Array.from(groupBy(group, ({ coreMark }) => coreMark).values(), cpusOf);
  });
}

const cellOf = ({ cells }: CpuRow, title: string) => cells.get(title)?.replace(/^-$/, '') || undefined;

/** What the threads of one core have in common: their first cache, or else their top speed. */
function coreMarkOf(row: CpuRow): string | undefined {
  const caches = [...row.cells.keys()].find((title) => title.startsWith('l1'));
  return (caches && cellOf(row, caches)?.split(':')[0]) ?? cellOf(row, 'maxmhz');
}

/** `wordForYes` is what the ONLINE column says, in whichever language, of a CPU that has a core. */
function cpuOf(source: Source, row: CpuRow, wordForYes: string | undefined) {
  const { cells, line } = row;
  const [node, socket, core] = ['node', 'socket', 'core'].map((title) => {
    const text = cellOf(row, title);
    return text === undefined ? undefined : readCount(source, line, title.toUpperCase(), text);
  });
  const state = cellOf(row, 'online');
  const stated = parseBoolean(state?.replace(/^y$/i, 'yes').replace(/^n$/i, 'no') ?? '');
  const isTranslated = cells.has('core') && (core === undefined || state === wordForYes);
  if (state !== undefined && stated === undefined && !isTranslated) {
    throw badFile(source, line, `ONLINE must be yes or no, not ${quote(state)}; run lscpu with LC_ALL=C`);
  }
  // An offline CPU also shows by having no core.
  const isOnline = stated ?? (core !== undefined || !cells.has('core'));
  const cpu = readCpu(source, line, 'CPU', cells.get('cpu'));
  return { cpu, node, socket, core, coreMark: coreMarkOf(row), isOnline, line };
}
