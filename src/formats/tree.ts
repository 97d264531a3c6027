// YAML and JSON guess a scalar's type from its look, which turns the product id 10e2 into 1000. So both
// are parsed into a tree that remembers spellings, and the schema then decides what each scalar is.
import type { TSchema } from '@sinclair/typebox';
import { own } from '../model/values.js';
import { fromText } from './from-text.js';

/** A number or boolean that was not typed the way that it prints. */
class Spelled {
  constructor(
    readonly value: number | boolean,
    readonly text: string,
  ) {}
}

export type Tree = null | string | number | boolean | Spelled | Tree[] | Map<string, Tree>;
export type Keys = readonly (string | number)[];

/** One document of a file. */
export interface Parsed {
  readonly tree: Tree;
  lineOf(keys: Keys): number;
}

export function scalar(value: string | number | boolean | null, text: string): Tree {
  const keepsSpelling = value === null || typeof value === 'string' || String(value) === text;
  return keepsSpelling ? value : new Spelled(value, text);
}

/** The tree as plain data. What does not fit the schema is left for validation to report. */
export function plainValue(tree: Tree, schema?: TSchema): unknown {
  if (tree === null) return null;
  if (Array.isArray(tree)) {
    const items = alternative(schema, 'array')?.items as TSchema | TSchema[] | undefined;
    return tree.map((each, at) => plainValue(each, Array.isArray(items) ? items[at] : items));
  }
  if (tree instanceof Map) {
    const map = alternative(schema, 'object');
    return Object.fromEntries(Array.from(tree, ([key, each]) => [key, plainValue(each, field(map, key))]));
  }
  if (alternative(schema, 'string')) return tree instanceof Spelled ? tree.text : String(tree);
  if (typeof tree === 'string') return fromText(tree, schema);
  return tree instanceof Spelled ? tree.value : tree;
}

function alternative(schema: TSchema | undefined, type: string): TSchema | undefined {
  if (schema?.type === type) return schema;
  return (schema?.anyOf as TSchema[] | undefined)?.find((each) => each.type === type);
}

function field(map: TSchema | undefined, key: string): TSchema | undefined {
  if (map?.patternProperties) return Object.values<TSchema>(map.patternProperties)[0];
  return own<TSchema>(map?.properties, key);
}
