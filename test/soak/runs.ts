// The long runs. Each gives rows of figures; a row with a target says whether it is `met`. A claim that is lost or
// doubled throws.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { alternate, median } from '../../native-free-bench/statistics.js';
import { Load as BenchLoad } from '../../native-free-bench/wire/load.js';
import { withCluster } from '../faults/cluster.js';
import { Daemon } from '../faults/daemon.js';
import { kills } from '../faults/kills.js';
import { underLoad } from '../faults/load.js';
import { scratchFolder } from '../support/daemon.js';
import { query, startPostgres } from '../support/postgres.js';
import { flatness, MOST_GROWTH } from './flatness.js';

const MIB = 1024 * 1024;
const SAMPLES = 300;
const FULL_SIZE = { hosts: 10_000, guests: 250_000 };

/** So that history is full, and is being dropped, within the first third of a steady run. */
const SHORT_HISTORY = { history_bytes: 32 * MIB };

const figure = (name, value) => ({ figure: name, value });
const target = (name, value, wanted, met) => ({ figure: name, value, target: wanted, met });

function ledgerRows({ placed, released, audited, repeated }) {
  return [
    figure('claims acknowledged', placed),
    figure('releases acknowledged', released),
    figure('batches repeated after a fault, with the same answer', repeated),
    figure('claims audited at the end, none lost or doubled', audited),
  ];
}

function outageRows(what, outagesMs, limitMs) {
  if (outagesMs.length === 0) return [];
  const worst = Math.max(...outagesMs);
  return [
    figure(`${what}: times`, outagesMs.length),
    figure(`${what}: median ms to the next write`, median(outagesMs)),
    target(`${what}: most ms to the next write`, worst, `under ${limitMs}`, worst < limitMs),
  ];
}

async function withPostgres(use) {
  const postgres = await startPostgres();
  try {
    return await use(postgres);
  } finally {
    postgres.close();
  }
}

async function manyKills(options) {
  const { outagesMs, snapshots, ...counts } = await kills(options, options.count);
  return [
    figure('kills under load', options.count),
    figure('median ms to the next write', median(outagesMs)),
    figure('snapshots written', snapshots),
    ...ledgerRows(counts),
  ];
}

/** Every third leader is frozen, and the others are killed. */
async function failovers(options, postgres) {
  const [killed, frozen] = [[], []];
  const counts = await withCluster(postgres, options, {}, async (cluster) => {
    for (let done = 0; done < options.count; done++) {
      if (done % 3 === 1) frozen.push(await cluster.freezeLeader());
      else killed.push(await cluster.killLeader());
    }
  });
  return [
    ...outageRows('killed leader', killed, 2000),
    ...outageRows('frozen leader', frozen, 10_000),
    ...ledgerRows(counts),
  ];
}

/** The benchmark's own load: a ledger would cost the client time, which would bring the two rates closer. */
async function rate({ hosts, guests, batch, seed, workers, count, churn }, postgres) {
  const daemons = [scratchFolder(), await postgres.database()].map((store) => new Daemon(store, { workers }));
  try {
    const loads = [];
    for (const daemon of daemons) {
      const { url } = await daemon.start();
      loads.push(await BenchLoad.reference(url, 'spread', { hosts, perHost: guests / hosts, batch, seed }));
      await loads.at(-1).saturate(guests);
    }
    const [lmdb, shared] = (await alternate(loads, count, (load) => load.saturate(churn))).map(median);
    for (const { traffic } of loads) traffic.checkPlaced();
    return [
      figure('lmdb: median placements a second', lmdb),
      figure('PostgreSQL: median placements a second', shared),
      target('PostgreSQL / lmdb', shared / lmdb, 'at least 0.5', shared / lmdb >= 0.5),
    ];
  } finally {
    await Promise.all(daemons.map((daemon) => daemon.kill()));
  }
}

async function steady(options, store, storeBytes) {
  const daemon = new Daemon(store, { ...options, config: SHORT_HISTORY });
  const [memory, stored] = [[], []];
  const { perSecond, snapshots, ...counts } = await underLoad([daemon], options, async (load) => {
    const [began, placed, snapshots] = [performance.now(), load.ledger.placed, daemon.snapshots];
    for (let taken = 1; taken <= SAMPLES; taken++) {
      await sleep(Math.max(0, began + (options.seconds * 1000 * taken) / SAMPLES - performance.now()));
      load.check();
      memory.push(daemon.residentBytes() / MIB);
      stored.push((await storeBytes()) / MIB);
    }
    const perSecond = ((load.ledger.placed - placed) * 1000) / (performance.now() - began);
    return { perSecond, snapshots: daemon.snapshots - snapshots };
  });
  const flatRows = (what, { middle, last, isFlat }) => [
    figure(`${what}: peak MiB in the middle third`, middle),
    target(`${what}: peak MiB in the last third`, last, `at most ${100 * MOST_GROWTH}% more`, isFlat),
  ];
  return [
    figure('placements a second', perSecond),
    figure('snapshots written', snapshots),
    ...flatRows('resident memory', flatness(memory)),
    ...flatRows('store', flatness(stored)),
    ...ledgerRows(counts),
  ];
}

function steadyOnLmdb(options) {
  const data = scratchFolder();
  const sizeOf = (file) => statSync(join(data, file), { throwIfNoEntry: false })?.size ?? 0;
  return steady(options, data, () =>
    readdirSync(data, { recursive: true }).reduce((sum, file) => sum + sizeOf(file), 0),
  );
}

async function steadyOnPostgres(options, postgres) {
  const url = await postgres.database();
  const size = 'SELECT pg_database_size(current_database()) AS bytes';
  return steady(options, url, async () => Number((await query(url, size))[0].bytes));
}

const onPostgres = (run) => (options) => withPostgres((postgres) => run(options, postgres));

export const RUNS = {
  kills: {
    purpose: 'SIGKILL on lmdb, under load',
    defaults: { hosts: 400, guests: 10_000, count: 100 },
    run: manyKills,
  },
  failovers: {
    purpose: 'killed and frozen leaders on PostgreSQL, under load',
    defaults: { ...FULL_SIZE, count: 30 },
    run: onPostgres(failovers),
  },
  rate: {
    purpose: "PostgreSQL's rate against lmdb's, in alternated rounds",
    defaults: { ...FULL_SIZE, count: 7, churn: 200_000 },
    run: onPostgres(rate),
  },
  steady: {
    purpose: 'memory and store size under load',
    defaults: { ...FULL_SIZE, seconds: 600, store: 'lmdb' },
    run: (options) => (options.store === 'lmdb' ? steadyOnLmdb : onPostgres(steadyOnPostgres))(options),
  },
};
