// Where one more instance of a request would go, and why; or why nowhere.
import type { Arguments } from '../../model/calls.js';
import { within } from '../../model/errors.js';
import type { Question } from '../../model/request.js';
import type { Explanation, WeigherScore } from '../../model/results.js';
import type { Core } from '../core.js';
import type { Stops } from '../funnel.js';
import { NearMisses } from '../near-misses.js';
import { NO_HOST, type Ranking } from '../ranking/ranking.js';
import { reasonFor } from '../refusal.js';
import type { Scanner } from '../scans/scanner.js';
import type { Shortlist } from '../shortlist.js';
import type { Work } from '../work.js';
import { shortlistOf } from './place.js';
import { scanForQuestion } from './scan-ahead.js';
import { checkIds, wishOf } from './terms.js';

const DEFAULT_HOSTS = 5;
const HOSTS_PER_SLICE = 1024;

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
  yield* scanForQuestion(scanner, () => surveyed(shortlistAbout(core, request)).plan.surveys());

  let shortlist: Shortlist;
  let stops: Stops | undefined;
  let misses: NearMisses | undefined;
  // An edit can replace the plan and undo the progress, so after enough slices the rest is done at once.
  for (let slices = (2 * core.hosts.end) / HOSTS_PER_SLICE; ; slices--) {
    shortlist = surveyed(shortlistAbout(core, request));
    const { plan } = shortlist;
    plan.catchUp();
    if (misses?.plan !== plan) misses = undefined;
    if (stops?.plan !== plan) stops = core.funnels.stopsForQuestion(plan, core.hosts);
    const { sweep, counts } = stops;
    if (slices <= 1) break;
    if (sweep.advance(HOSTS_PER_SLICE)) {
      if (counts.at(-1)! > 0) break;
      if ((misses ??= new NearMisses(plan, core.hosts)).sweep.advance(HOSTS_PER_SLICE)) break;
    }
    yield;
  }

  const filters = core.funnels.of(shortlist, stops);
  const passed = filters.at(-1)!.end;
  const { warnings } = shortlist;
  return {
    candidates: filters.findLast(({ name }) => name.startsWith('resources:'))!.end,
    passed,
    filters,
    hosts: bestHosts(core, shortlist, limit),
    ...(passed === 0 && {
      reason: reasonFor(core, shortlist, filters, 1),
      nearest_misses: (misses ?? new NearMisses(shortlist.plan, core.hosts)).nearest(shortlist, limit),
    }),
    ...(warnings.length > 0 && { warnings: [...warnings] }),
  };
}

/** Every host will be asked, so the costly steps are worth their surveys. */
function surveyed(shortlist: Shortlist): Shortlist {
  for (const step of shortlist.plan.usage) if (step.manner.costly) step.useSurvey();
  return shortlist;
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
