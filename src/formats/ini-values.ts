import type { Static, TSchema } from '@sinclair/typebox';
import { BilletError, quote } from '../model/errors.js';
import { parseDecimal } from '../model/values.js';
import { validator } from '../model/validate.js';
import { fromText } from './from-text.js';
import type { Ini, Setting } from './ini.js';

/**
 * A setting as the type that its schema names. As in oslo.config, an empty value leaves a number, boolean or
 * text unset, and makes a list empty.
 */
export function readValue<S extends TSchema>(ini: Ini, setting: Setting, schema: S): Static<S> | undefined {
  if (schema.type === 'array') return checked(ini, setting, schema, readList(ini, setting));
  if (schema.type === 'object') {
    return checked(ini, setting, schema, Object.fromEntries(readWeights(ini, setting)));
  }
  const text = textOf(ini, setting);
  return text === '' ? undefined : checked(ini, setting, schema, fromText(text, schema));
}

export function readList(ini: Ini, setting: Setting): string[] {
  const items = textOf(ini, setting)
    .split(',')
    .map((item) => item.trim());
  if (items.some((item) => item.includes('\n'))) {
    throw ini.fault(setting, 'an indented line continues this list, so a comma must come between them');
  }
  return items.filter((item) => item !== '');
}

/** A list such as `cpu.percent=-1, cpu.frequency=0.5`. The weights of a repeated name add up, as in Nova. */
export function readWeights(ini: Ini, setting: Setting): Map<string, number> {
  const weights = new Map<string, number>();
  for (const item of readList(ini, setting)) {
    const [, name, number = ''] = /^([^=]*[^=\s])\s*=(.*)$/.exec(item) ?? [];
    const weight = parseDecimal(number);
    if (name === undefined || Number.isNaN(weight))
      throw ini.fault(setting, `${quote(item)} is not name=number`);
    weights.set(name, (weights.get(name) ?? 0) + weight);
  }
  return weights;
}

/** Validates a value that was made from a setting, and blames that setting. */
export function checked<S extends TSchema>(ini: Ini, setting: Setting, schema: S, value: unknown): Static<S> {
  try {
    return validator(schema)(value);
  } catch (error) {
    throw error instanceof BilletError ? ini.fault(setting, error.message) : error;
  }
}

function textOf(ini: Ini, setting: Setting): string {
  const text = ini.text(setting);
  if (/\s[#;]/.test(text)) throw ini.fault(setting, 'a comment needs a line of its own, not indented');
  return text;
}
