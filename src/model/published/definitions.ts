// TypeBox's schemas as JSON Schema 2020-12, in the forms that code generators take best.
import type { TSchema } from '@sinclair/typebox';
import { MAP_KEY } from '../primitives.js';
import { canonicalJson, compact } from '../values.js';

export type JsonSchema = Record<string, unknown>;

/** `MAP_KEY` without its look-ahead, which the regular expressions of Go and Rust lack. */
const ANY_KEY = { minLength: 1, maxLength: 512, not: { enum: ['__proto__', '__proto_'] } };

/** Converts schemas, and gathers the named ones that they use. */
export class Definitions {
  /** By a schema's text, since TypeBox copies one to make it optional. Of two that are alike, the first. */
  readonly #names = new Map<string, string>();
  readonly #used = new Map<string, JsonSchema>();

  constructor(
    private readonly named: Readonly<Record<string, TSchema>>,
    private readonly base: string,
  ) {
    for (const [name, schema] of Object.entries(named).reverse())
      this.#names.set(canonicalJson(schema), name);
  }

  /** Every definition that has been referred to, in the order given. */
  get used(): Record<string, JsonSchema> {
    const names = Object.keys(this.named).filter((name) => this.#used.has(name));
    return Object.fromEntries(names.map((name) => [name, this.#used.get(name)!]));
  }

  refer(name: string): JsonSchema {
    if (!this.#used.has(name)) this.#used.set(name, this.#convert(this.named[name]!));
    return { $ref: this.base + name };
  }

  #part(schema: TSchema): JsonSchema {
    const name = this.#names.get(canonicalJson(schema));
    return name === undefined ? this.#convert(schema) : this.refer(name);
  }

  #convert(schema: TSchema): JsonSchema {
    const { anyOf, items, additionalItems, properties, patternProperties, ...plain } = schema;
    return compact({
      ...plain,
      ...(anyOf && this.#union(anyOf)),
      ...(properties && { properties: this.#fields(properties) }),
      ...(patternProperties && this.#map(patternProperties)),
      ...(Array.isArray(items)
        ? { prefixItems: items.map((each) => this.#part(each)), items: additionalItems }
        : { items: items && this.#part(items) }),
    });
  }

  #union(alternatives: TSchema[]): JsonSchema {
    const words = alternatives.map((each) => each.const as unknown);
    if (words.every((word) => typeof word === 'string')) return { type: 'string', enum: words };
    // A bigint is only how Node holds a wide integer.
    return { anyOf: alternatives.filter(({ type }) => type !== 'bigint').map((each) => this.#part(each)) };
  }

  /** A field that can never be given is there for TypeScript's sake. */
  #fields(properties: Record<string, TSchema>): Record<string, JsonSchema> {
    const possible = Object.entries(properties).filter(([, field]) => !('not' in field));
    return Object.fromEntries(possible.map(([name, field]) => [name, this.#part(field)]));
  }

  #map(byPattern: Record<string, TSchema>): JsonSchema {
    const [pattern, value] = Object.entries(byPattern)[0]!;
    return {
      propertyNames: pattern === MAP_KEY ? ANY_KEY : { pattern },
      additionalProperties: this.#part(value),
    };
  }
}
