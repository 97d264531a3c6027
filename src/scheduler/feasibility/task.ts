// The two ends of a task in the pool.
import { HostTable } from '../../fleet/host-table.js';
import type { Layout } from '../../fleet/layout.js';
import { WordKernel, type Workspace } from '../ranking/word-kernel.js';
import { answerBytes, Answerer, answersIn } from './answers.js';
import { PluginFailure, type ScanJob, type JobCompiler } from './jobs.js';

/** Many jobs over one range of hosts. Ranges start on a bitmap word, so no two tasks write the same one. */
export interface ScanTask {
  readonly layout: Layout;
  readonly jobs: readonly ScanJob[];
  readonly from: number;
  readonly to: number;
  /** Each job's answers for all rows, one after another. */
  readonly output: SharedArrayBuffer;
  /** Where it may run the kernel. */
  readonly workspace?: Workspace;
  /** How many of its answers, job by job, earlier slices have given. */
  readonly done?: number;
}

/** A plug-in's failure, as it can cross threads. */
export type ScanFailure = Pick<PluginFailure, 'plugin' | 'problem' | 'timedOut'>;

/** A number says that the task's slice of time ran out, and is its new `done`. */
export type ScanOutcome = ScanFailure | number | undefined;

export interface ScanRunner {
  readonly workers: number;
  /** If this rejects, the task may still be running, and may still write to its output. */
  run(task: ScanTask): Promise<ScanOutcome>;
}

const QUICK_STRIDE_MS = 1;
const LONGEST_STRIDE = 256;

/** What a worker does with a task. It serves one engine, whose epochs name its layouts. */
export class TaskPerformer {
  private hosts: HostTable | undefined;

  constructor(
    private readonly compiler: JobCompiler,
    private readonly sliceMs = Infinity,
  ) {}

  perform({ layout, jobs, from, to, output, workspace, done = 0 }: ScanTask): ScanOutcome {
    if (this.hosts?.layout.epoch !== layout.epoch) this.hosts = new HostTable(layout);
    else if (this.hosts.layout.namesVersion !== layout.namesVersion) this.hosts.rename(layout);
    const until = performance.now() + this.sliceMs;
    let kernel: WordKernel | undefined;
    let offset = 0;
    try {
      for (const [at, job] of jobs.entries()) {
        const answers = answersIn(output, offset, job, layout.rows);
        offset += answerBytes(job, layout.rows);
        const before = at * (to - from);
        let row = from + Math.max(0, done - before);
        if (row >= to) continue;
        const answerer = new Answerer(job, this.hosts, this.compiler);
        if (workspace && answerer.words) {
          answerer.scan(answers, row, to, (kernel ??= new WordKernel(workspace)));
          continue;
        }
        // Reading the clock costs more than a light job's host, so quick strides grow.
        for (let stride = 1, now = performance.now(); row < to;) {
          const began = now;
          answerer.fill(answers, row, (row = Math.min(to, row + stride)));
          now = performance.now();
          if (now > until) return before + row - from;
          if (now - began < QUICK_STRIDE_MS) stride = Math.min(2 * stride, LONGEST_STRIDE);
        }
      }
    } catch (error) {
      if (!(error instanceof PluginFailure)) throw error;
      return { plugin: error.plugin, problem: error.problem, timedOut: error.timedOut };
    }
    return undefined;
  }
}
