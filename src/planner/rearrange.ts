// Turns what the search finds in the model into real moves. The model cannot see that two arrivals want the same pins,
// or the same rack, so the scheduler has the last word.
import type { Purpose } from '../model/plans.js';
import { Packing, type Item } from './packing.js';
import { Repack } from './repack.js';
import type { Trial } from './trial.js';

const MOST_SEARCHES = 3;
const MOST_HOSTS_TRIED = 4;

export interface Rearrangement {
  readonly purpose: Purpose;
  /** The hosts that guests may leave and go to. */
  readonly rows: readonly number[];
  /** Resource classes that matter beside the standard ones. */
  readonly classes?: readonly string[];
  /** Runs the search, and returns the sum of levels that is wanted. `effort` is what improving may take. */
  solve(search: Repack, effort: number): number;
}

/** Enough to match a solver on a few hundred hosts, in a few tenths of a second. */
const effortFor = (hosts: number, moves: number) => Math.min(3e6, 1000 * hosts * Math.min(hosts, moves));

export function rearrange(trial: Trial, { purpose, rows, classes = [], solve }: Rearrangement): void {
  const start = trial.mark();
  /** Guests that the scheduler has refused wherever the model put them. */
  const stuck = new Set<string>();
  for (let searches = 1; ; searches++) {
    const search = new Repack(new Packing(trial, rows, classes, stuck), trial.movesLeft, trial.deadline);
    const wanted = solve(search, effortFor(rows.length, trial.movesLeft) / searches);
    const isLast = searches === MOST_SEARCHES || trial.deadline.isLate();
    do {
      search.prune(wanted);
      const items = search.packing.away.toSorted((a, b) => b.memoryMb - a.memoryMb || a.home - b.home);
      const refused = items.filter((item) => !open(trial, search, item, purpose));
      if (refused.length === 0) return trial.confirm();
      trial.rollBack(start);
      for (const { gang, home } of refused) {
        stuck.add(gang[0]!.instance);
        search.giveUp(home);
      }
    } while (isLast);
  }
}

function open(trial: Trial, search: Repack, item: Item, purpose: Purpose): boolean {
  for (let tried = 0; tried < MOST_HOSTS_TRIED; tried++) {
    if (trial.open(item.gang, { purpose }, search.packing.rows[item.at])) return true;
    item.checks = undefined; // They are of the state before these moves.
    if (!search.reroute(item)) break;
  }
  return false;
}
