// Where one more instance of a request would go, and why; or why nowhere.
import { eachBit } from '../../fleet/bitmap.js';
import type { Arguments } from '../../model/ops.js';
import { within } from '../../model/errors.js';
import type { Question } from '../../model/request.js';
import type { Explanation, HostVerdict, WeighedHost } from '../../model/results.js';
import type { Preference } from '../../weighers/weigher.js';
import type { Core, Workers } from '../core.js';
import type { Stops } from '../../scheduler/diagnosis/funnel.js';
import { lacksOf, NearMisses } from '../../scheduler/diagnosis/near-misses.js';
import { NO_HOST, TIE, type Ranking } from '../../scheduler/ranking/ranking.js';
import { reasonFor } from '../../scheduler/diagnosis/refusal.js';
import type { Candidates } from '../../scheduler/candidates.js';
import type { Work } from '../../scheduler/work.js';
import { scanAhead } from '../../scheduler/scan-ahead.js';
import { rowCalled } from '../host-choice.js';
import { checkIds } from '../ids.js';
import { resolveConstraints } from '../../scheduler/compile/constraints.js';

const DEFAULT_HOSTS = 5;
const HOSTS_PER_SLICE = 1024;

export function candidatesAbout(core: Core, request: Question): Candidates {
  return within('request', () => {
    checkIds(request.instances ?? []);
    return core.candidates(request, resolveConstraints(request, core.policy));
  });
}

export function* explain(
  core: Core,
  { request, limit = DEFAULT_HOSTS, host }: Arguments<'explain'>,
  { scanner }: Workers,
): Work<Explanation> {
  yield* scanAhead(scanner, 'background', () => withScans(candidatesAbout(core, request)).compiled.scans());

  let candidates: Candidates;
  let stops: Stops | undefined;
  let misses: NearMisses | undefined;
  // An edit can have the request compiled again and undo the progress, so after enough slices the rest is done at once.
  for (let slices = (2 * core.hosts.end) / HOSTS_PER_SLICE; ; slices--) {
    candidates = withScans(candidatesAbout(core, request));
    const { compiled } = candidates;
    compiled.catchUp();
    if (misses?.compiled !== compiled) misses = undefined;
    if (stops?.compiled !== compiled) stops = core.funnels.stopsForQuestion(compiled, core.hosts);
    const { sweep, counts } = stops;
    if (slices <= 1) break;
    if (sweep.advance(HOSTS_PER_SLICE)) {
      if (counts.at(-1)! > 0) break;
      if ((misses ??= new NearMisses(compiled, core.hosts)).sweep.advance(HOSTS_PER_SLICE)) break;
    }
    yield;
  }

  const filters = core.funnels.of(candidates, stops);
  const passed = filters.at(-1)!.end;
  const { warnings } = candidates;
  return {
    candidates: filters.findLast(({ name }) => name.startsWith('resources:'))?.end ?? passed,
    passed,
    filters,
    hosts: bestHosts(core, candidates, limit),
    ...(host !== undefined && { host: verdictOn(core, candidates, rowCalled(core, host, 'host')) }),
    ...(passed === 0 && {
      reason: reasonFor(core, candidates, filters, 1),
      nearest_misses: (misses ?? new NearMisses(candidates.compiled, core.hosts)).nearest(candidates, limit),
    }),
    ...(warnings.length > 0 && { warnings: [...warnings] }),
  };
}

/** Every host will be asked, so the costly steps are worth a cached scan each. */
function withScans(candidates: Candidates): Candidates {
  for (const step of candidates.compiled.usage) if (step.filter.costly) step.useScan();
  return candidates;
}

function bestHosts(core: Core, candidates: Candidates, limit: number): WeighedHost[] {
  const ranking = candidates.rank();
  const weigh = scorer(core, candidates, ranking);
  const best: WeighedHost[] = [];
  for (let row: number; best.length < limit && (row = ranking.next()) !== NO_HOST;) best.push(weigh(row));
  return best;
}

function verdictOn(core: Core, candidates: Candidates, row: number): HostVerdict {
  const lacks = lacksOf(candidates, row);
  if (lacks.length > 0) return { host: core.hosts.names[row]!, verdict: 'stopped', lacks };
  const ranking = candidates.rank();
  const weigh = scorer(core, candidates, ranking);
  const winner = weigh(ranking.next());
  const asked = weigh(row);
  const loss = winner.weight - asked.weight > TIE ? 'outweighed' : 'tied';
  return { ...asked, verdict: asked.host === winner.host ? 'best' : loss, winner };
}

/** Makes a function that gives each weigher's score for a host that passes. */
function scorer(core: Core, candidates: Candidates, ranking: Ranking): (row: number) => WeighedHost {
  const { active } = candidates.compiler.ranker;
  const terms = [...active.ofHosts, ...candidates.preferences.filter((each) => canMatter(each, candidates))];
  return (row) => {
    const weighers = terms.map(({ weigher, raw }) => {
      const normalised = ranking.normalise(weigher, raw(row));
      const multiplier = active.multiplierOn(row, weigher);
      return {
        name: weigher.name,
        raw: raw(row),
        normalised,
        multiplier,
        score: multiplier * normalised || 0,
      };
    });
    return { host: core.hosts.names[row]!, weight: ranking.weightOf(row), weighers };
  };
}

/** A weigher of hosts' descriptions is left out where it would give every host that suits the request nothing. */
function canMatter({ weigher, raw, reads }: Preference, { requestClass }: Candidates): boolean {
  if (reads === 'usage') return true;
  let [least, most] = [weigher.scale === 'range' ? Infinity : 0, -Infinity];
  eachBit(requestClass.eligible.bits, (row) => {
    least = Math.min(least, raw(row));
    most = Math.max(most, raw(row));
  });
  return most > least;
}
