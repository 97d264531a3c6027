// Frees space for more guests of one request. A host's level is how many of them it can take. Where that is plain
// arithmetic the model finds the moves. Pins, pages, devices and groups are then served host by host.
import type { Question } from '../model/request.js';
import type { Candidates } from '../scheduler/candidates.js';
import { resolveConstraints } from '../scheduler/compile/constraints.js';
import { hardGroupOf, Tally } from '../scheduler/diagnosis/tally.js';
import type { CachedScan } from '../scheduler/feasibility/cached-scan.js';
import { roomScan } from '../scheduler/room-scan.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { evict, nearestFits, waysToClear } from './eviction.js';
import { rearrange } from './rearrange.js';
import type { Gang, Trial } from './trial.js';

/** A host with large guests needs far fewer moves than its average guest suggests. */
const OPTIMISM = 8;

/** How many guests of a request fit, as `capacity` counts them. */
export class Room {
  private scan: CachedScan | undefined;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly request: Question,
  ) {}

  /** Good until the next change. */
  candidates(): Candidates {
    const { scheduler, request } = this;
    const candidates = scheduler.candidates(request, resolveConstraints(request, scheduler.policy));
    candidates.compiled.requestClass.catchUp();
    return candidates;
  }

  on(rows: readonly number[]): number {
    const candidates = this.candidates();
    const checks = [...candidates.requestClass.described, ...candidates.cycleSteps.map(({ check }) => check)];
    const scan = (this.scan = roomScan(candidates, this.request, this.scan));
    scan.catchUp();
    const tally = new Tally(candidates, 'now');
    for (const row of rows)
      if (scan.answers[row]! > 0 && checks.every((check) => check.passes(row)))
        tally.add(row, scan.answers[row]!);
    return Math.min(tally.total, Number.MAX_SAFE_INTEGER);
  }
}

/** It stops once `wanted` guests fit. */
export function makeRoom(trial: Trial, rows: readonly number[], room: Room, wanted: number): void {
  const before = room.on(rows);
  if (before >= wanted) return;
  const candidates = room.candidates();
  if (candidates.compiled.guest.hardware === undefined && !hardGroupOf(candidates))
    trial.atomically(() => (byArithmetic(trial, rows, room, wanted - before), room.on(rows) > before));
  while (hostByHost(trial, rows, room, wanted));
}

function byArithmetic(trial: Trial, rows: readonly number[], room: Room, more: number): void {
  const { resources } = room.candidates().compiled.guest.spec;
  const promising = new Set(nearestFits(room.candidates(), trial, rows, () => 1));
  const counted = rows.map((row) => room.on([row]));
  rearrange(trial, {
    purpose: 'make_room',
    rows,
    classes: Object.keys(resources),
    solve(search, effort) {
      const { dimensions, limit, used } = search.packing;
      const amounts = dimensions.map((name) => resources[name] ?? 0);
      const width = amounts.length;
      const fitsOn = (host: number) => {
        let fits = Infinity;
        for (let d = 0, at = host * width; d < width; d++, at++)
          if (amounts[d]! > 0) fits = Math.min(fits, Math.floor((limit[at]! - used[at]!) / amounts[d]!));
        return Math.max(0, fits);
      };
      // Where something else decides, a host keeps its level, and takes guests only if it has no room to lose.
      const isPlain = rows.map((row, host) => promising.has(row) && fitsOn(host) === counted[host]);
      search.aimAt({
        of: (host) => (isPlain[host] ? fitsOn(host) : 0),
        ceiling(host, level, d) {
          const all = limit[host * width + d]!;
          return isPlain[host] ? all - level * amounts[d]! : level + counted[host]! > 0 ? -1 : all;
        },
      });
      const wanted = search.total + more;
      search.fill(wanted, OPTIMISM);
      search.improve(effort, wanted);
      return wanted;
    },
  });
}

/** One pass over the hosts. Returns whether it gained anything. */
function hostByHost(trial: Trial, rows: readonly number[], room: Room, wanted: number): boolean {
  const before = room.on(rows);
  let total = before;
  if (total >= wanted || trial.movesLeft === 0) return false;
  const counted = new Map(rows.map((row) => [row, room.on([row])]));
  const nearest = nearestFits(room.candidates(), trial, rows, (row) => counted.get(row)! + 1);
  const cleared = new Set<number>();
  const ways = waysToClear(trial, nearest, (row) => room.on([row]) > counted.get(row)!, cleared);
  for (const { row, gangs } of ways) {
    const gainsWith = (mayTake: (to: number) => boolean) => () => {
      const move = (gang: Gang) => evict(trial, gang, { purpose: 'make_room' }, mayTake);
      return gangs.every(move) && (trial.confirm(), room.on(rows) > total);
    };
    const first = trial.steps.length;
    const hasNoRoomToLose = (to: number) => counted.get(to) === 0;
    if (
      !trial.atomically(gainsWith(hasNoRoomToLose)) &&
      !trial.atomically(gainsWith((to) => counted.has(to)))
    )
      continue;
    for (const each of [row, ...trial.steps.slice(first).flatMap(({ moves }) => moves.map(({ to }) => to))]) {
      counted.set(each, room.on([each]));
      cleared.add(each);
    }
    total = room.on(rows);
    if (total >= wanted || trial.movesLeft === 0) break;
  }
  return total > before;
}
