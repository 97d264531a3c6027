// Lists and maps as the client prints them in a cell of a table or of CSV.
import { own } from '../../../model/values.js';

const TOKEN = /u?'((?:[^'\\]|\\.)*)'|u?"((?:[^"\\]|\\.)*)"|\b(?:None|True|False)\b/g;
const CONSTANTS = { None: 'null', True: 'true', False: 'false' };
const ESCAPES = { '"': '\\"', "\\'": "'", '\\x': '\\u00' };

/** One `key='value'`, or `key=` for no value. The value is not escaped, so only the next key shows its end. */
const PAIR = /[\s,]*([^=',\s][^=',]*)=(?:'(.*?)')?(?:(?=,[\s,]*[^=',\s][^=',]*=)|[\s,]*$)/gy;

/** Reads Python's `['a']` and `{'a': None}`, and JSON too. Gives nothing for any other text. */
export function parseLiteral(text: string): unknown {
  if (!/^[[{]/.test(text)) return undefined;
  const json = text.replace(TOKEN, (token, single?: string, double?: string) => {
    const content = (single ?? double)?.replace(/\\.|"/g, (each) => own(ESCAPES, each) ?? each);
    return content === undefined ? own(CONSTANTS, token)! : `"${content}"`;
  });
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Reads `a='1', b='2'`. Gives nothing for any other text. */
export function parsePairs(text: string): Record<string, string | null> | undefined {
  const pairs = [...text.matchAll(PAIR)];
  if (pairs.map(([whole]) => whole).join('') !== text) return undefined;
  return Object.fromEntries(pairs.map(([, key, value]) => [key!, value ?? null]));
}
