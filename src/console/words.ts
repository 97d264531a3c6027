// Figures as the console writes them.
import type { ResourceUse } from '../model/results.js';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const list = new Intl.ListFormat('en-GB');
const SIZES = ['KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
const KIB_IN_UNIT = new Map([
  ['MEMORY_MB', 1024],
  ['DISK_GB', 1024 ** 2],
]);

/** Three digits, or more to keep a whole number exact. */
export function figure(value: number): string {
  return (Math.abs(value) < 100 ? brief : whole).format(value);
}

export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** What is claimed of nothing is more than full. */
export function shareOf({ used, capacity }: ResourceUse): number {
  return used === 0 ? 0 : used / capacity;
}

/** Only what is empty reads 0%, and only what is exactly full 100%. */
export function percent(share: number): string {
  if (share === Infinity) return '>100%';
  const rounded = Math.round(share * 100);
  if (rounded === 0 && share > 0) return '<1%';
  if (rounded === 100 && share !== 1) return share < 1 ? '>99%' : '>100%';
  return `${figure(rounded)}%`;
}

export function size(kib: number): string {
  const unit = Math.max(
    0,
    SIZES.findLastIndex((_, at) => Math.abs(kib) >= 1024 ** at),
  );
  return `${figure(kib / 1024 ** unit)} ${SIZES[unit]}`;
}

export function amount(resource: string, units: number): string {
  const kib = KIB_IN_UNIT.get(resource);
  return kib === undefined || units === 0 ? figure(units) : size(units * kib);
}

export function duration(seconds: number): string {
  if (seconds < 1e-3) return `${figure(seconds * 1e6)} µs`;
  return seconds < 1 ? `${figure(seconds * 1e3)} ms` : `${figure(seconds)} s`;
}

/** `pin_clash` as "pin clash". */
export function spoken(word: string): string {
  return word.replaceAll('_', ' ');
}

export function timeNow(): string {
  return new Date().toLocaleTimeString('en', { hourCycle: 'h23' });
}

export function listed(items: readonly string[]): string {
  return list.format(items);
}

/** The message follows a lead-in and keeps its letter case, since it may start with a key or a name. */
export function problemWith(leadIn: string, error: unknown): string {
  const { message } = error as Error;
  return `${leadIn}: ${message}${/[.?]$/.test(message) ? '' : '.'}`;
}
