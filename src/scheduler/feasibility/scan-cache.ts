import { jsonOf } from '../../fleet/dictionary.js';
import type { Check, Reads } from '../../filters/filter.js';
import { ValueMap } from '../../model/value-map.js';
import type { ScanJob } from './jobs.js';
import { CachedScan, type ScanContext } from './cached-scan.js';
import { EligibleHosts } from './eligible-hosts.js';

const ROOM_SCANS_KEPT = 32;

/** The cached scans of one layout. Equal jobs share one, whichever classes of request they come from. */
export class ScanCache {
  private readonly known = new ValueMap<CachedScan>();
  private readonly serials = new Map<CachedScan, number>();
  private readonly eligible = new Map<string, EligibleHosts>();
  private readonly rooms = new Map<string, CachedScan | undefined>();

  constructor(
    readonly context: ScanContext,
    readonly spend: (bytes: number) => void,
  ) {}

  of(job: ScanJob, reads: Reads): CachedScan {
    const json = jsonOf(job.args);
    const key = [job.kind, job.name, job.isEmptied, json];
    let scan = this.known.get(key);
    if (scan === undefined) {
      scan = this.known.add(key, new CachedScan(job, reads, this.context));
      this.serials.set(scan, this.serials.size);
      this.spend(scan.answers.byteLength + json.length * 4 + 1000);
    }
    return scan;
  }

  passing(scans: readonly CachedScan[]): EligibleHosts {
    const key = scans.map((scan) => this.serials.get(scan)).join();
    let eligible = this.eligible.get(key);
    if (eligible === undefined) {
      this.eligible.set(key, (eligible = new EligibleHosts(scans, this.context.hosts)));
      // The ranking keeps the same bits in its own order.
      this.spend(2 * eligible.bits.byteLength);
    }
    return eligible;
  }

  /** These are large and mostly asked for once, so they are kept apart, and only when asked for again. */
  ofRoom(job: ScanJob, begun: CachedScan | undefined): CachedScan {
    const key = JSON.stringify(job.args);
    if (begun?.table === this.context.hosts.table && JSON.stringify(begun.job.args) === key) return begun;
    const scan = this.rooms.get(key) ?? new CachedScan(job, 'usage', this.context);
    const isAskedAgain = this.rooms.delete(key);
    if (this.rooms.size === ROOM_SCANS_KEPT) this.rooms.delete(this.rooms.keys().next().value!);
    this.rooms.set(key, isAskedAgain ? scan : undefined);
    return scan;
  }

  compile(job: ScanJob): Check {
    return this.context.jobs.check(job, this.context.hosts.table);
  }
}
