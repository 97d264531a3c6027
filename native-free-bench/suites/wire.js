// A whole daemon from outside: WebSocket, codec, validation, the decision and a synced journal.
import assert from 'node:assert/strict';
import { Client } from 'billet/client';
import { alternate, medians } from '../statistics.js';
import { BILLET, FLOOR, withDaemon } from '../wire/daemon.js';
import { withGuestLoad } from '../wire/guest-load.js';
import { latencies, Load, paged } from '../wire/load.js';
import { policy, PROFILES } from '../workload.js';

export const defaults = {
  hosts: 10_000,
  perHost: 25,
  churn: 200_000,
  batch: 256,
  rate: 2000,
  seconds: 5,
  rounds: 1,
};

const NOTES = [
  'fill_per_s, churn_per_s: placements a second in batches, as the fleet fills and then with a release for each.',
  'p50_ms, p99_ms, max_ms: single requests at a fixed rate that does not wait for replies.',
];

export async function run(options) {
  if (options.url !== undefined) {
    const measureGuest = () => withGuestLoad(options, (load) => measure(load, options));
    const [runs] = await alternate([options.url], options.rounds, measureGuest);
    return { rows: [{ case: 'its own fleet', daemon: options.url, ...medians(runs) }], notes: NOTES };
  }
  const rows = [];
  for (const profile of PROFILES.filter(options.wants)) {
    const programs = options.floor ? [BILLET, FLOOR] : [BILLET];
    const runs = await alternate(programs, options.rounds, (program) =>
      measureOwn(program, profile, options),
    );
    const [billet, floor] = runs.map(medians);
    rows.push({ case: profile, daemon: 'billet', ...billet });
    if (!floor) continue;
    const ratios = Object.entries(floor).map(([key, value]) => [key, value && billet[key] / value]);
    rows.push(
      { case: profile, daemon: 'floor', ...floor },
      {
        case: profile,
        daemon: 'billet / floor',
        ...Object.fromEntries(ratios),
        guests: undefined,
        refused: undefined,
      },
    );
  }
  const restart =
    'restart_s: from a kill to listening again, after which every claim is checked to be there.';
  return { rows, notes: [...NOTES, restart] };
}

async function measure(load, { churn, rate, seconds }) {
  const { traffic } = load;
  const figures = {
    fill_per_s: await load.saturate(traffic.fill),
    churn_per_s: await load.saturate(churn),
    ...latencies(await load.pace(await load.draw(Math.ceil(rate * seconds)), rate)),
    guests: traffic.live.length,
    refused: traffic.refused,
  };
  traffic.checkPlaced();
  return figures;
}

function measureOwn(program, profile, options) {
  return withDaemon(program, options.workers, async (daemon) => {
    await daemon.start(policy(profile));
    const load = await Load.reference(daemon.url, profile, options);
    const figures = { ...(await measure(load, options)), peak_mb: await daemon.peakMb() };
    if (program === FLOOR) return figures;

    await daemon.kill();
    const began = performance.now();
    await daemon.start(policy(profile));
    const restart_s = (performance.now() - began) / 1000;
    await checkStored(daemon.url, load.traffic.live);
    return { ...figures, restart_s };
  });
}

async function checkStored(url, live) {
  const client = await Client.connect(url);
  const missing = new Set(live);
  for await (const { instance } of paged(client, 'allocations', {}, 'allocations')) {
    assert(missing.delete(instance), `${instance} was released, and is back after the restart`);
  }
  assert.equal(missing.size, 0, `the restart lost ${missing.size} claims`);
  await client.close();
}
