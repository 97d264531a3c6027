// How one request normalises its weighers, found by searching instead of by looking at every host.
import type { Preference, Sparse, Weigher } from '../../weighers/weigher.js';
import type { Forest } from './forest.js';
import { highSlot } from './points.js';
import { NO_HOST, normalised } from './ranking.js';
import type { ScoreTree } from './score-tree.js';
import type { TreeSearch } from './tree-search.js';

/** The rounding error of a score or bound, as a share of the terms summed, with room to spare. */
const PRECISION = 2 ** -47;

const isAny = () => true;

interface ScaledPreference extends Preference {
  readonly index: number;
  readonly low: number;
  readonly range: number;
  /** The least and most that it normalises to on the hosts left to the trees; absent if each tree has its level. */
  readonly span?: readonly [number, number];
}

/** Serves one request after another. */
export class Scales {
  /** Hosts that the trees' bounds do not cover. */
  favoured: number[] = [];
  /** For each dimension. */
  private lows = new Float64Array();
  private ranges = new Float64Array();
  private preferences: ScaledPreference[] = [];
  private magnitude = Number.MIN_VALUE;

  constructor(
    private readonly forest: Forest,
    private readonly search: TreeSearch,
  ) {}

  /** Finds every range and aims the trees' bounds. Returns false if no host passes. */
  measure(preferences: readonly Preference[]): boolean {
    const { dimensions } = this.forest;
    this.clear(dimensions.length);
    const { search, lows, ranges } = this;
    if (search.treeCount === 0) return false;
    for (let d = 0; d < dimensions.length; d++) {
      const { scale } = dimensions[d]!.weigher;
      const high = search.extreme(highSlot(d));
      if (search.witness === NO_HOST) return false;
      lows[d] = scale === 'range' ? 0 - search.extreme(search.boxTrees.layout.lowSlots[d]!) : 0;
      ranges[d] = scale === 'raw' ? 1 : high - lows[d]!;
    }
    if (search.witness === NO_HOST && !search.some(isAny)) return false;

    if (search.sawSeveral || this.findsAnother(search.witness)) {
      for (let at = 0; at < preferences.length; at++) this.measurePreference(preferences[at]!);
    } else {
      // A lone host is not weighed.
      for (const [d, { weigher, raw }] of dimensions.entries()) {
        if (weigher.scale !== 'raw') [lows[d], ranges[d]] = [raw(search.witness), 0];
      }
    }
    for (let at = 0; at < search.treeCount; at++) this.aim(search.trees[at]!);
    return true;
  }

  score(
    row: number,
    { factors, multipliers } = this.forest.treeOf(row),
    at = this.search.pointOf(row),
  ): number {
    const { lows, ranges, preferences } = this;
    const points = this.search.boxTrees.pagePoints;
    let sum = 0;
    for (let d = 0; d < lows.length; d++) {
      sum += factors[d]! * normalised(points[at + highSlot(d)]!, lows[d]!, ranges[d]!);
    }
    for (let each = 0; each < preferences.length; each++) {
      const { index, raw, low, range } = preferences[each]!;
      sum += multipliers[index]! * normalised(raw(row), low, range);
    }
    return sum;
  }

  /** How far a bound may be from the truth, for hosts that score about this much. */
  slack(score: number): number {
    return PRECISION * (Math.abs(score) + this.magnitude);
  }

  normalise(weigher: Weigher, raw: number): number {
    const d = this.forest.dimensions.findIndex((each) => each.weigher === weigher);
    const preference = this.preferences.find((each) => each.weigher === weigher);
    return normalised(raw, this.lows[d] ?? preference?.low ?? 0, this.ranges[d] ?? preference?.range ?? 0);
  }

  private clear(dimensions: number): void {
    if (this.lows.length !== dimensions) {
      this.lows = new Float64Array(dimensions);
      this.ranges = new Float64Array(dimensions);
    }
    if (this.preferences.length > 0) [this.preferences, this.favoured] = [[], []];
    this.magnitude = Number.MIN_VALUE;
  }

  private findsAnother(witness: number): boolean {
    return this.search.some((row) => row !== witness);
  }

  private measurePreference(preference: Preference): void {
    const sparse = preference.sparse!;
    if (sparse.values && sparse.values === this.forest.dividedBy) this.measureLevels(preference);
    else this.measureExceptions(preference, sparse);
  }

  private measureLevels({ weigher, raw }: Preference): void {
    const { search } = this;
    let low = weigher.scale === 'fromZero' ? 0 : Infinity;
    let high = -Infinity;
    for (let at = 0; at < search.treeCount; at++) {
      const { root, level } = search.trees[at]!;
      if ((level >= low && level <= high) || !search.someUnder(root, isAny)) continue;
      low = Math.min(low, level);
      high = Math.max(high, level);
    }
    const index = this.forest.weighers.indexOf(weigher);
    if (high > low) this.preferences.push({ weigher, raw, index, low, range: high - low, span: undefined });
  }

  private measureExceptions({ weigher, raw }: Preference, sparse: Sparse): void {
    const { search } = this;
    const { usual, bottom, top } = sparse;
    const hasUsual =
      usual >= sparse.least && usual <= sparse.most && search.some((row) => raw(row) === usual);
    let low = weigher.scale === 'fromZero' ? 0 : hasUsual ? usual : Infinity;
    let high = hasUsual ? usual : -Infinity;
    const widen = (rows: Iterable<number>, least: number, most: number) => {
      for (const row of rows) {
        if (low <= least && high >= most) return;
        const value = raw(row);
        if ((value >= low && value <= high) || !search.passes(row)) continue;
        low = Math.min(low, value);
        high = Math.max(high, value);
      }
    };
    widen(bottom.rows, sparse.least, -Infinity);
    widen(top.rows, Infinity, sparse.most);
    const [least, most] = [Math.max(sparse.least, bottom.rest), Math.min(sparse.most, top.rest)];
    widen(sparse.exceptions(), least, most);
    const range = high - low;
    if (range === 0) return;

    const index = this.forest.weighers.indexOf(weigher);
    if (search.someTree(({ multipliers }) => multipliers[index]! > 0)) this.favoured.push(...top.rows);
    if (search.someTree(({ multipliers }) => multipliers[index]! < 0)) this.favoured.push(...bottom.rows);
    const scaled = (value: number) => normalised(Math.min(high, Math.max(low, value)), low, range);
    this.preferences.push({ weigher, raw, index, low, range, span: [scaled(bottom.rest), scaled(top.rest)] });
  }

  private aim(tree: ScoreTree): void {
    tree.aim(this.lows, this.ranges);
    // Terms of one sign cannot cancel, so a score's terms add up to at most |score| + twice the smaller side.
    let gains = 0;
    let losses = 0;
    let { magnitude } = tree;
    for (let d = 0; d < tree.factors.length; d++) {
      const factor = this.ranges[d] === 0 ? 0 : tree.factors[d]!;
      if (this.forest.dimensions[d]!.weigher.scale === 'raw') {
        const { boxes, layout } = this.search.boxTrees;
        const root = tree.root * layout.stride;
        magnitude +=
          Math.abs(factor) * Math.max(boxes[root + highSlot(d)]!, boxes[root + layout.lowSlots[d]!]!);
      } else if (factor > 0) gains += factor;
      else losses -= factor;
    }
    for (let at = 0; at < this.preferences.length; at++) {
      const { index, low, range, span } = this.preferences[at]!;
      const multiplier = tree.multipliers[index]!;
      tree.base += multiplier * (span ? span[multiplier > 0 ? 1 : 0] : normalised(tree.level, low, range));
      if (multiplier > 0) gains += multiplier;
      else losses -= multiplier;
    }
    this.magnitude = Math.max(this.magnitude, 2 * (magnitude + Math.min(gains, losses)));
  }
}
