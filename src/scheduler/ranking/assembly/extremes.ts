// Nova normalises each weigher over the hosts that passed, so a request's first job is to find their extremes.
import {
  beginRequest,
  candidateAt,
  findTwo,
  found,
  HINT_BYTES,
  isCandidate,
  mask,
  withRoom,
} from './candidates';
import { followRequest } from './reference';
import { prepareSearch } from './search';
import { countTerms, FROM_ZERO, RAW, termAt } from './terms';
import { bestLane, firstBlock, firstHost, FLEET, highOf, highsIn, lanesAbove, lanesBelow } from './tree';
import { lanesIn, lowOf, lowsIn } from './tree';

let extreme: f64 = 0;
let extremeSlot: i32 = 0;

/** Raises `extreme` to the highest value of a candidate below a node. With the sign -1, lowers it to the lowest. */
function descend(column: usize, sign: f64, node: i32): void {
  const values = sign > 0 ? highsIn(column, node) : lowsIn(column, node);
  let lanes = lanesIn(mask, node);
  lanes = withRoom(node, lanes & (sign > 0 ? lanesAbove(values, extreme) : lanesBelow(values, extreme)));
  if (lanes == 0) return;
  // The most promising lane first, since it may rule out all the others.
  for (let lane = bestLane(values, lanes, sign); lanes != 0; lane = ctz(lanes)) {
    lanes &= ~(1 << lane);
    const value = highOf(values, lane);
    if (sign * value <= sign * extreme) continue;
    const entry = node * 32 + lane;
    if (node < firstBlock) descend(column, sign, entry + 1);
    else if (isCandidate(entry)) {
      extreme = value;
      extremeSlot = entry - firstHost;
    }
  }
}

/** Starts from the host that was the extreme for the last like request, which it nearly always still is. */
function extremeOf(column: usize, sign: f64, hint: i32): f64 {
  const address = mask - HINT_BYTES + (<usize>(hint << 2) % HINT_BYTES);
  extremeSlot = load<i32>(address);
  extreme = candidateAt(extremeSlot) ? highOf(column, firstHost + extremeSlot) : -sign * Infinity;
  descend(column, sign, 0);
  store<i32>(address, extremeSlot);
  return extreme;
}

/** Begins a request whose needs and first `terms` terms have been set. Returns whether it has a candidate. */
export function measure(eligible: usize, checksMore: bool, terms: i32): bool {
  beginRequest(eligible, checksMore);
  countTerms(terms);
  for (let index = 0; index < terms; index++) {
    const term = termAt(index);
    term.least = lowOf(term.values, FLEET);
    term.most = highOf(term.values, FLEET);
    if (term.scale != RAW && term.least != term.most) {
      term.most = extremeOf(term.values, 1, 2 * index);
      if (found == 0) return false;
      if (term.scale != FROM_ZERO) term.least = extremeOf(term.values, -1, 2 * index + 1);
    }
    term.low = term.scale == RAW || term.scale == FROM_ZERO ? 0 : term.least;
    term.range = term.scale == RAW ? 1 : term.most - term.low;
  }
  if (found < 2) findTwo(0);
  if (found == 0) return false;
  // A lone host is not weighed.
  if (found == 1)
    for (let index = 0; index < terms; index++) if (termAt(index).scale != RAW) termAt(index).range = 0;
  followRequest();
  prepareSearch();
  return true;
}
