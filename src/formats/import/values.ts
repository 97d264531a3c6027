// Small readers that several formats share.
import { parseCpuset } from '../../model/cpuset.js';
import { BilletError, quote } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { badFile, type Source } from '../source.js';

export interface Line {
  readonly text: string;
  readonly line: number;
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function linesOf({ text }: Source): Line[] {
  return text.split(/\r\n?|\n/).map((each, at) => ({ text: each, line: at + 1 }));
}

export function readCpus(source: Source, line: number | undefined, what: string, text: string): number[] {
  try {
    return parseCpuset(text);
  } catch (error) {
    throw error instanceof BilletError ? badFile(source, line, `${what}: ${error.message}`) : error;
  }
}

export function readCount(source: Source, line: number | undefined, what: string, text = ''): number {
  if (/^\d{1,15}$/.test(text.trim())) return Number(text);
  throw badFile(source, line, `${what} must be a whole number, not ${quote(text)}`);
}

export function readCpu(source: Source, line: number | undefined, what: string, text?: string): number {
  const cpu = readCount(source, line, what, text);
  if (cpu < LIMITS.cpus_per_host) return cpu;
  throw badFile(source, line, `${what} is ${cpu}, past the highest CPU number, ${LIMITS.cpus_per_host - 1}`);
}

export const rising = (numbers: Iterable<number>): number[] => [...new Set(numbers)].sort((a, b) => a - b);

export const upTo = (count: number): number[] => Array.from({ length: count }, (_, at) => at);

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
