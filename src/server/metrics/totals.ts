import { countIn } from '../../fleet/counts.js';
import { EngineStats } from '../../scheduler/stats.js';

const COUNTS = [
  'placed',
  'released',
  'lapsed',
  'staleVerdicts',
  'poolScans',
  'mainScans',
  'plainRankings',
] as const;
const TALLIES = ['outcomes', 'refusals'] as const;

/** The counters of every engine that a daemon has had. One that steps down gets a new engine, which starts at 0. */
export class Totals {
  readonly #past = new EngineStats();
  #present: EngineStats;

  constructor(private readonly latest: () => EngineStats) {
    this.#present = latest();
  }

  /** Cheap enough for every call, so that an engine that comes and goes between two scrapes is counted too. */
  keepUp(): void {
    const latest = this.latest();
    if (latest === this.#present) return;
    for (const count of COUNTS) this.#past[count] += this.#present[count];
    for (const tally of TALLIES) addTo(this.#past[tally], this.#present[tally]);
    this.#present = latest;
  }

  of(count: (typeof COUNTS)[number]): number {
    this.keepUp();
    return this.#past[count] + this.#present[count];
  }

  by(tally: (typeof TALLIES)[number]): Map<string, number> {
    this.keepUp();
    const sums = new Map<string, number>(this.#past[tally]);
    addTo(sums, this.#present[tally]);
    return sums;
  }
}

function addTo(sums: Map<string, number>, counts: ReadonlyMap<string, number>): void {
  for (const [key, count] of counts) countIn(sums, key, count);
}
