// What answers a command's calls, whether a daemon or an engine in this process, and calls that take several pages.
import type { Arguments, EngineOp, Result } from '../../model/ops.js';
import { LIMITS } from '../../model/limits.js';
import type { Allocation } from '../../model/placement.js';
import type { Listed, ListKind } from '../../model/results.js';

export interface Caller {
  call<O extends EngineOp>(op: O, args: Arguments<O>): Promise<Result<O>>;
}

export async function listAll<K extends ListKind>(
  caller: Caller,
  kind: K,
  query: Pick<Arguments<'list'>, 'names' | 'selector'> = {},
): Promise<Listed<K>[]> {
  const pages = await allPages((after) => caller.call('list', { kind, ...query, after }));
  return pages.flatMap(({ items }) => items as Listed<K>[]);
}

export async function allAllocations(caller: Caller, query: Arguments<'allocations'>): Promise<Allocation[]> {
  const pages = await allPages((after) => caller.call('allocations', { ...query, after }));
  return pages.flatMap(({ allocations }) => allocations);
}

async function allPages<P extends { next?: string }>(fetch: (after?: string) => Promise<P>): Promise<P[]> {
  const pages = [await fetch()];
  while (pages.at(-1)!.next !== undefined) pages.push(await fetch(pages.at(-1)!.next));
  return pages;
}

export async function releaseAll(caller: Caller, instances: Iterable<string>): Promise<void> {
  const left = [...instances];
  while (left.length > 0) await caller.call('release', { instances: left.splice(-LIMITS.page_items) });
}
