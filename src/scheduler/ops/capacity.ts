// How many more such instances could be placed now, one request after another, until the first refusal.
import { eachBit } from '../../fleet/bitmap.js';
import { spreadOf } from '../../fleet/spread.js';
import type { Arguments } from '../../model/calls.js';
import { compareText } from '../../model/primitives.js';
import type { Question } from '../../model/request.js';
import type { Result } from '../../model/results.js';
import type { Core } from '../core.js';
import { NO_HOST } from '../ranking/ranking.js';
import type { RoomAsk } from '../scans/room.js';
import type { Scanner } from '../scans/scanner.js';
import type { Survey } from '../scans/survey.js';
import type { Shortlist } from '../shortlist.js';
import { hardGroupOf, Tally } from '../tally.js';
import type { Work } from '../work.js';
import { shortlistAbout } from './explain.js';
import { scanForQuestion } from './scan-ahead.js';

/** Where guests must be tried one by one, a host's count stops here. */
const MOST_TRIED = 100_000;

export function* capacity(
  core: Core,
  { request }: Arguments<'capacity'>,
  scanner?: Scanner,
): Work<Result<'capacity'>> {
  let rooms: Survey | undefined;
  yield* scanForQuestion(scanner, () => {
    const shortlist = shortlistAbout(core, request);
    return [...shortlist.plan.sieve.surveys(), (rooms = roomSurvey(shortlist, request, rooms))];
  });

  const shortlist = shortlistAbout(core, request);
  const { plan, locals, warnings } = shortlist;
  rooms = roomSurvey(shortlist, request, rooms);
  plan.sieve.catchUp();
  rooms.catchUp();

  const group = hardGroupOf(shortlist);
  const spread = group && spreadOf(core.state, group, []);
  const isReachable =
    group?.policy === 'affinity' && spread!.occupiedCount === 0 ? inFirstDomain(core, shortlist) : undefined;
  const total = new Tally(shortlist, spread);
  const zones = new Map<string, Tally>();
  const aggregates = new Map<string, Tally>();
  const sums: { room: number; tallies: Tally[] }[] = [];
  const tallyIn = (tallies: Map<string, Tally>, name: string) =>
    tallies.get(name) ?? tallies.set(name, new Tally(shortlist, spread)).get(name)!;
  const alike = core.hosts.table.oncePerMembership(
    ({ zone = core.policy.default_availability_zone, aggregates: names }) => {
      const sum = {
        room: 0,
        tallies: [total, tallyIn(zones, zone), ...names.map((name) => tallyIn(aggregates, name))],
      };
      sums.push(sum);
      return sum;
    },
  );
  const { answers } = rooms;
  eachBit(plan.sieve.eligible, (row) => {
    const sum = alike(row);
    if (answers[row] === 0 || isReachable?.(row) === false) return;
    if (locals.length > 0 && !locals.every(({ check }) => check.passes(row))) return;
    // Only a group makes one host's room depend on another's.
    if (group) for (const tally of sum.tallies) tally.add(row, answers[row]!);
    else sum.room += answers[row]!;
  });
  for (const { room, tallies } of sums) for (const tally of tallies) tally.total += room;
  return {
    fits: Math.min(total.total, Number.MAX_SAFE_INTEGER),
    zones: breakdown(zones),
    aggregates: breakdown(aggregates),
    ...(warnings.length > 0 && { warnings: [...warnings] }),
  };
}

function roomSurvey({ plan, planner }: Shortlist, { hold_ms }: Question, begun: Survey | undefined): Survey {
  const { spec, hardware } = plan.guest;
  const filters = plan.usage.map(({ job }) => job);
  const most = hardware || filters.length > 0 ? MOST_TRIED : Number.MAX_SAFE_INTEGER;
  const plugin = filters.find((job) => job.plugin !== undefined)?.plugin;
  const ask: RoomAsk = { spec, hardware, filters, isHeld: hold_ms !== undefined, most };
  return planner.surveys.ofRoom({ kind: 'room', name: 'room', ask, plugin }, begun);
}

/** An affinity group with no members is bound to wherever its first one would go. */
function inFirstDomain(core: Core, shortlist: Shortlist): (row: number) => boolean {
  shortlist.plan.catchUp();
  const first = shortlist.rank().next();
  const domains = core.state.domainsOf(shortlist.situation.group!);
  return (row) => first !== NO_HOST && (domains ? domains.of(row) === domains.of(first) : row === first);
}

function breakdown(tallies: Map<string, Tally>): { name: string; fits: number }[] {
  return [...tallies]
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, { total }]) => ({ name, fits: Math.min(total, Number.MAX_SAFE_INTEGER) }));
}
