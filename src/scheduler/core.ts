import type { Hosts } from '../fleet/hosts.js';
import { Flag } from '../fleet/layout.js';
import { FleetState } from '../fleet/state.js';
import { isForced } from '../filters/named-hosts.js';
import { fallbackRatios } from '../filters/overcommit.js';
import { notFound } from '../model/errors.js';
import type { Plugin } from '../model/plugin.js';
import type { Policy } from '../model/policy.js';
import type { Claim, Entry, ObjectRecord } from '../model/records.js';
import type { ClaimsById, SavedState } from '../model/saved-state.js';
import type { KnownGuest } from './classes/guests.js';
import { Planner } from './classes/planner.js';
import type { Wish } from './classes/profile.js';
import { Heartbeats, HoldDeadlines } from './deadlines.js';
import { Funnels } from './funnel.js';
import { Rulebook } from './rulebook.js';
import { JobCompiler, type Guard } from './scans/jobs.js';
import { Scanner } from './scans/scanner.js';
import type { ScanRunner } from './scans/task.js';
import { Shortlist } from './shortlist.js';
import { EngineStats } from './stats.js';

export interface CoreOptions {
  policy: Policy;
  plugins: readonly Plugin[];
  poolMinHosts: number;
  now: () => number;
  elapsedMs: () => number;
  random: () => number;
  saved?: SavedState<ClaimsById>;
  onEntry?: (entry: Entry) => void;
  runner?: ScanRunner;
  guard?: Guard;
}

const NONE: readonly never[] = [];

const noChanges = () => ({
  objects: [] as ObjectRecord[],
  released: [] as string[],
  lapsed: [] as string[],
  claims: [] as Claim[],
});

/** What the ops share: the state, what is compiled from it, and the changes of the revision in the making. */
export class Core {
  readonly policy: Policy;
  readonly state: FleetState;
  readonly hosts: Hosts;
  readonly rules: Rulebook;
  readonly compiler: JobCompiler;
  readonly scanner: Scanner | undefined;
  readonly holds: HoldDeadlines;
  readonly stats = new EngineStats();
  readonly now: () => number;
  readonly elapsedMs: () => number;
  readonly random: () => number;
  heartbeats = new Heartbeats();
  funnels = new Funnels();
  revision: number;
  /** When `lap` was last called. */
  lapAt = 0;
  private changes = noChanges();
  private current: Planner | undefined;
  private readonly poolMinHosts: number;
  private readonly onEntry: CoreOptions['onEntry'];

  /** It does not keep `options`, since the saved hosts take more memory than their columns. */
  constructor(options: CoreOptions) {
    const { policy, plugins, saved, runner } = options;
    this.poolMinHosts = options.poolMinHosts;
    this.onEntry = options.onEntry;
    this.policy = policy;
    this.now = options.now;
    this.elapsedMs = options.elapsedMs;
    this.random = options.random;
    this.rules = new Rulebook(policy, plugins);
    this.compiler = new JobCompiler(plugins, options.guard);
    this.state = new FleetState(
      { isolateCores: policy.isolate_cores, ratios: fallbackRatios(policy) },
      saved,
    );
    this.hosts = this.state.hosts;
    this.revision = saved?.revision ?? 0;
    this.scanner = runner && new Scanner(this.hosts, runner, options.poolMinHosts);
    this.holds = new HoldDeadlines(this.state.ledger);
    this.awaitHeartbeats();
  }

  awaitHeartbeats(): void {
    this.heartbeats = new Heartbeats();
    for (const name of this.hosts.rows.keys()) this.expectHeartbeat(name);
  }

  follow(entry: Entry): void {
    if (entry.revision !== this.nextRevision) {
      throw new Error(`the journal has a gap: revision ${entry.revision} follows ${this.revision}`);
    }
    this.state.replay(entry);
    for (const claim of entry.claims) this.holds.note(claim);
    this.revision = entry.revision;
  }

  /** Good until the next edit or pause. */
  planner(): Planner {
    if (this.current?.isFit()) return this.current;
    this.funnels = new Funnels();
    return (this.current = new Planner(this.state, this.rules, this, this.poolMinHosts, this.current));
  }

  /** `guest` must come from `planner`. */
  shortlist(
    planner: Planner,
    guest: KnownGuest,
    wish: Wish,
    own: readonly Claim[] = NONE,
    avoided: readonly string[] = NONE,
  ): Shortlist {
    const { state, policy } = this;
    const { constraints } = wish;
    const group = wish.group === undefined ? undefined : state.get('server_groups', wish.group);
    if (wish.group !== undefined && group === undefined) throw notFound('group', 'group', wish.group);
    const plan = planner.plan(guest, wish, isForced(constraints) ? 'forced' : 'place');
    return new Shortlist(planner, plan, { state, policy, guest, constraints, group, own, avoided });
  }

  /** The time since the last call, for timing the stages of a placement. */
  lap(): number {
    const before = this.lapAt;
    return (this.lapAt = performance.now()) - before;
  }

  /** The revision that the changes now being made will have. */
  get nextRevision(): number {
    return this.revision + 1;
  }

  /** Journals a claim that the ledger already has. */
  recordClaim(claim: Claim): void {
    this.changes.claims.push(claim);
    this.holds.note(claim);
  }

  replaceClaim(old: Claim, next: Claim): void {
    this.state.ledger.replace(old, next);
    this.recordClaim(next);
  }

  dropClaim(claim: Claim, why: 'released' | 'lapsed'): void {
    this.state.ledger.remove(claim);
    this.changes[why].push(claim.instance);
    this.stats[why]++;
  }

  putObjects(records: readonly ObjectRecord[]): void {
    this.state.put(records);
    for (const record of records) {
      this.changes.objects.push(record);
      if (record.kind === 'hosts') this.expectHeartbeat(record.key);
    }
  }

  /** Ends the revision in the making, if anything has changed. */
  seal(): void {
    const { objects, released, lapsed, claims } = this.changes;
    if (objects.length + released.length + lapsed.length + claims.length === 0) return;
    this.changes = noChanges();
    const revision = ++this.revision;
    this.onEntry?.({ revision, objects, released, lapsed, claims });
  }

  private expectHeartbeat(name: string): void {
    const { rows, table } = this.hosts;
    const row = rows.get(name);
    const isAwaited = row !== undefined && table.has(row, Flag.Reporting) && table.has(row, Flag.Up);
    if (isAwaited) this.heartbeats.expect(name, this.elapsedMs());
    else this.heartbeats.forget(name);
  }
}
