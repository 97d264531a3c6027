// Simulated time. Nothing happens but what is queued here, so a seed settles the order of everything.
import { setImmediate as promisesSettled } from 'node:timers/promises';
import TinyQueue from 'tinyqueue';

const EPOCH_MS = Date.UTC(2030, 0, 1);

export class Loop {
  now = 0;
  private queued = 0;
  private failure;
  private readonly tasks = new TinyQueue([], (a, b) => a.at - b.at || a.order - b.order);

  get wallClock() {
    return EPOCH_MS + Math.floor(this.now);
  }

  /** Returns a function that cancels the task. */
  after(ms, run) {
    const task = { at: this.now + ms, order: this.queued++, run };
    this.tasks.push(task);
    return () => void (task.run = undefined);
  }

  /** Ends the run. This is for code that the service calls, since the service would catch what it throws. */
  fail(error) {
    this.failure ??= error;
  }

  guard(check) {
    try {
      check();
    } catch (error) {
      this.fail(error);
    }
  }

  /** Runs for `ms`, or until `isDone`. Says whether it was done. */
  async run(ms, isDone = () => false) {
    const end = this.now + ms;
    for (;;) {
      await promisesSettled();
      if (this.failure) throw this.failure;
      if (isDone()) return true;
      while (this.tasks.peek() && !this.tasks.peek().run) this.tasks.pop();
      if (!(this.tasks.peek()?.at <= end)) break;
      const { at, run } = this.tasks.pop();
      this.now = at;
      run();
    }
    this.now = end;
    return false;
  }
}

/** One life of a daemon, and the service's `Runtime`. Whatever is on its way to it is lost when it dies. */
export class Process {
  isAlive = true;
  isWriting = false;
  /** When it last became the store's writer. */
  ledFrom;
  /** How far its own clock has run ahead of the loop's. */
  busyMs = 0;
  private readonly startedAt;
  private frozenUntil = 0;

  constructor(
    private readonly loop,
    private readonly dice,
  ) {
    this.startedAt = this.ledFrom = loop.now;
  }

  /** Each reading costs some time, so that turns end. */
  now() {
    this.busyMs += this.dice.random() / 20;
    return this.loop.now - this.startedAt + this.busyMs;
  }

  wallClock() {
    return this.loop.wallClock;
  }

  random() {
    return this.dice.random();
  }

  defer(task) {
    this.after(this.dice.random(), task);
  }

  after(ms, task) {
    const run = () => {
      const frozenMs = this.frozenUntil - this.loop.now;
      if (frozenMs > 0) cancel = this.loop.after(frozenMs, run);
      else if (this.isAlive) task();
    };
    let cancel = this.loop.after(ms, run);
    return () => cancel();
  }

  /** As SIGSTOP, and SIGCONT after `ms`. */
  freeze(ms) {
    this.frozenUntil = Math.max(this.frozenUntil, Math.ceil(this.loop.now + ms));
  }
}

/** Mostly short, and now and then a hundred times as long. */
export function delayMs(dice, usualMs) {
  return dice.random() * usualMs * (dice.chance(0.05) ? 100 : 2);
}
