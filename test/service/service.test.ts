import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NODE_RUNTIME } from '../../src/service/runtime.js';
import { load, openLmdbStore } from '../../src/store/index.js';
import { scratchDirectory, turns, until } from '../store/fixtures.js';
import { MemoryStore } from '../store/memory-store.js';
import { FLEET, hurriedRuntime, ids, placed, placing, serve } from './fixtures.js';

async function stateOf(service) {
  const lists = ['hosts', 'flavors'].map((kind) => service.call('list', { kind }));
  const [{ revision, result }, ...listed] = await Promise.all([
    service.call('allocations', { limit: 10_000 }),
    ...lists,
  ]);
  const allocations = result.allocations.toSorted((a, b) => a.instance.localeCompare(b.instance));
  return { revision, allocations, listed };
}

test('service: a restart on lmdb finds the live state, with snapshots taken under churn', async (t) => {
  const directory = scratchDirectory(t);
  const config = { snapshot_after_bytes: 1 };
  const { service, store } = await serve(t, { store: await openLmdbStore(directory), config });
  const churn = async (lane) => {
    for (let round = 0; round < 12; round++) {
      await service.call('schedule', placing(...ids(`${lane}${round}`, 100)));
      await service.call('release', { instances: ids(`${lane}${round - 2}`, 60) });
      await service.call('patch', { kind: 'hosts', name: 'h2', labels: { [lane]: round } });
    }
  };
  await Promise.all(['a', 'b', 'c'].map(churn));
  const live = await stateOf(service);
  assert.equal(live.allocations.length, 1800);
  assert.ok((await store.keys('snapshot', 0, 1))[0] > 0, 'a snapshot has replaced another');
  await service.close();

  const restarted = await serve(t, { store: await openLmdbStore(directory) });
  assert.deepEqual(await stateOf(restarted.service), live);
  await restarted.service.close();
});

test('service: with a pool, batches get the answers that they get without', async (t) => {
  const answers = [];
  for (const workers of [0, 1]) {
    const { service } = await serve(t, { workers, config: { pool_min_hosts: 0 } });
    answers.push((await service.call('schedule', placing(...ids('vm', 20)))).result);
    assert.equal(service.engine.stats.poolScans > 0, workers > 0);
  }
  assert.deepEqual(answers[1], answers[0]);
});

test('service: a seed is on disk at once, and is not applied to a used store, even an emptied one', async (t) => {
  const { service, store } = await serve(t);
  assert.equal((await load(store.copy())).saved.unpackHosts().objects.get('hosts').size, 3);
  await service.call('remove', { hosts: FLEET.hosts.map(({ name }) => name), flavors: ['small'] });
  const again = await serve(t, { store: store.copy() });
  assert.deepEqual((await again.service.call('list', { kind: 'hosts' })).result.items, []);
});

test('service: a seed that cannot be committed stops the start', async (t) => {
  const store = new MemoryStore();
  store.onWritten = () => assert.ok(store.writes.length < 2, 'disk full');
  await assert.rejects(serve(t, { store, onFatal() {} }), /disk full/);
});

test('service: after a failed commit, outcomes are unknown and nothing more is served or written', async (t) => {
  const fatal = [];
  const onFatal = (error) => fatal.push([error.message, client.messages.length]);
  const { service, store, connect } = await serve(t, { onFatal });
  const [client, unstarted, watcher] = [connect(), connect(), connect()];
  await watcher.call('watch');
  const release = store.hold();
  client.post('schedule', placing('a'));
  await until(() => store.writes.length === 3);
  client.post('schedule', placing('b'));
  const read = service.call('allocations', {});
  unstarted.congested = true;
  unstarted.post('schedule', placing('c'));
  await turns();
  release(new Error('disk full'));

  for (const { error } of [await client.reply(1), await client.reply(2), await read]) {
    assert.deepEqual([error.code, error.outcome_unknown], ['unavailable', true]);
  }
  for (const { error } of [
    await unstarted.reply(1),
    await connect().call('allocations'),
    watcher.pushes[0],
  ]) {
    assert.deepEqual([error.code, error.outcome_unknown], ['unavailable', undefined]);
  }
  await turns();
  assert.deepEqual(fatal, [['disk full', 2]]);
  assert.deepEqual([service.ready, service.durableRevision, store.writes.length], [false, 1, 3]);
});

test('service: after a bug in the engine, what it did is not committed', async (t) => {
  const fatal = [];
  const { service, store } = await serve(t, { onFatal: (error) => fatal.push(error.message) });
  const start = service.engine.start.bind(service.engine);
  service.engine.start = function* (op, args) {
    yield* start(op, args);
    throw new TypeError('a bug');
  };
  const { error } = await service.call('remove', { hosts: ['h1'] });
  assert.deepEqual([error.code, error.outcome_unknown], ['unavailable', true]);
  assert.equal((await service.call('hello', {})).error.reason, 'daemon_failed');
  await turns();
  assert.deepEqual(fatal, ['a bug']);
  assert.deepEqual(await store.keys('journal'), [1]);
});

test('service: closing finishes what was accepted, refuses the rest, and waits for no peer', async (t) => {
  const { service, store, connect } = await serve(t, { runtime: hurriedRuntime() });
  const [client, congested] = [connect(), connect()];
  const poll = service.call('watch', { wait_ms: 60_000, kinds: ['images'] });
  congested.congested = true;
  congested.post('schedule', placing('c'));
  for (const id of ['a', 'b']) client.post('schedule', placing(id));
  const closed = service.close();
  client.post('schedule', placing('too late'));
  assert.equal(service.ready, false);
  await closed;
  assert.equal((await client.reply(3)).error.reason, 'shutting_down');
  assert.ok(
    [...client.messages.slice(0, 2), ...congested.messages].every(({ result }) => result[0].placements),
  );
  assert.deepEqual((await poll).result.events, []);
  assert.deepEqual(await placed((await serve(t, { store })).service), ['a', 'b', 'c']);
});

test('service: its timer lets a hold lapse, and journals that', async (t) => {
  let now = 1000;
  const runtime = { ...NODE_RUNTIME, wallClock: () => now };
  const { service, store } = await serve(t, { runtime });
  await service.call('schedule', { requests: [{ instances: ['a'], flavor: 'small', hold_ms: 50 }] });
  now += 60;
  const { result } = await service.call('watch', { after: 2, wait_ms: 20_000 });
  assert.deepEqual(result.events, [
    { revision: 3, kind: 'allocations', type: 'delete', name: 'a', lapsed: true },
  ]);
  assert.equal((await load(store)).saved.claims.size, 0);
});

test('service: the observer hears of each call, stage and batch once', async (t) => {
  const { service } = await serve(t);
  const heard = [];
  const stageMs = new Map();
  service.observer = {
    call: (op, outcome) => heard.push(`${op} ${outcome}`),
    stage: (stage, ms) => stageMs.set(stage, [...(stageMs.get(stage) ?? []), ms]),
    batch: (requests) => heard.push(`batch ${requests}`),
  };
  await service.call('schedule', placing(...ids('vm', 50)));
  await service.call('nonsense', {});
  assert.deepEqual(heard, ['batch 50', 'schedule ok', 'unknown invalid']);
  assert.equal(stageMs.get('queue').length, 1);
  assert.ok(stageMs.get('commit')[0] > 0);
  for (const stage of ['filter', 'weigh', 'claim']) {
    const [ms = 0, ...more] = stageMs.get(stage) ?? [];
    assert.ok(Math.abs(ms - service.engine.stats[`${stage}Ms`]) < 1e-6 && more.length === 0, stage);
  }
});
