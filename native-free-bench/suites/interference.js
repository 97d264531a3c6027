// What long reads and snapshots do to the latency of single placements.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'billet/client';
import { alternate, sum } from '../statistics.js';
import { BILLET, withDaemon } from '../wire/daemon.js';
import { latencies, Load } from '../wire/load.js';
import { paceThroughSnapshots } from '../wire/snapshots.js';
import { policy, requests } from '../workload.js';

export const defaults = { hosts: 100_000, perHost: 10, batch: 256, rate: 2000, seconds: 2, rounds: 3 };

const HOSTS_DRAINED = 10;
/** Far more often than any Prometheus, so that a short run has many. */
const SCRAPE_INTERVAL_MS = 250;

export function run(options) {
  return withDaemon(BILLET, options.workers, async (daemon) => {
    await daemon.start({ ...policy('spread'), snapshot_after_bytes: Number.MAX_SAFE_INTEGER });
    const load = await Load.reference(daemon.url, 'spread', options);
    await load.saturate(load.traffic.fill);
    const { rows, quiet } = await duringReads(daemon.url, load, options);
    if (options.wants('snapshot')) {
      const during = await paceThroughSnapshots(daemon, load, policy('spread'), options);
      rows.push(rowOf('snapshot', during, quiet, options.rounds));
    }
    load.traffic.checkPlaced();
    return {
      rows,
      notes: [
        'Single requests at a fixed rate, while the case runs back to back on another connection, after one round to warm up.',
        `Scrapes come every ${SCRAPE_INTERVAL_MS} ms.`,
        'runs: how often the case ran. No two capacity or explain requests are alike.',
        `A plan empties ${HOSTS_DRAINED} hosts.`,
      ],
    };
  });
}

function rowOf(name, samples, quiet, runs) {
  const busy = latencies(samples);
  const quiet_p99_ms = latencies(quiet).p99_ms;
  return {
    case: name,
    runs,
    requests: samples.length,
    ...busy,
    quiet_p99_ms,
    ratio: busy.p99_ms / quiet_p99_ms,
  };
}

async function duringReads(url, load, { rate, seconds, rounds, seed, wants }) {
  const reads = Object.entries(readsOf(await Client.connect(url), url, load.traffic, seed)).filter(([name]) =>
    wants(name),
  );
  const measure = async (read) => {
    const paced = await load.draw(Math.ceil(rate * seconds));
    let [isOver, runs] = [false, 0];
    const repeat = async () => {
      for (; read && !isOver; runs++) await read();
    };
    const [samples] = await Promise.all([load.pace(paced, rate).finally(() => (isOver = true)), repeat()]);
    return { samples, runs };
  };
  const cases = [undefined, ...reads.map(([, read]) => read)];
  await alternate(cases, 1, measure); // Both ends compile each path on its first use.
  const [quiet, ...busy] = await alternate(cases, rounds, measure);
  const samplesOf = (results) => results.flatMap(({ samples }) => samples);
  const rows = busy.map((results, at) =>
    rowOf(reads[at][0], samplesOf(results), samplesOf(quiet), sum(results.map(({ runs }) => runs))),
  );
  return { rows, quiet: samplesOf(quiet) };
}

function readsOf(client, url, traffic, seed) {
  const stream = requests('unique', seed + 1);
  const question = () => ({ request: { flavor: stream.next().value.flavor } });
  const metricsUrl = new URL('/metrics', url.replace('ws:', 'http:'));
  return {
    async capacity() {
      assert((await client.capacity(question())).fits > 0, 'capacity found no room');
    },
    async explain() {
      assert((await client.explain(question())).passed > 0, 'explain found no host');
    },
    async plan() {
      // The hosts of recent guests, since an empty host needs no plan.
      const { allocations } = await client.allocations({ instances: traffic.live.slice(-HOSTS_DRAINED) });
      const { moves } = await client.plan({ hosts: allocations.map(({ host }) => host) });
      assert(moves.length > 0, 'the plan has no move');
    },
    async scrape() {
      await sleep(SCRAPE_INTERVAL_MS);
      assert.match(await (await fetch(metricsUrl)).text(), /^billet_hosts \d+$/m);
    },
  };
}
