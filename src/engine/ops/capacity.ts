// How many more such instances could be placed now, one request after another, until the first refusal.
import { eachBit } from '../../fleet/bitmap.js';
import type { Arguments, Result } from '../../model/ops.js';
import { compareText } from '../../model/values.js';
import type { Core, Workers } from '../core.js';
import { NO_HOST } from '../../scheduler/ranking/ranking.js';
import { roomScan } from '../../scheduler/room-scan.js';
import type { CachedScan } from '../../scheduler/feasibility/cached-scan.js';
import type { Candidates } from '../../scheduler/candidates.js';
import { hardGroupOf, Tally } from '../../scheduler/diagnosis/tally.js';
import type { Work } from '../../scheduler/work.js';
import { candidatesAbout } from './explain.js';
import { scanAhead } from '../../scheduler/scan-ahead.js';

export function* capacity(
  core: Core,
  { request }: Arguments<'capacity'>,
  { scanner }: Workers,
): Work<Result<'capacity'>> {
  let rooms: CachedScan | undefined;
  yield* scanAhead(scanner, 'background', () => {
    const candidates = candidatesAbout(core, request);
    return [...candidates.compiled.requestClass.scans(), (rooms = roomScan(candidates, request, rooms))];
  });

  const candidates = candidatesAbout(core, request);
  const { compiled, cycleSteps, warnings } = candidates;
  rooms = roomScan(candidates, request, rooms);
  compiled.requestClass.catchUp();
  rooms.catchUp();

  const group = hardGroupOf(candidates);
  const spread = group && candidates.cycle.spread;
  const isReachable =
    group?.policy === 'affinity' && spread!.occupiedCount === 0 ? inFirstDomain(core, candidates) : undefined;
  const total = new Tally(candidates, 'now');
  const zones = new Map<string, Tally>();
  const aggregates = new Map<string, Tally>();
  const sums: { room: number; tallies: Tally[] }[] = [];
  const tallyIn = (tallies: Map<string, Tally>, name: string) =>
    tallies.get(name) ?? tallies.set(name, new Tally(candidates, 'now')).get(name)!;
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
  eachBit(compiled.requestClass.eligible.bits, (row) => {
    const sum = alike(row);
    if (answers[row] === 0 || isReachable?.(row) === false) return;
    if (cycleSteps.length > 0 && !cycleSteps.every(({ check }) => check.passes(row))) return;
    // Only a group or a sharing provider makes one host's room depend on another's.
    if (group || compiled.providerFit) for (const tally of sum.tallies) tally.add(row, answers[row]!);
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

/** An affinity group with no members is bound to wherever its first one would go. */
function inFirstDomain(core: Core, candidates: Candidates): (row: number) => boolean {
  candidates.compiled.catchUp();
  const first = candidates.rank().next();
  const domains = core.state.domainsOf(candidates.cycle.group!);
  return (row) => first !== NO_HOST && (domains ? domains.of(row) === domains.of(first) : row === first);
}

function breakdown(tallies: Map<string, Tally>): { name: string; fits: number }[] {
  return [...tallies]
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, { total }]) => ({ name, fits: Math.min(total, Number.MAX_SAFE_INTEGER) }));
}
