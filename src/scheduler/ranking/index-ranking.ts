// Finds the best host by branch and bound, and gives exactly the answer that weighing every host would.
//
// Bounds are rounded differently from scores, by less than a known slack. The first pass skips whatever
// cannot beat the best score by more than the slack, so a thousand like hosts cost no more than one; its best
// may thus be short of the true best by twice the slack. If anything else came near, a second pass finds the
// earliest host within a tie. Only if that host is so close to the tie's edge that the shortfall could matter
// is the first pass repeated with nothing skipped.
import type { Preference, Weigher } from '../../weighers/weigher.js';
import type { Forest } from './forest.js';
import { NO_HOST, TIE, type Field, type Ranking } from './ranking.js';
import { Scales } from './scales.js';
import type { ScoreTree } from './score-tree.js';
import { TreeSearch } from './tree-search.js';

/** Where many hosts are tied, guessing finds one sooner than listing them. */
const GUESSES = 64;

/** Serves one request after another. */
export class IndexRanking implements Ranking {
  /** How many nodes the search for the best host has visited for the latest request. */
  visits = 0;
  private readonly search: TreeSearch;
  private readonly scales: Scales;
  private isEmpty = true;
  private best = -Infinity;
  private bestRow = NO_HOST;
  /** The highest score or bound of anything but the best host, as far as that came `near`. */
  private runnerUp = -Infinity;
  /** Only a bound above this is worth following. */
  private floor = -Infinity;
  /** A bound at or below this cannot even be tied. */
  private near = -Infinity;
  private isStrict = false;
  /** Nodes yet to be visited, and their bounds. */
  private readonly pending: number[] = [];
  private readonly pendingBounds: number[] = [NaN];

  constructor(readonly forest: Forest) {
    this.search = new TreeSearch(forest);
    this.scales = new Scales(forest, this.search);
  }

  /** Every preference must be sparse, and `trees` must hold every host that passes. */
  begin(trees: readonly ScoreTree[], field: Field, preferences: readonly Preference[]): this {
    this.visits = 0;
    this.search.begin(trees, field);
    this.isEmpty = !this.scales.measure(preferences);
    return this;
  }

  next(): number {
    if (!this.findBest(false)) return NO_HOST;
    const slack = this.scales.slack(this.best);
    let winner = this.bestRow;
    if (this.runnerUp >= this.best - TIE - slack) {
      winner = this.earliestTied();
      if (this.scales.score(winner) < this.best - TIE + 2 * slack) {
        this.findBest(true);
        winner = this.earliestTied();
      }
    }
    this.search.exclude(winner);
    return winner;
  }

  draw(random: () => number): number {
    if (!this.findBest(false)) return NO_HOST;
    const slack = this.scales.slack(this.best);
    if (2 * slack > TIE) this.findBest(true);
    const threshold = this.best - TIE + (this.isStrict ? 0 : 2 * slack);
    const winner = this.runnerUp < threshold - slack ? this.bestRow : this.anyAbove(threshold, random);
    this.search.exclude(winner);
    return winner;
  }

  weightOf(row: number): number {
    return this.scales.score(row);
  }

  normalise(weigher: Weigher, raw: number): number {
    return this.scales.normalise(weigher, raw);
  }

  private findBest(isStrict: boolean): boolean {
    if (this.isEmpty) return false;
    this.isStrict = isStrict;
    this.best = this.runnerUp = this.floor = this.near = -Infinity;
    this.bestRow = NO_HOST;
    const { favoured } = this.scales;
    for (let at = 0; at < favoured.length; at++)
      if (this.search.passes(favoured[at]!)) this.consider(favoured[at]!, this.scales.score(favoured[at]!));
    const { trees, treeCount } = this.search;
    let likeliest = trees[0]!;
    for (let at = 0; at < treeCount; at++) {
      const tree = trees[at]!;
      tree.ceiling = this.boundOf(tree, tree.root);
      if (tree.ceiling > likeliest.ceiling) likeliest = tree;
    }
    this.climb(likeliest);
    for (let at = 0; at < treeCount; at++) if (trees[at] !== likeliest) this.climb(trees[at]!);
    return this.bestRow !== NO_HOST;
  }

  private boundOf(tree: ScoreTree, node: number): number {
    const at = node * this.search.stride;
    const { boxes } = this.search.boxTrees;
    return this.search.mayFit(boxes, at) ? tree.bound(boxes, at) : -Infinity;
  }

  private isWorth(bound: number): boolean {
    if (bound > this.floor) return true;
    if (bound > this.runnerUp) this.runnerUp = bound;
    return false;
  }

  private climb(tree: ScoreTree): void {
    const { search, pending, pendingBounds } = this;
    const { boxes, children, pageRows, pagePoints } = search.boxTrees;
    const { stride } = search;
    pending[0] = tree.root;
    pendingBounds[0] = tree.ceiling;
    for (let depth = 1; depth > 0;) {
      if (!this.isWorth(pendingBounds[--depth]!)) continue;
      this.visits++;
      tree.visitsLeft--;
      const child = children[pending[depth]!]!;
      if (child > 0) {
        const left = tree.bound(boxes, child * stride);
        const right = tree.bound(boxes, (child + 1) * stride);
        const hasLeft = Number(left > this.near) & search.mayFit(boxes, child * stride);
        const hasRight = Number(right > this.near) & search.mayFit(boxes, (child + 1) * stride);
        // Both are written, the better above the other, and `depth` keeps only those worth a visit.
        const isLeftOnTop = hasRight & (Number(left >= right) | (hasLeft ^ 1));
        pending[depth + isLeftOnTop] = child;
        pendingBounds[depth + isLeftOnTop] = left;
        pending[depth + 1 - isLeftOnTop] = child + 1;
        pendingBounds[depth + 1 - isLeftOnTop] = right;
        depth += hasLeft + hasRight;
        continue;
      }
      for (let place = ~child, row; (row = pageRows[place]!) >= 0; place++) {
        const at = place * stride;
        const bound = tree.bound(pagePoints, at);
        if ((Number(bound > this.near) & search.mayPass(row, pagePoints, at)) === 0 || !this.isWorth(bound))
          continue;
        if (search.alsoPasses(row)) this.consider(row, this.scales.score(row, tree, at));
      }
    }
  }

  private consider(row: number, score: number): void {
    if (row === this.bestRow) return;
    this.runnerUp = Math.max(this.runnerUp, Math.min(score, this.best));
    if (score <= this.best) return;
    this.best = score;
    this.bestRow = row;
    const slack = this.scales.slack(score);
    this.floor = this.isStrict ? score - slack : score + slack;
    this.near = score - TIE - 2 * slack;
  }

  private earliestTied(): number {
    let earliest = this.bestRow;
    this.eachAbove(this.best - TIE, this.earlinessOf(earliest), (row) => this.earlinessOf((earliest = row)));
    return earliest;
  }

  /** A host's negated rank. */
  private earlinessOf(row: number): number {
    const { pagePoints, layout } = this.search.boxTrees;
    return pagePoints[this.search.pointOf(row) + layout.rankSlot]!;
  }

  private anyAbove(threshold: number, random: () => number): number {
    const { rows } = this.forest.table.layout;
    for (let guess = 0; guess < GUESSES; guess++) {
      const row = Math.floor(random() * rows);
      if (this.search.passes(row) && this.scales.score(row) >= threshold) return row;
    }
    const tied = new Set<number>();
    this.eachAbove(threshold, -Infinity, (row) => (tied.add(row), -Infinity));
    return [...tied][Math.floor(random() * tied.size)]!;
  }

  /**
   * Calls `found` for hosts that pass and score at least `threshold`, early ones first. It skips those whose
   * negated rank is not above `bar`, and `found` returns the new bar.
   */
  private eachAbove(threshold: number, bar: number, found: (row: number) => number): void {
    const { search, scales } = this;
    const { boxes, children, pageRows, pagePoints, layout } = search.boxTrees;
    const { stride, rankSlot } = layout;
    const floor = threshold - scales.slack(threshold);
    const offer = (row: number) => {
      const isEarly = this.earlinessOf(row) > bar;
      if (isEarly && search.passes(row) && scales.score(row) >= threshold) bar = found(row);
    };
    const descend = (tree: ScoreTree, node: number): void => {
      if (boxes[node * stride + rankSlot]! <= bar || this.boundOf(tree, node) < floor) return;
      const child = children[node]!;
      if (child > 0) {
        const earlier =
          child + Number(boxes[child * stride + rankSlot]! < boxes[(child + 1) * stride + rankSlot]!);
        descend(tree, earlier);
        return descend(tree, earlier ^ 1);
      }
      for (let place = ~child; pageRows[place]! >= 0; place++) {
        if (tree.bound(pagePoints, place * stride) >= floor) offer(pageRows[place]!);
      }
    };
    scales.favoured.forEach(offer);
    for (const tree of search.trees.slice(0, search.treeCount)) descend(tree, tree.root);
  }
}
