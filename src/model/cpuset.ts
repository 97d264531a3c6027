import { Type } from '@sinclair/typebox';
import { invalid, quote, tooLarge } from './errors.js';
import { LIMITS } from './limits.js';
import { Count } from './primitives.js';

const LONGEST = 65_536;

/** `1-4,^3,6`, or one CPU's number. */
export const Cpuset = Type.Union([Type.String({ maxLength: LONGEST }), Count]);

const PART = /^(\^)?\s*(\d+)(?:\s*-\s*(\d+))?$/;

/** The CPUs of a cpuset, in rising order. Exclusions apply wherever they stand. */
export function parseCpuset(cpuset: string | number, path = ''): number[] {
  const text = String(cpuset).trim();
  const wanted: Range[] = [];
  if (text.length > LONGEST) throw tooLarge(path, `a cpuset may have at most ${LONGEST} characters`);
  const excluded: Range[] = [];
  for (const part of text.split(',').map((each) => each.trim())) {
    if (part === '') continue;
    const match = PART.exec(part);
    if (!match) throw invalid(path, `${quote(part)} is not a CPU, a range or an exclusion, as in 1-4,^3,6`);
    const first = Number(match[2]);
    const last = Number(match[3] ?? first);
    if (first > last) throw invalid(path, `the range ${quote(part)} runs backwards`);
    if (last >= LIMITS.cpus_per_host) {
      throw tooLarge(path, `${quote(part)} is past the highest CPU number, ${LIMITS.cpus_per_host - 1}`);
    }
    (match[1] ? excluded : wanted).push([first, last]);
  }
  if (excluded.length === 0) return union(wanted);
  if (wanted.length === 0) {
    throw invalid(path, `${quote(text)} only excludes CPUs; name the ones to take them from, as in 0-7,^3`);
  }
  const barred = new Set(union(excluded));
  return union(wanted).filter((cpu) => !barred.has(cpu));
}

type Range = [first: number, last: number];

function union(ranges: Range[]): number[] {
  const cpus: number[] = [];
  let next = 0;
  for (const [first, last] of ranges.sort(([a], [b]) => a - b)) {
    for (next = Math.max(next, first); next <= last; next++) cpus.push(next);
  }
  return cpus;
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
