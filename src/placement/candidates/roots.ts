// The order in which trees are searched. Each query passes over every host, so the work is done a column at a time.
import TinyQueue from 'tinyqueue';
import type { HostTable, ResourceColumns } from '../../fleet/host-table.js';
import { compareText } from '../../model/values.js';
import { sumOf } from '../../model/provider.js';
import { fitsUnits } from '../../providers/host-provider.js';
import type { ActiveWeighers } from '../../scheduler/ranking/active-weighers.js';
import { normalised } from '../../scheduler/ranking/ranking.js';
import type { OpWork } from '../../scheduler/work.js';
import type { RawValue, Weigher } from '../../weighers/weigher.js';
import type { Books } from '../books/books.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import { meets } from '../query.js';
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
  const pools = [...directory.sharing]
    .filter((pool) => pool.hasRoomFor(Object.fromEntries(ofHost)))
    .filter((pool) => meets(rootTraits, (traits) => traits.some((trait) => pool.hasTrait(trait))))
    .sort((a, b) => compareText(a.name, b.name));

  const inTree = groups.flatMap(({ inTree }) => (inTree && directory.withUuid(inTree)) || []);
  const only = inTree.map((each) => directory.rootOf(each).listing.row).find((row) => row !== undefined);
  const all = only === undefined ? state.hosts.inOrder().slice() : [only];
  const rootAt = directory.hostsByRow();
  // The same weighers serve throughout. If the fleet outgrows their table meanwhile, they read the old one.
  const { active } = core.compiler.ranker;
  const raws = active.ofHosts.map(() => new Float64Array(all.length));
  const passed = new Int32Array(all.length);
  let count = 0;
  for (let from = 0; from < all.length; from += HOSTS_PER_STEP) {
    if (books.mustPause) yield* books.pause();
    const { table } = state.hosts;
    let rows = all.slice(from, from + HOSTS_PER_STEP);
    for (const [resource, amount] of ofHost) rows = withRoom(rows, table.columnsOf(resource), amount);
    for (const anyOf of rootTraits.required) rows = byTraits(rows, table, anyOf, true);
    rows = byTraits(rows, table, rootTraits.forbidden, false);
    active.ofHosts.forEach(({ raw }, at) => readInto(raws[at]!.subarray(count), rows, raw));
    passed.set(rows, count);
    count += rows.length;
  }

  const weights = new Float64Array(count);
  for (const [at, { weigher }] of active.ofHosts.entries()) {
    if (books.mustPause) yield* books.pause();
    addWeights(weights, raws[at]!, passed, weigher, active);
  }
  const queue = new TinyQueue([...weights.keys()], (a, b) => weights[b]! - weights[a]! || a - b);
  return () => (queue.length > 0 ? rootAt[passed[queue.pop()!]!] : pools.shift());
}

function withRoom(rows: readonly number[], columns: ResourceColumns | undefined, amount: number): number[] {
  const kept: number[] = [];
  if (columns === undefined) return kept;
  const { used, limit } = columns;
  for (const row of rows)
    if (used[row]! + amount <= limit[row]! && fitsUnits(columns, row, amount)) kept.push(row);
  return kept;
}

/** The hosts that have one of the traits, or else those that have none. */
function byTraits(rows: number[], table: HostTable, traits: readonly string[], hasOne: boolean): number[] {
  const bits = traits.map((trait) => table.layout.traitNames.indexOf(trait)).filter((bit) => bit >= 0);
  if (bits.length === 0) return hasOne ? [] : rows;
  return rows.filter((row) => bits.some((bit) => table.hasTrait(row, bit)) === hasOne);
}

function readInto(raws: Float64Array, rows: readonly number[], raw: RawValue): void {
  for (let at = 0; at < rows.length; at++) raws[at] = raw(rows[at]!);
}

function addWeights(
  weights: Float64Array,
  raws: Float64Array,
  rows: Int32Array,
  weigher: Weigher,
  active: ActiveWeighers,
): void {
  let lowest = Infinity;
  let high = -Infinity;
  for (let at = 0; at < weights.length; at++) {
    if (raws[at]! < lowest) lowest = raws[at]!;
    if (raws[at]! > high) high = raws[at]!;
  }
  const low = weigher.scale === 'range' ? lowest : 0;
  const range = weigher.scale === 'raw' ? 1 : high - low;
  if (range === 0) return;
  for (let at = 0; at < weights.length; at++)
    weights[at]! += active.multiplierOn(rows[at]!, weigher) * normalised(raws[at]!, low, range);
}
