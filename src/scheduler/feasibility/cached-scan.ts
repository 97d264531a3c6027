// One filter's verdicts or one weigher's values for every host, and the generation up to which they are right.
//
// Workers take no locks, so an answer may rest on a row that was being written. That is safe because a
// scan is stamped when its task is sent: every write since then is in the change log, and `catchUp` asks
// each of those hosts again on the main thread, whether it had passed or failed, before any answer is used.
import { hasBit } from '../../fleet/bitmap.js';
import { UNSEEN, type ChangeLog } from '../../fleet/change-log.js';
import type { HostTable } from '../../fleet/host-table.js';
import type { Hosts } from '../../fleet/hosts.js';
import { Flag } from '../../fleet/layout.js';
import type { Reads } from '../../filters/filter.js';
import type { Workspaces } from '../ranking/word-kernel.js';
import type { EngineStats } from '../stats.js';
import { answerBytes, Answerer, answersIn, type Answers } from './answers.js';
import { PluginFailure, type ScanJob, type JobCompiler } from './jobs.js';

/** A plug-in that hung is not asked the same again for this long, so that one batch does not wait for it often. */
const REST_MS = 10_000;

export interface ScanContext {
  readonly hosts: Hosts;
  readonly jobs: JobCompiler;
  readonly poolMinHosts: number;
  readonly stats: EngineStats;
  /** Undefined if there is no kernel. */
  readonly workspaces: Workspaces | undefined;
  elapsedMs(): number;
}

export class CachedScan {
  readonly table: HostTable;
  readonly log: ChangeLog;
  readonly answers: Answers;
  seen = UNSEEN;
  /** Set while the pool works on it. */
  pending: Promise<void> | undefined;
  private shared: { value: number | undefined } | undefined;
  private answerer: Answerer | undefined;
  /** A scan of every host that has been begun here: the rows it has done, and the generation before it. */
  private pass: { reached: number; stamp: number } | undefined;
  private hung: { failure: PluginFailure; until: number } | undefined;

  constructor(
    readonly job: ScanJob,
    readonly reads: Reads,
    private readonly context: ScanContext,
  ) {
    const { table, described, changed } = context.hosts;
    const { rows } = table.layout;
    this.table = table;
    this.log = reads === 'description' ? described : changed;
    this.answers = answersIn(new ArrayBuffer(answerBytes(job, rows)), 0, job, rows);
  }

  /** Whether the hosts have a new layout, so that nobody will use it again. */
  get isOutdated(): boolean {
    return this.table !== this.context.hosts.table;
  }

  passes(row: number): boolean {
    return hasBit(this.answers as Int32Array, row);
  }

  /** For a weigher that has caught up: the value of every host, if they all have one. It may miss that they do again. */
  get sharedValue(): number | undefined {
    if (this.shared === undefined) {
      const rows = this.context.hosts.inOrder();
      const value = this.answers[rows[0]!];
      this.shared = { value: rows.every((row) => this.answers[row] === value) ? value : undefined };
    }
    return this.shared.value;
  }

  /** At most this many hosts must be asked to catch up. */
  get backlog(): number {
    const { end } = this.context.hosts;
    if (this.failure) return 0;
    return this.log.reaches(this.seen) ? Math.min(end, this.log.generation - this.seen) : end;
  }

  /** Whether it is to be made afresh, and the kernel can do that. */
  get isForKernel(): boolean {
    const { job, log, context } = this;
    if (job.kind !== 'filter' || job.isHeavy || log.reaches(this.seen) || this.isOutdated) return false;
    return context.workspaces !== undefined && this.compiled().words !== undefined;
  }

  /** Takes the pool's answers, which were right at the generation `stamp`. */
  accept(answers: Answers, stamp: number): void {
    if (stamp <= this.seen) return;
    this.answers.set(answers);
    this.seen = stamp;
    this.pass = undefined;
    this.shared = undefined;
    this.context.stats.poolScans++;
  }

  noteFailure(failure: PluginFailure): void {
    if (failure.timedOut) this.hung = { failure, until: this.context.elapsedMs() + REST_MS };
  }

  catchUp(): void {
    while (this.seen !== this.log.generation) this.advance(Infinity);
  }

  /** Asks at most this many hosts, on the way to catching up. */
  advance(hosts: number): void {
    if (this.failure) throw this.failure;
    try {
      if (this.log.reaches(this.seen)) this.refresh(this.compiled(), hosts);
      else this.scan(this.compiled(), hosts);
    } catch (error) {
      if (error instanceof PluginFailure) this.noteFailure(error);
      throw error;
    }
  }

  /** A host that has not changed keeps its answer when a trait or class comes or goes. The compiled job does not. */
  private compiled(): Answerer {
    if (this.answerer?.layout === this.table.layout) return this.answerer;
    return (this.answerer = new Answerer(this.job, this.table, this.context.jobs));
  }

  private get failure(): PluginFailure | undefined {
    return this.hung && this.context.elapsedMs() < this.hung.until ? this.hung.failure : undefined;
  }

  private scan(answerer: Answerer, hosts: number): void {
    const { log, context } = this;
    if (!this.pass || !log.reaches(this.pass.stamp)) this.pass = { reached: 0, stamp: log.generation };
    const { end } = context.hosts;
    const to = Math.min(end, this.pass.reached + hosts);
    answerer.scan(this.answers, this.pass.reached, to, answerer.words && context.workspaces?.here);
    this.pass.reached = to;
    if (to < end) return;
    this.seen = this.pass.stamp;
    this.pass = undefined;
    this.shared = undefined;
    context.stats.mainScans++;
  }

  private refresh(answerer: Answerer, hosts: number): void {
    const { answers, log } = this;
    const until = Math.min(log.generation, this.seen + hosts);
    const stale = log.since(this.seen, until);
    answerer.fill(answers, 0, stale.length, stale);
    const { shared, table } = this;
    if (shared && stale.some((row) => answers[row] !== shared.value && table.has(row, Flag.Present)))
      shared.value = undefined;
    this.context.stats.staleVerdicts += stale.length;
    this.seen = until;
  }
}
