import { Type } from '@sinclair/typebox';
import { invalid, quote, tooLarge } from './errors.js';
import { LIMITS } from './limits.js';
import { Count } from './primitives.js';

/** `1-4,^3,6`, or one CPU's number. */
export const Cpuset = Type.Union([Type.String({ maxLength: 65_536 }), Count]);

const PART = /^(\^)?\s*(\d+)(?:\s*-\s*(\d+))?$/;

/**
 * The CPUs of a cpuset, in rising order. Exclusions apply wherever they stand. A set that starts with an
 * exclusion is taken out of `everything`, where the caller has one.
 */
export function parseCpuset(cpuset: string | number, path = '', everything?: readonly number[]): number[] {
  const text = String(cpuset).trim();
  const wanted = new Set(text.startsWith('^') ? everything : undefined);
  const excluded = new Set<number>();
  for (const part of new Set(text.split(',').map((each) => each.trim()))) {
    if (part === '') continue;
    const match = PART.exec(part);
    if (!match) throw invalid(path, `${quote(part)} is not a CPU, a range or an exclusion, as in 1-4,^3,6`);
    const first = Number(match[2]);
    const last = Number(match[3] ?? first);
    if (first > last) throw invalid(path, `the range ${quote(part)} runs backwards`);
    if (last >= LIMITS.cpus_per_host) {
      throw tooLarge(path, `${quote(part)} is past the highest CPU number, ${LIMITS.cpus_per_host - 1}`);
    }
    for (let cpu = first; cpu <= last; cpu++) (match[1] ? excluded : wanted).add(cpu);
  }
  if (wanted.size === 0 && excluded.size > 0) {
    throw invalid(path, `${quote(text)} only excludes CPUs; name the ones to take them from, as in 0-7,^3`);
  }
  return [...wanted].filter((cpu) => !excluded.has(cpu)).sort((a, b) => a - b);
}

export function formatCpuset(cpus: Iterable<number>): string {
  const sorted = [...new Set(cpus)].sort((a, b) => a - b);
  const ranges: string[] = [];
  for (let at = 0; at < sorted.length; at++) {
    const first = sorted[at]!;
    while (sorted[at + 1] === sorted[at]! + 1) at++;
    ranges.push(sorted[at] === first ? `${first}` : `${first}-${sorted[at]}`);
  }
  return ranges.join(',');
}
