import { performPlan } from '../../src/planner/task.js';
import { JobCompiler } from '../../src/scheduler/feasibility/jobs.js';
import { TaskPerformer } from '../../src/scheduler/feasibility/task.js';
import { performSnapshot } from '../../src/store/pieces.js';
import { delayMs } from './loop.js';

/** A pool whose tasks read the hosts late, report later still, or are lost. */
export class Workers {
  readonly workers;
  /** A performer serves one engine, and a daemon that loads its store again has a new one. */
  private readonly performers = new WeakMap();

  constructor(
    private readonly sim,
    private readonly process,
  ) {
    this.workers = sim.dice.between(1, 3);
  }

  run(task) {
    const { dice } = this.sim;
    const later = (step) => this.process.after(delayMs(dice, 10), step);
    return new Promise((resolve, reject) => {
      if (this.sim.strikes('dead worker')) {
        later(() => reject(new Error('the worker died')));
        // One that was only given up for dead may write anything, at any time.
        return later(() => later(() => new Uint8Array(task.output).fill(dice.pick([0, 255]))));
      }
      later(() => {
        const { layout } = task;
        if (!this.performers.has(layout)) this.performers.set(layout, new TaskPerformer(new JobCompiler([])));
        const result = this.performers.get(layout).perform(task);
        const { revision } = this.sim.history;
        later(() => {
          if (this.sim.history.revision > revision) this.sim.count('late worker');
          resolve(result);
        });
      });
    });
  }
}

/** Threads that read a fork long after it was made, or die. */
export function forkRunnerOf(sim, process) {
  const late = (perform) => (task) =>
    new Promise((resolve, reject) =>
      process.after(delayMs(sim.dice, 30), () => {
        if (sim.strikes('dead worker')) return reject(new Error('the worker died'));
        if (sim.history.revision > task.image.revision) sim.count('fork read after later changes');
        resolve(perform(task));
      }),
    );
  async function* snapshot(task) {
    const pieces = performSnapshot(task);
    const nextPiece = late(() => pieces.next().value);
    for (let piece; (piece = await nextPiece(task));) yield piece;
  }
  return { snapshot, plan: late((task) => performPlan(task, { plugins: [] })) };
}
