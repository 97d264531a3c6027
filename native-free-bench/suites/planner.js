// How long plans and questions take on a daemon, and how long another client waits meanwhile.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'billet/client';
import { BILLET, withDaemon } from '../wire/daemon.js';
import { Load } from '../wire/load.js';
import { policy } from '../workload.js';

export const defaults = { hosts: 10_000, perHost: 25, batch: 256 };

const MOVES = 1000;
const PROBE_INTERVAL_MS = 10;
const TIME_LIMIT_MS = 240_000;
const LARGE = { vcpus: 32, ram: 983_040, disk: 100 };

const planOf = (args) => async (client) => {
  const { moves, measure, timed_out } = await client.plan({ ...args, time_limit_ms: TIME_LIMIT_MS });
  assert(!timed_out, 'the plan ran out of time');
  return {
    moves: moves.length,
    waves: moves.at(-1)?.wave ?? 0,
    measure: measure.name,
    before: measure.before,
    after: measure.after,
  };
};

const casesFor = (hosts, some) => ({
  drain: planOf({ hosts: some }),
  rolling: planOf({ goal: 'rolling', hosts: some, at_once: 4 }),
  balance: planOf({ goal: 'balance', max_moves: MOVES }),
  consolidate: planOf({ goal: 'consolidate', max_moves: MOVES }),
  make_room: planOf({ goal: 'make_room', request: { flavor: LARGE }, max_moves: MOVES }),
  async survive(client) {
    const { domains } = await client.survive({ each: 'host', time_limit_ms: TIME_LIMIT_MS });
    assert.equal(domains.length, hosts, 'survive ran out of time');
    return { measure: 'at_risk', before: domains.filter(({ stranded }) => stranded.length > 0).length };
  },
});

export function run(options) {
  return withDaemon(BILLET, options.workers, async (daemon) => {
    await daemon.start({ ...policy('spread'), snapshot_after_bytes: Number.MAX_SAFE_INTEGER });
    const load = await Load.reference(daemon.url, 'spread', options);
    await load.saturate(load.traffic.fill);
    const [client, other] = [await Client.connect(daemon.url), await Client.connect(daemon.url)];
    const limit = Math.ceil(Math.min(MOVES / options.perHost, options.hosts / 10));
    const some = (await client.list({ kind: 'hosts', limit })).items.map(({ name }) => name);

    await probe(daemon); // The first loads Node's HTTP client.
    const rows = [];
    for (const [name, ask] of Object.entries(casesFor(options.hosts, some)))
      if (options.wants(name)) rows.push({ case: name, ...(await beside(daemon, other, () => ask(client))) });
    return {
      rows,
      notes: [
        `A plan may make ${MOVES} moves; drain and rolling are of hosts with about as many guests. make_room is for ${LARGE.ram / 1024} GiB.`,
        `longest_wait_ms: of another client, which places and releases a guest every ${PROBE_INTERVAL_MS} ms. Every fourth needs a new scan.`,
        'longest_probe_ms: of a request to /healthz, as often.',
      ],
    };
  });
}

let serial = 0;

async function place(client) {
  const instances = ['probe'];
  const tolerations = serial++ % 4 === 0 ? [{ key: `k${serial}`, operator: 'Exists' }] : undefined;
  await client.schedule({ requests: [{ instances, flavor: { vcpus: 1, ram: 512 }, tolerations }] });
  return () => client.release({ instances });
}

async function probe({ url }) {
  await (await fetch(new URL('/healthz', url.replace('ws:', 'http:')))).text();
}

async function beside(daemon, other, ask) {
  const began = performance.now();
  let seconds;
  const asked = ask().finally(() => (seconds = (performance.now() - began) / 1000));
  const longestOf = async (attempt) => {
    let longest = 0;
    for (; seconds === undefined; await sleep(PROBE_INTERVAL_MS)) {
      const sent = performance.now();
      const undo = await attempt();
      longest = Math.max(longest, performance.now() - sent);
      await undo?.();
    }
    return longest;
  };
  const [outcome, longest_wait_ms, longest_probe_ms] = await Promise.all([
    asked,
    longestOf(() => place(other)),
    longestOf(() => probe(daemon)),
  ]);
  return { seconds, longest_wait_ms, longest_probe_ms, ...outcome };
}
