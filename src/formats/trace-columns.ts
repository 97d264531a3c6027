import { invalid, quote } from '../model/errors.js';
import { didYouMean } from '../model/suggest.js';
import { foldTitle } from './csv.js';

const FIELDS = ['id', 'vcpus', 'ram_mb', 'ram_gb', 'disk_gb', 'arrival', 'lifetime', 'departure'] as const;
export type Field = (typeof FIELDS)[number];

/** What a trace says of each guest, and the fields that can say it. It uses one field of each. */
const FACTS: { fields: Field[]; isRequired: boolean }[] = [
  { fields: ['id'], isRequired: false },
  { fields: ['vcpus'], isRequired: true },
  { fields: ['ram_mb', 'ram_gb'], isRequired: true },
  { fields: ['disk_gb'], isRequired: false },
  { fields: ['arrival'], isRequired: true },
  { fields: ['lifetime', 'departure'], isRequired: true },
];

/** Reads `id=vmid,vcpus=cpu`: for each field, the title of its column. */
export function parseColumns(text: string): Map<Field, string> {
  const titles = new Map<Field, string>();
  for (const item of text.split(',').filter((each) => each.trim() !== '')) {
    const [, name, title] = /^\s*(\w+)\s*=\s*(\S.*)$/.exec(item) ?? [];
    if (name === undefined) throw invalid('columns', `${quote(item)} is not field=column, as in vcpus=cpu`);
    const field = FIELDS.find((each) => each === name.toLowerCase());
    if (!field) {
      const hint = didYouMean(name, FIELDS) || `; the fields are ${FIELDS.join(', ')}`;
      throw invalid('columns', `unknown field ${quote(name)}${hint}`, 'unknown_field');
    }
    const { fields } = FACTS.find((fact) => fact.fields.includes(field))!;
    if (fields.some((each) => titles.has(each))) {
      throw invalid('columns', `give one column for ${fields.join(' or ')}, not two`);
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
  const positions = new Map<Field, number>();
  const problems: string[] = [];
  for (const { fields, isRequired } of FACTS) {
    const given = fields.find((field) => chosen.has(field));
    const field = given ?? fields.find((each) => titles.includes(each));
    if (field === undefined) {
      if (isRequired) problems.push(`no column is chosen for ${fields.join(' or ')}`);
      continue;
    }
    const title = chosen.get(field) ?? field;
    const at = titles.indexOf(foldTitle(title));
    if (at < 0) problems.push(`there is no column ${quote(title)}`);
    else positions.set(field, at);
    if (at !== titles.lastIndexOf(foldTitle(title))) problems.push(`two columns are called ${quote(title)}`);
  }
  return { positions, problem: problems[0] };
}
