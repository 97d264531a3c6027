import { quote } from '../../../model/errors.js';
import { parseDecimal } from '../../../model/values.js';
import { foldTitle } from '../../csv.js';
import { parseBoolean } from '../../from-text.js';
import { badFile, type Source } from '../../source.js';
import { isObject } from '../values.js';
import { parseLiteral, parsePairs } from './python.js';

/**
 * One object from OpenStack. The API's `OS-EXT-AZ:availability_zone` and the client's `Availability Zone` are
 * both `availability_zone` here. Each reader takes several such keys, and uses the first that has a value.
 * In a table or CSV every value is text, so each reader also takes its own type as text.
 */
export class Entry {
  private readonly fields = new Map<string, unknown>();

  constructor(
    private readonly source: Source,
    private readonly lineOf: () => number,
    object: unknown,
  ) {
    if (!isObject(object)) throw this.fault('expected an object with fields');
    for (const [key, value] of Object.entries(object)) {
      const folded = foldTitle(key.replace(/^os-[\w-]+:/i, ''));
      this.fields.set(folded, this.fields.get(folded) ?? value);
    }
  }

  get size(): number {
    return this.fields.size;
  }

  /** Whether any of the keys is there, even with no value. */
  has(...keys: string[]): boolean {
    return keys.some((key) => this.fields.has(key));
  }

  value(...keys: string[]): unknown {
    return keys.map((key) => this.fields.get(key)).find((value) => (value ?? '') !== '');
  }

  text(...keys: string[]): string | undefined {
    const value = this.value(...keys);
    if (typeof value === 'object') throw this.fault(`${keys[0]} must be text`);
    return value === undefined ? undefined : String(value).trim();
  }

  number(...keys: string[]): number | undefined {
    const text = this.text(...keys);
    if (text === undefined) return undefined;
    if (parseDecimal(text) >= 0) return Number(text);
    throw this.fault(`${keys[0]} must be a number from 0 up, not ${quote(text)}`);
  }

  flag(key: string): boolean | undefined {
    return parseBoolean(this.text(key) ?? '');
  }

  list(...keys: string[]): string[] {
    const value = this.value(...keys) ?? [];
    const items: unknown =
      typeof value === 'string' ? (/^\[/.test(value) ? parseLiteral(value) : value.split(',')) : value;
    if (!Array.isArray(items) || items.some((item) => typeof item !== 'string')) {
      throw this.fault(`${keys[0]} must be a list of names`);
    }
    return items.map((item: string) => item.trim()).filter(Boolean);
  }

  /** Nothing if the value is no map, as where a server has its flavor's name in place of the flavor. */
  mapIfAny(...keys: string[]): Record<string, unknown> | undefined {
    const value = this.value(...keys);
    const map = typeof value === 'string' ? (parseLiteral(value) ?? parsePairs(value)) : value;
    return isObject(map) ? map : undefined;
  }

  map(...keys: string[]): Record<string, unknown> {
    const map = this.value(...keys) === undefined ? {} : this.mapIfAny(...keys);
    if (map) return map;
    throw this.fault(`${keys[0]} must be a map, or text such as key='value', other='value'`);
  }

  /** A map whose values OpenStack keeps as text. */
  settings(...keys: string[]): Record<string, string> {
    const stated = Object.entries(this.map(...keys)).filter(([, value]) => value !== null);
    return Object.fromEntries(
      stated.map(([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value)]),
    );
  }

  child(key: string): Entry {
    return new Entry(this.source, this.lineOf, this.map(key));
  }

  missing(key: string): never {
    throw this.fault(`${key} is missing; use the API's detailed list, or the client's --long`);
  }

  fault(problem: string): Error {
    return badFile(this.source, this.lineOf(), problem);
  }
}
