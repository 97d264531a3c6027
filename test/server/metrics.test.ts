import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Client } from '../../src/client/index.js';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { Engine } from '../../src/engine/index.js';
import { Metrics } from '../../src/server/metrics.js';
import { daemonFor } from './in-process.js';
import { FLEET, guests, rawSocket, until } from './support.js';

/** Each series' value, by its name and labels as they are printed. */
function seriesOf(text) {
  const lines = text.split('\n');
  const samples = lines.filter((line) => /^\w/.test(line)).map((line) => line.split(/ (?=\S+$)/));
  return new Map(samples.map(([series, value]) => [series, Number(value)]));
}

const scrape = async ({ http }) => seriesOf(await (await fetch(`${http}/metrics`)).text());

function assertSeries(metrics, expected) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, metrics.get(key)])), expected);
}

test('metrics count what happened, however often they are scraped', async (t) => {
  const daemon = await daemonFor(t);
  const client = await Client.connect(daemon.url);
  await client.schedule(guests('vm-1', 'vm-2', 'vm-3'));
  await client.release({ instances: ['vm-3'] });
  await client.schedule({
    requests: [
      { instances: ['held'], flavor: 'small', hold_ms: 600_000 },
      { instances: ['lapsing'], flavor: 'small', hold_ms: 1 },
      { instances: ['refused'], flavor: 'huge' },
    ],
  });
  await client.move({ instance: 'vm-1', kind: 'migrate' });
  await client.patch({ kind: 'hosts', name: 'b', enabled: false });
  await assert.rejects(client.list({ kind: 'nothing' }));
  await until(async () => (await scrape(daemon)).get('billet_holds_lapsed_total') === 1);
  await client.hello();

  const metrics = await scrape(daemon);
  const expected = {
    'billet_calls_total{op="schedule",outcome="ok"}': 2,
    'billet_calls_total{op="list",outcome="invalid"}': 1,
    'billet_call_duration_seconds_count{op="schedule"}': 2,
    'billet_requests_total{outcome="placed"}': 5,
    'billet_requests_total{outcome="no_valid_host"}': 1,
    'billet_requests_total{outcome="conflict"}': 0,
    billet_batch_requests_sum: 6,
    billet_instances_placed_total: 5,
    billet_instances_released_total: 1,
    billet_hosts: 2,
    billet_hosts_disabled: 1,
    billet_hosts_down: 0,
    'billet_claims{state="active"}': 1,
    'billet_claims{state="held"}': 1,
    'billet_claims{state="moving"}': 1,
    'billet_resource_capacity{class="VCPU"}': 16,
    'billet_resource_used{class="VCPU"}': 4,
    billet_connections: 1,
    billet_ready: 1,
    billet_leader: 1,
    billet_has_leader: 1,
    billet_follower_lag_seconds: 0,
    billet_revision: client.revision,
    billet_durable_revision: client.revision,
  };
  assertSeries(metrics, expected);
  assert.deepEqual(
    [...metrics].filter(([key]) => key.startsWith('billet_refusals')).map(([, n]) => n),
    [1],
  );
  assert.ok(metrics.get('billet_oldest_move_age_seconds') > 0);
  for (const stage of ['queue', 'filter', 'weigh', 'claim', 'commit']) {
    assert.ok(metrics.get(`billet_stage_duration_seconds_count{stage="${stage}"}`) > 0, stage);
  }
});

test('chosen flavors are counted, their names stay text, and a bad one says why', async (t) => {
  const odd = 'a"} 1\nb\\';
  const flavors = [
    ...FLEET.flavors,
    { name: odd, vcpus: 2, ram: 1024 },
    { name: 'gpu', vcpus: 1, ram: 1024, extra_specs: { 'pci_passthrough:alias': 'missing:1' } },
  ];
  const capacity_flavors = ['small', 'huge', 'small', odd, 'gpu', 'constructor'];
  const config = { ...DEFAULT_CONFIG, capacity_flavors };
  const daemon = await daemonFor(t, { seed: { ...FLEET, flavors }, config });
  await daemon.service.call('schedule', guests('vm-1'));
  const counted = async () => [...(await scrape(daemon))].filter(([key]) => key.startsWith('billet_flavor'));
  await until(async () => (await counted()).length === 5);
  assert.deepEqual(await counted(), [
    ['billet_flavor_fits{flavor="small"}', 15],
    ['billet_flavor_fits{flavor="huge"}', 0],
    [String.raw`billet_flavor_fits{flavor="a\"} 1\nb\\"}`, 7],
    ['billet_flavor_error{flavor="gpu",reason="bad_value"}', 1],
    ['billet_flavor_error{flavor="constructor",reason="unknown_flavor"}', 1],
  ]);
});

test('counters go on across new engines, and gauges show the latest', async () => {
  const engineWith = (...ids) => {
    const engine = new Engine();
    engine.call('apply', { fleet: FLEET });
    engine.call('schedule', { requests: [...guests(...ids).requests, { instances: ['x'], flavor: 'huge' }] });
    return engine;
  };
  const idle = { durableRevision: 0, connections: 0, queueDepth: 0, poolDepth: 0 };
  const service = { ...idle, engine: engineWith('a', 'b'), role: 'follower', hasLeader: false, lagMs: 2500 };
  const metrics = new Metrics(service, '1', DEFAULT_CONFIG);
  await metrics.scrape();
  service.engine = engineWith('c', 'd', 'e');
  service.observer.call('schedule', 'ok', 1);
  service.engine = engineWith('f');
  await metrics.scrape();
  assertSeries(seriesOf(await metrics.scrape()), {
    billet_instances_placed_total: 6,
    'billet_requests_total{outcome="no_valid_host"}': 3,
    'billet_claims{state="active"}': 1,
    billet_leader: 0,
    billet_has_leader: 0,
    billet_follower_lag_seconds: 2.5,
  });
});

test('clients cannot add series without end', async (t) => {
  const inventory = Object.fromEntries(
    Array.from({ length: 100 }, (_, at) => [`CUSTOM_${at}`, { total: 1 }]),
  );
  const daemon = await daemonFor(t, {
    seed: { hosts: [{ name: 'a', inventory: { ...inventory, VCPU: { total: 1 } } }] },
  });
  const client = await rawSocket(daemon.url);
  client.send({ id: 1, op: 'made-up' });
  await client.next();

  const metrics = await scrape(daemon);
  assert.equal(metrics.get('billet_calls_total{op="unknown",outcome="invalid"}'), 1);
  assert.equal(metrics.get('billet_resource_capacity{class="other"}'), 40);
  assert.ok(metrics.has('billet_resource_capacity{class="VCPU"}'));
});

test('the manual lists exactly the metrics of billet that are served', async (t) => {
  const served = await (await fetch(`${(await daemonFor(t)).http}/metrics`)).text();
  const manual = readFileSync(new URL('../../docs/reference/metrics.md', import.meta.url), 'utf8');
  const names = (text, pattern) =>
    [...text.matchAll(pattern)].map(([, name, type]) => `${name} ${type}`).sort();
  assert.deepEqual(
    names(manual, /^\| `(billet_\w+)` +\| (counter|gauge|histogram)/gm),
    names(served, /^# TYPE (?!billet_(?:process|nodejs)_)(\w+) (\w+)/gm),
  );
});

test('capacity and use are given by zone, and zones past the first 128 are summed', async (t) => {
  const hosts = Array.from({ length: 131 }, (_, at) => ({ ...FLEET.hosts[0], name: `h${at}` }));
  const aggregates = hosts
    .slice(1)
    .map(({ name }) => ({ name, availability_zone: `z"${name}`, hosts: [name] }));
  const daemon = await daemonFor(t, { seed: { ...FLEET, hosts, aggregates } });
  await daemon.service.call('schedule', {
    requests: [{ instances: ['vm'], flavor: 'small', among: ['h1'] }],
  });
  assertSeries(await scrape(daemon), {
    'billet_zone_resource_capacity{zone="nova",class="VCPU"}': 8,
    'billet_zone_resource_used{zone="nova",class="VCPU"}': 0,
    'billet_zone_resource_used{zone="z\\"h1",class="MEMORY_MB"}': 1024,
    'billet_zone_resource_capacity{zone="other",class="VCPU"}': 3 * 8,
  });
});
