// Fans scans over the pool. Nothing here can give a wrong answer: a scan whose task fails, or comes back
// to a new layout, is simply still behind, and the main thread catches it up.
import { WORD_BITS } from '../../fleet/bitmap.js';
import type { Hosts } from '../../fleet/hosts.js';
import type { Workspace } from '../ranking/word-kernel.js';
import { answerBytes, answersIn } from './answers.js';
import { PluginFailure } from './jobs.js';
import type { CachedScan, ScanContext } from './cached-scan.js';
import type { ScanFailure, ScanRunner, ScanTask } from './task.js';

const JOBS_PER_TASK = 64;
/** Only a handful of changed hosts is put to a heavy job, such as a plug-in, in one step of the main thread. */
const HEAVY_HOSTS_AT_ONCE = 64;

/** A built-in filter on usage reads rows that this thread has in its cache, and turns most hosts down at once. */
const USAGE_DISCOUNT = 8;
/** The kernel asks about this many hosts in the time that other filters ask one. */
export const KERNEL_DISCOUNT = 64;

export type Urgency = 'placement' | 'background';

/** Whether these are too far behind for the main thread to catch them up in one step. */
export function isCostly(scans: readonly CachedScan[], minHosts: number): boolean {
  let hosts = 0;
  for (const { backlog, job, seen, reads, isForKernel } of scans) {
    if (job.isHeavy && backlog > (seen < 0 ? 0 : HEAVY_HOSTS_AT_ONCE)) return true;
    if (isForKernel) hosts += backlog / KERNEL_DISCOUNT;
    else hosts += job.kind !== 'room' && reads === 'usage' ? backlog / USAGE_DISCOUNT : backlog;
  }
  return hosts > 0 && hosts >= minHosts;
}

export class Scanner {
  /** Background tasks are sent one at a time, so that a placement's tasks wait for one at most. */
  private lastInBackground: Promise<unknown> | undefined;
  /** A shared buffer is freed only when every thread has collected it, so these are used again. */
  private readonly spareBuffers: SharedArrayBuffer[] = [];

  private readonly hosts: Hosts;
  private readonly minHosts: number;

  constructor(
    private readonly context: ScanContext,
    private readonly runner: ScanRunner,
  ) {
    this.hosts = context.hosts;
    this.minHosts = context.poolMinHosts;
  }

  /** Whether these would cost the main thread more than sending them away. */
  isWorthSending(scans: readonly CachedScan[]): boolean {
    return isCostly(scans, this.minHosts);
  }

  /** Never rejects. */
  async fill(wanted: Iterable<CachedScan>, urgency: Urgency): Promise<void> {
    const scans = [...new Set(wanted)];
    // One that is behind by only a few hosts is not worth a scan of them all.
    const few = Math.min(this.minHosts, this.hosts.end) / 8;
    const unsent = scans.filter(
      ({ pending, backlog, table }) => pending === undefined && backlog > few && table === this.hosts.table,
    );
    const builtIn = unsent.filter(({ job }) => !job.isHeavy);
    const groups = unsent.filter(({ job }) => job.isHeavy).map((scan) => [scan]);
    while (builtIn.length > 0) groups.push(builtIn.splice(0, JOBS_PER_TASK));
    for (const group of groups) {
      const pending = this.scan(group, urgency).then(() =>
        group.forEach((scan) => (scan.pending = undefined)),
      );
      for (const scan of group) scan.pending = pending;
    }
    await Promise.all(scans.flatMap(({ pending }) => pending ?? []));
  }

  private async scan(scans: CachedScan[], urgency: Urgency): Promise<void> {
    const { table, end } = this.hosts;
    const { layout } = table;
    const jobs = scans.map(({ job }) => job);
    const stamps = scans.map(({ log }) => log.generation);
    const output = this.buffer(jobs.reduce((sum, job) => sum + answerBytes(job, layout.rows), 0));
    const share = Math.ceil(end / (urgency === 'background' ? 1 : this.runner.workers));
    const step = Math.ceil(share / WORD_BITS) * WORD_BITS;

    const tasks: Promise<ScanFailure | undefined | 'lost'>[] = [];
    const workspaces = scans.some(({ isForKernel }) => isForKernel) ? this.context.workspaces : undefined;
    const lent: Workspace[] = [];
    for (let from = 0; from < end; from += step) {
      const workspace = workspaces?.take();
      if (workspace) lent.push(workspace);
      const task = { layout, jobs, from, to: Math.min(end, from + step), output, workspace };
      tasks.push(this.runToEnd(task, urgency).catch(() => 'lost'));
    }
    const outcomes = await Promise.all(tasks);
    // A lost task may yet write to its buffer and workspace, which are therefore never used again.
    if (outcomes.includes('lost')) return;
    workspaces?.spare.push(...lent);

    const failure = outcomes.find((outcome) => outcome !== undefined) as ScanFailure | undefined;
    let offset = 0;
    for (const [at, scan] of scans.entries()) {
      if (failure) scan.noteFailure(new PluginFailure(failure.plugin, failure.problem, failure.timedOut));
      else if (this.hosts.table === table)
        scan.accept(answersIn(output, offset, scan.job, layout.rows), stamps[at]!);
      offset += answerBytes(scan.job, layout.rows);
    }
    this.spareBuffers.push(output);
  }

  /** A task that is not done within a slice goes to the back of the queue. */
  private async runToEnd(task: ScanTask, urgency: Urgency): Promise<ScanFailure | undefined> {
    for (let done = 0; ;) {
      const send = () => this.runner.run({ ...task, done });
      const outcome = await (urgency === 'background' ? this.inBackground(send) : send());
      if (typeof outcome !== 'number') return outcome;
      done = outcome;
    }
  }

  private inBackground<T>(send: () => Promise<T>): Promise<T> {
    const running = (this.lastInBackground = this.lastInBackground?.then(send, send) ?? send());
    return running.finally(() => {
      if (this.lastInBackground === running) this.lastInBackground = undefined;
    });
  }

  private buffer(bytes: number): SharedArrayBuffer {
    const at = this.spareBuffers.findIndex(({ byteLength }) => byteLength >= bytes);
    if (at < 0) return new SharedArrayBuffer(2 ** Math.ceil(Math.log2(bytes)));
    const buffer = this.spareBuffers.splice(at, 1)[0]!;
    new Uint8Array(buffer, 0, bytes).fill(0);
    return buffer;
  }
}
