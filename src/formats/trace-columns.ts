import { invalid, quote } from '../model/errors.js';
import { didYouMean } from '../model/suggest.js';
import { foldTitle } from './csv.js';

/** What a trace says of each guest, and the fields that can say it. It uses one field of each. */
const FACTS = [
  ['id'],
  ['flavor'],
  ['vcpus'],
  ['ram_mb', 'ram_gb'],
  ['disk_gb'],
  ['gpus', 'gpu'],
  ['zone', 'availability_zone'],
  ['project'],
  ['arrival'],
  ['lifetime', 'departure'],
] as const;
const FIELDS = FACTS.flat();

/** A count of a resource class, or of the devices of a PCI alias. */
export type CountField = `${'resources' | 'pci'}:${string}`;
export type Field = (typeof FIELDS)[number] | CountField;

function countFieldOf(name: string): CountField | undefined {
  const [, resource, alias] = /^(?:resources:(\w+)|pci:([^\s:,]+))$/i.exec(name) ?? [];
  return resource ? `resources:${resource.toUpperCase()}` : alias ? `pci:${alias}` : undefined;
}

export const isCountField = (field: Field): field is CountField => field.includes(':');

const factOf = (field: Field): readonly Field[] =>
  FACTS.find((fields) => fields.some((each) => each === field)) ?? [field];

/** Reads `id=vmid,vcpus=cpu`: for each field, the title of its column. With no title, as in `zone=`, it has none. */
export function parseColumns(text: string): Map<Field, string> {
  const titles = new Map<Field, string>();
  for (const item of text.split(',').filter((each) => each.trim() !== '')) {
    const [, name, title] = /^\s*([^\s=]+)\s*=(.*)$/.exec(item) ?? [];
    if (name === undefined) throw invalid('columns', `${quote(item)} is not field=column, as in vcpus=cpu`);
    const field = FIELDS.find((each) => each === name.toLowerCase()) ?? countFieldOf(name);
    if (!field) {
      const hint =
        didYouMean(name, FIELDS) || `; the fields are ${FIELDS.join(', ')}, resources:CLASS, pci:ALIAS`;
      throw invalid('columns', `unknown field ${quote(name)}${hint}`, 'unknown_field');
    }
    if (factOf(field).some((each) => titles.has(each))) {
      throw invalid('columns', `give one column for ${factOf(field).join(' or ')}, not two`);
    }
    titles.set(field, title!.trim());
  }
  return titles;
}

/** Where a row, taken as the header, has each field, and what keeps it from being the header. */
export function matchHeader(
  cells: readonly string[],
  chosen: ReadonlyMap<Field, string>,
): { positions: Map<Field, number>; problem: string | undefined } {
  const titles = cells.map(foldTitle);
  const taken = new Set([...chosen.values()].map(foldTitle));
  const counts = new Set([...chosen.keys(), ...cells].flatMap((each) => countFieldOf(each) ?? []));
  const positions = new Map<Field, number>();
  const problems: string[] = [];
  for (const fields of [...FACTS, ...Array.from(counts, (field) => [field])] as (readonly Field[])[]) {
    const isSize = fields[0] === 'vcpus' || fields[0] === 'ram_mb';
    const isRequired = isSize
      ? !positions.has('flavor')
      : fields[0] === 'arrival' || fields[0] === 'lifetime';
    // A column that was chosen for one field is no optional other's by its title.
    const isHere = (field: Field) => titles.includes(foldTitle(field)) && (isRequired || !taken.has(field));
    const field = fields.find((each) => chosen.has(each)) ?? fields.find(isHere);
    const title = field && (chosen.get(field) ?? field);
    if (!title) {
      if (isRequired) problems.push(`no column is chosen for ${fields.join(' or ')}`);
      continue;
    }
    const at = titles.indexOf(foldTitle(title));
    if (at < 0) problems.push(`there is no column ${quote(title)}`);
    else positions.set(field, at);
    if (at !== titles.lastIndexOf(foldTitle(title))) problems.push(`two columns are called ${quote(title)}`);
  }
  return { positions, problem: problems[0] };
}
