// Connections with work take one step each, round robin, so a small call waits for at most one step of every
// big batch. Steps run straight from the event that made them possible, with no hop through the event loop,
// until they have used up a turn. Then nothing runs until the loop has come round, which is when sockets
// are read and commits finish.
import type { Runtime } from './runtime.js';

const TURN_MS = 0.2;

export interface Runner {
  readonly runnable: boolean;
  step(): void;
}

export class Turns {
  private readonly line = new Set<Runner>();
  private spentMs = 0;
  private running = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly onBug: (error: unknown) => void,
  ) {}

  /** To be called whenever a runner may have become runnable. */
  offer(runner: Runner): void {
    if (!runner.runnable) return;
    this.line.add(runner);
    if (!this.running && this.spentMs < TURN_MS) this.run();
  }

  private run(): void {
    const began = this.runtime.now() - this.spentMs;
    this.running = true;
    try {
      // A Set's iterator also visits what is added behind it.
      for (const runner of this.line) {
        this.line.delete(runner);
        if (runner.runnable) runner.step();
        if (runner.runnable) this.line.add(runner);
        this.spentMs = this.runtime.now() - began;
        if (this.spentMs >= TURN_MS) return this.runtime.defer(this.nextTurn);
      }
    } catch (error) {
      this.onBug(error);
    } finally {
      this.running = false;
    }
  }

  private readonly nextTurn = (): void => {
    this.spentMs = 0;
    this.run();
  };
}
