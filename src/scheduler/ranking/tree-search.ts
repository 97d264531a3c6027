// Searches of the trees that need no score: the extremes that normalise the weighers, and any host at all.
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
  private readonly number: number;
  private readonly vcpus: number;
  private readonly pcpus: number;
  private readonly memoryMb: number;
  private readonly diskGb: number;
  private highest = -Infinity;

  constructor(
    private readonly forest: Forest,
    readonly trees: readonly ScoreTree[],
    private readonly field: Field,
  ) {
    const { resources } = field;
    this.points = forest.points.values;
    this.stride = forest.points.stride;
    this.number = ++forest.searches;
    this.vcpus = resources.VCPU ?? -Infinity;
    this.pcpus = resources.PCPU ?? -Infinity;
    this.memoryMb = resources.MEMORY_MB ?? -Infinity;
    this.diskGb = resources.DISK_GB ?? -Infinity;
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
    const { verdicts } = this.forest;
    const known = verdicts[row]!;
    if (known === this.number) return true;
    if (known === -this.number) return false;
    const passes = this.field.passes(row);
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
    for (const { boxes, root } of this.trees) this.raise(boxes, root, slot);
    return this.highest;
  }

  /** Whether any host passes and is accepted. */
  some(accepts: (row: number) => boolean): boolean {
    const under = (boxes: Float64Array, { at, rows, left, right }: TreeNode): boolean => {
      if (!this.mayFit(boxes, at)) return false;
      if (rows === undefined) return under(boxes, left!) || under(boxes, right!);
      return rows.some(
        (row) => this.mayFit(this.points, row * this.stride) && accepts(row) && this.passes(row),
      );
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
      if (value > this.highest && this.mayFit(points, row * stride) && this.passes(row)) this.highest = value;
    }
  }
}
