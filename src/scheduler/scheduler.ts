import type { HostDefaults, Hosts } from '../fleet/hosts.js';
import { spreadOf } from '../fleet/spread.js';
import type { FleetState } from '../fleet/state.js';
import { Transaction } from '../fleet/transaction.js';
import { isForced } from '../filters/named-hosts.js';
import { fallbackRatios } from '../filters/overcommit.js';
import { notFound } from '../model/errors.js';
import type { Plugin } from '../model/plugin.js';
import type { Policy } from '../model/policy.js';
import type { Claim } from '../model/records.js';
import { Candidates } from './candidates.js';
import { RequestCompiler } from './compile/compiler.js';
import type { ResolvedConstraints } from './compile/constraints.js';
import type { CachedGuest, GuestFields } from './compile/guests.js';
import { Funnels } from './diagnosis/funnel.js';
import type { ScanContext } from './feasibility/cached-scan.js';
import { JobCompiler, type Guard } from './feasibility/jobs.js';
import { SchedulerProfile } from './profile.js';
import type { Workspaces } from './ranking/word-kernel.js';
import { EngineStats } from './stats.js';

export interface SchedulerOptions {
  policy: Policy;
  plugins: readonly Plugin[];
  guard?: Guard;
  poolMinHosts: number;
  /** Milliseconds since 1970. */
  now: () => number;
  /** Milliseconds that never go back. */
  elapsedMs: () => number;
  random: () => number;
}

const NONE: readonly never[] = [];

export function hostDefaultsOf(policy: Policy): HostDefaults {
  return { isolateCores: policy.isolate_cores, ratios: fallbackRatios(policy) };
}

/** A state, and all that is compiled from it to place guests there. The state may be the live one or a fork. */
export class Scheduler implements ScanContext {
  readonly hosts: Hosts;
  readonly transaction: Transaction;
  readonly jobs: JobCompiler;
  readonly stats = new EngineStats();
  readonly poolMinHosts: number;
  readonly now: () => number;
  readonly elapsedMs: () => number;
  readonly random: () => number;
  funnels = new Funnels();
  /** When `lap` was last called. */
  lapAt = 0;
  private readonly plugins: readonly Plugin[];
  private profile: SchedulerProfile;
  private latest: RequestCompiler | undefined;

  constructor(
    readonly state: FleetState,
    revision: number,
    options: SchedulerOptions,
  ) {
    this.plugins = options.plugins;
    this.poolMinHosts = options.poolMinHosts;
    this.now = options.now;
    this.elapsedMs = options.elapsedMs;
    this.random = options.random;
    this.hosts = state.hosts;
    this.transaction = new Transaction(state, revision);
    this.profile = new SchedulerProfile(options.policy, options.plugins);
    this.jobs = new JobCompiler(options.plugins, options.guard);
  }

  get policy(): Policy {
    return this.profile.policy;
  }

  /** Changes nothing if it throws. Scans and forks are given what they need of the policy with each task. */
  usePolicy(policy: Policy): void {
    this.profile = new SchedulerProfile(policy, this.plugins);
    this.latest = undefined;
    for (const row of this.hosts.useDefaults(hostDefaultsOf(policy))) this.state.ledger.suspect(row);
  }

  /** Good until the next edit or pause. */
  get compiler(): RequestCompiler {
    if (this.latest?.isCurrent()) return this.latest;
    this.funnels = new Funnels();
    return (this.latest = new RequestCompiler(this.state, this.profile, this, this.latest));
  }

  get workspaces(): Workspaces | undefined {
    return this.latest?.ranker.workspaces;
  }

  guest(fields: GuestFields): CachedGuest {
    return this.compiler.guests.of(fields);
  }

  /** `own` is the guest's claim if it is being placed again, and `avoided` are hosts that it is leaving or has tried. */
  candidates(
    fields: GuestFields,
    where: ResolvedConstraints,
    own: readonly Claim[] = NONE,
    avoided: readonly string[] = NONE,
  ): Candidates {
    const { state, policy, compiler } = this;
    const { constraints } = where;
    const guest = compiler.guests.of(fields);
    const group = where.group === undefined ? undefined : state.get('server_groups', where.group);
    if (where.group !== undefined && group === undefined) throw notFound('group', 'group', where.group);
    const compiled = compiler.compile(guest, where, isForced(constraints) ? 'forced' : 'place');
    const spread = group && spreadOf(state, group, own);
    return new Candidates(compiler, compiled, {
      state,
      policy,
      guest,
      constraints,
      group,
      spread,
      own,
      avoided,
    });
  }

  /** The time since the last call, for timing the stages of a placement. */
  lap(): number {
    const before = this.lapAt;
    return (this.lapAt = performance.now()) - before;
  }
}
