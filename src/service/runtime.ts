/** Time, chance and the event loop. A simulation brings its own. */
export interface Runtime {
  /** Milliseconds that never go back, for durations. */
  now(): number;
  /** Milliseconds since 1970, for deadlines that are stored. */
  wallClock(): number;
  random(): number;
  /** Runs a task once the event loop has dealt with the input that is waiting. */
  defer(task: () => void): void;
  /** Returns a function that cancels the timer. */
  after(ms: number, task: () => void): () => void;
}

export const NODE_RUNTIME: Runtime = {
  now: () => performance.now(),
  wallClock: () => Date.now(),
  random: () => Math.random(),
  defer: (task) => void setImmediate(task),
  after(ms, task) {
    const timer = setTimeout(task, ms);
    return () => clearTimeout(timer);
  },
};
