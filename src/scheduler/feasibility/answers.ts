import { putBit, WORD_BITS, wordsFor, type Bitmap } from '../../fleet/bitmap.js';
import type { HostTable } from '../../fleet/host-table.js';
import { Flag, type Layout } from '../../fleet/layout.js';
import type { WordTest } from '../../filters/filter.js';
import { flagTest } from '../../filters/word-tests.js';
import type { WordKernel } from '../ranking/word-kernel.js';
import type { ScanJob, JobCompiler } from './jobs.js';

/** A bitmap for a filter; otherwise a number for each host. A row with no host has 0. */
export type Answers = Int32Array | Float64Array;

/** A plug-in's timeout is for this many hosts. Each use of the guard costs about as much as 20 of them. */
const HOSTS_PER_GUARD = 64;

export function answerBytes({ kind }: ScanJob, rows: number): number {
  return kind === 'filter' ? wordsFor(rows) * 4 : rows * 8;
}

export function answersIn(buffer: ArrayBufferLike, offset: number, { kind }: ScanJob, rows: number): Answers {
  return kind === 'filter'
    ? new Int32Array(buffer, offset, wordsFor(rows))
    : new Float64Array(buffer, offset, rows);
}

/** One job, compiled against one layout. */
export class Answerer {
  readonly layout: Layout;
  /** Set if the kernel can answer. */
  readonly words: readonly WordTest[] | undefined;
  private readonly answer: (row: number) => number;

  constructor(
    private readonly job: ScanJob,
    private readonly hosts: HostTable,
    private readonly compiler: JobCompiler,
  ) {
    this.layout = hosts.layout;
    const { answer, words } = compiler.compile(job, hosts);
    this.answer = answer;
    this.words = words && [flagTest(hosts, Flag.Present), ...words];
  }

  /** The same as `fill` with no list. */
  scan(answers: Answers, from: number, to: number, kernel: WordKernel | undefined): void {
    const [first, end] = [wordsFor(from), Math.floor(to / WORD_BITS)];
    if (!kernel || !this.words || first >= end) return this.fill(answers, from, to);
    this.fill(answers, from, first * WORD_BITS);
    kernel.match(this.words, answers as Bitmap, first, end);
    this.fill(answers, end * WORD_BITS, to);
  }

  /** Answers for `rows[from..to)` or, with no list, for the rows of those numbers. */
  fill(answers: Answers, from: number, to: number, rows?: readonly number[]): void {
    const { job, hosts, answer } = this;
    const stride = job.plugin === undefined ? Infinity : HOSTS_PER_GUARD;
    for (let start = from; start < to; start += stride) {
      const end = Math.min(to, start + stride);
      this.compiler.guarded(job, () => {
        for (let at = start; at < end; at++) {
          const row = rows ? rows[at]! : at;
          const value = hosts.has(row, Flag.Present) ? answer(row) : 0;
          if (answers instanceof Int32Array) putBit(answers, row, value !== 0);
          else answers[row] = value;
        }
      });
    }
  }
}
