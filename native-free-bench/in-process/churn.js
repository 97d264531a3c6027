// Times placements in process. A load has `prepare`, `run` and `check`; only `run` is on the clock, and
// `check` returns how many units of work it did.
import { Bench } from 'tinybench';
import { sum } from '../statistics.js';
import { BATCH } from './site.js';

/** One `release` of the last batch's surplus, then one `schedule`. Its unit is a guest placed. */
export function churn(site, batch = BATCH) {
  let requests, leaving, outcomes;
  return {
    batch,
    prepare() {
      requests = site.draw(batch);
      leaving = site.traffic.surplus();
    },
    run() {
      site.release(leaving);
      outcomes = site.engine.call('schedule', { requests });
    },
    check: () => site.traffic.record(outcomes),
    finish: () => site.traffic.checkPlaced(),
  };
}

/** Microseconds a unit. It is the mean, so that garbage collection and cache rebuilds count. */
export function microseconds(load, seconds) {
  const time = seconds * 1000;
  const bench = new Bench({ time, iterations: 1, warmupTime: time / 3, warmupIterations: 1, throws: true });
  const units = [];
  bench.add('load', load.run, {
    async: false,
    beforeEach: load.prepare,
    afterEach(mode) {
      const done = load.check();
      if (mode === 'run') units.push(done);
    },
  });
  const [{ result }] = bench.runSync();
  load.finish?.();
  return (result.totalTime * 1000) / sum(units);
}
