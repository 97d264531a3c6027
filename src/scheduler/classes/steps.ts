import type { Check, ProfileFilter } from '../../filters/filter.js';
import type { Job } from '../scans/jobs.js';
import type { Survey } from '../scans/survey.js';
import type { Surveys } from './surveys.js';

/** One stage of the funnel that hosts pass through. */
export interface Step extends Check {
  readonly name: string;
  readonly order: number;
}

/** A filter on hosts' descriptions. Its verdicts are always cached. */
export class SurveyedStep implements Step {
  readonly name: string;
  readonly survey: Survey;

  constructor(
    readonly job: Job,
    readonly order: number,
    private readonly surveys: Surveys,
  ) {
    this.name = job.name;
    this.survey = surveys.of(job, 'description');
  }

  passes(row: number): boolean {
    return this.survey.passes(row);
  }

  explain(row: number): string {
    return this.surveys.compile(this.job).explain(row);
  }
}

/** Too few evaluations for a survey to pay, however small the fleet. */
const LEAST_BUDGET = 16;

/**
 * A filter on hosts' usage. It is asked only about the hosts that a search reaches. If it is costly and that
 * turns out to be many, it gets a survey, and keeps it for as long as mending it is the cheaper way.
 * A plug-in always has one, so that it never runs inside a search or a claim.
 */
export class UsageStep implements Step {
  readonly name: string;
  survey: Survey | undefined;
  private readonly check: Check;
  private evaluations = 0;

  constructor(
    readonly job: Job,
    readonly order: number,
    readonly manner: Pick<ProfileFilter, 'costly' | 'transient' | 'oncePerRequest'>,
    private readonly surveys: Surveys,
  ) {
    this.name = job.name;
    this.check = surveys.compile(job);
    if (job.plugin !== undefined) this.useSurvey();
  }

  passes(row: number): boolean {
    if (this.survey) return this.survey.passes(row);
    this.evaluations++;
    return this.check.passes(row);
  }

  explain(row: number): string {
    return this.surveys.context.compiler.guarded(this.job, () => this.check.explain(row));
  }

  useSurvey(): void {
    this.survey ??= this.surveys.of(this.job, 'usage');
  }

  /** Chooses its way for the next request, from what the last one cost. */
  review(): void {
    if (!this.manner.costly) return;
    const budget = Math.max(LEAST_BUDGET, this.surveys.poolMinHosts / 16);
    if (this.evaluations > budget) this.useSurvey();
    else if (this.survey && !this.survey.pending && this.survey.backlog > budget) this.survey = undefined;
    this.evaluations = 0;
  }
}
