import { NO_SLOT } from '../fleet/claims/record-pages.js';
import { FleetState } from '../fleet/state.js';
import type { Commit } from '../fleet/transaction.js';
import { Flag } from '../fleet/layout.js';
import type { Entry } from '../model/records.js';
import type { ClaimsById, SavedState } from '../model/saved-state.js';
import { ITEMS_PER_STEP, MIDWAY, type Steps } from '../model/steps.js';
import type { AuditReport } from '../model/sync.js';
import type { SharedObserver } from '../planner/shared-observer.js';
import type { PlanRunner, Search } from '../planner/task.js';
import { Scanner } from '../scheduler/feasibility/scanner.js';
import type { ScanRunner } from '../scheduler/feasibility/task.js';
import { hostDefaultsOf, Scheduler, type SchedulerOptions } from '../scheduler/scheduler.js';
import type { OpWork } from '../scheduler/work.js';
import { HoldDeadlines } from './deadlines.js';
import { Heartbeats } from './heartbeats.js';
import { Tombstones } from './tombstones.js';

export interface CoreOptions extends SchedulerOptions {
  saved: SavedState<ClaimsById>;
  onCommit: (commit: Commit) => void;
  runner?: ScanRunner;
  planRunner?: PlanRunner;
  onProgress?: (share: number) => void;
}

/** The threads that an op may hand work to. An op that must finish on this thread is given none. */
export interface Workers {
  readonly scanner?: Scanner;
  readonly planRunner?: PlanRunner;
}

/** If it throws, what it has changed since its last pause is rolled back. */
export type Task<T = unknown> = (core: Core) => OpWork<T>;

/** What the ops share: the scheduler of the live state, with its deadlines. */
export class Core extends Scheduler {
  readonly workers: Workers;
  readonly holds: HoldDeadlines;
  readonly tombstones: Tombstones;
  heartbeats = new Heartbeats();
  lastAudit: (Omit<AuditReport, 'age_ms'> & { atMs: number }) | undefined;
  /** The search that is on a fork. Each takes much memory, so there is one at a time. */
  search: { op: Search['op']; tag?: string; observer: SharedObserver; ended: Promise<void> } | undefined;
  readonly onProgress: CoreOptions['onProgress'];
  private readonly onCommit: CoreOptions['onCommit'];

  /** It does not keep `options`, since the saved hosts take more memory than their columns. */
  constructor(options: CoreOptions) {
    const { saved, policy, runner, planRunner } = options;
    super(FleetState.restore(hostDefaultsOf(policy), saved), saved.revision, options);
    this.onCommit = options.onCommit;
    this.onProgress = options.onProgress;
    this.workers = { scanner: runner && new Scanner(this, runner), planRunner };
    this.holds = new HoldDeadlines(this.state.ledger);
    this.tombstones = new Tombstones(this.state, this.transaction, this.now);
    this.awaitHeartbeats();
  }

  awaitHeartbeats(): void {
    this.heartbeats = new Heartbeats();
    for (const row of this.hosts.inOrder()) this.expectHeartbeat(this.hosts.names[row]!, row);
  }

  *follow(entry: Entry): Steps {
    yield* this.transaction.replay(entry);
    for (const { instance, details } of entry.claims) this.holds.note(instance, details?.expiresAt);
  }

  *lapseHolds(): Steps {
    for (let taken = 1; this.holds.areAnyDue(this.now); taken++) {
      const slot = this.holds.takeFirst();
      if (slot !== NO_SLOT) this.transaction.remove(slot, 'lapsed');
      if (taken % ITEMS_PER_STEP === 0) yield MIDWAY;
    }
  }

  /** Ends the revision in the making, if anything has changed. */
  commit(): void {
    this.transaction.commit(this.committed);
  }

  private readonly committed = (commit: Commit): void => {
    const { stats, hosts } = this;
    stats.released += commit.released.length;
    stats.lapsed += commit.lapsed.length;
    this.holds.noteSlots(commit.claimed);
    for (const { kind, key } of commit.objects)
      if (kind === 'hosts') this.expectHeartbeat(key, hosts.rows.get(key));
    this.onCommit(commit);
  };

  private expectHeartbeat(name: string, row: number | undefined): void {
    const { table } = this.hosts;
    const isAwaited = row !== undefined && table.has(row, Flag.Reporting) && table.has(row, Flag.Up);
    if (isAwaited) this.heartbeats.expect(name, this.elapsedMs());
    else this.heartbeats.forget(name);
  }
}
