// A k-d tree over hosts' points. Its shape decides only how much a search can skip: whatever the shape, each
// node's box is exactly the maximum of the points below it.
import quickselect from 'quickselect';
import { FREE_SLOTS, type Points } from './points.js';

const LEAF_BUILT = 6;
const LEAF_MOST = 10;
/** A subtree is rebuilt when one side holds this share of it, once enough inserts have paid for the work. */
const LOPSIDED = 0.85;
const SAMPLE = 16;

export class TreeNode {
  left: TreeNode | undefined = undefined;
  right: TreeNode | undefined = undefined;
  /** A leaf's hosts. */
  rows: number[] | undefined = undefined;
  /** A point goes left if it is below `cut` in `slot` or, being equal, below `cutRank` in its rank slot. */
  slot = 0;
  cut = 0;
  cutRank = 0;
  size = 0;
  inserts = 0;

  /** `at` is where its box starts in the tree's `boxes`. */
  constructor(
    readonly at: number,
    public parent: TreeNode | undefined,
  ) {}
}

export class BoxTree {
  boxes: Float64Array;
  root: TreeNode;
  private readonly spare: TreeNode[] = [];
  private boxesEnd = 0;

  /** `leafOf` is shared by all the trees over these points. */
  constructor(
    readonly points: Points,
    private readonly leafOf: (TreeNode | undefined)[],
    rows: number[],
  ) {
    this.boxes = new Float64Array(points.stride * (8 + (rows.length >> 1)));
    this.root = this.newNode(undefined);
    this.build(this.root, rows, 0, rows.length);
  }

  insert(row: number): void {
    const { values, stride, rankSlot } = this.points;
    const at = row * stride;
    let lopsided: TreeNode | undefined;
    let node = this.root;
    while (node.rows === undefined) {
      const value = values[at + node.slot]!;
      const goesLeft = value < node.cut || (value === node.cut && values[at + rankSlot]! < node.cutRank);
      const child = goesLeft ? node.left! : node.right!;
      node.size++;
      if (++node.inserts * 2 > node.size && child.size > node.size * LOPSIDED) lopsided ??= node;
      node = child;
    }
    node.size = node.rows.push(row);
    this.leafOf[row] = node;
    let above: TreeNode | undefined = node;
    while (above && this.widen(above.at, at)) above = above.parent;
    if (lopsided || node.size > LEAF_MOST) this.rebuild(lopsided ?? node);
  }

  remove(row: number): void {
    const leaf = this.leafOf[row]!;
    const rows = leaf.rows!;
    rows[rows.indexOf(row)] = rows[rows.length - 1]!;
    rows.pop();
    for (let node: TreeNode | undefined = leaf; node; node = node.parent) node.size--;
    let node: TreeNode | undefined = rows.length === 0 && leaf.parent ? this.prune(leaf).parent : leaf;
    while (node && this.fit(node)) node = node.parent;
    if (rows.length > 0 && leaf.parent && leaf.parent.size <= LEAF_BUILT) this.rebuild(leaf.parent);
  }

  /** Calls `change` for each host, then fits every box to the changed points. */
  rework(change: (row: number) => void, node = this.root): void {
    if (node.rows) node.rows.forEach(change);
    else for (const child of [node.left!, node.right!]) this.rework(change, child);
    this.fit(node);
  }

  /** Puts an empty leaf's sibling in their parent's place, and returns it. */
  private prune(leaf: TreeNode): TreeNode {
    const parent = leaf.parent!;
    const sibling = parent.left === leaf ? parent.right! : parent.left!;
    const above = (sibling.parent = parent.parent);
    if (above === undefined) this.root = sibling;
    else if (above.left === parent) above.left = sibling;
    else above.right = sibling;
    this.spare.push(leaf, parent);
    return sibling;
  }

  private rebuild(node: TreeNode): void {
    const rows: number[] = [];
    const gather = (each: TreeNode) => {
      if (each !== node) this.spare.push(each);
      if (each.rows) return void rows.push(...each.rows);
      gather(each.left!);
      gather(each.right!);
    };
    gather(node);
    this.build(node, rows, 0, rows.length);
  }

  private build(node: TreeNode, rows: number[], from: number, to: number): void {
    node.size = to - from;
    node.inserts = 0;
    if (node.size <= LEAF_BUILT) {
      node.left = node.right = undefined;
      node.rows = rows.slice(from, to);
      for (const row of node.rows) this.leafOf[row] = node;
    } else {
      const { values, stride, rankSlot } = this.points;
      const slot = this.widestSlot(rows, from, to);
      const middle = (from + to) >> 1;
      quickselect(rows, middle, from, to - 1, (a, b) => {
        const gap = values[a * stride + slot]! - values[b * stride + slot]!;
        return gap || values[a * stride + rankSlot]! - values[b * stride + rankSlot]!;
      });
      node.rows = undefined;
      node.slot = slot;
      node.cut = values[rows[middle]! * stride + slot]!;
      node.cutRank = values[rows[middle]! * stride + rankSlot]!;
      this.build((node.left = this.newNode(node)), rows, from, middle);
      this.build((node.right = this.newNode(node)), rows, middle, to);
    }
    this.fit(node);
  }

  /** Width is relative to size, because near zero a small difference decides whether a guest fits. */
  private widestSlot(rows: number[], from: number, to: number): number {
    const { values, stride, scoreSlot } = this.points;
    const step = Math.ceil((to - from) / SAMPLE);
    let widest = 0;
    let widestSpan = 0;
    for (let slot = 0; slot < scoreSlot; slot += slot < FREE_SLOTS ? 1 : 2) {
      let sum = 0;
      let squares = 0;
      let count = 0;
      for (let at = from; at < to; at += step, count++) {
        const value = values[rows[at]! * stride + slot]!;
        sum += value;
        squares += value * value;
      }
      const span = (squares - (sum * sum) / count) / (squares + count);
      if (span > widestSpan + 1e-12) [widest, widestSpan] = [slot, span];
    }
    return widest;
  }

  /** Makes a node's box the maximum of what is below it. Returns whether that changed it. */
  private fit({ at, rows, left, right }: TreeNode): boolean {
    const { boxes } = this;
    const { values, stride } = this.points;
    let changed = false;
    for (let slot = 0; slot < stride; slot++) {
      let most = -Infinity;
      if (rows === undefined) {
        const a = boxes[left!.at + slot]!;
        const b = boxes[right!.at + slot]!;
        most = a > b ? a : b;
      } else {
        for (let index = 0; index < rows.length; index++) {
          const value = values[rows[index]! * stride + slot]!;
          if (value > most) most = value;
        }
      }
      if (boxes[at + slot] !== most) changed = true;
      boxes[at + slot] = most;
    }
    return changed;
  }

  private widen(boxAt: number, pointAt: number): boolean {
    const { boxes } = this;
    const { values, stride } = this.points;
    let changed = false;
    for (let slot = 0; slot < stride; slot++) {
      const value = values[pointAt + slot]!;
      if (value <= boxes[boxAt + slot]!) continue;
      boxes[boxAt + slot] = value;
      changed = true;
    }
    return changed;
  }

  private newNode(parent: TreeNode | undefined): TreeNode {
    const reused = this.spare.pop();
    if (reused) {
      reused.parent = parent;
      return reused;
    }
    const { stride } = this.points;
    if (this.boxesEnd === this.boxes.length) {
      const larger = new Float64Array(this.boxes.length * 2);
      larger.set(this.boxes);
      this.boxes = larger;
    }
    this.boxesEnd += stride;
    return new TreeNode(this.boxesEnd - stride, parent);
  }
}
