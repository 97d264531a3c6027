// lscpu translates its titles, but neither its values nor their order. So a field in any language is known
// by where it stands and by the look of its value, and no catalogue of titles is needed.
import { parseCpuset } from '../../model/cpuset.js';
import { BilletError } from '../../model/errors.js';

export interface Field {
  /** In lower case, without its colon. */
  readonly title: string;
  readonly value: string;
  readonly line?: number;
}

/** How many numbers (family, model) stand above the threads per core, from util-linux 2.37 on. */
const ARCHITECTURES: [name: RegExp, leadingNumbers: number][] = [
  [/^(x86_64|i[3-6]86)$/i, 2],
  [/^(aarch64|arm\w*|s390x?)$/i, 1],
  [/^(ppc|riscv|loongarch|sparc|mips)\w*$/i, 0],
];
const THREAD_COUNTS = ['1', '2', '4', '8'];
const COUNTS = ['thread(s) per core', 'core(s) per socket', 'socket(s)'];
const FLAGS = /^[a-z]\w*( [a-z\d][a-z\d_]*){2,}$/;

const isNumber = (field?: Field) => /^\d+$/.test(field?.value ?? '');
const isNuma = ({ title }: Field) => title.includes('numa');

/** The fields, with an English title for each that billet reads. Other text is returned as it is. */
export function inEnglish(fields: Field[]): Field[] {
  const stated = new Set(fields.map(({ title }) => title));
  const titles = titlesByPlace(fields.filter(({ title }) => !title.includes('bios')));
  const read = new Set(titles.values());
  // A translation may be partial, and a title that is in English is surer than a place.
  return fields.map((field) => {
    const title = titles.get(field);
    return title === undefined || stated.has(title) || read.has(field.title) ? field : { ...field, title };
  });
}

function titlesByPlace(fields: Field[]): Map<Field, string> {
  const titles = new Map<Field, string>();
  const name = (field: Field | undefined, title: string) => field && titles.set(field, title);
  const kindOf = ({ value }: Field) => ARCHITECTURES.find(([pattern]) => pattern.test(value));
  const start = fields.findIndex(kindOf);
  const [total, online, ...rest] = fields.slice(fields.findIndex((each, at) => at > start && isNumber(each)));
  const [count, cpus] = [Number(total?.value), cpusIn(online)];
  // CPU 0 is nearly always online, so a lone number here is some other count.
  const isList = isNumber(online) ? count === 1 && cpus[0] === 0 : cpus.length > 0 && cpus.length <= count;
  if (start < 0 || !isList) return titles;
  name(fields[start], 'architecture');
  name(total, 'cpu(s)');
  name(online, 'on-line cpu(s) list');
  if (
    cpus.length < count &&
    cpusIn(rest[0]).filter((cpu) => !cpus.includes(cpu)).length === count - cpus.length
  )
    name(rest.shift(), 'off-line cpu(s) list');

  for (const field of rest.filter(isNuma)) {
    const id = /\d+/.exec(field.title)?.[0];
    if (id !== undefined) name(field, `numa node${id} cpu(s)`);
    else if (isNumber(field)) name(field, 'numa node(s)');
  }
  for (const field of rest.filter(({ value }) => FLAGS.test(value))) name(field, 'flags');

  // Before 2.37 the counts come at once. Since then each kind of core has them, below its model.
  const leading = kindOf(fields[start]!)![1];
  const runs = runsOfNumbers(rest);
  const blocks = isNumber(rest[0])
    ? runs.slice(0, 1)
    : runs.map((run) => (run.length >= leading + COUNTS.length ? run.slice(leading) : run));
  for (const block of blocks) {
    if (block.length < COUNTS.length || block[0]!.title === COUNTS[0]) continue;
    if (THREAD_COUNTS.includes(block[0]!.value)) COUNTS.forEach((title, at) => name(block[at], title));
  }
  // The architectures that number their models also name a vendor, and then the model.
  const words = rest.slice(0, 8).filter((field) => !titles.has(field) && !isNumber(field));
  if (leading > 0) ['vendor id', 'model name'].forEach((title, at) => name(words[at], title));
  return titles;
}

function runsOfNumbers(fields: Field[]): Field[][] {
  const runs: Field[][] = [[]];
  for (const field of fields) {
    if (isNumber(field) && !isNuma(field)) runs.at(-1)!.push(field);
    else if (field.value !== '-') runs.push([]);
  }
  return runs;
}

function cpusIn(field: Field | undefined): number[] {
  try {
    return parseCpuset(field?.value ?? '');
  } catch (error) {
    if (error instanceof BilletError) return [];
    throw error;
  }
}
