// A k-d tree over hosts' points. Its shape decides only how much a search can skip: whatever the shape, each
// node's box is exactly the maximum of the points below it.
//
// Searches wait on memory far more than they compute, so the tree lies in flat arrays: siblings side by side,
// and each leaf's points copied onto one page.
import type { Points } from './points.js';
import { split } from './split.js';

export const ROOT = 1;
export const PAGE_ROWS = 16;
/** Follows the last host on a page. */
export const END = -1;

const LEAF_BUILT = 8;
const LEAF_MOST = 12;
/** A subtree is rebuilt when one side has grown to this share of it, once enough inserts have paid for the work. */
const LOPSIDED = 0.85;

// The fields of a node's record, which only updates read. The first three are its `Cut`.
const SLOT = 0;
const VALUE = 1;
const RANK = 2;
const SIZE = 3;
const BUILT_SIZE = 4;
const INSERTS = 5;
const PARENT = 6;
const FIELDS = 8;

function doubled<A extends Float64Array | Int32Array>(array: A): A {
  const larger = new (array.constructor as new (length: number) => A)(array.length * 2);
  larger.set(array);
  return larger;
}

export class BoxTree {
  boxes: Float64Array;
  /** An inner node's left child, which the right one follows. For a leaf, the complement (`~`) of its page. */
  children: Int32Array;
  /** For each page, `PAGE_ROWS` hosts and their points. */
  pageRows: Int32Array;
  pagePoints: Float64Array;
  private records: Float64Array;
  private leafOfPage: Int32Array;
  private nodesEnd = ROOT + 1;
  private pagesEnd = 0;
  private readonly sparePairs: number[] = [];
  private readonly sparePages: number[] = [];

  constructor(
    readonly points: Points,
    rows: number[],
  ) {
    const pages = 2 + (rows.length >> 2);
    this.boxes = new Float64Array(2 * pages * points.stride);
    this.children = new Int32Array(2 * pages);
    this.records = new Float64Array(2 * pages * FIELDS);
    this.pageRows = new Int32Array(pages * PAGE_ROWS);
    this.pagePoints = new Float64Array(pages * PAGE_ROWS * points.stride);
    this.leafOfPage = new Int32Array(pages);
    this.build(ROOT, rows, 0, rows.length);
  }

  get size(): number {
    return this.sizeOf(ROOT);
  }

  insert(row: number): void {
    const { values, stride, rankSlot } = this.points;
    const { records, children } = this;
    const at = row * stride;
    let lopsided = 0;
    let node = ROOT;
    while (children[node]! > 0) {
      const record = node * FIELDS;
      const gap = values[at + (records[record + SLOT]! | 0)]! - records[record + VALUE]!;
      const goesLeft = gap < 0 || (gap === 0 && values[at + rankSlot]! < records[record + RANK]!);
      const child = children[node]! + (goesLeft ? 0 : 1);
      const size = ++records[record + SIZE]!;
      const childSize = records[child * FIELDS + SIZE]!;
      const isOutgrown = childSize > size * LOPSIDED && childSize > 2 * records[child * FIELDS + BUILT_SIZE]!;
      if (++records[record + INSERTS]! * 2 > size && isOutgrown) lopsided ||= node;
      node = child;
    }
    this.putOnPage(~children[node]!, records[node * FIELDS + SIZE]!++ | 0, row);
    let above = node;
    while (above >= ROOT && this.widen(above, at)) above = this.parentOf(above);
    if (lopsided || this.sizeOf(node) > LEAF_MOST) this.rebuild(lopsided || node);
  }

  remove(row: number): void {
    const { records, pageRows, pagePoints, boxes } = this;
    const { stride, pageOf } = this.points;
    const page = pageOf[row]!;
    let leaf = this.leafOfPage[page]!;
    for (let node = leaf; node >= ROOT; node = this.parentOf(node)) records[node * FIELDS + SIZE]!--;
    const last = page * PAGE_ROWS + this.sizeOf(leaf);
    let place = page * PAGE_ROWS;
    while (pageRows[place] !== row) place++;

    // Only the slots in which this host was the maximum can shrink.
    let slots = 0;
    for (let slot = 0; slot < stride; slot++) {
      if (pagePoints[place * stride + slot] === boxes[leaf * stride + slot]) slots |= 1 << slot;
      pagePoints[place * stride + slot] = pagePoints[last * stride + slot]!;
    }
    pageRows[place] = pageRows[last]!;
    pageRows[last] = END;
    if (leaf !== ROOT && this.sizeOf(leaf) === 0) {
      leaf = this.prune(leaf);
      return this.fitUpFrom(this.parentOf(leaf), this.allSlots);
    }
    this.fitUpFrom(leaf, slots);
    if (leaf !== ROOT && this.sizeOf(this.parentOf(leaf)) <= LEAF_BUILT / 2)
      this.rebuild(this.parentOf(leaf));
  }

  /** Reads what removing this host will begin with. The result means nothing. */
  peek(row: number): number {
    const { stride, pageOf } = this.points;
    const page = pageOf[row]!;
    const leaf = this.leafOfPage[page]!;
    let sum = this.pageRows[page * PAGE_ROWS]! + this.records[leaf * FIELDS]! + this.boxes[leaf * stride]!;
    for (let at = 0; at < LEAF_BUILT * stride; at += 8)
      sum += this.pagePoints[page * PAGE_ROWS * stride + at]!;
    return sum;
  }

  /** Gives every host a new value in one slot. */
  rework(slot: number, valueOf: (points: Float64Array, at: number) => number, node = ROOT): void {
    const { stride } = this.points;
    const child = this.children[node]!;
    if (child > 0) {
      this.rework(slot, valueOf, child);
      this.rework(slot, valueOf, child + 1);
    } else {
      for (let place = ~child * PAGE_ROWS; this.pageRows[place] !== END; place++) {
        const value = valueOf(this.pagePoints, place * stride);
        this.pagePoints[place * stride + slot] = this.points.values[this.pageRows[place]! * stride + slot] =
          value;
      }
    }
    this.fit(node, 1 << slot);
  }

  private get allSlots(): number {
    return (1 << this.points.stride) - 1;
  }

  private sizeOf(node: number): number {
    return this.records[node * FIELDS + SIZE]! | 0;
  }

  /** 0 for the root. */
  private parentOf(node: number): number {
    return this.records[node * FIELDS + PARENT]! | 0;
  }

  private putOnPage(page: number, index: number, row: number): void {
    const { values, stride, pageOf } = this.points;
    const { pageRows, pagePoints } = this;
    const place = page * PAGE_ROWS + index;
    for (let slot = 0; slot < stride; slot++)
      pagePoints[place * stride + slot] = values[row * stride + slot]!;
    pageRows[place] = row;
    pageRows[place + 1] = END;
    pageOf[row] = page;
  }

  /** Moves an empty leaf's sibling up into their parent, and returns that. */
  private prune(leaf: number): number {
    const { records, children, boxes } = this;
    const { stride } = this.points;
    const parent = this.parentOf(leaf);
    const sibling = leaf ^ 1;
    this.sparePages.push(~children[leaf]!);
    this.sparePairs.push(children[parent]!);
    records.copyWithin(parent * FIELDS, sibling * FIELDS, sibling * FIELDS + PARENT);
    boxes.copyWithin(parent * stride, sibling * stride, (sibling + 1) * stride);
    this.link(parent, children[sibling]!);
    return parent;
  }

  private link(node: number, child: number): void {
    this.children[node] = child;
    if (child > 0) this.records[child * FIELDS + PARENT] = this.records[(child + 1) * FIELDS + PARENT] = node;
    else this.leafOfPage[~child] = node;
  }

  private rebuild(node: number): void {
    const rows: number[] = [];
    this.dismantle(node, rows);
    this.build(node, rows, 0, rows.length);
  }

  private dismantle(node: number, rows: number[]): void {
    const child = this.children[node]!;
    if (child > 0) {
      this.sparePairs.push(child);
      this.dismantle(child, rows);
      return this.dismantle(child + 1, rows);
    }
    this.sparePages.push(~child);
    for (let place = ~child * PAGE_ROWS; this.pageRows[place] !== END; place++)
      rows.push(this.pageRows[place]!);
  }

  private build(node: number, rows: number[], from: number, to: number): void {
    const record = node * FIELDS;
    this.records[record + SIZE] = this.records[record + BUILT_SIZE] = to - from;
    this.records[record + INSERTS] = 0;
    if (to - from <= LEAF_BUILT) {
      const page = this.sparePages.pop() ?? this.newPage();
      this.link(node, ~page);
      this.pageRows[page * PAGE_ROWS] = END;
      for (let at = from; at < to; at++) this.putOnPage(page, at - from, rows[at]!);
    } else {
      const { slot, value, rank, middle } = split(this.points, rows, from, to);
      this.records[record + SLOT] = slot;
      this.records[record + VALUE] = value;
      this.records[record + RANK] = rank;
      const left = this.sparePairs.pop() ?? this.newPair();
      this.link(node, left);
      this.build(left, rows, from, middle);
      this.build(left + 1, rows, middle, to);
    }
    this.fit(node, this.allSlots);
  }

  private fitUpFrom(node: number, slots: number): void {
    for (; node >= ROOT && slots !== 0; node = this.parentOf(node)) slots = this.fit(node, slots);
  }

  /** Makes these slots of a node's box the maximum of what is below it. Returns the ones that changed. */
  private fit(node: number, slots: number): number {
    const { boxes } = this;
    const { stride } = this.points;
    const child = this.children[node]!;
    const below = child > 0 ? boxes : this.pagePoints;
    const first = (child > 0 ? child : ~child * PAGE_ROWS) * stride;
    const end = first + (child > 0 ? 2 : this.sizeOf(node)) * stride;
    let changed = 0;
    for (; slots !== 0; slots &= slots - 1) {
      const slot = 31 - Math.clz32(slots & -slots);
      let most = -Infinity;
      for (let at = first + slot; at < end; at += stride) if (below[at]! > most) most = below[at]!;
      if (boxes[node * stride + slot] !== most) changed |= 1 << slot;
      boxes[node * stride + slot] = most;
    }
    return changed;
  }

  private widen(node: number, pointAt: number): boolean {
    const { boxes } = this;
    const { values, stride } = this.points;
    let changed = false;
    for (let slot = 0; slot < stride; slot++) {
      const value = values[pointAt + slot]!;
      if (value <= boxes[node * stride + slot]!) continue;
      boxes[node * stride + slot] = value;
      changed = true;
    }
    return changed;
  }

  private newPair(): number {
    if (this.nodesEnd === this.children.length) {
      this.children = doubled(this.children);
      this.boxes = doubled(this.boxes);
      this.records = doubled(this.records);
    }
    return (this.nodesEnd += 2) - 2;
  }

  private newPage(): number {
    if (this.pagesEnd === this.leafOfPage.length) {
      this.leafOfPage = doubled(this.leafOfPage);
      this.pageRows = doubled(this.pageRows);
      this.pagePoints = doubled(this.pagePoints);
    }
    return this.pagesEnd++;
  }
}
