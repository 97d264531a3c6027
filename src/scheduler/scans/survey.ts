// A survey is one job's answers for every host, and the generation up to which they are right.
//
// Workers take no locks, so an answer may rest on a row that was being written. That is safe because a
// survey is stamped when its task is sent: every write since then is in the change log, and `catchUp` asks
// each of those hosts again on the main thread, whether it had passed or failed, before any answer is used.
import { hasBit } from '../../fleet/bitmap.js';
import { UNSEEN, type ChangeLog } from '../../fleet/change-log.js';
import type { HostTable } from '../../fleet/host-table.js';
import type { Hosts } from '../../fleet/hosts.js';
import type { Reads } from '../../filters/filter.js';
import type { EngineStats } from '../stats.js';
import { answerBytes, Answerer, answersIn, type Answers } from './answers.js';
import { PluginFailure, type Job, type JobCompiler } from './jobs.js';

/** A plug-in that hung is not asked the same again for this long, so that one batch does not wait for it often. */
const REST_MS = 10_000;

export interface SurveyContext {
  readonly hosts: Hosts;
  readonly compiler: JobCompiler;
  readonly stats: EngineStats;
  elapsedMs(): number;
}

export class Survey {
  readonly table: HostTable;
  readonly log: ChangeLog;
  readonly answers: Answers;
  seen = UNSEEN;
  /** Rises whenever an answer of a weigher may have changed. */
  edition = 0;
  /** Set while the pool works on it. */
  pending: Promise<void> | undefined;
  private answerer: Answerer | undefined;
  private hung: { failure: PluginFailure; until: number } | undefined;

  constructor(
    readonly job: Job,
    reads: Reads,
    private readonly context: SurveyContext,
  ) {
    const { table, described, changed } = context.hosts;
    const { rows } = table.layout;
    this.table = table;
    this.log = reads === 'description' ? described : changed;
    this.answers = answersIn(new ArrayBuffer(answerBytes(job, rows)), 0, job, rows);
  }

  passes(row: number): boolean {
    return hasBit(this.answers as Int32Array, row);
  }

  /** At most this many hosts must be asked to catch up. */
  get backlog(): number {
    const { end } = this.context.hosts;
    if (this.failure) return 0;
    return this.log.reaches(this.seen) ? Math.min(end, this.log.generation - this.seen) : end;
  }

  /** Takes the pool's answers, which were right at the generation `stamp`. */
  accept(answers: Answers, stamp: number): void {
    if (stamp <= this.seen) return;
    this.answers.set(answers);
    this.seen = stamp;
    this.edition++;
    this.context.stats.poolScans++;
  }

  noteFailure(failure: PluginFailure): void {
    if (failure.timedOut) this.hung = { failure, until: this.context.elapsedMs() + REST_MS };
  }

  catchUp(): void {
    const { generation } = this.log;
    if (this.seen === generation) return;
    if (this.failure) throw this.failure;
    try {
      this.askAgain();
    } catch (error) {
      if (error instanceof PluginFailure) this.noteFailure(error);
      throw error;
    }
    this.seen = generation;
  }

  private get failure(): PluginFailure | undefined {
    return this.hung && this.context.elapsedMs() < this.hung.until ? this.hung.failure : undefined;
  }

  private askAgain(): void {
    const { answers, context } = this;
    this.answerer ??= new Answerer(this.job, this.table, context.compiler);
    if (!this.log.reaches(this.seen)) {
      this.edition++;
      context.stats.mainScans++;
      return this.answerer.fill(answers, 0, context.hosts.end);
    }
    const stale = this.log.since(this.seen);
    const before = this.job.kind === 'weigher' ? stale.map((row) => answers[row]) : undefined;
    this.answerer.fill(answers, 0, stale.length, stale);
    if (before?.some((value, at) => value !== answers[stale[at]!])) this.edition++;
    context.stats.staleVerdicts += stale.length;
  }
}
