// Finds the best host by branch and bound, and gives exactly the answer that weighing every host would.
//
// Bounds are rounded differently from scores, by less than a known slack. The first pass skips whatever
// cannot beat the best score by more than the slack, so a thousand like hosts cost no more than one; its best
// may thus be short of the true best by twice the slack. If anything else came near, a second pass finds the
// earliest host within a tie. Only if that host is so close to the tie's edge that the shortfall could matter
// is the first pass repeated with nothing skipped.
import type { Preference, Weigher } from '../../weighers/weigher.js';
import { END, PAGE_ROWS, ROOT } from './box-tree.js';
import type { Forest } from './forest.js';
import { NO_HOST, TIE, type Field, type Ranking } from './ranking.js';
import { Scales } from './scales.js';
import type { ScoreTree } from './score-tree.js';
import { TreeSearch } from './tree-search.js';

/** Where many hosts are tied, guessing finds one sooner than listing them. */
const GUESSES = 64;

export class IndexRanking implements Ranking {
  private readonly search: TreeSearch;
  private readonly scales: Scales;
  private readonly isEmpty: boolean;
  private best = -Infinity;
  private bestRow = NO_HOST;
  /** The highest score or bound of anything but the best host. */
  private runnerUp = -Infinity;
  /** Only a bound above this is worth following. */
  private floor = -Infinity;
  private isStrict = false;

  /** Every preference must be sparse, and `trees` must hold every host that passes. */
  constructor(
    private readonly forest: Forest,
    trees: readonly ScoreTree[],
    field: Field,
    preferences: readonly Preference[],
  ) {
    this.search = new TreeSearch(forest, trees, field);
    this.scales = new Scales(forest, this.search);
    this.isEmpty = !this.scales.measure(preferences);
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
    this.best = this.runnerUp = this.floor = -Infinity;
    this.bestRow = NO_HOST;
    for (const row of this.scales.favoured) if (this.search.passes(row)) this.consider(row);
    const { trees } = this.search;
    let likeliest = trees[0]!;
    for (const tree of trees) {
      tree.ceiling = this.boundOf(tree, ROOT);
      if (tree.ceiling > likeliest.ceiling) likeliest = tree;
    }
    if (this.isWorth(likeliest.ceiling)) this.climb(likeliest, ROOT);
    for (const tree of trees) if (tree !== likeliest && this.isWorth(tree.ceiling)) this.climb(tree, ROOT);
    return this.bestRow !== NO_HOST;
  }

  private boundOf(tree: ScoreTree, node: number): number {
    const at = node * this.search.stride;
    return this.search.mayFit(tree.boxes, at) ? tree.bound(tree.boxes, at) : -Infinity;
  }

  private isWorth(bound: number): boolean {
    if (bound > this.floor) return true;
    if (bound > this.runnerUp) this.runnerUp = bound;
    return false;
  }

  private climb(tree: ScoreTree, node: number): void {
    tree.visits++;
    const child = tree.children[node]!;
    if (child > 0) {
      const left = this.boundOf(tree, child);
      const right = this.boundOf(tree, child + 1);
      const higher = child + Number(left < right);
      if (this.isWorth(Math.max(left, right))) this.climb(tree, higher);
      if (this.isWorth(Math.min(left, right))) this.climb(tree, higher ^ 1);
      return;
    }
    const { search } = this;
    const { pageRows, pagePoints } = tree;
    for (let place = ~child * PAGE_ROWS, row; (row = pageRows[place]!) !== END; place++) {
      const at = place * search.stride;
      if (!search.mayPass(row, pagePoints, at) || !this.isWorth(tree.bound(pagePoints, at))) continue;
      if (search.alsoPasses(row)) this.consider(row);
    }
  }

  private consider(row: number): void {
    if (row === this.bestRow) return;
    const score = this.scales.score(row);
    this.runnerUp = Math.max(this.runnerUp, Math.min(score, this.best));
    if (score <= this.best) return;
    this.best = score;
    this.bestRow = row;
    this.floor = score + (this.isStrict ? -1 : 1) * this.scales.slack(score);
  }

  private earliestTied(): number {
    const { points, stride } = this.search;
    const { rankSlot } = this.forest.points;
    let earliest = this.bestRow;
    this.eachAbove(this.best - TIE, points[earliest * stride + rankSlot]!, (row) => {
      earliest = row;
      return points[row * stride + rankSlot]!;
    });
    return earliest;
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
    const { points, stride } = search;
    const { rankSlot } = this.forest.points;
    const floor = threshold - scales.slack(threshold);
    const offer = (row: number) => {
      const isEarly = points[row * stride + rankSlot]! > bar;
      if (isEarly && search.passes(row) && scales.score(row) >= threshold) bar = found(row);
    };
    const descend = (tree: ScoreTree, node: number): void => {
      const { boxes, pageRows, pagePoints } = tree;
      if (boxes[node * stride + rankSlot]! <= bar || this.boundOf(tree, node) < floor) return;
      const child = tree.children[node]!;
      if (child > 0) {
        const earlier =
          child + Number(boxes[child * stride + rankSlot]! < boxes[(child + 1) * stride + rankSlot]!);
        descend(tree, earlier);
        return descend(tree, earlier ^ 1);
      }
      for (let place = ~child * PAGE_ROWS; pageRows[place] !== END; place++) {
        if (tree.bound(pagePoints, place * stride) >= floor) offer(pageRows[place]!);
      }
    };
    scales.favoured.forEach(offer);
    for (const tree of search.trees) descend(tree, ROOT);
  }
}
