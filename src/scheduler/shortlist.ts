import { hasBit, type Bitmap } from '../fleet/bitmap.js';
import type { Situation } from '../filters/demand.js';
import type { LocalCheck, LocalFilter } from '../filters/filter.js';
import type { Preference } from '../weighers/weigher.js';
import type { Plan } from './classes/plan.js';
import type { Planner } from './classes/planner.js';
import { uncheckedInSituation } from './classes/warnings.js';
import { ListRanking } from './ranking/list-ranking.js';
import type { Field, Ranking } from './ranking/ranking.js';

export interface LocalStep {
  readonly filter: LocalFilter;
  check: LocalCheck;
}

/**
 * The index passes over about fleet ÷ eligible hosts for each one that it wants, and a list looks at every
 * eligible one. So a list is quicker below a part of the fleet's square root, and for a handful anywhere.
 */
const ALWAYS_LISTED = 8;

const NONE: readonly never[] = [];

/** The hosts that one request may have, as the state is now. It must not outlive a pause. */
export class Shortlist implements Field {
  readonly amounts: readonly number[];
  readonly eligible: Bitmap;
  readonly locals: readonly LocalStep[] = NONE;
  preferences: readonly Preference[] = NONE;
  private readonly isParticular: boolean;
  private placedOn: Set<number> | undefined;

  constructor(
    readonly planner: Planner,
    readonly plan: Plan,
    readonly situation: Situation,
  ) {
    this.amounts = plan.amounts;
    this.eligible = plan.sieve.eligible;
    const { constraints, group, avoided } = situation;
    this.isParticular = constraints !== undefined || group !== undefined || avoided.length > 0;
    if (!this.isParticular) return;
    const locals: LocalStep[] = (this.locals = []);
    for (const filter of plan.sieve.pipeline.ofSituation) {
      const check = filter.compile(situation);
      if (check) locals.push({ filter, check });
    }
  }

  get asksOnlyRoom(): boolean {
    return this.locals.length + this.plan.usage.length + this.plan.customResources.length === 0;
  }

  get likelyExtremes(): number[] {
    return this.plan.sieve.likelyExtremes;
  }

  get warnings(): readonly string[] {
    const { warnings, pipeline } = this.plan.sieve;
    if (!this.isParticular) return warnings;
    return warnings.concat(uncheckedInSituation(this.situation, pipeline, this.planner.weighers));
  }

  /** Says that an instance of this request has just been placed, and that another will follow. */
  afterPlacingOn(row: number): void {
    (this.placedOn ??= new Set()).add(row);
    for (const local of this.locals)
      if (local.filter.everyInstance) local.check = local.filter.compile(this.situation)!;
  }

  passes(row: number, hasRoom = false): boolean {
    const { usage } = this.plan;
    const resources = hasRoom ? this.plan.customResources : this.plan.resources;
    if (!hasBit(this.eligible, row)) return false;
    for (let at = 0; at < resources.length; at++) if (!resources[at]!.passes(row)) return false;
    for (let at = 0; at < this.locals.length; at++) if (!this.locals[at]!.check.passes(row)) return false;
    for (let at = 0; at < usage.length; at++) {
      const step = usage[at]!;
      if (!step.passes(row) && !(step.manner.oncePerRequest && this.placedOn?.has(row))) return false;
    }
    return true;
  }

  /** The plan must have caught up. */
  rank(): Ranking {
    const { sieve } = this.plan;
    const { forest } = this.planner;
    const preferences = (this.preferences = this.gatherPreferences());
    let few: readonly number[] | undefined;
    for (const { check } of this.locals)
      if (check.only && check.only.length < (few?.length ?? sieve.count)) few = check.only;
    const size = few?.length ?? sieve.count;
    const isFew = size <= ALWAYS_LISTED || size * size <= this.situation.state.hosts.rows.size / 8;
    if (isFew || preferences.some(({ sparse }) => sparse === undefined)) {
      return new ListRanking(
        forest,
        (few ?? sieve.rows()).filter((row) => this.passes(row)),
        preferences,
      );
    }
    const index = this.planner.indexes.choose(preferences);
    index.forest.catchUp();
    return index.begin(sieve.trees(index.forest), this, preferences);
  }

  private gatherPreferences(): readonly Preference[] {
    let { preferences } = this.plan.sieve;
    for (const weigher of this.planner.localWeighers) {
      const preference = weigher.compile(this.situation);
      if (preference) preferences = [...preferences, { weigher, ...preference }];
    }
    return preferences;
  }
}
