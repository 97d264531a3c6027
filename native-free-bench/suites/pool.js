// The same calls with 0, 1 and 2 workers, which must give the same answers.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DEFAULT_CONFIG } from '../../dist/model/config.js';
import { loadPlugins, ScanPool, timeoutGuard } from '../../dist/pool/index.js';
import { POOL_CASES } from '../in-process/pool-cases.js';
import { alternate, median, medians, sum } from '../statistics.js';

export const defaults = { hosts: 10_000, perHost: 25, rounds: 9 };

const WORKERS = [0, 1, 2];
const PLUGIN_TIMEOUT_MS = 60_000;

export async function run(options) {
  const sites = new Map();
  const rows = [];
  for (const each of POOL_CASES.filter(({ name }) => options.wants(name))) {
    if (!sites.has(each.site)) sites.set(each.site, each.site(options));
    rows.push(...(await compare(each, sites.get(each.site), options)));
  }
  return {
    rows,
    notes: [
      'us: wall time for a request or question. ratio: to no workers in the same round.',
      "busy: the main thread's event-loop utilisation. It includes waiting for a core, if they are too few.",
      'serial: its busy time over the time with no workers. No number of cores gets the ratio below this.',
      'pool_scans, main_scans: the fleet-wide verdicts that a round cached, by where they were worked out.',
    ],
  };
}

async function compare(each, original, { rounds, seed }) {
  const { name, plugins = [] } = each;
  const loaded = await loadPlugins(plugins);
  const failures = [];
  const settings = { plugins, pluginTimeoutMs: PLUGIN_TIMEOUT_MS, onError: (error) => failures.push(error) };
  const pools = WORKERS.map((workers) => (workers > 0 ? new ScanPool({ ...settings, workers }) : undefined));
  try {
    const contestants = pools.map((runner) => {
      const site = original.copy(seed + 1, {
        runner,
        plugins: loaded,
        guard: timeoutGuard(PLUGIN_TIMEOUT_MS),
        // A fleet below the daemon's threshold would never reach the pool.
        poolMinHosts:
          each.poolMinHosts ?? Math.min(DEFAULT_CONFIG.pool_min_hosts, original.fleet.hosts.length),
      });
      return { site, nextCalls: each.begin(site, each.batch, seed + 1), answers: createHash('sha256') };
    });
    await round(contestants, each); // Starts the workers and warms them up.
    const measured = [];
    while (measured.length < rounds) measured.push(await round(contestants, each));
    const results = contestants.map((_, at) => medians(measured.map((all) => all[at])));

    assert.ifError(failures[0]);
    for (const { site } of contestants) site.traffic.checkPlaced();
    const digests = new Set(contestants.map(({ answers }) => answers.digest('hex')));
    assert.equal(digests.size, 1, `${name}: the number of workers changed an answer`);
    assert(
      each.mayStayOnMain || results.slice(1).every(({ pool_scans }) => pool_scans > 0),
      `${name}: nothing reached the pool`,
    );

    return results.map(({ us, busy, ...scans }, at) => {
      const ratio = median(measured.map((all) => all[at].us / all[0].us));
      return { case: name, workers: WORKERS[at], us, ratio, busy, serial: busy * ratio, ...scans };
    });
  } finally {
    await Promise.all(pools.map((pool) => pool?.close()));
  }
}

/** The contestants take turns step by step, since the machine's speed drifts within a round. */
async function round(contestants, { steps, batch }) {
  await nextTurn(); // Utilisation is counted only once the event loop has begun.
  return (await alternate(contestants, steps, step)).map((taken) => {
    const total = (figure) => sum(taken.map((each) => each[figure]));
    const wallMs = total('activeMs') + total('idleMs');
    return {
      us: (wallMs * 1000) / (steps * batch),
      busy: total('activeMs') / wallMs,
      pool_scans: total('poolScans'),
      main_scans: total('mainScans'),
    };
  });
}

async function step({ site: { engine }, nextCalls, answers }) {
  const { stats } = engine;
  const { poolScans, mainScans } = stats;
  let [activeMs, idleMs] = [0, 0];
  for (const { op, args, check } of nextCalls()) {
    const before = performance.eventLoopUtilization();
    const result = await finish(engine.start(op, args));
    const { active, idle } = performance.eventLoopUtilization(before);
    activeMs += active;
    idleMs += idle;
    check(result);
    answers.update(JSON.stringify(result));
  }
  return { activeMs, idleMs, poolScans: stats.poolScans - poolScans, mainScans: stats.mainScans - mainScans };
}

async function finish(work) {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
    if (value) await value;
  }
}
