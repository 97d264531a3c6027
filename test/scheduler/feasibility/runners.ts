// Scan runners that work on the test's own thread, so that the test decides when.
import { JobCompiler } from '../../../src/scheduler/feasibility/jobs.js';
import { TaskPerformer } from '../../../src/scheduler/feasibility/task.js';

export function promptRunner(workers = 3) {
  const performer = new TaskPerformer(new JobCompiler([]));
  return { workers, run: async (task) => performer.perform(task) };
}

/** Keeps every task until told to `perform` it, and its result until told to `deliver`. */
export class HeldRunner {
  workers = 2;
  held = [];
  private readonly performer = new TaskPerformer(new JobCompiler([]));

  run(task) {
    return new Promise((resolve, reject) => this.held.push({ task, resolve, reject }));
  }

  /** The names of the filters and weighers that are waiting. */
  get jobs() {
    return this.held.flatMap(({ task }) => task.jobs.map(({ name }) => name));
  }

  perform() {
    for (const each of this.held) each.result = this.performer.perform(each.task);
  }

  deliver() {
    for (const { resolve, result } of this.held.splice(0)) resolve(result);
  }
}

/** Runs work that `Engine.start` began to its end. `meanwhile` is called at each wait for the pool. */
export async function finish(work, meanwhile = () => {}) {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
    if (value) meanwhile();
    await value;
  }
}
