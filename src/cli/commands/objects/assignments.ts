// Turns `labels.rack=r7` and the like into the fields of a patch. The schema says what each value is.
import type { TSchema } from '@sinclair/typebox';
import { parseDocuments } from '../../../formats/document.js';
import { plainValue, type Tree } from '../../../formats/tree.js';
import { invalid, quote } from '../../../model/errors.js';
import { KIND_DESCRIPTORS, type Kind } from '../../../model/fleet.js';
import { didYouMean } from '../../../model/suggest.js';

type Branch = Map<string, Tree>;

export function fieldsOf(kind: Kind, assignments: ReadonlyMap<string, string>): object {
  const { name, namespace, ...schemas }: Record<string, TSchema> = KIND_DESCRIPTORS[kind].schema.properties;
  const root: Branch = new Map();
  for (const [path, text] of assignments) {
    const [field = '', ...rest] = path.split('.');
    if (!Object.hasOwn(schemas, field)) {
      throw invalid(
        '',
        `${quote(field)} cannot be set${didYouMean(field, Object.keys(schemas))}`,
        'unknown_field',
      );
    }
    // The keys of other maps may have dots of their own, as labels do.
    const keys = field === 'inventory' || rest.length === 0 ? rest : [rest.join('.')];
    const isWhole = keys.length === 0 && ['array', 'object'].includes(schemas[field]!.type as string);
    put(root, [field, ...keys], isWhole ? parseValue(path, text) : text, path);
  }
  return plainValue(root, KIND_DESCRIPTORS[kind].schema) as object;
}

function parseValue(path: string, text: string): Tree {
  const [document] = parseDocuments({ name: path, text });
  if (document) return document.tree;
  throw invalid(path, 'the value is empty; use --unset to remove a field');
}

function put(branch: Branch, [key, ...rest]: string[], value: Tree, path: string): void {
  const inner = branch.get(key!) ?? new Map();
  if (!(inner instanceof Map) || (rest.length === 0 && branch.has(key!))) {
    throw invalid(path, 'another change sets this too');
  }
  branch.set(key!, rest.length === 0 ? value : inner);
  if (rest.length > 0) put(inner, rest, value, path);
}
