// Chooses the index for a request. The main one knows nothing of preferences. Hosts that one favours fill up
// until the others weigh as much, and a bound that allows for the preference then rules few of those others out.
// So a run of such requests, as from a large job on one dataset, earns an index of its own, whose trees keep
// hosts of different values apart.
import type { Hosts } from '../../fleet/hosts.js';
import type { Preference } from '../../weighers/weigher.js';
import type { Forest } from './forest.js';
import { IndexRanking } from './index-ranking.js';

const MOST_DIVIDED = 3;
/** Each value multiplies the trees. */
const MOST_VALUES = 16;
/** No index would spare a search this many visits to nodes. */
const FAIR_VISITS = 64;
/** Indexing a host costs about as much as this many. */
const VISITS_PER_HOST = 12;
/** A run ends when this share of the hosts changes between two requests: a scan is then cheaper than upkeep. */
const LONGEST_GAP = 1 / 16;
/** So that a batch of releases does not end a run on a small fleet. */
const ALWAYS_BRIDGED = 1024;

/** The recent requests with one preference. */
interface Run {
  /** The generation at the last of them. */
  seen: number;
  /** The visits beyond the fair that they have cost the main index. */
  wasted: number;
  index: IndexRanking | undefined;
}

export class Indexes {
  private readonly runs = new WeakMap<Float64Array, Run>();
  private readonly indexed: Run[] = [];
  /** The runs that the main index last served. */
  private readonly served: Run[] = [];

  constructor(
    readonly main: IndexRanking,
    private readonly hosts: Hosts,
    private readonly dividedBy: (values: Float64Array) => Forest,
  ) {}

  choose(preferences: readonly Preference[]): IndexRanking {
    this.dropEnded();
    while (this.served.length > 0) this.served.pop()!.wasted += Math.max(0, this.main.visits - FAIR_VISITS);
    for (let at = 0; at < preferences.length; at++) {
      const values = preferences[at]!.sparse!.values;
      if (values === undefined) continue;
      const run = this.continue(values);
      if (run.index === undefined && run.wasted > VISITS_PER_HOST * this.hosts.rows.size)
        this.build(run, values);
      if (run.index === undefined) {
        this.served.push(run);
      } else {
        this.served.length = 0;
        return run.index;
      }
    }
    return this.main;
  }

  private continue(values: Float64Array): Run {
    let run = this.runs.get(values);
    if (run === undefined) this.runs.set(values, (run = { seen: 0, wasted: 0, index: undefined }));
    if (this.hasEnded(run)) run.wasted = 0;
    run.seen = this.hosts.changed.generation;
    return run;
  }

  private hasEnded({ seen }: Run): boolean {
    const { changed, rows } = this.hosts;
    return changed.generation - seen > Math.max(ALWAYS_BRIDGED, LONGEST_GAP * rows.size);
  }

  private dropEnded(): void {
    for (let at = this.indexed.length - 1; at >= 0; at--)
      if (this.hasEnded(this.indexed[at]!)) this.indexed.splice(at, 1)[0]!.index = undefined;
  }

  private build(run: Run, values: Float64Array): void {
    run.wasted = 0;
    if (this.indexed.length === MOST_DIVIDED || new Set(values).size > MOST_VALUES) return;
    run.index = new IndexRanking(this.dividedBy(values));
    this.indexed.push(run);
  }
}
