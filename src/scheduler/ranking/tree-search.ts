// Searches of the trees that need no score: the extremes that normalise the weighers, and any host at all.
import { bitAt, type Bitmap } from '../../fleet/bitmap.js';
import type { BoxTrees } from './box-trees.js';
import type { Forest } from './forest.js';
import { NO_HOST, type Field } from './ranking.js';
import type { ScoreTree } from './score-tree.js';

/** Serves one request after another, so that a placement allocates nothing here. */
export class TreeSearch {
  /** The last host found to pass, and whether another was found before it. */
  witness = NO_HOST;
  sawSeveral = false;
  boxTrees: BoxTrees;
  stride = 0;
  /** The first `treeCount` are those that have a host with room. */
  readonly trees: ScoreTree[] = [];
  treeCount = 0;
  private field!: Field;
  private eligible: Bitmap = new Int32Array();
  /** Every eligible host with room passes. */
  private isOpen = false;
  /** Each host's latest verdict, as the search's number or its negation. */
  private readonly verdicts: Float64Array;
  private number = 0;
  private vcpus = NaN;
  private pcpus = NaN;
  private memoryMb = NaN;
  private diskGb = NaN;
  /** Nodes yet to be visited. */
  private readonly pending: number[] = [];

  constructor(private readonly forest: Forest) {
    this.boxTrees = forest.boxTrees;
    this.verdicts = new Float64Array(forest.table.layout.rows);
  }

  begin(trees: readonly ScoreTree[], field: Field): void {
    const { amounts } = field;
    const { boxes, layout } = (this.boxTrees = this.forest.boxTrees);
    this.stride = layout.stride;
    this.field = field;
    this.eligible = field.eligible;
    this.isOpen = field.asksOnlyRoom && this.forest.hasPlainUnits;
    this.witness = NO_HOST;
    this.sawSeveral = false;
    this.number++;
    this.vcpus = amounts[0]!;
    this.pcpus = amounts[1]!;
    this.memoryMb = amounts[2]!;
    this.diskGb = amounts[3]!;
    this.treeCount = 0;
    for (let at = 0; at < trees.length; at++)
      if (this.mayFit(boxes, trees[at]!.root * this.stride)) this.trees[this.treeCount++] = trees[at]!;
  }

  /** Where a host's point is in `pagePoints`. */
  pointOf(row: number): number {
    return this.boxTrees.placeOf[row]! * this.stride;
  }

  /** The quick part of `passes`, as 0 or 1, for a host whose point is at `at`. */
  mayPass(row: number, points: Float64Array, at: number): number {
    return bitAt(this.eligible, row) & this.mayFit(points, at);
  }

  /** 0 if no host within the point or box at `at` has room, or else 1. It has no branch to mispredict. */
  mayFit(vectors: Float64Array, at: number): number {
    return (
      Number(vectors[at]! >= this.vcpus) &
      Number(vectors[at + 1]! >= this.pcpus) &
      Number(vectors[at + 2]! >= this.memoryMb) &
      Number(vectors[at + 3]! >= this.diskGb)
    );
  }

  passes(row: number): boolean {
    return this.mayPass(row, this.boxTrees.pagePoints, this.pointOf(row)) === 1 && this.alsoPasses(row);
  }

  /** The rest of `passes`. */
  alsoPasses(row: number): boolean {
    if (!this.isOpen && !this.verdictOn(row)) return false;
    if (this.witness !== NO_HOST && this.witness !== row) this.sawSeveral = true;
    this.witness = row;
    return true;
  }

  exclude(row: number): void {
    this.isOpen = false;
    this.verdicts[row] = -this.number;
  }

  /** The highest value in a slot among the hosts that pass, or -Infinity if none does. */
  extreme(slot: number): number {
    const { trees, treeCount, stride, pending } = this;
    const { boxes, children, pageRows, pagePoints } = this.boxTrees;
    const { likelyExtremes } = this.field;
    let highest = this.witness === NO_HOST ? -Infinity : pagePoints[this.pointOf(this.witness) + slot]!;
    // A high start lets the search skip most of what it would otherwise have to see beaten.
    const likely = likelyExtremes[slot];
    if (likely !== undefined && pagePoints[this.pointOf(likely) + slot]! > highest && this.passes(likely))
      highest = pagePoints[this.pointOf(likely) + slot]!;

    let depth = 0;
    for (let at = 0; at < treeCount; at++) pending[depth++] = trees[at]!.root;
    while (depth > 0) {
      const node = pending[--depth]!;
      if (boxes[node * stride + slot]! <= highest || !this.mayFit(boxes, node * stride)) continue;
      const child = children[node]!;
      if (child > 0) {
        const higher = child + Number(boxes[child * stride + slot]! < boxes[(child + 1) * stride + slot]!);
        pending[depth++] = higher ^ 1;
        pending[depth++] = higher;
        continue;
      }
      for (let place = ~child, row; (row = pageRows[place]!) >= 0; place++) {
        const value = pagePoints[place * stride + slot]!;
        if (value <= highest || !this.mayPass(row, pagePoints, place * stride) || !this.alsoPasses(row))
          continue;
        highest = value;
        likelyExtremes[slot] = row;
      }
    }
    return highest;
  }

  /** Whether any host passes and is accepted. */
  some(accepts: (row: number) => boolean): boolean {
    if (this.witness !== NO_HOST && accepts(this.witness)) return true;
    return this.someTree(({ root }) => this.someUnder(root, accepts));
  }

  someUnder(node: number, accepts: (row: number) => boolean): boolean {
    const { stride } = this;
    const { boxes, children, pageRows, pagePoints } = this.boxTrees;
    if (!this.mayFit(boxes, node * stride)) return false;
    const child = children[node]!;
    if (child > 0) return this.someUnder(child, accepts) || this.someUnder(child + 1, accepts);
    for (let place = ~child, row; (row = pageRows[place]!) >= 0; place++) {
      if (this.mayPass(row, pagePoints, place * stride) && accepts(row) && this.alsoPasses(row)) return true;
    }
    return false;
  }

  someTree(accepts: (tree: ScoreTree) => boolean): boolean {
    return this.trees.some((tree, at) => at < this.treeCount && accepts(tree));
  }

  /** Each host is asked at most once. */
  private verdictOn(row: number): boolean {
    const { verdicts, number } = this;
    if (Math.abs(verdicts[row]!) !== number)
      verdicts[row] = this.field.passes(row, this.forest.hasPlainUnits) ? number : -number;
    return verdicts[row] === number;
  }
}
