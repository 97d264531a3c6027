// A k-d tree over hosts' points. Its shape decides only how much a search can skip: whatever the shape, each
// node's box is exactly the maximum of the points below it.
import type { Points } from './points.js';
import { split, type Cut } from './split.js';

const LEAF_BUILT = 8;
const LEAF_MOST = 12;
/** A subtree is rebuilt when one side has grown to this share of it, once enough inserts have paid for the work. */
const LOPSIDED = 0.85;

export class TreeNode implements Cut {
  left: TreeNode | undefined = undefined;
  right: TreeNode | undefined = undefined;
  /** A leaf's hosts. */
  rows: number[] | undefined = undefined;
  slot = 0;
  value = NaN;
  rank = NaN;
  size = 0;
  inserts = 0;
  builtSize = 0;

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
      const goesLeft = value < node.value || (value === node.value && values[at + rankSlot]! < node.rank);
      const child = goesLeft ? node.left! : node.right!;
      node.size++;
      const isOutgrown = child.size > 2 * child.builtSize && child.size > node.size * LOPSIDED;
      if (++node.inserts * 2 > node.size && isOutgrown) lopsided ??= node;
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
    node.size = node.builtSize = to - from;
    node.inserts = 0;
    if (node.size <= LEAF_BUILT) {
      node.left = node.right = undefined;
      node.rows = rows.slice(from, to);
      for (const row of node.rows) this.leafOf[row] = node;
    } else {
      const middle = split(this.points, rows, from, to, node);
      node.rows = undefined;
      this.build((node.left = this.newNode(node)), rows, from, middle);
      this.build((node.right = this.newNode(node)), rows, middle, to);
    }
    this.fit(node);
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
