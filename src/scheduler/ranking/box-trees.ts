// k-d trees over hosts' points. Their shape decides only how much a search can skip: whatever the shape, each
// node's box is exactly the maximum of the points below it.
//
// Searches and updates wait on memory far more than they compute. So all the trees share a few flat arrays:
// siblings lie side by side, a leaf's points are on one page, and a host's point is nowhere else.
import { keep } from '../../fleet/prefetch.js';
import type { PointLayout } from './points.js';
import { split } from './split.js';

const PAGE_ROWS = 16;
const END = -1;
/** The parent of a root. */
const NO_NODE = 0;
const LEAF_BUILT = 8;
const LEAF_MOST = 12;
/** A subtree is rebuilt when one side has this share of its leaves, and has doubled to pay for the work. */
const LOPSIDED = 0.85;

// A node's tally, which is read only when a leaf comes or goes.
const LEAVES = 0;
const LEAVES_BUILT = 1;

const pageAt = (place: number) => (place / PAGE_ROWS) | 0;

function doubled<A extends Float64Array | Int32Array>(array: A): A {
  const larger = new (array.constructor as new (length: number) => A)(array.length * 2);
  larger.set(array);
  return larger;
}

/** Hosts on their way into a tree: `order` lists their places in `rows` and `points`. */
interface Loose {
  readonly rows: readonly number[];
  readonly points: Float64Array;
  readonly order: number[];
}

export class BoxTrees {
  boxes: Float64Array;
  /** An inner node's left child, which the right one follows. For a leaf, the complement (`~`) of its first place. */
  children: Int32Array;
  /** At each place, a host and its point. A negative row follows the last one of a leaf. */
  pageRows: Int32Array;
  pagePoints: Float64Array;
  /** Where each host is in `pageRows`. */
  readonly placeOf: Int32Array;
  private parents: Int32Array;
  /** Each inner node's `Cut`. */
  private cutSlots: Int32Array;
  private cutValues: Float64Array;
  private cutRanks: Float64Array;
  private tallies: Int32Array;
  private leafOfPage: Int32Array;
  private sizeOfPage: Int32Array;
  private nodesEnd = 2;
  private pagesEnd = 0;
  private readonly sparePairs: number[] = [];
  private readonly sparePages: number[] = [];
  private readonly stride: number;
  private readonly allSlots: number;

  /** It has room for about `hosts` at first, and their rows must be below `rows`. */
  constructor(
    readonly layout: PointLayout,
    hosts: number,
    rows: number,
  ) {
    const stride = (this.stride = layout.stride);
    const pages = 2 + (hosts >> 2);
    const nodes = 2 * pages;
    this.allSlots = (1 << stride) - 1;
    this.boxes = new Float64Array(nodes * stride);
    this.children = new Int32Array(nodes);
    this.parents = new Int32Array(nodes);
    this.cutSlots = new Int32Array(nodes);
    this.cutValues = new Float64Array(nodes);
    this.cutRanks = new Float64Array(nodes);
    this.tallies = new Int32Array(2 * nodes);
    this.pageRows = new Int32Array(pages * PAGE_ROWS);
    this.pagePoints = new Float64Array(pages * PAGE_ROWS * stride);
    this.leafOfPage = new Int32Array(pages);
    this.sizeOfPage = new Int32Array(pages);
    this.placeOf = new Int32Array(rows);
  }

  /** Makes a tree of these hosts, whose points are in the same order, and returns its root. */
  plant(rows: readonly number[], points: Float64Array): number {
    const root = this.newPair();
    this.build(root, { rows, points, order: rows.map((_, at) => at) }, 0, rows.length);
    return root;
  }

  insert(root: number, row: number, point: Float64Array): void {
    const { children, cutSlots, cutValues, parents } = this;
    let node = root;
    for (let child; (child = children[node]!) > 0;) {
      const gap = point[cutSlots[node]!]! - cutValues[node]!;
      if (gap === 0) node = child + Number(point[this.layout.rankSlot]! >= this.cutRanks[node]!);
      else node = child + Number(gap > 0);
    }
    const page = pageAt(~children[node]!);
    this.putOnPage(page, row, point, 0);
    let above = node;
    while (above !== NO_NODE && this.widen(above, point)) above = parents[above]!;
    if (this.sizeOfPage[page]! > LEAF_MOST) this.rebuild(this.mostLopsidedOver(node));
  }

  remove(row: number): void {
    const { pageRows, pagePoints, boxes, stride } = this;
    const place = this.placeOf[row]!;
    const page = pageAt(place);
    const leaf = this.leafOfPage[page]!;
    const size = --this.sizeOfPage[page]!;
    const last = page * PAGE_ROWS + size;

    // Only the slots in which this host was the maximum can shrink.
    let slots = 0;
    for (let slot = 0; slot < stride; slot++) {
      slots |= Number(pagePoints[place * stride + slot] === boxes[leaf * stride + slot]) << slot;
      pagePoints[place * stride + slot] = pagePoints[last * stride + slot]!;
    }
    this.placeOf[(pageRows[place] = pageRows[last]!)] = place;
    pageRows[last] = END;

    const parent = this.parents[leaf]!;
    if (parent !== NO_NODE && size === 0) return this.prune(leaf);
    this.fitUpFrom(leaf, slots);
    const sibling = parent === NO_NODE ? 1 : this.children[leaf ^ 1]!;
    if (sibling <= 0 && size + this.sizeOfPage[pageAt(~sibling)]! <= LEAF_BUILT / 2) this.rebuild(parent);
  }

  /** Draws into the cache what removing these hosts will read. */
  prefetch(rows: readonly number[]): void {
    const { stride, pageRows, pagePoints, boxes } = this;
    let sum = 0;
    for (let each = 0; each < rows.length; each++) {
      const page = pageAt(this.placeOf[rows[each]!]!);
      const first = page * PAGE_ROWS * stride;
      sum += pageRows[page * PAGE_ROWS]! + boxes[this.leafOfPage[page]! * stride]!;
      for (let at = 0; at < LEAF_BUILT * stride; at += 8) sum += pagePoints[first + at]!;
    }
    keep(sum);
  }

  /** Gives every host under a node a new value in one slot. */
  rework(node: number, slot: number, valueOf: (points: Float64Array, at: number) => number): void {
    const { stride, pageRows, pagePoints } = this;
    const child = this.children[node]!;
    if (child > 0) {
      this.rework(child, slot, valueOf);
      this.rework(child + 1, slot, valueOf);
    } else {
      for (let place = ~child; pageRows[place] !== END; place++)
        pagePoints[place * stride + slot] = valueOf(pagePoints, place * stride);
    }
    this.fit(node, 1 << slot);
  }

  private putOnPage(page: number, row: number, points: Float64Array, at: number): void {
    const { pageRows, pagePoints, stride } = this;
    const place = page * PAGE_ROWS + this.sizeOfPage[page]!++;
    for (let slot = 0; slot < stride; slot++) pagePoints[place * stride + slot] = points[at + slot]!;
    pageRows[place] = row;
    pageRows[place + 1] = END;
    this.placeOf[row] = place;
  }

  /** What to rebuild because this leaf is full: the highest subtree that has outgrown its cut, or the leaf. */
  private mostLopsidedOver(leaf: number): number {
    const { tallies, parents } = this;
    let highest = leaf;
    for (let node = leaf; parents[node] !== NO_NODE; node = parents[node]!) {
      const leaves = tallies[2 * node + LEAVES]!;
      const isOutgrown = leaves > 2 * tallies[2 * node + LEAVES_BUILT]!;
      if (isOutgrown && leaves > LOPSIDED * tallies[2 * parents[node]! + LEAVES]!) highest = parents[node]!;
    }
    return highest;
  }

  /** Moves an empty leaf's sibling up into their parent. */
  private prune(leaf: number): void {
    const { stride, children } = this;
    const parent = this.parents[leaf]!;
    const sibling = leaf ^ 1;
    this.sparePages.push(pageAt(~children[leaf]!));
    this.sparePairs.push(children[parent]!);
    this.cutSlots[parent] = this.cutSlots[sibling]!;
    this.cutValues[parent] = this.cutValues[sibling]!;
    this.cutRanks[parent] = this.cutRanks[sibling]!;
    this.tallies.copyWithin(2 * parent, 2 * sibling, 2 * sibling + 2);
    this.boxes.copyWithin(parent * stride, sibling * stride, (sibling + 1) * stride);
    this.link(parent, children[sibling]!);
    this.countLeavesOver(parent, -1);
    this.fitUpFrom(this.parents[parent]!, this.allSlots);
  }

  private countLeavesOver(node: number, more: number): void {
    while ((node = this.parents[node]!) !== NO_NODE) this.tallies[2 * node + LEAVES]! += more;
  }

  private link(node: number, child: number): void {
    this.children[node] = child;
    if (child > 0) this.parents[child] = this.parents[child + 1] = node;
    else this.leafOfPage[pageAt(~child)] = node;
  }

  private rebuild(node: number): void {
    const { stride, pagePoints, placeOf } = this;
    const before = this.tallies[2 * node + LEAVES]!;
    const rows: number[] = [];
    this.dismantle(node, rows);
    const points = new Float64Array(rows.length * stride);
    for (let at = 0; at < rows.length; at++) {
      const from = placeOf[rows[at]!]! * stride;
      for (let slot = 0; slot < stride; slot++) points[at * stride + slot] = pagePoints[from + slot]!;
    }
    this.build(node, { rows, points, order: rows.map((_, at) => at) }, 0, rows.length);
    this.countLeavesOver(node, this.tallies[2 * node + LEAVES]! - before);
  }

  private dismantle(node: number, rows: number[]): void {
    const child = this.children[node]!;
    if (child > 0) {
      this.sparePairs.push(child);
      this.dismantle(child, rows);
      return this.dismantle(child + 1, rows);
    }
    this.sparePages.push(pageAt(~child));
    for (let place = ~child; this.pageRows[place] !== END; place++) rows.push(this.pageRows[place]!);
  }

  /** Returns how many leaves it made. */
  private build(node: number, loose: Loose, from: number, to: number): number {
    const { rows, points, order } = loose;
    let leaves = 1;
    if (to - from <= LEAF_BUILT) {
      const page = this.sparePages.pop() ?? this.newPage();
      this.link(node, ~(page * PAGE_ROWS));
      this.pageRows[page * PAGE_ROWS] = END;
      this.sizeOfPage[page] = 0;
      for (let at = from; at < to; at++)
        this.putOnPage(page, rows[order[at]!]!, points, order[at]! * this.stride);
    } else {
      const { slot, value, rank, middle } = split(this.layout, points, order, from, to);
      this.cutSlots[node] = slot;
      this.cutValues[node] = value;
      this.cutRanks[node] = rank;
      const left = this.sparePairs.pop() ?? this.newPair();
      this.link(node, left);
      leaves = this.build(left, loose, from, middle) + this.build(left + 1, loose, middle, to);
    }
    this.tallies[2 * node + LEAVES] = this.tallies[2 * node + LEAVES_BUILT] = leaves;
    this.fit(node, this.allSlots);
    return leaves;
  }

  private fitUpFrom(node: number, slots: number): void {
    for (; node !== NO_NODE && slots !== 0; node = this.parents[node]!) slots = this.fit(node, slots);
  }

  /** Makes these slots of a node's box the maximum of what is below it. Returns the ones that changed. */
  private fit(node: number, slots: number): number {
    const { boxes, stride } = this;
    const child = this.children[node]!;
    const below = child > 0 ? boxes : this.pagePoints;
    const first = (child > 0 ? child : ~child) * stride;
    const end = first + (child > 0 ? 2 : this.sizeOfPage[pageAt(~child)]!) * stride;
    let changed = 0;
    for (; slots !== 0; slots &= slots - 1) {
      const slot = 31 - Math.clz32(slots & -slots);
      let most = -Infinity;
      for (let at = first + slot; at < end; at += stride) if (below[at]! > most) most = below[at]!;
      changed |= Number(boxes[node * stride + slot] !== most) << slot;
      boxes[node * stride + slot] = most;
    }
    return changed;
  }

  private widen(node: number, point: Float64Array): boolean {
    const { boxes, stride } = this;
    let changed = false;
    for (let slot = 0; slot < stride; slot++) {
      if (point[slot]! <= boxes[node * stride + slot]!) continue;
      boxes[node * stride + slot] = point[slot]!;
      changed = true;
    }
    return changed;
  }

  private newPair(): number {
    if (this.nodesEnd === this.children.length) {
      this.boxes = doubled(this.boxes);
      this.children = doubled(this.children);
      this.parents = doubled(this.parents);
      this.cutSlots = doubled(this.cutSlots);
      this.cutValues = doubled(this.cutValues);
      this.cutRanks = doubled(this.cutRanks);
      this.tallies = doubled(this.tallies);
    }
    return (this.nodesEnd += 2) - 2;
  }

  private newPage(): number {
    if (this.pagesEnd === this.leafOfPage.length) {
      this.leafOfPage = doubled(this.leafOfPage);
      this.sizeOfPage = doubled(this.sizeOfPage);
      this.pageRows = doubled(this.pageRows);
      this.pagePoints = doubled(this.pagePoints);
    }
    return this.pagesEnd++;
  }
}
