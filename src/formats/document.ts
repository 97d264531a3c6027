import type { Static, TSchema } from '@sinclair/typebox';
import { BilletError, joinPath } from '../model/errors.js';
import { validator } from '../model/validate.js';
import { parseJson } from './json-tree.js';
import { hasExtension, located, type Source } from './source.js';
import { plainValue, type Keys, type Parsed, type Tree } from './tree.js';
import { parseYaml } from './yaml-tree.js';

/** The documents of a YAML or JSON file that hold anything. Top-level keys `x-...` only carry anchors. */
export function parseDocuments(source: Source): Parsed[] {
  const documents = hasExtension(source, '.json') ? parseJson(source) : parseYaml(source);
  for (const { tree } of documents) {
    if (tree instanceof Map) for (const key of tree.keys()) if (key.startsWith('x-')) tree.delete(key);
  }
  return documents.filter(({ tree }) => tree !== null);
}

/** Makes a function that returns a document's value, typed, or throws an error with its file and line. */
export function documentReader<S extends TSchema>(schema: S): (source: Source, parsed: Parsed) => Static<S> {
  const validate = validator(schema);
  return (source, { tree, lineOf }) => {
    try {
      return validate(plainValue(tree, schema));
    } catch (error) {
      if (!(error instanceof BilletError)) throw error;
      const line = lineOf(keysOf(tree, error.body.path ?? ''));
      throw new BilletError({ ...error.body, message: located(source, line, error.message) });
    }
  };
}

/** An error's path as keys, as far as the tree has them. A key may hold dots, so the path cannot be split. */
function keysOf(tree: Tree, path: string, walked = ''): Keys {
  if (!Array.isArray(tree) && !(tree instanceof Map)) return [];
  let best: { key: string | number; child: Tree; longer: string } | undefined;
  for (const [key, child] of tree.entries()) {
    const longer = joinPath(walked, /^\d+$/.test(String(key)) ? `[${key}]` : String(key));
    const isOnPath = path.startsWith(longer) && /^[.[]?$/.test(path.charAt(longer.length));
    if (isOnPath && longer.length > (best?.longer.length ?? -1)) best = { key, child, longer };
  }
  return best ? [best.key, ...keysOf(best.child, path, best.longer)] : [];
}
