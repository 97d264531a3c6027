import type { Check, ClassFilter } from '../../filters/filter.js';
import type { ScanJob } from './jobs.js';
import type { CachedScan } from './cached-scan.js';
import type { ScanCache } from './scan-cache.js';

/** One stage of the funnel that hosts pass through. */
export interface Step extends Check {
  readonly name: string;
  readonly order: number;
}

/** A filter on hosts' descriptions. Its verdicts are always cached. */
export class DescriptionStep implements Step {
  readonly name: string;
  readonly scan: CachedScan;

  constructor(
    readonly job: ScanJob,
    readonly order: number,
    private readonly cache: ScanCache,
  ) {
    this.name = job.name;
    this.scan = cache.of(job, 'description');
  }

  passes(row: number): boolean {
    return this.scan.passes(row);
  }

  explain(row: number): string {
    return this.cache.compile(this.job).explain(row);
  }
}

/** Too few evaluations for a cached scan to pay, however small the fleet. */
const LEAST_BUDGET = 16;

/**
 * A filter on hosts' usage. It is asked only about the hosts that a search reaches. If it is costly and that
 * turns out to be many, it gets a cached scan, and keeps it for as long as refreshing that is cheaper.
 * A plug-in or a heavy query always has one, so that it never runs inside a search or a claim.
 */
export class UsageStep implements Step {
  readonly name: string;
  scan: CachedScan | undefined;
  /** For a heavy filter of billet's own: its verdicts on hosts with no guests, which a refusal needs. */
  readonly emptied: CachedScan | undefined;
  private readonly check: Check;
  private evaluations = 0;

  constructor(
    readonly job: ScanJob,
    readonly order: number,
    readonly filter: Pick<ClassFilter, 'costly' | 'transient' | 'oncePerRequest'>,
    private readonly cache: ScanCache,
  ) {
    this.name = job.name;
    this.check = cache.compile(job);
    if (job.isHeavy) this.useScan();
    if (job.isHeavy && job.plugin === undefined)
      this.emptied = cache.of({ ...job, isEmptied: true }, 'description');
  }

  passes(row: number): boolean {
    if (this.scan) return this.scan.passes(row);
    this.evaluations++;
    return this.check.passes(row);
  }

  explain(row: number): string {
    return this.cache.context.jobs.guarded(this.job, () => this.check.explain(row));
  }

  useScan(): void {
    this.scan ??= this.cache.of(this.job, 'usage');
  }

  /** Decides from what the last request cost whether the next checks hosts on demand or uses a cached scan. */
  review(): void {
    if (!this.filter.costly || this.job.isHeavy) return;
    const budget = Math.max(LEAST_BUDGET, this.cache.context.poolMinHosts / 16);
    if (this.evaluations > budget) this.useScan();
    else if (this.scan && !this.scan.pending && this.scan.backlog > budget) this.scan = undefined;
    this.evaluations = 0;
  }
}
