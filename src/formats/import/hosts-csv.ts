// A spreadsheet with a row for each host.
import { unlessEmpty } from '../../fleet/host-form.js';
import { quote } from '../../model/errors.js';
import type { Aggregate } from '../../model/fleet.js';
import type { Inventory } from '../../model/host.js';
import { compact, parseDecimal } from '../../model/primitives.js';
import { didYouMean } from '../../model/suggest.js';
import {
  badCell,
  checkWidth,
  foldTitle,
  isTotal,
  MAYBE_THOUSANDS,
  parseRows,
  topRows,
  unclearPoint,
  type Row,
} from '../csv.js';
import { parseBoolean } from '../from-text.js';
import { badFile, type Source } from '../source.js';
import type { Importer } from './findings.js';
import { groupBy } from './values.js';

/** Each field, and the other titles that its column may have. */
const FIELDS = {
  name: ['host', 'hostname', 'host_name', 'hypervisor_hostname'],
  vcpus: ['vcpu', 'cpus', 'cpu'],
  memory_mb: ['ram_mb', 'memory_mib', 'ram_mib'],
  memory_gb: ['ram_gb', 'memory_gib', 'ram_gib'],
  disk_gb: ['disk_gib', 'local_gb'],
  reserved_memory_mb: ['reserved_host_memory_mb'],
  cpu_allocation_ratio: [],
  ram_allocation_ratio: [],
  disk_allocation_ratio: [],
  availability_zone: ['zone', 'az'],
  aggregates: ['aggregate'],
  traits: [],
  host_ip: ['ip'],
  cell: [],
  enabled: [],
};
type Field = keyof typeof FIELDS;

const FIELD_OF = new Map(
  Object.entries<string[]>(FIELDS).flatMap(([field, titles]) =>
    [field, ...titles].map((title) => [title, field as Field] as const),
  ),
);
const RESOURCE = /^resources:(\w+)$/;
const LABEL = /^labels?:\s*(.+)$/i;
const WITHOUT_UNIT = /^(memory|mem|ram|disk)$/;

const fieldOf = (title: string) => FIELD_OF.get(foldTitle(title));

export const importHostsCsv: Importer = (source, warnings) => {
  const header = topRows(source).find(({ cells }) => {
    const fields = cells.map(fieldOf).filter(Boolean);
    return fields.includes('name') && fields.length > 1;
  });
  if (!header) return undefined;
  checkHeader(source, header);
  for (const title of header.cells.filter((each) => labelOf(each) && !LABEL.test(each))) {
    const hint = didYouMean(foldTitle(title), FIELD_OF.keys());
    warnings.add(
      source.name,
      `the column ${quote(title)} becomes the label ${quote(labelOf(title)!)}${hint}`,
    );
  }

  const entries = parseRows(source)
    .filter(({ line }) => line > header.line)
    .map((row) => entryOf(source, header, row));
  if (entries.length === 0) throw badFile(source, header.line, 'no row follows the header');
  for (const [name, [first, again]] of groupBy(entries, ({ host }) => host.name)) {
    if (again)
      throw badFile(source, again.line, `${quote(name)} is listed twice, first on line ${first!.line}`);
  }
  return {
    format: 'hosts in CSV',
    hosts: entries.map(({ host }) => ({ host })),
    aggregates: entries.flatMap(({ aggregates }) => aggregates),
  };
};

/** A column that is nothing else is a label. */
function labelOf(title: string): string | undefined {
  const folded = foldTitle(title);
  return FIELD_OF.has(folded) || RESOURCE.test(folded) ? undefined : (LABEL.exec(title)?.[1] ?? folded);
}

function checkHeader(source: Source, { cells, line }: Row): void {
  const vague = cells.find((title) => WITHOUT_UNIT.test(foldTitle(title)));
  if (vague) {
    throw badFile(
      source,
      line,
      `the column ${quote(vague)} needs a unit: use memory_mb, memory_gb or disk_gb`,
    );
  }
  const meaningOf = (title: string) => fieldOf(title)?.replace('memory_gb', 'memory_mb') ?? foldTitle(title);
  for (const [first, second] of groupBy(cells.filter(Boolean), meaningOf).values()) {
    if (second)
      throw badFile(source, line, `the columns ${quote(first!)} and ${quote(second)} say one thing`);
  }
}

function entryOf(source: Source, header: Row, row: Row) {
  checkWidth(source, header, row);
  const { cells, line } = row;
  const fault = (at: number, rule: string) => badCell(source, header, row, at, rule);
  const positionOf = (field: Field) => header.cells.findIndex((title) => fieldOf(title) === field);
  const text = (field: Field) => cells[positionOf(field)] || undefined;
  const list = (field: Field) =>
    text(field)
      ?.split(/[,;|\n]/)
      .map((item) => item.trim())
      .filter(Boolean) ?? [];
  const numberAt = (at: number, { isWhole }: { isWhole: boolean }) => {
    if (!cells[at]) return undefined;
    if (MAYBE_THOUSANDS.test(cells[at])) throw unclearPoint(source, header, row, at);
    const value = parseDecimal(cells[at]);
    if (value >= 0 && (!isWhole || Number.isInteger(value))) return value;
    throw fault(at, `a ${isWhole ? 'whole ' : ''}number from 0 up`);
  };
  const whole = (field: Field) => numberAt(positionOf(field), { isWhole: true });
  const real = (field: Field) => numberAt(positionOf(field), { isWhole: false });
  const ratio = (field: Field) => {
    if (real(field) === 0) throw fault(positionOf(field), 'empty or above 0');
    return real(field);
  };

  const name = text('name');
  if (!name || isTotal(name) || /\p{Cc}/u.test(name)) throw fault(positionOf('name'), "a host's name");
  const inventory: Record<string, Partial<Inventory>> = {};
  const stock = (resource: string, total?: number, allocation_ratio?: number, reserved?: number) => {
    inventory[resource] = compact({
      total: total ? Math.floor(total) : undefined,
      reserved,
      allocation_ratio,
    });
  };
  const memoryMb = whole('memory_mb') ?? (real('memory_gb') ?? 0) * 1024;
  stock('VCPU', whole('vcpus'), ratio('cpu_allocation_ratio'));
  stock('MEMORY_MB', memoryMb, ratio('ram_allocation_ratio'), whole('reserved_memory_mb'));
  stock('DISK_GB', real('disk_gb'), ratio('disk_allocation_ratio'));
  const labels = new Map<string, string>();
  for (const [at, title] of header.cells.entries()) {
    const resource = RESOURCE.exec(foldTitle(title))?.[1];
    if (resource) stock(resource.toUpperCase(), numberAt(at, { isWhole: true }));
    else if (cells[at] && labelOf(title) === '') throw badFile(source, line, `column ${at + 1} has no title`);
    else if (cells[at] && labelOf(title)) labels.set(labelOf(title)!, cells[at]);
  }
  const enabled = parseBoolean(text('enabled') ?? '');
  if (text('enabled') && enabled === undefined) throw fault(positionOf('enabled'), 'yes or no');

  const zone = text('availability_zone');
  const aggregates: Aggregate[] = [
    ...(zone ? [{ name: zone, availability_zone: zone, hosts: [name] }] : []),
    ...list('aggregates').map((aggregate) => ({ name: aggregate, hosts: [name] })),
  ];
  const host = compact({
    name,
    cell: text('cell'),
    host_ip: text('host_ip'),
    enabled,
    inventory,
    traits: unlessEmpty(list('traits').flatMap((traits) => traits.toUpperCase().split(/\s+/))),
    labels: unlessEmpty(Object.fromEntries(labels)),
  });
  return { host, aggregates, line };
}
