import type { CatalogKind } from '../../fleet/state.js';
import type { Arguments, Result } from '../../model/ops.js';
import { invalid } from '../../model/errors.js';
import { keyOfName, KIND_DESCRIPTORS } from '../../model/fleet.js';
import type { Scalars } from '../../model/primitives.js';
import { own } from '../../model/values.js';
import type { Listed } from '../../model/results.js';
import type { Work } from '../../scheduler/work.js';
import type { Core } from '../core.js';
import { labelTest, rowsCalled } from '../host-choice.js';
import { listed, listedHost, listedZone, rowsByZone } from '../listed.js';
import { firstWhere, inRankOrder, inSlices, Page, readCursor, writeCursor, type Filling } from '../paging.js';

export function list(core: Core, query: Arguments<'list'>): Work<Result<'list'>> {
  return inSlices(core, () => fill(core, query));
}

function fill(core: Core, query: Arguments<'list'>): Filling<Result<'list'>> {
  const { kind, names, selector = {}, after, limit } = query;
  const { hosts, state } = core;
  function* page<T>(
    all: readonly T[],
    from: number,
    keeps: (each: T) => boolean,
    item: (each: T) => Listed,
    cursor: (each: T) => string,
  ): Filling<Result<'list'>> {
    const found = new Page<Listed>(limit);
    let last: T | undefined;
    for (let at = from; at < all.length; at++) {
      const each = all[at]!;
      if (!keeps(each)) continue;
      if (found.endsSlice()) yield { items: found.items, next: cursor(last!) };
      if (!found.add(() => item(each))) return { items: found.items, next: cursor(last!) };
      last = each;
    }
    return { items: found.items };
  }

  if (kind === 'hosts') {
    const rows = names
      ? inRankOrder(
          core,
          names.flatMap((name) => rowsCalled(core, name)),
        )
      : hosts.inOrder();
    const { rank } = readCursor(after);
    const from = firstWhere(rows, (row) => hosts.table.facts.rank[row]! > rank);
    return page(
      rows,
      from,
      labelTest(core, selector),
      (row) => listedHost(core, row),
      (row) => writeCursor(core, row),
    );
  }

  const field = kind === 'zones' ? undefined : KIND_DESCRIPTORS[kind].selectedBy;
  const wanted = Object.entries(selector);
  if (wanted.length > 0 && field === undefined)
    throw invalid('selector', `${kind} have nothing to select by`);
  const zones = kind === 'zones' ? rowsByZone(core) : undefined;
  const all = kind === 'zones' ? [...zones!.keys()].sort() : state.keysInOrder(kind);
  const exists = (key: string) => (kind === 'zones' ? zones!.has(key) : state.catalog[kind].has(key));
  const keys = names ? [...new Set(names.map((name) => keyOfName(kind, name)))].filter(exists).sort() : all;
  const matches = (key: string) =>
    wanted.every(([name, value]) => {
      const object = state.get(kind as CatalogKind, key) as unknown as Record<string, Scalars | undefined>;
      return own(object[field!], name) === String(value);
    });
  const item = (key: string) =>
    kind === 'zones' ? listedZone(core, key, zones!.get(key)!) : listed(core, kind, key);
  return page(
    keys,
    after === undefined ? 0 : firstWhere(keys, (key) => key > after),
    matches,
    item,
    (key) => key,
  );
}
