// Parsers for the values of flags.
import { InvalidArgumentError } from 'commander';

const UNIT_MS = new Map([
  ['ms', 1],
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
  ['d', 86_400_000],
]);

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `from ${least} up` : `from ${least} to ${most}`;
  return (text) => {
    if (/^\d+$/.test(text.trim()) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Use a whole number ${range}.`);
  };
}

export const workerCount = wholeNumber(0, 256);

/** In milliseconds. A bare number is refused, since people mean different units by it. */
export function duration(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  const ms = Math.round(Number(amount) * (UNIT_MS.get(unit) ?? NaN));
  if (ms >= 1) return ms;
  throw new InvalidArgumentError('Use a time above zero with its unit, as in 500ms, 30s, 5m or 1h.');
}

/** Collects a flag that is repeated, each time with KEY=VALUE. */
export function pairs(text: string, earlier?: ReadonlyMap<string, string>): Map<string, string> {
  const [, key, value] = /^([^=\s][^=]*?)\s*=\s*(.*)$/s.exec(text.trim()) ?? [];
  if (key === undefined) throw new InvalidArgumentError('Use KEY=VALUE.');
  if (earlier?.has(key)) throw new InvalidArgumentError('That key is given twice.');
  return new Map(earlier).set(key, value!);
}

/** An unset shell variable gives an empty value, which must not pass for a flag left out. */
export function nonEmpty(text: string): string {
  if (text === '') throw new InvalidArgumentError('It may not be empty.');
  return text;
}

/** Collects a flag that is repeated. */
export function several(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, nonEmpty(text)];
}

/** As `pairs`, but a key alone maps to nothing, which stands for its removal. */
export function keyChanges(text: string, earlier?: KeyChanges): KeyChanges {
  const [key, value] = text.includes('=') ? [...pairs(text)][0]! : [nonEmpty(text.trim())];
  if (earlier?.has(key)) throw new InvalidArgumentError('That key is given twice.');
  return new Map(earlier).set(key, value);
}
export type KeyChanges = ReadonlyMap<string, string | undefined>;

/** The part of a patch that sets and removes keys of one map. */
export function changeKeys<F extends string>(field: F, changes: KeyChanges) {
  const set = [...changes].filter(([, value]) => value !== undefined);
  const unset = [...changes].filter(([, value]) => value === undefined).map(([key]) => `${field}.${key}`);
  return { [field]: Object.fromEntries(set), unset } as Record<F, Record<string, string>> & {
    unset: string[];
  };
}
