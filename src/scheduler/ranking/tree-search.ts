// Searches of the trees that need no score: the extremes that normalise the weighers, and any host at all.
import { hasBit } from '../../fleet/bitmap.js';
import { END, PAGE_ROWS, ROOT } from './box-tree.js';
import type { Forest } from './forest.js';
import { NO_HOST, type Field } from './ranking.js';
import type { ScoreTree } from './score-tree.js';

/** Nodes yet to be visited. Searches never overlap, so they share it. */
const pending: number[] = [];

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
    for (const tree of trees) if (this.mayFit(tree.boxes, ROOT * this.stride)) this.trees.push(tree);
  }

  /** The quick part of `passes`, for a host whose point is at `at`. */
  mayPass(row: number, vectors: Float64Array, at: number): boolean {
    return hasBit(this.field.eligible, row) && this.mayFit(vectors, at);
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

  passes(row: number): boolean {
    return this.mayPass(row, this.points, row * this.stride) && this.alsoPasses(row);
  }

  /** The rest of `passes`. Each host is asked at most once. */
  alsoPasses(row: number): boolean {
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
    const { trees, stride } = this;
    let highest = this.witness === NO_HOST ? -Infinity : this.points[this.witness * stride + slot]!;
    if (trees.length === 0) return highest;
    // A high start lets the search skip most of what it would otherwise have to see beaten.
    const likely = this.field.likelyExtremes[slot];
    if (likely !== undefined && this.points[likely * stride + slot]! > highest && this.passes(likely))
      highest = this.points[likely * stride + slot]!;
    const top = ROOT * stride + slot;
    let first = trees[0]!;
    for (const tree of trees) if (tree.boxes[top]! > first.boxes[top]!) first = tree;
    if (first.boxes[top]! > highest) highest = this.raise(first, slot, highest);
    for (const tree of trees)
      if (tree !== first && tree.boxes[top]! > highest) highest = this.raise(tree, slot, highest);
    return highest;
  }

  /** Whether any host passes and is accepted. */
  some(accepts: (row: number) => boolean): boolean {
    const { stride } = this;
    const under = (tree: ScoreTree, node: number): boolean => {
      if (!this.mayFit(tree.boxes, node * stride)) return false;
      const child = tree.children[node]!;
      if (child > 0) return under(tree, child) || under(tree, child + 1);
      for (let place = ~child * PAGE_ROWS, row; (row = tree.pageRows[place]!) !== END; place++) {
        if (this.mayPass(row, tree.pagePoints, place * stride) && accepts(row) && this.alsoPasses(row))
          return true;
      }
      return false;
    };
    return (
      (this.witness !== NO_HOST && accepts(this.witness)) || this.trees.some((tree) => under(tree, ROOT))
    );
  }

  private raise({ boxes, children, pageRows, pagePoints }: ScoreTree, slot: number, highest: number): number {
    const { stride } = this;
    let depth = 0;
    for (pending[depth++] = ROOT; depth > 0;) {
      const node = pending[--depth]!;
      if (boxes[node * stride + slot]! <= highest || !this.mayFit(boxes, node * stride)) continue;
      const child = children[node]!;
      if (child > 0) {
        const higher = child + Number(boxes[child * stride + slot]! < boxes[(child + 1) * stride + slot]!);
        pending[depth++] = higher ^ 1;
        pending[depth++] = higher;
        continue;
      }
      for (let place = ~child * PAGE_ROWS, row; (row = pageRows[place]!) !== END; place++) {
        const value = pagePoints[place * stride + slot]!;
        if (value <= highest || !this.mayPass(row, pagePoints, place * stride) || !this.alsoPasses(row))
          continue;
        highest = value;
        this.field.likelyExtremes[slot] = row;
      }
    }
    return highest;
  }
}
