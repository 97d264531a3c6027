import type { Static, TSchema } from '@sinclair/typebox';
import { TypeCompiler, type TypeCheck } from '@sinclair/typebox/compiler';
import { ValueErrorType, type ValueError } from '@sinclair/typebox/errors';
import { invalid, joinPath, quote, tooLarge, type BilletError } from './errors.js';
import { LIMITS } from './limits.js';
import { SYMBOL } from './primitives.js';
import { didYouMean } from './suggest.js';

/** Stands where a frame had bytes. */
export const BINARY_DATA = Symbol('binary data');

/**
 * Makes a function that returns its argument, typed, or throws an error that names the field at fault.
 * Nil counts as absent. The schema is compiled on first use, to keep start-up short.
 */
export function validator<S extends TSchema>(schema: S): (value: unknown) => Static<S> {
  let compiled: TypeCheck<S> | undefined;
  return (value) => {
    compiled ??= TypeCompiler.Compile(schema);
    if (compiled.Check(value)) return value;
    const plain = withoutNil(value);
    if (compiled.Check(plain)) return plain;
    throw explain(deepest(compiled.Errors(plain).First()!));
  };
}

/** The same where nil is a value like any other. */
export function exactValidator<S extends TSchema>(schema: S): (value: unknown) => Static<S> {
  const compiled = TypeCompiler.Compile(schema);
  return (value) => {
    if (compiled.Check(value)) return value;
    throw explain(deepest(compiled.Errors(value).First()!));
  };
}

/** A deep copy without nil fields. It refuses values that nest without end. */
export function withoutNil(value: unknown, path = '', depth = 0): unknown {
  if (value === null || typeof value !== 'object' || ArrayBuffer.isView(value)) return value;
  if (depth > LIMITS.nesting) throw tooLarge(path, `values may nest at most ${LIMITS.nesting} deep`);
  if (Array.isArray(value))
    return value.map((each: unknown, at) =>
      typeof each === 'object' ? withoutNil(each, `${path}[${at}]`, depth + 1) : each,
    );
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, each]) => each !== null && each !== undefined)
      .map(([key, each]) => [key, withoutNil(each, joinPath(path, key), depth + 1)]),
  );
}

/** Of a union's alternatives, the one of the value's own type says best what is wrong. */
function deepest(error: ValueError): ValueError {
  if (error.type !== ValueErrorType.Union) return error;
  const type = Array.isArray(error.value) ? 'array' : typeof error.value;
  const alternatives = error.schema.anyOf as TSchema[];
  const at = alternatives.findIndex((each) => each.type === type && !('const' in each));
  const inner = error.errors[at]?.First();
  return inner ? deepest(inner) : error;
}

function explain(error: ValueError): BilletError {
  const keys = error.path.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  const path = keys.reduce((so, key) => joinPath(so, /^\d+$/.test(key) ? `[${key}]` : key), '');
  const field = keys.findLast((key) => !/^\d+$/.test(key)) || 'the value';
  const { schema } = error;
  switch (error.type) {
    case ValueErrorType.ObjectRequiredProperty:
      return invalid(path, `${field} is required`, 'missing_field');
    case ValueErrorType.ObjectAdditionalProperties:
      return unknownKey(path, keys.at(-1)!, schema);
    case ValueErrorType.ArrayMaxItems:
      return tooLarge(path, `${field} may have at most ${schema.maxItems} entries`);
    case ValueErrorType.ObjectMaxProperties:
      return tooLarge(path, `${field} may have at most ${schema.maxProperties} entries`);
    case ValueErrorType.ArrayMinItems:
    case ValueErrorType.ObjectMinProperties:
      return invalid(path, `${field} may not be empty`);
    case ValueErrorType.ArrayUniqueItems:
      return invalid(path, `${field} may not repeat an entry`);
    default:
      return invalid(path, `${field} must be ${expectation(schema)}, not ${show(error.value)}`);
  }
}

const SYMBOL_RULE = 'capital letters, digits and underscores';

function unknownKey(path: string, key: string, schema: TSchema): BilletError {
  if (schema.properties) {
    const hint = didYouMean(key, Object.keys(schema.properties as object));
    return invalid(path, `unknown field ${quote(key)}${hint}`, 'unknown_field');
  }
  const rule = SYMBOL in schema.patternProperties ? `: use ${SYMBOL_RULE}` : '';
  return invalid(path, `${quote(key)} cannot be a key here${rule}`);
}

function expectation(schema: TSchema): string {
  if ('const' in schema) return JSON.stringify(schema.const);
  if (schema.anyOf) return (schema.anyOf as TSchema[]).map(expectation).join(' or ');
  switch (schema.type) {
    case 'integer':
      return `a whole number${range(schema)}`;
    case 'number':
      return `a number${range(schema)}`;
    case 'string':
      if (schema.title) return schema.title;
      if (schema.pattern) return schema.pattern === SYMBOL ? SYMBOL_RULE : `text like /${schema.pattern}/`;
      return schema.maxLength ? `text of ${schema.minLength ?? 0} to ${schema.maxLength} characters` : 'text';
    case 'null':
      return 'nil';
    case 'boolean':
      return 'true or false';
    case 'array':
      return Array.isArray(schema.items) ? `a list of ${schema.items.length}` : 'a list';
    default:
      return 'a map';
  }
}

function range({ minimum, maximum }: TSchema): string {
  return minimum === undefined || maximum === undefined ? '' : ` from ${minimum} to ${maximum}`;
}

function show(value: unknown): string {
  if (typeof value === 'string') return quote(value);
  if (value === null || value === undefined) return 'nil';
  if (value === BINARY_DATA || ArrayBuffer.isView(value)) return 'binary data';
  if (typeof value === 'object') return Array.isArray(value) ? `a list of ${value.length}` : 'a map';
  return String(value);
}
