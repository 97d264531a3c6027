// Hosts lie in slots, 32 to a block. Above the blocks is a tree in which each node has 32 children.
//
// A node has 32 entries, its lanes: hosts in a block, and children higher up. Entry `e` is lane `e % 32` of node
// `e / 32`, and stands for node `e + 1`. So the root is node 0, and entry -1 stands for the whole fleet.
//
// A column has a float for each entry: a host's value, or the highest value below. The lowest values lie just before
// it. A slot with no host holds NaN, which both pass over.
// A mask has a word for each node, with a bit for each lane that is, or leads to, a host in the mask.

export const FLEET: i32 = -1;
export const NODE_BYTES: usize = 32 * 8;

/** So few lanes are quicker taken one by one, since a node's 32 values span four cache lines. */
export const FEW_LANES = 4;

export let firstBlock: i32 = 0;
/** The entry of slot 0. */
export let firstHost: i32 = 0;
export let slots: i32 = 0;
/** How far before a column its lowest values lie. */
export let lowsBefore: usize = 0;

export function shapeTree(blockNode: i32, slotCount: i32, lowsOffset: usize): void {
  firstBlock = blockNode;
  firstHost = blockNode * 32;
  slots = slotCount;
  lowsBefore = lowsOffset;
}

export function highOf(column: usize, entry: i32): f64 {
  return load<f64>(column + <usize>(entry << 3));
}

export function lowOf(column: usize, entry: i32): f64 {
  return highOf(entry < firstHost ? column - lowsBefore : column, entry);
}

export function highsIn(column: usize, node: i32): usize {
  return column + <usize>node * NODE_BYTES;
}

export function lowsIn(column: usize, node: i32): usize {
  return highsIn(node < firstBlock ? column - lowsBefore : column, node);
}

export function lanesIn(mask: usize, node: i32): i32 {
  return load<i32>(mask + <usize>(node << 2));
}

/** Two pairs of comparisons as four bits. */
function bitsOf(first: v128, second: v128): i32 {
  return i32x4.bitmask(i32x4.shuffle(first, second, 0, 2, 4, 6));
}

/** A bit for each of 32 values that is less than `bar`. */
export function lanesBelow(values: usize, bar: f64): i32 {
  const bars = f64x2.splat(bar);
  let lanes = 0;
  for (let lane = 0; lane < 32; lane += 8, values += 64) {
    const first = bitsOf(f64x2.lt(v128.load(values), bars), f64x2.lt(v128.load(values, 16), bars));
    const second = bitsOf(f64x2.lt(v128.load(values, 32), bars), f64x2.lt(v128.load(values, 48), bars));
    lanes |= (first | (second << 4)) << lane;
  }
  return lanes;
}

/** A bit for each of 32 values that is more than `bar`. */
export function lanesAbove(values: usize, bar: f64): i32 {
  const bars = f64x2.splat(bar);
  let lanes = 0;
  for (let lane = 0; lane < 32; lane += 8, values += 64) {
    const first = bitsOf(f64x2.gt(v128.load(values), bars), f64x2.gt(v128.load(values, 16), bars));
    const second = bitsOf(f64x2.gt(v128.load(values, 32), bars), f64x2.gt(v128.load(values, 48), bars));
    lanes |= (first | (second << 4)) << lane;
  }
  return lanes;
}

/** Of these lanes, the first whose value times `sign` is highest. */
export function bestLane(values: usize, lanes: i32, sign: f64): i32 {
  let best = ctz(lanes);
  let top = sign * highOf(values, best);
  for (lanes &= lanes - 1; lanes != 0; lanes &= lanes - 1) {
    const value = sign * highOf(values, ctz(lanes));
    best = select<i32>(ctz(lanes), best, value > top);
    top = select<f64>(value, top, value > top);
  }
  return best;
}

/** The highest of 32 values each times `sign`, which is 1 or -1, and that times `sign` again. */
function extremeOf(values: usize, sign: f64): f64 {
  const signs = f64x2.splat(sign);
  let first = f64x2.splat(-Infinity);
  let second = first;
  for (const end = values + NODE_BYTES; values < end; values += 32) {
    // `pmax` keeps its first argument if the other is NaN.
    first = f64x2.pmax(first, f64x2.mul(signs, v128.load(values)));
    second = f64x2.pmax(second, f64x2.mul(signs, v128.load(values, 16)));
  }
  first = f64x2.pmax(first, second);
  return sign * f64x2.extract_lane(f64x2.pmax(first, f64x2.shuffle(first, first, 1, 0)), 0);
}

/** Carries a change up through the highest values or, with the sign -1, the lowest. It seldom goes far. */
function carry(column: usize, summaries: usize, sign: f64, entry: i32, before: f64, after: f64): void {
  for (let values = column; entry != FLEET; values = summaries) {
    const node = entry >> 5;
    entry = node - 1;
    const summary = highOf(summaries, entry);
    if (!(sign * after > sign * summary)) {
      if (before != summary) return;
      after = extremeOf(highsIn(values, node), sign);
      if (after == summary) return;
    }
    store<f64>(summaries + <usize>(entry << 3), after);
    before = summary;
  }
}

export function put(column: usize, slot: i32, value: f64): void {
  const entry = firstHost + slot;
  const before = highOf(column, entry);
  if (before == value) return;
  store<f64>(column + <usize>(entry << 3), value);
  carry(column, column, 1, entry, before, value);
  carry(column, column - lowsBefore, -1, entry, before, value);
}

/** Works out the summaries above the slots from `start` up to `end`, which are whole blocks. */
export function summarise(column: usize, start: i32, end: i32): void {
  for (let first = firstHost + start, last = firstHost + end - 1; first != FLEET;) {
    for (let node = first >> 5; node <= last >> 5; node++) {
      store<f64>(column + <usize>((node - 1) << 3), extremeOf(highsIn(column, node), 1));
      store<f64>(column - lowsBefore + <usize>((node - 1) << 3), extremeOf(lowsIn(column, node), -1));
    }
    first = (first >> 5) - 1;
    last = (last >> 5) - 1;
  }
}

/** Sets a node's word, and the bits that lead to it. */
function putLanes(mask: usize, node: i32, lanes: i32): void {
  const before = lanesIn(mask, node);
  store<i32>(mask + <usize>(node << 2), lanes);
  if (node > 0 && (before == 0) != (lanes == 0)) putEntry(mask, node - 1, lanes != 0);
}

function putEntry(mask: usize, entry: i32, isSet: bool): void {
  putLanes(mask, entry >> 5, (lanesIn(mask, entry >> 5) & ~(1 << entry)) | (i32(isSet) << entry));
}

export function putBit(mask: usize, slot: i32, isSet: bool): void {
  putEntry(mask, firstHost + slot, isSet);
}

/** Fills whole blocks of a mask from a bitmap of rows. `rowOfSlot` is an array of words. */
export function gather(mask: usize, bitmap: usize, rowOfSlot: usize, start: i32, end: i32): void {
  for (let slot = start; slot < end; slot += 32) {
    let lanes = 0;
    for (let lane = 0; lane < 32; lane++) {
      const row = lanesIn(rowOfSlot, slot + lane);
      lanes |= ((lanesIn(bitmap, row >> 5) >>> row) & 1) << lane;
    }
    putLanes(mask, firstBlock + (slot >> 5), lanes);
  }
}
