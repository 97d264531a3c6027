// Where one more instance of a request would go, and why; or why nowhere.
import type { Check } from '../../filters/filter.js';
import type { Arguments } from '../../model/calls.js';
import { within } from '../../model/errors.js';
import type { Question } from '../../model/request.js';
import type { Explanation, WeigherScore } from '../../model/results.js';
import type { Core } from '../core.js';
import { NO_HOST, type Ranking } from '../ranking/ranking.js';
import { reasonFor } from '../refusal.js';
import type { Scanner } from '../scans/scanner.js';
import type { Shortlist } from '../shortlist.js';
import type { Work } from '../work.js';
import { shortlistOf } from './place.js';
import { scanAhead } from './scan-ahead.js';
import { checkIds, wishOf } from './terms.js';

const DEFAULT_HOSTS = 5;

export function shortlistAbout(core: Core, request: Question): Shortlist {
  return within('request', () => {
    checkIds(request.instances ?? []);
    return shortlistOf(core, request, wishOf(request, core.policy));
  });
}

export function* explain(
  core: Core,
  { request, limit = DEFAULT_HOSTS }: Arguments<'explain'>,
  scanner: Scanner | undefined,
): Work<Explanation> {
  yield* scanAhead(scanner, 'background', () => {
    const { plan } = shortlistAbout(core, request);
    // Every host will be asked, so the costly steps are worth their surveys.
    for (const step of plan.usage) if (step.manner.costly) step.useSurvey();
    return plan.surveys();
  });

  const shortlist = shortlistAbout(core, request);
  shortlist.plan.catchUp();
  const filters = core.funnels.of(shortlist);
  const passed = filters.at(-1)!.end;
  const { warnings } = shortlist;
  return {
    candidates: filters.findLast(({ name }) => name.startsWith('resources:'))!.end,
    passed,
    filters,
    hosts: bestHosts(core, shortlist, limit),
    ...(passed === 0 && {
      reason: reasonFor(core, shortlist, filters, 1),
      nearest_misses: nearestMisses(core, shortlist, limit),
    }),
    ...(warnings.length > 0 && { warnings: [...warnings] }),
  };
}

function bestHosts(core: Core, shortlist: Shortlist, limit: number): Explanation['hosts'] {
  const ranking = shortlist.rank();
  const best: Explanation['hosts'] = [];
  for (let row; best.length < limit && (row = ranking.next()) !== NO_HOST;) {
    best.push({
      host: core.hosts.names[row]!,
      weight: ranking.weightOf(row),
      weighers: scoresOf(shortlist, ranking, row),
    });
  }
  return best;
}

function scoresOf(
  { planner: { forest }, preferences }: Shortlist,
  ranking: Ranking,
  row: number,
): WeigherScore[] {
  return [...forest.columns, ...preferences].map(({ weigher, raw }) => {
    const normalised = ranking.normalise(weigher, raw(row));
    const multiplier = forest.multipliersOf(row)[forest.weighers.indexOf(weigher)]!;
    return { name: weigher.name, raw: raw(row), normalised, multiplier, score: multiplier * normalised || 0 };
  });
}

/** The hosts that fail the fewest steps. A resource counts by the share of it that is missing. */
function nearestMisses(
  core: Core,
  { plan, locals }: Shortlist,
  limit: number,
): Explanation['nearest_misses'] {
  const named = locals.map(({ filter, check }) => ({ name: filter.name, ...check }));
  const others: Check[] = [...plan.sieve.described, ...named, ...plan.usage];
  const nearest: { row: number; distance: number }[] = [];
  for (const row of limit > 0 ? core.hosts.inOrder() : []) {
    const furthest = nearest[limit - 1]?.distance ?? Infinity;
    let distance = 0;
    for (const check of plan.resources) if (!check.passes(row)) distance += check.shortfall(row);
    for (const check of others) if (distance < furthest && !check.passes(row)) distance++;
    if (distance >= furthest) continue;
    nearest.splice(nearest.findLastIndex((each) => each.distance <= distance) + 1, 0, { row, distance });
    nearest.length = Math.min(nearest.length, limit);
  }
  return nearest.map(({ row }) => ({
    host: core.hosts.names[row]!,
    lacks: [...plan.steps(), ...named]
      .filter((step) => !step.passes(row))
      .map((step) => ({ filter: step.name, message: step.explain(row) })),
  }));
}
