// The candidates of the request in hand: the hosts in its mask that have room for it, and that pass its other checks.
// Those are costly, so they are asked only of a host that would change the answer, and only once.
import { FEW_LANES, firstBlock, firstHost, highOf, highsIn, lanesBelow, lanesIn, lowOf, slots } from './tree';

/** The request's other checks. */
declare function passes(slot: i32): bool;

/** A mask has room before it for 16 slots, where it remembers the extreme hosts of its last request. */
export const HINT_BYTES: usize = 64;

@unmanaged
class Need {
  amount!: f64;
  free!: usize;
}

export let mask: usize = 0;
/** How many hosts have been found to be candidates. */
export let found: i32 = 0;
let hasOtherChecks = false;
let needs: usize = 0;
let needCount: i32 = 0;
/** A word for each slot: `serial` if it is known to be a candidate, and `-serial` if it is known not to be. */
let verdicts: usize = 0;
let serial: i32 = 0;
/** A word for each 1,024 slots, which counts the visits to their blocks. */
let visits: usize = 0;

export function placeCandidates(
  needsAddress: usize,
  count: i32,
  verdictsAddress: usize,
  visitsAddress: usize,
): void {
  needs = needsAddress;
  verdicts = verdictsAddress;
  visits = visitsAddress;
  needCount = count;
}

function needAt(index: i32): Need {
  return changetype<Need>(needs + <usize>(index << 4));
}

/** A host has room if its value in the column `free` is at least `amount`. */
export function setNeed(index: i32, free: usize, amount: f64): void {
  needAt(index).free = free;
  needAt(index).amount = amount;
}

export function beginRequest(eligible: usize, checksMore: bool): void {
  mask = eligible;
  hasOtherChecks = checksMore;
  found = 0;
  if (++serial < i32.MAX_VALUE) return;
  memory.fill(verdicts, 0, <usize>(slots << 2));
  serial = 1;
}

/** Those of a node's `lanes` that have room, or may lead to a host that has. */
export function withRoom(node: i32, lanes: i32): i32 {
  if (node >= firstBlock) {
    const address = visits + <usize>(((node - firstBlock) >> 5) << 2);
    store<i32>(address, load<i32>(address) + 1);
  }
  for (let index = 0; index < needCount && lanes != 0; index++) {
    const need = needAt(index);
    if (need.amount == 0 || lowOf(need.free, node - 1) >= need.amount) continue;
    const free = highsIn(need.free, node);
    if (popcnt(lanes) > FEW_LANES) lanes &= ~lanesBelow(free, need.amount);
    else
      for (let left = lanes; left != 0; left &= left - 1)
        lanes &= ~(i32(highOf(free, ctz(left)) < need.amount) << ctz(left));
  }
  return lanes;
}

/** For a host that is in the mask and has room. */
export function isCandidate(entry: i32): bool {
  const address = verdicts + <usize>((entry - firstHost) << 2);
  const verdict = load<i32>(address);
  if (abs(verdict) == serial) return verdict > 0;
  const isOne = !hasOtherChecks || passes(entry - firstHost);
  store<i32>(address, isOne ? serial : -serial);
  found += i32(isOne);
  return isOne;
}

/** For any slot. */
export function candidateAt(slot: i32): bool {
  const entry = firstHost + slot;
  if (((lanesIn(mask, entry >> 5) >>> entry) & 1) == 0) return false;
  for (let index = 0; index < needCount; index++) {
    if (highOf(needAt(index).free, entry) < needAt(index).amount) return false;
  }
  return isCandidate(entry);
}

/** Looks below a node until two candidates are known. */
export function findTwo(node: i32): void {
  for (let lanes = withRoom(node, lanesIn(mask, node)); lanes != 0 && found < 2; lanes &= lanes - 1) {
    const entry = node * 32 + ctz(lanes);
    if (node >= firstBlock) isCandidate(entry);
    else findTwo(entry + 1);
  }
}
