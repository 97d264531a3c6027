// The kernel's plain twin: it weighs every host that passes. It serves where WebAssembly cannot get its memory.
import { setBits } from '../../fleet/bitmap.js';
import type { Preference, RawValue, Weigher } from '../../weighers/weigher.js';
import { NO_HOST, normalised, TIE, type Ranking, type RankingRequest } from './ranking.js';
import type { ActiveWeighers } from './active-weighers.js';

export function plainRanking(
  active: ActiveWeighers,
  request: RankingRequest,
  preferences: readonly Preference[],
): Ranking {
  const rows = setBits(request.eligible.bits).filter((row) => request.passes(row, false));
  return new PlainRanking(active, rows, preferences);
}

class PlainRanking implements Ranking {
  private readonly terms: { weigher: Weigher; raw: RawValue; low: number; range: number }[];
  private readonly weights: number[];

  constructor(
    private readonly active: ActiveWeighers,
    private readonly rows: number[],
    preferences: readonly Preference[],
  ) {
    const terms = [...active.ofHosts, ...preferences].map(({ weigher, raw }) => {
      if (weigher.scale === 'raw') return { weigher, raw, low: 0, range: 1 };
      let low = weigher.scale === 'fromZero' ? 0 : Infinity;
      let high = -Infinity;
      for (const row of rows) {
        const value = raw(row);
        low = Math.min(low, value);
        high = Math.max(high, value);
      }
      // A lone host is not weighed.
      return { weigher, raw, low, range: rows.length > 1 ? high - low : 0 };
    });
    this.terms = terms.filter(({ range }) => range > 0);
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
    let weight = 0;
    for (const { weigher, raw, low, range } of this.terms) {
      weight += this.active.multiplierOn(row, weigher) * normalised(raw(row), low, range);
    }
    return weight;
  }

  normalise(weigher: Weigher, raw: number): number {
    const term = this.terms.find((each) => each.weigher === weigher);
    return term ? normalised(raw, term.low, term.range) : 0;
  }

  /** Places in `rows` of the hosts tied for best, in order of registration. */
  private tied(): number[] {
    const { rows, weights } = this;
    const { rank } = this.active.table.facts;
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
