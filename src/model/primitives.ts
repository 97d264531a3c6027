import { Type, type TLiteral, type TProperties, type TSchema, type TUnion } from '@sinclair/typebox';

/** An object that refuses unknown fields, so that no constraint is ever dropped silently. */
export const Strict = <P extends TProperties>(properties: P) =>
  Type.Object(properties, { additionalProperties: false });

/** The fields of an object in which each may be left out. */
export const optional = <P extends TProperties>(properties: P) =>
  Type.Partial(Type.Object(properties)).properties;

export const OneOf = <const T extends readonly string[]>(words: T) =>
  Type.Union(words.map((word) => Type.Literal(word))) as TUnion<TLiteral<T[number]>[]>;

// MessagePack decoders rename `__proto__` to `__proto_`; refusing both keeps a key from changing unseen.
export const MAP_KEY = '^(?!__proto__?$)[\\s\\S]{1,512}$';

export const MapOf = <T extends TSchema>(value: T, keyPattern = MAP_KEY) =>
  Type.Record(Type.String({ pattern: keyPattern }), value, { additionalProperties: false });

export const Name = Type.String({ minLength: 1, maxLength: 255 });
export const Names = Type.Array(Name);
export const Count = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
export const Positive = Type.Integer({ minimum: 1, maximum: Number.MAX_SAFE_INTEGER });

/** Sizes stay far enough below 2^53 that their sums, in any unit, are exact. */
export const Amount = Type.Integer({ minimum: 0, maximum: 2 ** 40 });
export const PositiveAmount = Type.Integer({ minimum: 1, maximum: 2 ** 40 });
export const Real = Type.Number({ minimum: -1e15, maximum: 1e15 });

/** OpenStack's values are all text. A number or boolean stands for its own spelling. */
const Scalar = Type.Union([Type.String(), Type.Number(), Type.Boolean()]);
export const TextMap = MapOf(Scalar);
export type Scalars = Readonly<Record<string, string | number | boolean>>;

/** The spelling of a resource class or trait. */
export const SYMBOL = '^[A-Z0-9_]{1,255}$';
export const IS_SYMBOL = new RegExp(SYMBOL);
export const IS_UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function textMap(scalars: Scalars = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(scalars).map(([key, value]) => [key, String(value)]));
}

/** A lookup by a user's key, which may be `constructor`. */
export function own<T>(map: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return map !== undefined && Object.hasOwn(map, key) ? map[key] : undefined;
}

/** JSON in which equal values have equal text, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, each: unknown) =>
    each !== null && typeof each === 'object' && !Array.isArray(each)
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => compareText(a, b)))
      : each,
  );
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** The number that a text spells, or NaN. `Number` alone would take "" and "0x10". */
export function parseDecimal(text: string): number {
  const value = DECIMAL.test(text.trim()) ? Number(text) : NaN;
  return Number.isFinite(value) ? value : NaN;
}

/** The same object without its undefined fields, as it would come back from the wire or the store. */
export function compact<T extends object>(value: T): T {
  const kept: Partial<T> = {};
  for (const key in value) if (value[key] !== undefined) kept[key] = value[key];
  return kept as T;
}

/** Those of the fields that the object has. */
export function pick<T extends object, K extends keyof T>(value: T, fields: readonly K[]): Pick<T, K> {
  const picked = {} as Pick<T, K>;
  for (const field of fields) if (value[field] !== undefined) picked[field] = value[field];
  return picked;
}

/** Takes no item from `items` before the chunk that has it is asked for. */
export function* chunksOf<T>(items: Iterable<T>, size: number): Iterable<T[]> {
  let chunk: T[] = [];
  for (const item of items) {
    if (chunk.push(item) < size) continue;
    yield chunk;
    chunk = [];
  }
  if (chunk.length > 0) yield chunk;
}

const utf8 = new TextEncoder();
const NOT_ASCII = /[^\0-\x7f]/;

/** A value's size as JSON. As MessagePack it is about the same. */
export function jsonBytes(value: object): number {
  const json = JSON.stringify(value);
  return NOT_ASCII.test(json) ? utf8.encode(json).length : json.length;
}
