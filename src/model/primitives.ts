// The schemas that others are built from.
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
