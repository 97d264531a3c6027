// The order in which trees are searched. Each query passes over every host, so the work is done a column at a time.
import TinyQueue from 'tinyqueue';
import type { ResourceColumns } from '../../fleet/host-table.js';
import { sumOf } from '../../model/provider.js';
import { fitsUnits } from '../../providers/host-provider.js';
import type { ActiveWeighers, HostValues } from '../../scheduler/ranking/active-weighers.js';
import { normalised } from '../../scheduler/ranking/ranking.js';
import type { OpWork } from '../../scheduler/work.js';
import type { Books } from '../books/books.js';
import type { ResourceProvider, TraitSet } from '../books/resource-provider.js';
import { meets, type Conditions } from '../query.js';
import type { CandidateRequest } from './request.js';

const HOSTS_PER_STEP = 2048;

/**
 * Gives the roots that may serve a request, one a call: hosts, best first by the policy's weighers, and then sharing
 * providers. Weighers are normalised over the hosts that pass the quick tests here, so that no tree need be searched
 * before its turn.
 */
export function* rankedRoots(
  books: Books,
  { groups, rootTraits }: CandidateRequest,
): OpWork<() => ResourceProvider | undefined> {
  const { directory, state, core } = books;
  const asked = Object.entries(sumOf(groups.map(({ resources }) => resources)));
  const ofHost = asked.filter(([resource]) => !state.providers.classes.has(resource));
  const hasTraits = traitsTest(rootTraits);
  const pools = [...directory.sharing].filter(
    (pool) => pool.hasRoomFor(Object.fromEntries(ofHost)) && hasTraits(pool),
  );

  const inTree = groups.flatMap(({ inTree }) => (inTree && directory.withUuid(inTree)) || []);
  const only = inTree.map((each) => directory.rootOf(each).listing.row).find((row) => row !== undefined);
  const all = only === undefined ? state.hosts.inOrder().slice() : [only];
  // The same weighers serve throughout. If the fleet outgrows their table meanwhile, they read the old one.
  const { active } = core.compiler.ranker;
  const columns = active.ofHosts.map((values) => new RawColumn(values, all.length));
  const roots: ResourceProvider[] = [];
  for (let from = 0; from < all.length; from += HOSTS_PER_STEP) {
    if (books.mustPause) yield* books.pause();
    let rows = all.slice(from, from + HOSTS_PER_STEP);
    for (const [resource, amount] of ofHost)
      rows = withRoom(rows, state.hosts.table.columnsOf(resource), amount);
    rows = rows.filter((row) => hasTraits(directory.atRow(row)));
    for (const column of columns) column.append(rows);
    roots.push(...rows.map((row) => directory.atRow(row)!));
  }

  const weights = new Float64Array(roots.length);
  for (const column of columns) {
    if (books.mustPause) yield* books.pause();
    column.addTo(weights, roots, active);
  }
  const places = roots.map((_, place) => place);
  const queue = new TinyQueue(places, (a, b) => weights[b]! - weights[a]! || a - b);
  return () => (queue.length > 0 ? roots[queue.pop()!] : pools.shift());
}

function withRoom(rows: number[], columns: ResourceColumns | undefined, amount: number): number[] {
  if (columns === undefined) return [];
  const { used, limit } = columns;
  return rows.filter((row) => used[row]! + amount <= limit[row]! && fitsUnits(columns, row, amount));
}

/** Like hosts share a set of traits, so each set is judged once. */
function traitsTest(conditions: Conditions): (root: ResourceProvider | undefined) => boolean {
  const verdicts = new Map<TraitSet, boolean>();
  return (root) => {
    if (root === undefined) return false;
    const { traits } = root.listing;
    let verdict = verdicts.get(traits);
    if (verdict === undefined)
      verdicts.set(
        traits,
        (verdict = meets(conditions, (any) => any.some((each) => traits.names.has(each)))),
      );
    return verdict;
  };
}

/** One weigher's raw values, for the hosts that have passed. */
class RawColumn {
  private readonly raws: Float64Array;
  private length = 0;

  constructor(
    private readonly values: HostValues,
    most: number,
  ) {
    this.raws = new Float64Array(most);
  }

  append(rows: readonly number[]): void {
    this.raws.set(rows.map(this.values.raw), this.length);
    this.length += rows.length;
  }

  addTo(weights: Float64Array, roots: readonly ResourceProvider[], active: ActiveWeighers): void {
    const { raws, length } = this;
    const { weigher } = this.values;
    let lowest = Infinity;
    let high = -Infinity;
    for (let place = 0; place < length; place++) {
      if (raws[place]! < lowest) lowest = raws[place]!;
      if (raws[place]! > high) high = raws[place]!;
    }
    const low = weigher.scale === 'range' ? lowest : 0;
    const range = weigher.scale === 'raw' ? 1 : high - low;
    if (range === 0) return;
    for (let place = 0; place < length; place++)
      weights[place]! +=
        active.multiplierOn(roots[place]!.listing.row!, weigher) * normalised(raws[place]!, low, range);
  }
}
