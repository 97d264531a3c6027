// Finds the best candidate by branch and bound, and gives exactly the answer that weighing every host would.
//
// A node's 32 lanes are first estimated together, with multiplications in place of the weight's divisions. An estimate
// may only rule a lane out, and only if it falls short by more than `margin`, which covers all rounding. A lane that is
// left is then judged by `weightOf`, which is the weight itself for a host and an exact bound higher up.
import { candidateAt, isCandidate, mask, withRoom } from './candidates';
import { reference } from './reference';
import { activeAt, activeCount, listActive, Term, termCount, weightOf } from './terms';
import {
  bestLane,
  FEW_LANES,
  firstBlock,
  firstHost,
  FLEET,
  highOf,
  highsIn,
  lanesBelow,
  lanesIn,
  lowOf,
} from './tree';
import { lowsIn, NODE_BYTES } from './tree';

/** Hosts within this of the highest weight are tied, and the one registered first wins. */
const TIE: f64 = 1e-9;
/** For each term, 32 times the rounding error of one operation, as a share of the largest number summed. */
const PRECISION: f64 = 1.0 / <f64>((<u64>1) << 48);
/** A node's estimates, for each level of a tree of up to 2^30 hosts. */
export const ESTIMATE_BYTES: usize = 6 * NODE_BYTES;

let ranks: usize = 0;
let estimates: usize = 0;
let tied: usize = 0;

/** What to add to an estimate to make it a bound. */
let allowance: f64 = 0;
let best: f64 = 0;
let winner: i32 = 0;
let winnerRank: f64 = 0;
let winnerWeight: f64 = 0;
let mustRepeat = false;
/** While tied hosts are being listed, how many there are so far; otherwise -1. */
let listed: i32 = -1;

export function placeSearch(rankColumn: usize, estimatesAddress: usize, tiedAddress: usize): void {
  ranks = rankColumn;
  estimates = estimatesAddress;
  tied = tiedAddress;
}

function slopeOf(term: Term): f64 {
  return term.range == 0 ? 0 : 1 / term.range;
}

function largestIn(column: usize): f64 {
  return max(abs(highOf(column, FLEET)), abs(lowOf(column, FLEET)));
}

export function prepareSearch(): void {
  let constant: f64 = 0;
  let magnitude: f64 = 0;
  listActive();
  for (let index = 0; index < activeCount; index++) {
    const term = activeAt(index);
    const slope = slopeOf(term);
    if (term.multipliers == 0) constant -= term.multiplier * slope * term.low;
    const multiplier = term.multipliers == 0 ? abs(term.multiplier) : largestIn(term.multipliers);
    magnitude +=
      multiplier * ((slope + term.referenceSlope) * largestIn(term.values) + slope * abs(term.low));
  }
  const margin = PRECISION * <f64>termCount * magnitude;
  // If anything overflows, no estimate is less than NaN, so none rules a lane out.
  allowance = isFinite(margin * magnitude) ? constant + margin : NaN;
}

/** `sums` becomes `start + factor × values`, lane by lane. */
function addScaled(sums: usize, start: usize, values: usize, factor: f64): void {
  const factors = f64x2.splat(factor);
  for (const end = sums + NODE_BYTES; sums < end; sums += 64, start += 64, values += 64) {
    v128.store(sums, f64x2.add(v128.load(start), f64x2.mul(factors, v128.load(values))));
    v128.store(sums, f64x2.add(v128.load(start, 16), f64x2.mul(factors, v128.load(values, 16))), 16);
    v128.store(sums, f64x2.add(v128.load(start, 32), f64x2.mul(factors, v128.load(values, 32))), 32);
    v128.store(sums, f64x2.add(v128.load(start, 48), f64x2.mul(factors, v128.load(values, 48))), 48);
  }
}

/** The same for a term whose multiplier differs by host: it adds the most that multiplier × (slope × value - shift) can be. */
function addProducts(sums: usize, start: usize, term: Term, node: i32, slope: f64, shift: f64): void {
  const slopes = f64x2.splat(slope);
  const shifts = f64x2.splat(shift);
  for (let at: usize = 0; at < NODE_BYTES; at += 16) {
    const one = f64x2.sub(f64x2.mul(slopes, v128.load(highsIn(term.values, node) + at)), shifts);
    const other = f64x2.sub(f64x2.mul(slopes, v128.load(lowsIn(term.values, node) + at)), shifts);
    const high = v128.load(highsIn(term.multipliers, node) + at);
    const low = v128.load(lowsIn(term.multipliers, node) + at);
    const most = f64x2.pmax(
      f64x2.pmax(f64x2.mul(high, one), f64x2.mul(high, other)),
      f64x2.pmax(f64x2.mul(low, one), f64x2.mul(low, other)),
    );
    v128.store(sums + at, f64x2.add(v128.load(start + at), most));
  }
}

/** Returns where the estimates are: the reference's values, plus what each term adds beyond its share of those. */
function estimate(node: i32, sums: usize): usize {
  let start = highsIn(reference, node);
  for (let index = 0; index < activeCount; index++) {
    const term = activeAt(index);
    if (term.multipliers != 0) addProducts(sums, start, term, node, term.slope, slopeOf(term) * term.low);
    else {
      const factor = term.multiplier * term.slope;
      addScaled(sums, start, factor > 0 ? highsIn(term.values, node) : lowsIn(term.values, node), factor);
    }
    start = sums;
  }
  return start;
}

/**
 * No host below the node weighs more than `bound`. `extra` is the most by which one is estimated above its value in the
 * reference column.
 */
function search(node: i32, sums: usize, bound: f64, extra: f64): void {
  const references = highsIn(reference, node);
  let lanes = withRoom(node, lanesIn(mask, node) & ~lanesBelow(references, best - TIE - allowance - extra));
  if (node >= firstBlock && popcnt(lanes) <= FEW_LANES) {
    for (; lanes != 0; lanes &= lanes - 1) visit(node * 32 + ctz(lanes), sums, bound, 0);
    return;
  }
  if (lanes == 0) return;
  const values = estimate(node, sums);
  lanes &= ~lanesBelow(values, best - TIE - allowance);
  if (lanes == 0) return;
  // The most promising lane first, since it may rule out all the others.
  for (let lane = bestLane(values, lanes, 1); lanes != 0; lane = ctz(lanes)) {
    lanes &= ~(1 << lane);
    const value = highOf(values, lane);
    if (!(value < best - TIE - allowance))
      visit(node * 32 + lane, sums, bound, value - highOf(references, lane));
  }
}

function visit(entry: i32, sums: usize, bound: f64, extra: f64): void {
  // What cannot beat the best matters only as an earlier host within a tie. So a thousand like hosts cost as one.
  if (bound <= best && lowOf(ranks, entry) >= winnerRank) return;
  const weight = weightOf(entry);
  if (weight <= best && (weight < best - TIE || lowOf(ranks, entry) >= winnerRank)) return;
  if (entry < firstHost) search(entry + 1, sums + NODE_BYTES, weight, extra);
  else if (isCandidate(entry)) consider(entry, weight);
}

function consider(entry: i32, weight: f64): void {
  if (listed >= 0) {
    store<i32>(tied + <usize>(listed++ << 2), entry - firstHost);
    return;
  }
  if (weight > best) {
    if (winnerWeight < weight - TIE) {
      // The winner so far has dropped out of the tie. If the old best has not, a host that was passed over may be in it.
      mustRepeat = mustRepeat || best >= weight - TIE;
      winnerRank = Infinity;
    }
    best = weight;
  }
  if (highOf(ranks, entry) >= winnerRank) return;
  winner = entry - firstHost;
  winnerRank = highOf(ranks, entry);
  winnerWeight = weight;
}

/** The slot of the first candidate among those tied for best, or -1 if none is left. */
export function findBest(): i32 {
  best = -Infinity;
  do {
    mustRepeat = false;
    winner = -1;
    winnerRank = Infinity;
    winnerWeight = -Infinity;
    search(0, estimates, Infinity, Infinity);
  } while (mustRepeat);
  return winner;
}

export function weightAt(slot: i32): f64 {
  return weightOf(firstHost + slot);
}

/** After `findBest`. */
export function isTied(slot: i32): bool {
  return candidateAt(slot) && weightAt(slot) >= best - TIE;
}

/** After `findBest`: writes out the slots of all the tied candidates, and returns how many they are. */
export function listTied(): i32 {
  listed = 0;
  winnerRank = Infinity;
  search(0, estimates, Infinity, Infinity);
  const count = listed;
  listed = -1;
  return count;
}
