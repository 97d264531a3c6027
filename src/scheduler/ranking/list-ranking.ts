import type { Preference, Weigher } from '../../weighers/weigher.js';
import type { Forest } from './forest.js';
import { NO_HOST, normalised, TIE, type Ranking } from './ranking.js';

/** Weighs every host that passed. It serves where those are few, or a weigher gives the index nothing to use. */
export class ListRanking implements Ranking {
  private readonly terms: (Preference & { index: number; low: number; range: number })[];
  private readonly weights: number[];

  /** Takes `rows` for its own. */
  constructor(
    private readonly forest: Forest,
    private readonly rows: number[],
    preferences: readonly Preference[],
  ) {
    this.terms = [...forest.columns, ...preferences].map(({ weigher, raw }) => {
      const index = forest.weighers.indexOf(weigher);
      if (weigher.scale === 'raw') return { weigher, raw, index, low: 0, range: 1 };
      let low = weigher.scale === 'fromZero' ? 0 : Infinity;
      let high = -Infinity;
      for (const row of rows) {
        const value = raw(row);
        low = Math.min(low, value);
        high = Math.max(high, value);
      }
      // A lone host is not weighed.
      return { weigher, raw, index, low, range: rows.length > 1 ? high - low : 0 };
    });
    this.terms = this.terms.filter(({ range }) => range > 0);
    this.weights = rows.map((row) => this.weightOf(row));
  }

  next(): number {
    return this.take(this.tied()[0]);
  }

  draw(random: () => number): number {
    const tied = this.tied();
    return this.take(tied[Math.floor(random() * tied.length)]);
  }

  weightOf(row: number): number {
    const multipliers = this.forest.multipliersOf(row);
    let weight = 0;
    for (const { raw, index, low, range } of this.terms)
      weight += multipliers[index]! * normalised(raw(row), low, range);
    return weight;
  }

  normalise(weigher: Weigher, raw: number): number {
    const term = this.terms.find((each) => each.weigher === weigher);
    return term ? normalised(raw, term.low, term.range) : 0;
  }

  /** Places in `rows` of the hosts tied for best, in order of registration. */
  private tied(): number[] {
    const { rows, weights } = this;
    const { rank } = this.forest.table.facts;
    const threshold = weights.reduce((most, weight) => Math.max(most, weight), -Infinity) - TIE;
    const tied: number[] = [];
    for (let at = 0; at < rows.length; at++) if (weights[at]! >= threshold) tied.push(at);
    return tied.sort((a, b) => rank[rows[a]!]! - rank[rows[b]!]!);
  }

  private take(at: number | undefined): number {
    if (at === undefined) return NO_HOST;
    this.weights.splice(at, 1);
    return this.rows.splice(at, 1)[0]!;
  }
}
