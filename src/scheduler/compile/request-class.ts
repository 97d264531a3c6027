import { UNSEEN } from '../../fleet/change-log.js';
import { jsonOf } from '../../fleet/dictionary.js';
import type { Hosts } from '../../fleet/hosts.js';
import type { ClassFields } from '../../filters/request.js';
import type { Policy } from '../../model/policy.js';
import { checkAliases } from '../../numa/devices.js';
import type { ClassWeigher, Preference } from '../../weighers/weigher.js';
import type { CachedScan } from '../feasibility/cached-scan.js';
import type { EligibleHosts } from '../feasibility/eligible-hosts.js';
import { jobOf, type ScanJob } from '../feasibility/jobs.js';
import type { ScanCache } from '../feasibility/scan-cache.js';
import { DescriptionStep, UsageStep } from '../feasibility/steps.js';
import type { Pipeline } from '../profile.js';
import { uncheckedInSpecs } from './warnings.js';

const LONGEST_LIGHT_JSON = 4096;

/** A selector of thousands of terms costs that much for each host, however few the hosts are. */
function heavyIfLong(job: ScanJob): ScanJob {
  return jsonOf(job.args).length > LONGEST_LIGHT_JSON ? { ...job, isHeavy: true } : job;
}

type Filtering = Pick<RequestClass, 'described' | 'usage' | 'eligible' | 'warnings'>;

function filteringOf(fields: ClassFields, pipeline: Pipeline, policy: Policy, cache: ScanCache): Filtering {
  checkAliases(fields.parsed.devices, fields.parsed.settings, policy.pci_aliases);
  const [described, usage]: [DescriptionStep[], UsageStep[]] = [[], []];
  for (const filter of pipeline.ofClass) {
    const args = filter.preFilter(fields, policy);
    if (args === undefined) continue;
    const job = heavyIfLong(jobOf('filter', filter, args));
    const order = pipeline.orderOf(filter.name);
    const reads = typeof filter.reads === 'string' ? filter.reads : filter.reads.of(args);
    if (reads === 'description') described.push(new DescriptionStep(job, order, cache));
    else usage.push(new UsageStep(job, order, filter, cache));
  }
  cache.spend(3000);
  const eligible = cache.passing(described.map(({ scan }) => scan));
  return { described, usage, eligible, warnings: uncheckedInSpecs(fields.parsed, pipeline) };
}

/** Requests that differ only in size, ids and the hosts that they name. They share the hosts that suit them. */
export class RequestClass {
  readonly described: readonly DescriptionStep[];
  readonly usage: readonly UsageStep[];
  /** The hosts that pass every step of `described`. */
  readonly eligible: EligibleHosts;
  readonly warnings: readonly string[];
  /** Of the weighers that read the request, those that may add to some host's weight. */
  preferences: readonly Preference[] = [];
  private readonly weighed: (Preference & { readonly key: CachedScan })[] = [];
  private readonly weighsUsage: boolean;
  private readonly hosts: Hosts;
  private seen = UNSEEN;

  /** A class that differs from this one only in what it prefers lends its `filtering`. */
  constructor(
    fields: ClassFields,
    readonly pipeline: Pipeline,
    weighers: readonly ClassWeigher[],
    policy: Policy,
    cache: ScanCache,
    filtering = filteringOf(fields, pipeline, policy, cache),
  ) {
    this.hosts = cache.context.hosts;
    this.described = filtering.described;
    this.usage = filtering.usage;
    this.eligible = filtering.eligible;
    this.warnings = filtering.warnings;
    for (const weigher of weighers) {
      const args = weigher.preScore(fields, policy);
      if (args === undefined) continue;
      const scan = cache.of(heavyIfLong(jobOf('weigher', weigher, args)), weigher.reads);
      this.weighed.push({ weigher, raw: (row) => scan.answers[row]!, key: scan, reads: weigher.reads });
    }
    this.weighsUsage = this.weighed.some(({ reads }) => reads === 'usage');
    cache.spend(1000);
  }

  get isCurrent(): boolean {
    return this.seen === this.hosts.described.generation && !this.weighsUsage;
  }

  scans(): CachedScan[] {
    return [...this.described.map(({ scan }) => scan), ...this.weighed.map(({ key }) => key)];
  }

  catchUp(): void {
    if (this.isCurrent) return;
    this.eligible.catchUp();
    for (const { key } of this.weighed) key.catchUp();
    this.seen = this.hosts.described.generation;
    this.preferences = this.weighed.filter(({ key, reads, weigher }) => {
      const shared = reads === 'usage' ? undefined : key.sharedValue;
      return shared === undefined || (shared !== 0 && weigher.scale !== 'range');
    });
  }
}
