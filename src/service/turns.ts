// Connections with work take one step each, round robin, so a small call waits for at most one step of every
// big batch. Steps run straight from the event that made them possible, with no hop through the event loop,
// until they have used up a turn. Then nothing runs until the loop has come round, which is when sockets
// are read and commits finish. One whose step was long sits out some rounds, so that time is shared too.
//
// A placement needs the loop several times, to be read, committed and answered, and its commit needs a core.
// So while changes wait for their commit, a connection that scans the fleet rests between its steps.
import type { Runtime } from './runtime.js';

const TURN_MS = 0.2;
/** The share of the time that a scan may take beside writes. */
const SCAN_SHARE = 1 / 4;
/** No timer is shorter. */
const SHORTEST_REST_MS = 1;
const LONGEST_REST_MS = 50;

export interface Runner {
  readonly runnable: boolean;
  /** Whether its next step is part of a scan, while changes wait for their commit. */
  readonly isInTheWay: boolean;
  step(): void;
}

export class Turns {
  private readonly line = new Set<Runner>();
  /** How much longer than a turn each one's last step took, less a turn for each round that it has sat out. */
  private readonly overdrawnMs = new WeakMap<Runner, number>();
  private readonly restsUntil = new WeakMap<Runner, number>();
  private readonly resting = new Set<Runner>();
  private spentMs = 0;
  private running = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly onBug: (error: unknown) => void,
  ) {}

  /** To be called whenever a runner may have become runnable. */
  offer(runner: Runner): void {
    if (!runner.runnable || this.resting.has(runner)) return;
    this.line.add(runner);
    if (!this.running && this.spentMs < TURN_MS) this.run();
  }

  /** The same, once the loop has read its sockets again. A task deferred from a read would run before that. */
  offerAfterInput(runner: Runner): void {
    this.runtime.defer(() => this.runtime.defer(() => this.offer(runner)));
  }

  /** Runs a task as one step, in its turn. */
  once(task: () => void): Promise<void> {
    return new Promise((resolve) => {
      const runner = {
        runnable: true,
        isInTheWay: false,
        step() {
          runner.runnable = false;
          resolve(new Promise((done) => done(task()))); // What it throws is the caller's, and no bug.
        },
      };
      this.offer(runner);
    });
  }

  private run(): void {
    const began = this.runtime.now() - this.spentMs;
    this.running = true;
    try {
      // A Set's iterator also visits what is added behind it.
      for (const runner of this.line) {
        this.line.delete(runner);
        const { isInTheWay } = runner;
        if ((isInTheWay && this.rests(runner)) || this.sitsOut(runner)) continue;
        if (runner.runnable) runner.step();
        if (runner.runnable) this.line.add(runner);
        const stepMs = this.runtime.now() - began - this.spentMs;
        this.spentMs += stepMs;
        if (stepMs > TURN_MS) this.overdrawnMs.set(runner, stepMs - TURN_MS);
        if (isInTheWay) this.earnRest(runner, stepMs);
        if (this.spentMs >= TURN_MS) return this.runtime.defer(this.nextTurn);
      }
    } catch (error) {
      this.onBug(error);
    } finally {
      this.running = false;
    }
  }

  private earnRest(runner: Runner, stepMs: number): void {
    const now = this.runtime.now();
    const from = Math.max(this.restsUntil.get(runner) ?? -Infinity, now - stepMs);
    this.restsUntil.set(runner, Math.min(from + stepMs / SCAN_SHARE, now + LONGEST_REST_MS));
  }

  private rests(runner: Runner): boolean {
    const leftMs = (this.restsUntil.get(runner) ?? -Infinity) - this.runtime.now();
    if (leftMs < SHORTEST_REST_MS) return false;
    this.resting.add(runner);
    this.runtime.after(Math.ceil(leftMs), () => {
      this.resting.delete(runner);
      this.restsUntil.delete(runner);
      this.offer(runner);
    });
    return true;
  }

  private sitsOut(runner: Runner): boolean {
    const overdrawnMs = this.overdrawnMs.get(runner);
    if (overdrawnMs === undefined) return false;
    if (overdrawnMs <= 0 || this.line.size === 0) {
      this.overdrawnMs.delete(runner);
      return false;
    }
    this.overdrawnMs.set(runner, overdrawnMs - TURN_MS);
    this.line.add(runner);
    return true;
  }

  private readonly nextTurn = (): void => {
    this.spentMs = 0;
    this.run();
  };
}
