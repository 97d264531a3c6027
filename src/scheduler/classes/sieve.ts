import { countBits, hasBit, putBit, setBits, wordsFor, type Bitmap } from '../../fleet/bitmap.js';
import { UNSEEN } from '../../fleet/change-log.js';
import type { Hosts } from '../../fleet/hosts.js';
import type { Profile } from '../../filters/demand.js';
import type { Policy } from '../../model/policy.js';
import { checkAliases } from '../../numa/devices.js';
import type { Preference, ProfileWeigher } from '../../weighers/weigher.js';
import type { Forest } from '../ranking/forest.js';
import type { ScoreTree } from '../ranking/score-tree.js';
import type { Pipeline } from '../rulebook.js';
import type { Job } from '../scans/jobs.js';
import type { Survey } from '../scans/survey.js';
import { SurveyedStep, UsageStep } from './steps.js';
import { SurveyedPreference } from './surveyed-preference.js';
import type { Surveys } from './surveys.js';
import { uncheckedInBlueprint } from './warnings.js';

/** All that a class of requests shares: above all, the hosts whose descriptions suit it. */
export class Sieve {
  readonly described: SurveyedStep[] = [];
  readonly usage: UsageStep[] = [];
  /** The hosts that pass every step of `described`. */
  readonly eligible: Bitmap;
  readonly warnings: readonly string[];
  readonly likelyExtremes: number[] = [];
  count = 0;
  preferences: readonly Preference[] = [];
  private readonly weighed: SurveyedPreference[] = [];
  private readonly weighsUsage: boolean;
  private readonly hosts: Hosts;
  private seen = UNSEEN;
  /** Rises when `eligible` changes. */
  private edition = 0;
  private listed: readonly number[] | undefined;
  private home: { forest: Forest; regroupings: number; seen: number; trees: ScoreTree[] } | undefined;

  constructor(
    profile: Profile,
    readonly pipeline: Pipeline,
    weighers: readonly ProfileWeigher[],
    policy: Policy,
    surveys: Surveys,
  ) {
    this.hosts = surveys.context.hosts;
    checkAliases(profile.blueprint.devices, profile.blueprint.settings, policy.pci_aliases);
    for (const filter of pipeline.ofProfile) {
      const ask = filter.ask(profile, policy);
      if (ask === undefined) continue;
      const job = jobOf('filter', filter, ask);
      const order = pipeline.orderOf(filter.name);
      const reads = typeof filter.reads === 'string' ? filter.reads : filter.reads.of(ask);
      if (reads === 'description') this.described.push(new SurveyedStep(job, order, surveys));
      else this.usage.push(new UsageStep(job, order, filter, surveys));
    }
    for (const weigher of weighers) {
      const ask = weigher.ask(profile, policy);
      if (ask === undefined) continue;
      const survey = surveys.of(jobOf('weigher', weigher, ask), weigher.reads);
      this.weighed.push(new SurveyedPreference(weigher, survey, this.hosts));
    }
    this.warnings = uncheckedInBlueprint(profile.blueprint, pipeline);
    this.weighsUsage = this.weighed.some(({ weigher }) => weigher.reads === 'usage');
    this.eligible = new Int32Array(wordsFor(this.hosts.table.layout.rows));
    surveys.spend(this.eligible.byteLength + 4000);
  }

  get isCurrent(): boolean {
    return this.seen === this.hosts.described.generation && !this.weighsUsage;
  }

  surveys(): Survey[] {
    return [...this.described, ...this.weighed].map(({ survey }) => survey);
  }

  catchUp(): void {
    if (this.isCurrent) return;
    for (const survey of this.surveys()) survey.catchUp();
    const { described } = this.hosts;
    if (described.reaches(this.seen)) for (const row of described.since(this.seen)) this.mend(row);
    else this.combine();
    this.seen = described.generation;
    this.preferences = this.weighed.flatMap((each) => each.among(() => this.rows(), this.edition) ?? []);
  }

  /** The eligible hosts as a list. Kept only if they are few. */
  rows(): readonly number[] {
    const rows = this.listed ?? setBits(this.eligible);
    if (rows.length <= this.eligible.length) this.listed = rows;
    return rows;
  }

  /** The trees that hold eligible hosts, and perhaps some that once did. */
  trees(forest: Forest): readonly ScoreTree[] {
    const { described } = this.hosts;
    let { home } = this;
    if (home?.forest !== forest || home.regroupings !== forest.regroupings || !described.reaches(home.seen)) {
      const trees = forest.treesWith(this.eligible);
      home = this.home = { forest, regroupings: forest.regroupings, seen: described.generation, trees };
    }
    if (home.seen === described.generation) return home.trees;
    // A host changes trees only when its description changes.
    for (const row of described.since(home.seen)) {
      if (hasBit(this.eligible, row) && !home.trees.includes(forest.treeOf(row)))
        home.trees.push(forest.treeOf(row));
    }
    home.seen = described.generation;
    return home.trees;
  }

  private mend(row: number): void {
    const passes = this.described.every((step) => step.passes(row));
    if (passes === hasBit(this.eligible, row)) return;
    putBit(this.eligible, row, passes);
    this.count += passes ? 1 : -1;
    this.listed = undefined;
    this.edition++;
  }

  private combine(): void {
    const { eligible } = this;
    eligible.fill(-1);
    for (const { survey } of this.described) {
      for (let word = 0; word < eligible.length; word++) eligible[word]! &= survey.answers[word]!;
    }
    this.listed = undefined;
    this.edition++;
    this.count = countBits(eligible);
  }
}

export function jobOf(
  kind: Job['kind'],
  { name, plugin }: { name: string; plugin?: boolean },
  ask: unknown,
): Job {
  return { kind, name, ask, plugin: plugin ? name : undefined };
}
