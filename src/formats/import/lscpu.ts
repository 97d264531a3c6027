// The summary that `lscpu` prints, as text or with -J.
import { compact } from '../../model/values.js';
import { badFile, type Source } from '../source.js';
import type { Importer, Recognised } from './findings.js';
import type { MachineNode } from './hardware.js';
import { inEnglish, type Field } from './lscpu-titles.js';
import { linesOf, readCount, readCpu, readCpus, upTo } from './values.js';

const NODE_CPUS = /^numa node ?(\d{1,9}) cpu\(s\)$/;
/** Chinese has its own colon, and a few translated titles have lost theirs. */
const TITLED = [/^([^:：]*)[:：]\s*/, /^(\s*\p{L}.*\s)(?=\d[\d,-]*$)/u];
/** A title is indented by a few spaces at most. */
const CONTINUED = /^\s{8,}[^\s:][^:：]*$/;

const titleOf = (text: string) =>
  text
    .trim()
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/ ?[:：]$/, '');

export const importLscpu: Importer = (source) => {
  const lines = linesOf(source).map(({ text }) => text.trimEnd());
  const titled = lines.flatMap((text, at): Field[] => {
    const [head, title] = TITLED.map((pattern) => pattern.exec(text)).find(Boolean) ?? [];
    if (head === undefined || CONTINUED.test(text)) return [];
    // In a terminal, a long value goes on in lines that have no title.
    let end = at + 1;
    while (CONTINUED.test(lines[end] ?? '')) end++;
    const value = unwrap(text.slice(head.length), lines.slice(at + 1, end));
    return [{ title: titleOf(title!), value, line: at + 1 }];
  });
  const fields = inEnglish(titled);
  return fields.some(({ title }) => title === 'cpu(s)' || NODE_CPUS.test(title))
    ? summaryOf(source, fields)
    : undefined;
};

/** lscpu cuts at the terminal's edge, even in a word; a line short of the edge ended in a space. */
function unwrap(first: string, more: string[]): string {
  const column = more.reduce((least, text) => Math.min(least, text.search(/\S/)), Infinity);
  const parts = [first, ...more.map((text) => text.slice(column))];
  const width = parts.reduce((widest, { length }) => Math.max(widest, length), 0);
  return parts
    .map((text) => (text.length < width ? `${text} ` : text))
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
  return summaryOf(source, inEnglish(flatten(entries)));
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
  const [listedOffline] = all('off-line cpu(s) list');
  const offline = readCpus(source, listedOffline?.line, 'the offline CPUs', listedOffline?.value ?? '');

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
  const coreCount = cores || undefined;
  const machine = { cpus, offline, nodes, threadsPerCore, coreCount, platform: { cpu_info } };
  return { format: 'lscpu', machine };
}
