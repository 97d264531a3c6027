// Ops and objects, as their schemas have them. A schema gives each field's name and type, and the page its meaning.
import type { TSchema } from '@sinclair/typebox';
import { marked } from 'marked';
import { OPS } from '../../../src/model/ops.js';
import { Policy } from '../../../src/model/policy.js';
import { canonicalJson } from '../../../src/model/values.js';
import { PARTS } from '../../../src/model/published/names.js';
import { code, paragraphs, table } from './table.js';

export const NO_MEANING = 'DESCRIBE THIS FIELD';

/** The schemas that objects.md describes, with the heading of each. Others are spelt out where they are used. */
const HEADINGS = {
  Fleet: 'Fleet',
  Host: 'Host',
  HostReport: 'Host',
  Aggregate: 'Aggregate',
  Flavor: 'Flavor',
  InlineFlavor: 'Flavor',
  Image: 'Image',
  InlineImage: 'Image',
  ServerGroup: 'Server group',
  Dataset: 'Dataset',
  Provider: 'Provider',
  Request: 'Request',
  Question: 'Request',
  Adoption: 'Adoption',
  GuestState: 'Guest state',
  Drift: 'Drift',
  Finding: 'Finding',
  AuditReport: 'Audit report',
  Placement: 'Placement',
  Allocation: 'Allocation',
  Explanation: 'Explanation',
  WatchEvent: 'Event',
  HistoryEvent: 'History event',
  ErrorBody: 'Error',
  ...Object.fromEntries(
    Object.keys(PARTS).flatMap((name) => (/^Listed/.test(name) ? [[name, 'Listed object']] : [])),
  ),
};
const headingOf = new Map(
  Object.entries(HEADINGS).map(([name, title]) => [canonicalJson(PARTS[name]), title]),
);

const SIMPLE = {
  string: 'text',
  integer: 'integer',
  bigint: 'integer',
  number: 'number',
  boolean: 'boolean',
};

/** A schema's fields, with `?` after the name of an optional one. */
const fieldsOf = ({ properties, required = [] }: TSchema) =>
  Object.entries<TSchema>(properties)
    .filter(([, field]) => !('not' in field))
    .map(([name, field]) => ({ name, label: required.includes(name) ? name : `${name}?`, field }));

const isCompound = (schema) =>
  (schema.items ?? schema).properties || (schema.items ?? schema).anyOf?.some(isCompound);

function typeOf(schema: TSchema, depth = 0): string {
  const heading = headingOf.get(canonicalJson(schema));
  if (heading) return `[${heading}](objects.md#${heading.toLowerCase().replaceAll(' ', '-')})`;
  if (canonicalJson(schema) === canonicalJson(Policy)) return '[options](configuration.md#options)';
  const inner = (each) => typeOf(each, depth);
  if (schema.anyOf) {
    const isEnum = schema.anyOf.every((each) => 'const' in each);
    return [...new Set(schema.anyOf.map(inner))].join(isEnum ? '/' : ' or ');
  }
  if ('const' in schema) return code(schema.const);
  if (Array.isArray(schema.items)) return `(${schema.items.map(inner).join(', ')})`;
  if (schema.items?.anyOf) return `list of (${inner(schema.items)})`;
  if (schema.items) return `list of ${inner(schema.items)}`;
  if (schema.patternProperties) {
    const [value] = Object.values<TSchema>(schema.patternProperties);
    return value.type ? `map of ${inner(value)}` : 'map';
  }
  if (!schema.properties) return SIMPLE[schema.type] ?? 'any';
  const parts = fieldsOf(schema).map(({ label, field }) =>
    depth === 0 && isCompound(field) ? `${code(label)}: ${typeOf(field, depth + 1)}` : code(label),
  );
  return `{${parts.join(', ')}}`;
}

/** `before` is the text that the table replaces. Its last column is kept. */
function fieldTable(fields, before: string): string {
  const rows = marked.lexer(before).find(({ type }) => type === 'table')?.rows ?? [];
  const meanings = new Map(rows.map((row) => [row[0].text.replace(/[`?]/g, ''), row.at(-1).text]));
  return table(
    ['Field', 'Type', 'Meaning'],
    fields.map(({ name, label, field }) => [code(label), typeOf(field), meanings.get(name) || NO_MEANING]),
  );
}

/** Leaves out the fields of the `bases`, which the page describes elsewhere. */
const ownFields = (schema: TSchema, bases: string[]) =>
  fieldsOf(schema).filter(({ name }) => !bases.some((base) => name in PARTS[base].properties));

export const objectReference = (before: string, name: string, ...bases: string[]) =>
  fieldTable(ownFields(PARTS[name], bases), before);

export function opReference(before: string, name: string, ...bases: string[]): string {
  const { summary, args, result, roles, readOnly } = OPS[name];
  return paragraphs(
    `${summary}. Roles: ${roles.map(code).join(', ') || '`admin` only'}.${readOnly ? ' Read-only.' : ''}`,
    ownFields(args, bases).length > 0 ? fieldTable(ownFields(args, bases), before) : 'It has no arguments.',
    `Result: ${typeOf(result)}.`,
  );
}
