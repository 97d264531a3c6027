// A spreadsheet with a row for each host.
import { unlessEmpty } from '../../fleet/host-form.js';
import { quote } from '../../model/errors.js';
import type { Aggregate } from '../../model/fleet.js';
import type { Inventory } from '../../model/host.js';
import { compact, own } from '../../model/values.js';
import { didYouMean } from '../../model/suggest.js';
import { foldTitle, topRows, type Row } from '../csv.js';
import { GIB, parseUnit, splitUnit } from '../csv-numbers.js';
import { badFile, type Source } from '../source.js';
import type { Importer, Listing } from './findings.js';
import { hostRows, type HostRow } from './host-rows.js';
import { groupBy } from './values.js';

/** Each field, and the other titles that its column may have. The title of a size may end in its unit. */
const SIZES = {
  memory: ['ram', 'mem'],
  disk: ['local_gb'],
  reserved_memory: ['reserved_host_memory'],
};
const NUMBERS = {
  ...SIZES,
  vcpus: ['vcpu', 'cpus', 'cpu'],
  cpu_allocation_ratio: [],
  ram_allocation_ratio: [],
  disk_allocation_ratio: [],
};
const FIELDS = {
  ...NUMBERS,
  name: ['host', 'hostname', 'host_name', 'hypervisor_hostname'],
  availability_zone: ['zone', 'az'],
  aggregates: ['aggregate'],
  traits: [],
  host_ip: ['ip'],
  cell: [],
  enabled: [],
};
type Field = keyof typeof FIELDS;

const UNITS = ['_mb', '_gb', '_tb', '_mib', '_gib', '_tib'];
const FIELD_OF = new Map(
  Object.entries<string[]>(FIELDS).flatMap(([field, others]) =>
    [field, ...others]
      .flatMap((title) => (field in SIZES ? [title, ...UNITS.map((unit) => title + unit)] : title))
      .map((title) => [title, field as Field] as const),
  ),
);
const RESOURCE = /^resources:(\w+)$/;
const LABEL = /^labels?:\s*(.+)$/i;

/** What OpenStack writes under State and Status, where a sheet was made from its listing. */
const CONDITIONS: Record<string, Pick<Listing, 'up' | 'enabled'>> = {
  up: { up: true },
  down: { up: false },
  enabled: { enabled: true },
  disabled: { enabled: false },
};

const fieldOf = (title: string) => FIELD_OF.get(foldTitle(title));
const resourceOf = (title: string) => RESOURCE.exec(foldTitle(title))?.[1]?.toUpperCase();

/** A column that is nothing else is a label. */
function labelOf(title: string): string | undefined {
  return fieldOf(title) || resourceOf(title) ? undefined : (LABEL.exec(title)?.[1] ?? foldTitle(title));
}

export const importHostsCsv: Importer = (source, warnings) => {
  const header = topRows(source).find(({ cells }) => {
    const known = cells.filter((title) => fieldOf(title) ?? resourceOf(title) ?? LABEL.test(title));
    return known.map(fieldOf).includes('name') && known.length > 1;
  });
  if (!header) return undefined;
  const meaningOf = (title: string) => fieldOf(title) ?? resourceOf(title) ?? `label:${labelOf(title)}`;
  for (const [first, second] of groupBy(header.cells.filter(Boolean), meaningOf).values()) {
    if (second) {
      throw badFile(source, header.line, `the columns ${quote(first!)} and ${quote(second)} say one thing`);
    }
  }
  for (const title of header.cells.filter((each) => labelOf(each) && !LABEL.test(each))) {
    const hint = didYouMean(foldTitle(title), FIELD_OF.keys());
    warnings.add(
      source.name,
      `the column ${quote(title)} becomes the label ${quote(labelOf(title)!)}${hint}`,
    );
  }

  const fields = header.cells.map(fieldOf);
  const numeric = header.cells.flatMap((title, at) =>
    `${fields[at]}` in NUMBERS || resourceOf(title) ? [at] : [],
  );
  const entries = hostRows(source, header, fields.indexOf('name'), numeric, warnings).map((row) =>
    entryOf(source, header, row, (field) => fields.indexOf(field)),
  );
  return {
    format: 'hosts in CSV',
    hosts: entries.map(({ host }) => ({ host })),
    aggregates: entries.flatMap(({ aggregates }) => aggregates),
  };
};

/** In MiB. The unit is the cell's own, or else that of its title or of the row of units. */
function sizeAt(source: Source, header: Row, row: HostRow, at: number): number | undefined {
  const [title, text, unit] = [header.cells[at]!, row.text(at), row.unit(at)];
  if (text === undefined) return undefined;
  const [inTitle, inRow] = [foldTitle(title).split('_').at(-1)!, unit ?? ''].map(parseUnit);
  if (inTitle && unit && inRow !== inTitle) {
    throw badFile(source, header.line, `the column ${quote(title)} has the unit ${quote(unit)} under it`);
  }
  const unitMib = splitUnit(text)[1] ?? inTitle ?? inRow;
  if (unitMib) return row.number(at, { unitMib, isWhole: unitMib <= 1 })! * unitMib;
  throw badFile(
    source,
    header.line,
    `the column ${quote(title)} needs a unit: use memory_mb, memory_gb or disk_gb`,
  );
}

function entryOf(source: Source, header: Row, row: HostRow, at: (field: Field) => number) {
  const { name } = row;
  const text = (field: Field) => row.text(at(field));
  const list = (field: Field) =>
    text(field)
      ?.split(/[,;|\n]/)
      .map((item) => item.trim())
      .filter(Boolean) ?? [];
  const size = (field: Field, unitMib = 1) => {
    const mib = sizeAt(source, header, row, at(field));
    return mib && Math.floor(mib / unitMib);
  };
  const ratio = (field: Field) => {
    const value = row.number(at(field));
    if (value === 0) throw row.fault(at(field), 'empty or above 0');
    // Ratios are small, so this comma marks no thousands.
    if (value! >= 1000 && text(field)!.includes(',')) throw row.fault(at(field), 'written with a point');
    return value;
  };

  const inventory: Record<string, Partial<Inventory>> = {};
  const stock = (resource: string, total?: number, allocation_ratio?: number, reserved?: number) => {
    inventory[resource] = compact({ total: total || undefined, reserved, allocation_ratio });
  };
  stock('VCPU', row.number(at('vcpus'), { isWhole: true }), ratio('cpu_allocation_ratio'));
  stock('MEMORY_MB', size('memory'), ratio('ram_allocation_ratio'), size('reserved_memory'));
  stock('DISK_GB', size('disk', GIB), ratio('disk_allocation_ratio'));
  const labels = new Map<string, string>();
  const condition = {};
  for (const [column, title] of header.cells.entries()) {
    const [resource, label, cell] = [resourceOf(title), labelOf(title), row.text(column)];
    if (resource) stock(resource, row.number(column, { isWhole: true }));
    if (cell === undefined || label === undefined) continue;
    // Programs number their rows in a first column with no title.
    if (label === '' && column === 0 && /^\d+$/.test(cell)) continue;
    if (label === '') throw badFile(source, row.line, `column ${column + 1} has no title`);
    if (/^(state|status)$/i.test(title)) Object.assign(condition, own(CONDITIONS, cell.toLowerCase()));
    labels.set(label, cell);
  }

  const zone = text('availability_zone');
  const aggregates: Aggregate[] = [
    ...(zone ? [{ name: zone, availability_zone: zone, hosts: [name] }] : []),
    ...list('aggregates').map((aggregate) => ({ name: aggregate, hosts: [name] })),
  ];
  const host = compact({
    name,
    cell: text('cell'),
    host_ip: text('host_ip'),
    ...condition,
    ...compact({ enabled: row.flag(at('enabled')) }),
    inventory,
    traits: unlessEmpty(list('traits').flatMap((traits) => traits.toUpperCase().split(/\s+/))),
    labels: unlessEmpty(Object.fromEntries(labels)),
  });
  return { host, aggregates };
}
