import { hasHardware } from '../fleet/charge.js';
import type { Policy } from '../model/policy.js';
import type { Amounts } from '../model/provider.js';
import type { Claim, HardwareAssignment } from '../model/records.js';
import { assignHardware } from '../numa/fit.js';
import type { Scheduler } from './scheduler.js';
import { NO_HOST, type Ranking } from './ranking/ranking.js';
import type { Candidates } from './candidates.js';

/** Where one instance goes. */
export interface Choice {
  readonly row: number;
  readonly host: string;
  readonly weight: number;
  readonly resources: Amounts;
  readonly seat: HardwareAssignment | undefined;
  readonly alternates: readonly string[] | undefined;
}

/** Said of a guest that is placed where its topology or devices do not fit, because no filter checked them. */
const NO_HARDWARE = 'the host has no room for the NUMA topology or devices, so none are claimed';

/** Picks a host and hardware on it, and claims nothing. */
export function choose(scheduler: Scheduler, candidates: Candidates, alternates: number): Choice | undefined {
  const { policy, random, stats } = scheduler;
  const { names, table, changed } = scheduler.state.hosts;
  const { compiled, providerFit } = candidates;
  compiled.catchUp();
  if (compiled.refusedAt === changed.generation) return undefined;
  stats.filterMs += scheduler.lap();

  const ranking = candidates.rank();
  const isPlain = policy.host_subset_size === 1 && alternates === 0;
  const picked = isPlain ? undefined : pickSeveral(ranking, policy, random, alternates);
  const row = picked ? (picked[0] ?? NO_HOST) : take(ranking, policy, random);
  stats.weighMs += scheduler.lap();
  if (row === NO_HOST) {
    // Cycle steps belong to this request alone, so what they rule out may suit the next.
    if (candidates.cycleSteps.length === 0) compiled.refusedAt = changed.generation;
    return undefined;
  }

  const { guest } = compiled;
  const seat = guest.hardware && assignHardware(table, row, guest.hardware);
  return {
    row,
    host: names[row]!,
    weight: ranking.weightOf(row),
    resources: guest.spec.resources,
    seat: providerFit ? providerFit.assign(row, seat) : seat,
    alternates: alternates > 0 ? picked!.slice(1).map((each) => names[each]!) : undefined,
  };
}

/** What to tell the caller about the claims that were made from these candidates. */
export function warningsFor(
  claims: readonly Claim[],
  { compiled, warnings }: Candidates,
): { warnings: string[] } | undefined {
  const lacksHardware =
    compiled.guest.hardware !== undefined && claims.some(({ seat }) => !hasHardware(seat));
  if (lacksHardware) return { warnings: [...warnings, NO_HARDWARE] };
  return warnings.length > 0 ? { warnings: [...warnings] } : undefined;
}

function take(ranking: Ranking, policy: Policy, random: () => number): number {
  return policy.shuffle_best_same_weighed_hosts ? ranking.draw(random) : ranking.next();
}

/** One of the best `host_subset_size` hosts, then the best of the others as alternates. */
function pickSeveral(ranking: Ranking, policy: Policy, random: () => number, alternates: number): number[] {
  const rows = [take(ranking, policy, random)];
  // A refusal draws nothing, so that a seeded `random` gives the same hosts whether or not refusals are remembered.
  if (rows[0] === NO_HOST) return [];
  // Drawing the place now spares ranking the hosts below it.
  let place = policy.host_subset_size > 1 ? Math.floor(random() * policy.host_subset_size) : 0;
  while (rows.length <= Math.max(place, alternates)) {
    const row = take(ranking, policy, random);
    if (row === NO_HOST) break;
    rows.push(row);
  }
  if (place >= rows.length) place = Math.floor(random() * rows.length);
  return [...rows.splice(place, 1), ...rows.slice(0, alternates)];
}
