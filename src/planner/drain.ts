// Empties hosts. Each guest gets the host that `move` would give it, the hardest first. If that strands some, they go
// first in another try, and at last other guests are moved to make room for them.
import type { Claim } from '../model/records.js';
import { evict, nearestFits, waysToClear } from './eviction.js';
import { affinityDomains } from './moves.js';
import { hardestFirst, type Gang, type Reason, type Trial } from './trial.js';

const MOST_ORDERS = 4;

export interface DrainOptions {
  /** Hosts to use before any other. */
  readonly prefers?: (row: number) => boolean;
  /** Called with the share of the guests that have been tried. */
  readonly progress?: (share: number) => void;
}

/** Opens moves for the guests of the trial's closed hosts, and returns those that found no host. */
export function leave(trial: Trial, guests: readonly Claim[], options: DrainOptions = {}): Claim[] {
  const { scheduler, closed } = trial;
  const { prefers, progress } = options;
  const open = (gang: Gang) =>
    (prefers && trial.open(gang, reasons(trial, gang), prefers)) || trial.open(gang, reasons(trial, gang));
  const settledGroups = new Map<string, boolean>();
  /** One by one within the group's domain if all of them fit there, and otherwise all to another. */
  const openGroup = (claim: Claim) => {
    const gang = trial.gangOf(claim);
    const leaving = gang.filter(({ row, details }) => closed.has(row) && !details?.move);
    const oneByOne = () => leaving.every((each) => open([each]));
    return trial.atomically(oneByOne) || (gang.length > 1 && open(gang));
  };

  return guests.filter((claim, at) => {
    progress?.(at / guests.length);
    const underWay = claim.details?.move && scheduler.hosts.rows.get(claim.details.move.host)!;
    if (underWay !== undefined) {
      if (closed.has(underWay) || trial.movesLeft === 0) return true;
      trial.record([{ claim, to: underWay, purpose: 'drain' }]);
      return false;
    }
    if (affinityDomains(scheduler, claim)) {
      if (!settledGroups.has(claim.group!))
        settledGroups.set(claim.group!, !trial.deadline.isLate() && openGroup(claim));
      if (settledGroups.get(claim.group!)) return false;
    }
    return trial.deadline.isLate() || !open([claim]);
  });
}

/** The same with every means. Its moves are confirmed. */
export function drain(trial: Trial, options: DrainOptions = {}): void {
  const { ledger } = trial.scheduler.state;
  const stranded = leaveInBestOrder(trial, ledger.guestsOn([...trial.closed]).sort(hardestFirst), options);
  trial.confirm();

  // Room only gets scarcer, so what failed for one guest fails for its like.
  const hopeless = new Set<unknown>();
  for (const { instance } of stranded) {
    if (trial.movesLeft === 0 || trial.deadline.isLate()) return;
    const claim = ledger.get(instance)!;
    if (!trial.isMovable(claim) || !trial.closed.has(claim.row)) continue;
    const kind = kindOf(trial, claim);
    if (hopeless.has(kind)) continue;
    const gang = trial.gangOf(claim);
    if (!makeWay(trial, [claim]) && !(gang.length > 1 && makeWay(trial, gang))) hopeless.add(kind);
  }
}

/** Equal for guests that the hosts treat alike, or nearly: each member of a group is kept from only a few. */
function kindOf(trial: Trial, claim: Claim): unknown {
  const candidates = trial.candidates(claim);
  return candidates?.only || affinityDomains(trial.scheduler, claim)
    ? (claim.group ?? claim.instance)
    : candidates?.compiled;
}

function leaveInBestOrder(trial: Trial, guests: readonly Claim[], options: DrainOptions): Claim[] {
  const start = trial.mark();
  const attempt = (order: readonly Claim[]) => {
    trial.rollBack(start);
    return { order, stranded: leave(trial, order, options) };
  };
  let last = attempt(guests);
  let best = last;
  if (best.stranded.length === 0 || trial.movesLeft === 0 || trial.deadline.isLate()) return best.stranded;

  const planned = trial.steps.slice(start.steps);
  const tookTheirRoom = (claim: Claim) => {
    const steps = trial.candidates(claim)?.compiled.requestClass.described;
    return planned.some(({ moves }) => moves.some(({ to }) => steps?.every((step) => step.passes(to))));
  };
  const known = new Map<unknown, boolean>();
  const mayGain = (claim: Claim) => {
    const kind = trial.candidates(claim)?.compiled;
    if (!known.has(kind)) known.set(kind, tookTheirRoom(claim));
    return known.get(kind)! && trial.isMovable(claim);
  };
  for (let orders = 1; orders < MOST_ORDERS && !trial.deadline.isLate(); orders++) {
    const first = new Set(last.stranded.filter(mayGain));
    if (first.size === 0) break;
    last = attempt([...first, ...last.order.filter((claim) => !first.has(claim))]);
    if (last.stranded.length < best.stranded.length) best = last;
  }
  return best === last ? best.stranded : trial.deadline.regardless(() => attempt(best.order).stranded);
}

function reasons({ closed }: Trial, gang: Gang): (claim: Claim) => Reason {
  return ({ row }) =>
    closed.has(row)
      ? { purpose: 'drain' }
      : { purpose: 'keep_group', for: gang.find((each) => closed.has(each.row))!.instance };
}

/** Moves a gang, after moving other guests out of its way if it must. */
function makeWay(trial: Trial, gang: Gang): boolean {
  const { hosts } = trial.scheduler;
  const move = (where?: number) => trial.open(gang, reasons(trial, gang), where) && (trial.confirm(), true);
  if (move()) return true;
  const candidates = trial.candidates(gang[0]!, gang);
  if (candidates === undefined) return false;

  const reason = {
    purpose: 'make_room',
    for: gang.find(({ row }) => trial.closed.has(row))!.instance,
  } as const;
  const isOwn = (row: number) => gang.some((claim) => claim.row === row);
  const open = (candidates.only ?? hosts.inOrder()).filter((row) => !trial.closed.has(row) && !isOwn(row));
  const fitsOn = (row: number) => {
    const mark = trial.mark();
    const fits = trial.open(gang, reason, row);
    trial.rollBack(mark);
    return fits;
  };
  for (const { row, gangs } of waysToClear(
    trial,
    nearestFits(candidates, trial, open, () => 1),
    fitsOn,
  )) {
    const isMade = () => gangs.every((each) => evict(trial, each, reason)) && (trial.confirm(), move(row));
    if (trial.atomically(isMade)) return true;
  }
  return false;
}
