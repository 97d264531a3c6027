// Searches of the trees that need no score: the extremes that normalise the weighers, and any host at all.
import { hasBit } from '../../fleet/bitmap.js';
import type { TreeNode } from './box-tree.js';
import type { Forest } from './forest.js';
import { NO_HOST, type Field } from './ranking.js';
import type { ScoreTree } from './score-tree.js';

export class TreeSearch {
  /** The last host found to pass, and whether another was found before it. */
  witness = NO_HOST;
  sawSeveral = false;
  readonly points: Float64Array;
  readonly stride: number;
  /** Those that have a host with room. */
  readonly trees: ScoreTree[] = [];
  private readonly number: number;
  private readonly vcpus: number = NaN;
  private readonly pcpus: number = NaN;
  private readonly memoryMb: number = NaN;
  private readonly diskGb: number = NaN;
  private highest = -Infinity;

  constructor(
    private readonly forest: Forest,
    trees: readonly ScoreTree[],
    private readonly field: Field,
  ) {
    const { resources } = field;
    this.points = forest.points.values;
    this.stride = forest.points.stride;
    this.number = ++forest.searches;
    this.vcpus = resources.VCPU ?? 0;
    this.pcpus = resources.PCPU ?? 0;
    this.memoryMb = resources.MEMORY_MB ?? 0;
    this.diskGb = resources.DISK_GB ?? 0;
    for (const tree of trees) if (this.mayFit(tree.boxes, tree.root.at)) this.trees.push(tree);
  }

  /** The quick part of `passes`. */
  mayPass(row: number): boolean {
    return hasBit(this.field.eligible, row) && this.mayFit(this.points, row * this.stride);
  }

  /** False if no host within the point or box at `at` has room. */
  mayFit(vectors: Float64Array, at: number): boolean {
    return (
      vectors[at]! >= this.vcpus &&
      vectors[at + 1]! >= this.pcpus &&
      vectors[at + 2]! >= this.memoryMb &&
      vectors[at + 3]! >= this.diskGb
    );
  }

  /** Each host is asked at most once. */
  passes(row: number): boolean {
    if (!this.mayPass(row)) return false;
    const { verdicts, hasPlainUnits } = this.forest;
    const known = verdicts[row]!;
    if (known === this.number) return true;
    if (known === -this.number) return false;
    const passes = this.field.passes(row, hasPlainUnits);
    verdicts[row] = passes ? this.number : -this.number;
    if (passes) {
      this.sawSeveral = this.witness !== NO_HOST;
      this.witness = row;
    }
    return passes;
  }

  exclude(row: number): void {
    this.forest.verdicts[row] = -this.number;
  }

  /** The highest value in a slot among the hosts that pass, or -Infinity if none does. */
  extreme(slot: number): number {
    this.highest = this.witness === NO_HOST ? -Infinity : this.points[this.witness * this.stride + slot]!;
    let first = this.trees[0];
    if (first === undefined) return this.highest;
    for (const tree of this.trees)
      if (tree.boxes[tree.root.at + slot]! > first.boxes[first.root.at + slot]!) first = tree;
    this.raise(first.boxes, first.root, slot);
    for (const tree of this.trees) if (tree !== first) this.raise(tree.boxes, tree.root, slot);
    return this.highest;
  }

  /** Whether any host passes and is accepted. */
  some(accepts: (row: number) => boolean): boolean {
    const under = (boxes: Float64Array, { at, rows, left, right }: TreeNode): boolean => {
      if (!this.mayFit(boxes, at)) return false;
      if (rows === undefined) return under(boxes, left!) || under(boxes, right!);
      return rows.some((row) => this.mayPass(row) && accepts(row) && this.passes(row));
    };
    return (
      (this.witness !== NO_HOST && accepts(this.witness)) ||
      this.trees.some(({ boxes, root }) => under(boxes, root))
    );
  }

  private raise(boxes: Float64Array, node: TreeNode, slot: number): void {
    if (boxes[node.at + slot]! <= this.highest || !this.mayFit(boxes, node.at)) return;
    const { rows } = node;
    if (rows === undefined) {
      const leftFirst = boxes[node.left!.at + slot]! >= boxes[node.right!.at + slot]!;
      this.raise(boxes, leftFirst ? node.left! : node.right!, slot);
      this.raise(boxes, leftFirst ? node.right! : node.left!, slot);
      return;
    }
    const { points, stride } = this;
    for (let index = 0; index < rows.length; index++) {
      const row = rows[index]!;
      const value = points[row * stride + slot]!;
      if (value > this.highest && this.passes(row)) this.highest = value;
    }
  }
}
