// The summary that `lscpu` prints, as text or with -J.
import { compact } from '../../model/primitives.js';
import { badFile, type Source } from '../source.js';
import type { Importer, MachineNode, Recognised } from './findings.js';
import { linesOf, readCount, readCpu, readCpus, upTo } from './values.js';

interface Field {
  readonly title: string;
  readonly value: string;
  readonly line?: number;
}

const NODE_CPUS = /^numa node ?(\d{1,9}) cpu\(s\)$/;

const titleOf = (text: string) => text.trim().toLowerCase().replace(/\s+/g, ' ').replace(/ ?:$/, '');

export const importLscpu: Importer = (source) => {
  const lines = linesOf(source);
  const fields = lines.flatMap(({ text, line }): Field[] => {
    const colon = text.indexOf(':');
    if (colon < 0) return [];
    const title = titleOf(text.slice(0, colon));
    const value = text.slice(colon + 1);
    if (title !== 'flags' && !title.includes('cpu(s)')) return [{ title, value: value.trim(), line }];
    // In a terminal, long lists go on in lines that have no title.
    const parts = [text.trimEnd()];
    for (let at = line; /^\s+[^\s:][^:]*$/.test(lines[at]?.text ?? ''); at++)
      parts.push(lines[at]!.text.trimEnd());
    return [{ title, value: unwrap(parts, text.length - value.trimStart().length), line }];
  });
  return fields.some(({ title }) => title === 'cpu(s)' || NODE_CPUS.test(title))
    ? summaryOf(source, fields)
    : undefined;
};

/** lscpu cuts at the terminal's edge, even in a word; a line short of the edge ended in a space. */
function unwrap(lines: string[], column: number): string {
  const width = lines.reduce((widest, { length }) => Math.max(widest, length), 0);
  return lines
    .map((text) => text.slice(column) + (text.length < width ? ' ' : ''))
    .join('')
    .trim();
}

/** `entries` is the list under "lscpu", flat or nested. */
export function importLscpuJson(source: Source, entries: unknown): Recognised {
  const flatten = (list: unknown): Field[] =>
    (Array.isArray(list) ? list : []).flatMap((entry: Record<string, unknown> | null) => [
      { title: titleOf(textOf(entry?.field)), value: textOf(entry?.data).trim() },
      ...flatten(entry?.children),
    ]);
  return summaryOf(source, flatten(entries));
}

const textOf = (value: unknown) => (typeof value === 'string' || typeof value === 'number' ? `${value}` : '');

function summaryOf(source: Source, fields: Field[]): Recognised {
  const all = (title: string) => fields.filter((field) => field.title === title);
  const valueOf = (title: string) => all(title)[0]?.value || undefined;
  // A container or a virtual machine may show "-" or 0 for a count that it cannot see.
  const countOf = (title: string) =>
    (/^\d+$/.test(valueOf(title) ?? '') && Number(valueOf(title))) || undefined;

  const [total, again] = all('cpu(s)');
  if (!total) throw badFile(source, undefined, 'the output of lscpu is not whole: "CPU(s):" is missing');
  if (again) throw badFile(source, again.line, 'a second machine starts here; give each a file of its own');
  const [online] = all('on-line cpu(s) list');
  const [mask] = all('on-line cpu(s) mask');
  if (mask) throw badFile(source, mask.line, 'the CPUs are given as masks; run lscpu without --hex');
  const cpus = online
    ? readCpus(source, online.line, 'the online CPUs', online.value)
    : upTo(readCpu(source, total.line, 'CPU(s)', total.value));

  const nodes = new Map<number, MachineNode>();
  for (const { title, value, line } of fields) {
    const id = NODE_CPUS.exec(title)?.[1];
    if (id !== undefined) nodes.set(Number(id), { cpus: readCpus(source, line, `node ${id}`, value) });
  }
  const [stated] = all('numa node(s)');
  if (stated && readCount(source, stated.line, 'NUMA node(s)', stated.value) > Math.max(1, nodes.size)) {
    throw badFile(source, stated.line, `there are ${stated.value} nodes, but the file lists ${nodes.size}`);
  }

  // With several kinds of core, each has its own block, and one count cannot stand for all.
  const threads = all('thread(s) per core').map(({ value }) => Number(value) || 0);
  const cores = (countOf('core(s) per socket') ?? 0) * (countOf('socket(s)') ?? 0);
  const cpu_info = compact({
    arch: valueOf('architecture')?.toLowerCase(),
    vendor: valueOf('vendor id'),
    model: valueOf('model name')?.replace(/\s+/g, ' '),
    features: valueOf('flags')?.split(/\s+/),
  });
  const threadsPerCore = threads.reduce((a, b) => Math.max(a, b), 0) || undefined;
  const machine = { cpus, nodes, threadsPerCore, coreCount: cores || undefined, platform: { cpu_info } };
  return { format: 'lscpu', machine };
}
