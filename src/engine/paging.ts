import { invalid, quote } from '../model/errors.js';
import { DEFAULT_PAGE_ITEMS, LIMITS } from '../model/limits.js';
import { jsonBytes } from '../model/values.js';
import type { Work } from '../scheduler/work.js';
import type { Core } from './core.js';

/** A page pauses after this much, or after as many items as one has by default. */
const SLICE_BYTES = 1024 * 1024;

/** Fills a page. Now and then it yields the page so far, with its `next`. */
export type Filling<T> = Generator<T, T, void>;

/** Lets others run while a large page is filled. A page shows one revision, so if they change anything, it is one slice. */
export function* inSlices<T>({ transaction }: Core, fill: () => Filling<T>): Work<T> {
  const { revision } = transaction;
  for (const filling = fill(); transaction.revision === revision; yield) {
    const { done, value } = filling.next();
    if (done) return value;
  }
  return fill().next().value;
}

/** The items of one reply, within a count and a size. The first is taken whatever its size, so that paging ends. */
export class Page<T extends object> {
  readonly items: T[] = [];
  private room: number = LIMITS.page_bytes;

  private slice = { items: 0, room: this.room };

  constructor(private readonly limit = DEFAULT_PAGE_ITEMS) {}

  /** Whether a slice has been filled since this last said so. */
  endsSlice(): boolean {
    const { items, room, slice } = this;
    const isFilled = items.length - slice.items >= DEFAULT_PAGE_ITEMS || slice.room - room >= SLICE_BYTES;
    if (!isFilled || items.length === this.limit) return false;
    this.slice = { items: items.length, room };
    return true;
  }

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
