import type { TSchema } from '@sinclair/typebox';
import { parseDecimal } from '../model/values.js';

/** The words that oslo.config and YAML 1.1 take for true and false, in any letter case. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(true|yes|on|1)$/i.test(text)) return true;
  return /^(false|no|off|0)$/i.test(text) ? false : undefined;
}

/** The number or boolean that a text spells, if the schema wants one; otherwise the text. */
export function fromText(text: string, schema: TSchema | undefined): string | number | boolean {
  if (schema?.type === 'boolean') return parseBoolean(text) ?? text;
  const number = schema?.type === 'integer' || schema?.type === 'number' ? parseDecimal(text) : NaN;
  return Number.isNaN(number) ? text : number;
}
