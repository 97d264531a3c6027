import { invalid, quote } from '../model/errors.js';
import { DEFAULT_PAGE_ITEMS, LIMITS } from '../model/limits.js';
import { jsonBytes } from '../model/primitives.js';
import type { Core } from './core.js';

/** The items of one reply, within a count and a size. The first is taken whatever its size, so that paging ends. */
export class Page<T extends object> {
  readonly items: T[] = [];
  private room: number = LIMITS.page_bytes;

  constructor(private readonly limit = DEFAULT_PAGE_ITEMS) {}

  /** False if the page is full. */
  add(make: () => T): boolean {
    if (this.items.length === this.limit) return false;
    const item = make();
    this.room -= jsonBytes(item) + 1;
    if (this.room < 0 && this.items.length > 0) return false;
    this.items.push(item);
    return true;
  }
}

/** The first place in a sorted list from which `isPast` holds. */
export function firstWhere<T>(sorted: readonly T[], isPast: (item: T) => boolean): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >> 1;
    if (isPast(sorted[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A place in the order of hosts, and of instances within a host. Neither changes in a restart. */
export interface HostCursor {
  readonly rank: number;
  readonly instance: string;
}

export function writeCursor({ hosts }: Core, row: number, instance = ''): string {
  return `${hosts.table.facts.rank[row]}:${instance}`;
}

export function readCursor(after: string | undefined): HostCursor {
  if (after === undefined) return { rank: -1, instance: '' };
  const [, rank, instance = ''] = /^(\d+):(.*)$/s.exec(after) ?? [];
  if (rank === undefined) throw invalid('after', `${quote(after)} is not the \`next\` of an earlier page`);
  return { rank: Number(rank), instance };
}

export function inRankOrder({ hosts }: Core, rows: Iterable<number>): number[] {
  const { rank } = hosts.table.facts;
  return [...new Set(rows)].sort((a, b) => rank[a]! - rank[b]!);
}
