// The two ends of a task in the pool.
import { HostTable } from '../../fleet/host-table.js';
import type { Layout } from '../../fleet/layout.js';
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
}

/** A plug-in's failure, as it can cross threads. */
export type ScanFailure = Pick<PluginFailure, 'plugin' | 'problem' | 'timedOut'>;

export interface ScanRunner {
  readonly workers: number;
  /** If this rejects, the task may still be running, and may still write to its output. */
  run(task: ScanTask): Promise<ScanFailure | undefined>;
}

/** What a worker does with a task. It serves one engine, whose epochs name its layouts. */
export class TaskPerformer {
  private hosts: HostTable | undefined;

  constructor(private readonly compiler: JobCompiler) {}

  perform({ layout, jobs, from, to, output }: ScanTask): ScanFailure | undefined {
    if (this.hosts?.layout.epoch !== layout.epoch) this.hosts = new HostTable(layout);
    else if (this.hosts.layout.namesVersion !== layout.namesVersion) this.hosts.rename(layout);
    let offset = 0;
    try {
      for (const job of jobs) {
        new Answerer(job, this.hosts, this.compiler).fill(
          answersIn(output, offset, job, layout.rows),
          from,
          to,
        );
        offset += answerBytes(job, layout.rows);
      }
    } catch (error) {
      if (!(error instanceof PluginFailure)) throw error;
      return { plugin: error.plugin, problem: error.problem, timedOut: error.timedOut };
    }
    return undefined;
  }
}
