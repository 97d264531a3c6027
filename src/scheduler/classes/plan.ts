import { isStandardClass } from '../../fleet/layout.js';
import type { Guest } from '../../filters/demand.js';
import { resourceChecks, type ResourceCheck } from '../../filters/resources.js';
import type { Policy } from '../../model/policy.js';
import type { Survey } from '../scans/survey.js';
import { jobOf, type Sieve } from './sieve.js';
import { UsageStep, type Step } from './steps.js';
import type { Surveys } from './surveys.js';

const NO_SURVEYS: readonly Survey[] = [];

/** A class of requests at one size: every check that reads only a host's row. */
export class Plan {
  /** What the guest needs of each of `STANDARD_CLASSES`. */
  readonly amounts: readonly number[];
  readonly resources: readonly ResourceCheck[];
  /** Those of classes that the index knows nothing of. */
  readonly customResources: readonly ResourceCheck[];
  readonly usage: readonly UsageStep[];
  private funnel: readonly Step[] | undefined;

  constructor(
    readonly guest: Guest,
    readonly sieve: Sieve,
    policy: Policy,
    surveys: Surveys,
  ) {
    const { pipeline } = sieve;
    const { VCPU = 0, PCPU = 0, MEMORY_MB = 0, DISK_GB = 0 } = guest.spec.resources;
    this.amounts = [VCPU, PCPU, MEMORY_MB, DISK_GB];
    this.resources = resourceChecks(guest.spec.resources, surveys.context.hosts.table);
    this.customResources = this.resources.filter(({ resource }) => !isStandardClass(resource));
    this.usage = sieve.usage;
    for (const filter of pipeline.ofGuest) {
      const ask = filter.ask(guest, policy);
      if (ask === undefined) continue;
      this.usage = [
        ...this.usage,
        new UsageStep(jobOf('filter', filter, ask), pipeline.orderOf(filter.name), filter, surveys),
      ];
    }
  }

  /** Every step, in the order that a funnel shows them. */
  steps(): readonly Step[] {
    const order = this.sieve.pipeline.resourcesOrder;
    return (this.funnel ??= [
      ...this.sieve.described,
      ...this.resources.map((check) => ({
        name: `resources:${check.resource}`,
        order,
        passes: (row: number) => check.passes(row),
        explain: (row: number) => check.explain(row),
      })),
      ...this.usage,
    ].sort((a, b) => a.order - b.order));
  }

  /** Lets each step choose its way for the coming request. */
  review(): void {
    for (let at = 0; at < this.usage.length; at++) this.usage[at]!.review();
  }

  /** The surveys that `catchUp` might have work for. */
  surveys(): readonly Survey[] {
    let surveys = this.sieve.isCurrent ? NO_SURVEYS : this.sieve.surveys();
    for (const { survey } of this.usage) if (survey) surveys = [...surveys, survey];
    return surveys;
  }

  /** Must run after any change to a host, before a step is asked. */
  catchUp(): void {
    this.sieve.catchUp();
    for (const { survey } of this.usage) survey?.catchUp();
  }
}
