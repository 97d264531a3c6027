import type { Policy } from '../model/policy.js';
import type { Seat } from '../model/records.js';
import { seatOn } from '../numa/fit.js';
import type { Core } from './core.js';
import { NO_HOST, type Ranking } from './ranking/ranking.js';
import type { Shortlist } from './shortlist.js';

/** Where one instance goes. */
export interface Choice {
  readonly row: number;
  readonly host: string;
  readonly weight: number;
  readonly seat: Seat | undefined;
  readonly alternates: readonly string[] | undefined;
}

/** Said of a guest that is placed where its topology or devices do not fit, because no filter checked them. */
export const UNSEATED = 'the host has no room for the NUMA topology or devices, so none are claimed';

/** Picks a host and a seat on it, and claims nothing. */
export function choose(core: Core, shortlist: Shortlist, alternates: number): Choice | undefined {
  const { policy, random, stats } = core;
  const { names, table } = core.state.hosts;
  shortlist.plan.catchUp();
  stats.filterMs += core.lap();

  const ranking = shortlist.rank();
  const isPlain = policy.host_subset_size === 1 && alternates === 0;
  const picked = isPlain ? undefined : pickSeveral(ranking, policy, random, alternates);
  const row = picked ? (picked[0] ?? NO_HOST) : take(ranking, policy, random);
  stats.weighMs += core.lap();
  if (row === NO_HOST) return undefined;

  const { hardware } = shortlist.plan.guest;
  return {
    row,
    host: names[row]!,
    weight: ranking.weightOf(row),
    seat: hardware && seatOn(table, row, hardware),
    alternates: alternates > 0 ? picked!.slice(1).map((each) => names[each]!) : undefined,
  };
}

function take(ranking: Ranking, policy: Policy, random: () => number): number {
  return policy.shuffle_best_same_weighed_hosts ? ranking.draw(random) : ranking.next();
}

/** One of the best `host_subset_size` hosts, then the best of the others as alternates. */
function pickSeveral(ranking: Ranking, policy: Policy, random: () => number, alternates: number): number[] {
  // Drawing the place first spares ranking the hosts below it.
  let place = policy.host_subset_size > 1 ? Math.floor(random() * policy.host_subset_size) : 0;
  const rows: number[] = [];
  while (rows.length <= Math.max(place, alternates)) {
    const row = take(ranking, policy, random);
    if (row === NO_HOST) break;
    rows.push(row);
  }
  if (place >= rows.length) place = Math.floor(random() * rows.length);
  return [...rows.splice(place, 1), ...rows.slice(0, alternates)];
}
