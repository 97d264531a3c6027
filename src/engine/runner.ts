// Runs ops a slice at a time, and keeps an indivisible change whole across its slices.
//
// An op that yields `MIDWAY` has the state to itself until it next pauses or ends. Whichever op is resumed meanwhile
// does not run, but spends its slice on that change. So nobody sees half of it, whoever drives the ops and in whatever
// order; it ends even if its own caller has gone; and between slices the thread is free for probes and the lease.
import { BilletError } from '../model/errors.js';
import { MIDWAY } from '../model/steps.js';
import type { OpWork, Work } from '../scheduler/work.js';

/** Other ops wait for the change anyway, so this is longer than their own slices. */
const SLICE_MS = 4;

/** Who or what a change is put down to. */
export interface Cause {
  readonly op: string;
  readonly by?: string;
  /** The revision at the op's latest pause or its end. Others may have run by the time that its caller hears of that. */
  revisionSeen?: number;
}

interface Run<T = unknown> {
  readonly work: OpWork<T>;
  readonly cause: Cause | undefined;
  /** The pause, end or failure that it has come to, until its caller has been told. */
  stop?: IteratorResult<Promise<void> | undefined, T> | { readonly error: unknown };
  hasCaller: boolean;
}

export class Runner {
  /** Set by whoever starts an op. While the op's changes are committed, it has that value again. */
  cause: Cause | undefined;
  private midway: Run | undefined;

  constructor(
    private readonly commit: () => void,
    private readonly revision: () => number,
  ) {}

  get isMidway(): boolean {
    return this.midway !== undefined;
  }

  /** Each pause of `work` ends a revision. */
  *inSlices<T>(work: OpWork<T>): Work<T> {
    const run: Run<T> = { work, cause: this.cause, stop: undefined, hasCaller: true };
    try {
      for (;;) {
        while (run.stop === undefined) {
          this.advance(this.midway ?? run, SLICE_MS);
          if (this.midway && run.stop === undefined) yield;
        }
        const { stop } = run;
        run.stop = undefined;
        if ('error' in stop) throw stop.error;
        if (stop.done) return stop.value;
        yield stop.value;
      }
    } finally {
      run.hasCaller = false;
      if (this.midway !== run) work.return(undefined as never); // It lets go of what it holds.
    }
  }

  /** As one revision. */
  atOnce<T>(work: OpWork<T>): T {
    this.endChange();
    for (;;) {
      const step = work.next();
      if (!step.done) continue;
      this.commit();
      return step.value;
    }
  }

  /** Spends at most about this long on the change that is midway or, if there is none, on `work`. */
  inBackground(work: OpWork<void>, ms: number): void {
    this.advance(this.midway ?? { work, cause: undefined, stop: undefined, hasCaller: false }, ms);
  }

  endChange(): void {
    if (this.midway) this.advance(this.midway, Infinity);
  }

  private advance(run: Run, ms: number): void {
    const { cause } = this;
    this.cause = run.cause;
    this.midway = undefined;
    try {
      let step;
      const until = performance.now() + ms;
      while ((step = run.work.next()).value === MIDWAY)
        if (performance.now() >= until) return void (this.midway = run);
      this.commit();
      run.stop = step as Run['stop'];
      if (!run.hasCaller) run.work.return(undefined);
    } catch (error) {
      if (!run.hasCaller && !(error instanceof BilletError)) throw error;
      run.stop = { error };
    } finally {
      if (run.cause) run.cause.revisionSeen = this.revision();
      this.cause = cause;
    }
  }
}
