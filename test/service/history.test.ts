import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { DAY_MS } from '../../src/model/history.js';
import { DEFAULT_POLICY } from '../../src/model/policy.js';
import { NODE_RUNTIME } from '../../src/service/runtime.js';
import { checkStore, openStore } from '../../src/store/index.js';
import { scratchDirectory } from '../store/fixtures.js';
import { MemoryStore } from '../store/memory-store.js';
import { SharedDatabase } from '../store/shared-store.js';
import { eventually, FLEET, ids, placing, serve } from './fixtures.js';

const SMALL = { history_bytes: 400_000, snapshot_after_bytes: 10_000 };

/** A service on a clock of the test's, and a way to call it under a token's name. */
async function serving(t, options = {}) {
  const clock = options.clock ?? { now: 1000 * DAY_MS };
  const runtime = { ...NODE_RUNTIME, wallClock: () => clock.now };
  const { service, store, connect } = await serve(t, { runtime, ...options });
  const gateOf = (identity) => ({
    identity,
    refusal() {},
    confine: (_, args) => args,
    screenResult: (_, result) => result,
    screenError: (error) => error,
  });
  const as = (name, op, args) => service.call(op, args, 0, undefined, gateOf(name));
  const page = async (query) => {
    const { result, error } = await service.call('history', query);
    assert.ifError(error);
    return result;
  };
  const all = async (query = {}) => {
    const events = [];
    for (let after, isFirst = true; isFirst || after; isFirst = false) {
      const result = await page({ ...query, after });
      events.push(...result.events);
      after = result.next;
    }
    return events;
  };
  return { service, store, connect, clock, as, page, all };
}

const brief = ({ revision, at, error, ...rest }) =>
  [...Object.values(rest), ...(error ? [error.reason] : [])].join(' ');
const on = (host, instance, more = {}) => ({
  requests: [{ instances: [instance], flavor: 'small', among: [host], ...more }],
});
const named = (events) => events.flatMap(({ instance }) => instance ?? []);

test("history: a guest's life is told with who and when, after it has gone", async (t) => {
  const { as, all, clock } = await serving(t);
  const began = clock.now;
  const calls = [
    ['nova', 'schedule', on('h1', 'vm', { hold_ms: 60_000 })],
    ['nova', 'retry', { instance: 'vm', attempt: 1 }],
    ['nova', 'confirm', { instances: ['vm'] }],
    ['ada', 'move', { instance: 'vm', kind: 'migrate', among: ['h1'] }],
    ['bob', 'revert', { instances: ['vm'] }],
    ['ada', 'move', { instance: 'vm', kind: 'migrate', among: ['h1'] }],
    ['ada', 'confirm', { instances: ['vm'] }],
    ['ada', 'move', { instance: 'vm', kind: 'migrate', among: ['h2'] }],
    ['nova', 'release', { instances: ['vm'] }],
  ];
  calls[0][2].requests[0].among = ['h1', 'h2'];
  for (const call of calls) {
    clock.now++;
    assert.ifError((await as(...call)).error);
  }
  const events = await all({ instance: 'vm' });
  assert.deepEqual(events[0], {
    revision: 2,
    at: began + 1,
    by: 'nova',
    op: 'schedule',
    type: 'placed',
    instance: 'vm',
    host: 'h1',
  });
  assert.deepEqual(
    events.map(({ at }) => at - began),
    [1, 2, 3, 4, 5, 6, 7, 8, 9],
  );
  assert.deepEqual(events.slice(1).map(brief), [
    'nova retry moved vm h2 h1 h2',
    'nova confirm confirmed vm h2',
    'ada move moving vm h1 h2 h1',
    'bob revert reverted vm h2 h2 h1',
    'ada move moving vm h1 h2 h1',
    'ada confirm moved vm h1 h2 h1',
    'ada move moving vm h2 h1 h2',
    'nova release released vm h1 h2',
  ]);
  const typesOn = async (host) =>
    (await all({ host, instance: 'vm' })).map((each) => each.host === host && each.type).join(' ');
  assert.equal(await typesOn('h1'), 'placed moved moving reverted moving moved moving released');
  assert.equal(await typesOn('h2'), 'moved confirmed moving reverted moving moved moving released');
  assert.equal(await typesOn('h3'), '');
  assert.deepEqual(await all({ instance: 'vm', since: began + 8 }), events.slice(-2));
});

test("history: a host's changes are told, but not those of its load", async (t) => {
  const { as, all } = await serving(t, { config: { policy: { ...DEFAULT_POLICY, service_down_time: 0.3 } } });
  const patch = (fields) => as('ada', 'patch', { kind: 'hosts', name: 'h1', ...fields });
  await patch({ enabled: false, disabled_reason: 'fan' });
  await patch({ enabled: false });
  await patch({ labels: { rack: 'r1' } });
  await as('ada', 'apply', { fleet: { aggregates: [{ name: 'fast', hosts: ['h2', 'h1'] }] } });
  await as('agent', 'heartbeat', { hosts: [{ name: 'h1', metrics: { load: 1 } }] });
  await eventually(async () => (await all({ host: 'h1' })).at(-1).type === 'down');
  await as('agent', 'heartbeat', { hosts: [{ name: 'h1' }] });
  await as('bob', 'remove', { hosts: ['h1'] });
  assert.deepEqual((await all({ host: 'h1' })).map(brief), [
    'apply added h1 hosts h1',
    'ada patch disabled h1 hosts h1 enabled,disabled_reason',
    'ada patch changed h1 hosts h1 labels',
    'ada apply joined h1 aggregates fast',
    'expire down h1 hosts h1 up',
    'agent heartbeat up h1 hosts h1 up',
    'bob remove removed h1 hosts h1',
    'bob remove left h1 aggregates fast',
  ]);
});

test("history: a hold that lapses during someone's call is not put down to them", async (t) => {
  const { as, all, clock } = await serving(t);
  await as('nova', 'schedule', on('h1', 'vm', { hold_ms: 5 }));
  clock.now += 10;
  await as('ada', 'schedule', on('h1', 'other'));
  assert.deepEqual((await all()).slice(-2).map(brief), [
    'expire lapsed vm h1',
    'ada schedule placed other h1',
  ]);
});

test("history: a refusal's reason is found, in its place among the guest's events", async (t) => {
  const { as, all } = await serving(t);
  const huge = { vcpus: 1, ram: 2 ** 39 };
  const requests = [
    { instances: ['a', 'b'], flavor: huge },
    { instances: ['tried'], flavor: huge, dry_run: true },
    { instances: ['c'], flavor: 'none' },
    ...[null, 7, { instances: [7, null] }],
  ];
  await as('nova', 'schedule', { requests });
  await as('nova', 'schedule', on('h1', 'a'));
  await as('ada', 'move', { instance: 'a', kind: 'resize', flavor: huge });
  await as('ada', 'confirm', { instances: ['gone'] });
  assert.deepEqual((await all()).slice(4).map(brief), [
    'nova schedule refused a never_fits',
    'nova schedule refused b never_fits',
    'nova schedule refused c unknown_flavor',
    'nova schedule placed a h1',
    'ada move refused a never_fits',
    'ada confirm refused gone unknown_instance',
  ]);
  assert.match((await all({ instance: 'b' }))[0].error.message, /MEMORY_MB|memory/);

  await as('nova', 'confirm', { instances: ids('many', 10_001) });
  assert.deepEqual(named(await all()), ['a', ...ids('many', 10_001).slice(1)]);
});

const AWKWARD = [
  'a',
  'abcde',
  'abcd',
  'é\n"\\',
  '日本語',
  'x'.repeat(36),
  'x'.repeat(37),
  'lone \ud800',
  'h1',
];

test('history: any id is found, and no other with it', async (t) => {
  const { service, all } = await serving(t);
  await service.call('schedule', placing(...AWKWARD));
  for (const id of AWKWARD) await service.call('release', { instances: [id] });
  for (const id of AWKWARD) assert.deepEqual(named(await all({ instance: id })), [id, id]);
});

test('history: it includes the calls before it on its connection, though they are not yet stored', async (t) => {
  const client = (await serving(t)).connect();
  client.post('schedule', placing('vm'));
  assert.deepEqual(named((await client.call('history', { instance: 'vm' })).result.events), ['vm']);
});

/** Gives the ids in the order of their events. */
async function churn(service, prefix, rounds) {
  const order = [];
  for (let round = 0; round < rounds; round++) {
    const instances = ids(`${prefix}${round}-of-twenty-bytes`, 100);
    await service.call('schedule', placing(...instances));
    await service.call('release', { instances });
    order.push(...instances, ...instances);
  }
  return order;
}

const isTrimmed = async (store) => (await store.keys('journal', 0, 1))[0] > 2;

test('history: pages in either order give every event once, from the archive and the journal', async (t) => {
  const { service, store, all, page } = await serving(t, { config: SMALL });
  const order = await churn(service, 'vm', 25);
  await eventually(() => isTrimmed(store));
  await service.call('confirm', { instances: ['refused'] });
  const events = await all({ limit: 10_000 });
  assert.deepEqual(named(events), [...order, 'refused']);
  assert.ok(store.tables.archive.size > 1);
  assert.deepEqual(await all({ limit: 777 }), events);
  assert.deepEqual(await all({ limit: 1777, newest_first: true }), events.toReversed());
  const ofHost = events.filter(({ host }) => host === 'h2');
  assert.deepEqual(await all({ host: 'h2', limit: 1000, newest_first: true }), ofHost.toReversed());
  assert.deepEqual(await page({ instance: order[7], limit: 2 }), {
    events: events.filter(({ instance }) => instance === order[7]),
  });
  assert.deepEqual((await page({ after: 1, limit: 1 })).events, [events[4]]);
  assert.deepEqual((await page({ after: 2, newest_first: true })).events, events.slice(0, 4).reverse());
  assert.equal((await service.call('history', { after: 'x' })).error.path, 'after');
});

test('history: a crash after any write loses no event, and repeats none', async (t) => {
  const store = new MemoryStore();
  const { service, all } = await serving(t, { store, config: SMALL });
  const crashes = [];
  store.onWritten = () => crashes.push(store.copy());
  await churn(service, 'vm', 10);
  await eventually(() => isTrimmed(store));
  const events = await all({ host: 'h1' });
  const config = { ...SMALL, snapshot_after_bytes: 1 };
  for (const left of crashes) {
    const next = await serving(t, { store: left, config });
    const { revision } = next.service.engine;
    for (const name of ['x', 'y', 'z']) await next.service.call('apply', { fleet: { images: [{ name }] } });
    assert.deepEqual(
      await next.all({ host: 'h1' }),
      events.filter((each) => each.revision <= revision),
    );
    await next.service.close();
  }
});

test('history: a follower has it, and goes on with it once it leads', async (t) => {
  const database = new SharedDatabase();
  const join = (address) => serving(t, { store: database.connect(), address, config: SMALL });
  const [first, second] = [await join('ws://first'), await join('ws://second')];
  const order = await churn(first.service, 'a', 8);
  await eventually(
    () => second.service.engine.revision === first.service.engine.revision && second.service.ready,
  );
  assert.deepEqual(named(await second.all({ stale: true })), order);
  await first.service.close();
  await eventually(() => second.service.role === 'leader');
  order.push(...(await churn(second.service, 'b', 12)));
  assert.deepEqual(named(await second.all()), order);
});

const sizeOf = (table) => [...table.values()].reduce((sum, { length }) => sum + length, 0);

test('history: the oldest goes once it is over its size', async (t) => {
  const { service, store, all } = await serving(t, { config: { history_bytes: 65_536 } });
  const order = await churn(service, 'vm', 30);
  await eventually(() => sizeOf(store.tables.archive) <= 65_536);
  const kept = named(await all());
  assert.ok(kept.length > 1000 && kept.length < order.length / 2, `${kept.length} were kept`);
  assert.deepEqual(kept, order.slice(-kept.length));
});

test('history: what is too old is not shown, and is deleted by an idle daemon', async (t) => {
  const { service, store, all, clock } = await serving(t, { config: { ...SMALL, history_days: 2 } });
  await churn(service, 'old', 12);
  await service.call('confirm', { instances: ['refused'] });
  clock.now += DAY_MS;
  await service.call('schedule', placing('new'));
  assert.ok(store.tables.archive.size > 0);
  clock.now += DAY_MS + 1;
  assert.deepEqual(named(await all()), ['new']);
  // A snapshot may still be making bundles.
  await eventually(
    () => ((clock.now += DAY_MS), store.tables.archive.size + store.tables.history.size === 0),
  );
});

test('history: with no days, none is kept', async (t) => {
  const { service, store, all } = await serving(t, { config: { ...SMALL, history_days: 0 } });
  await churn(service, 'vm', 12);
  await eventually(() => isTrimmed(store));
  assert.deepEqual([await all(), store.tables.archive.size], [[], 0]);
});

test('history: on lmdb it survives a restart, which reads none of it, and a damaged bundle is passed over', async (t) => {
  const data = scratchDirectory(t);
  const first = await serving(t, { store: await openStore(data), config: SMALL });
  const order = await churn(first.service, 'vm', 25);
  await first.service.close();

  const store = await openStore(data);
  const read = t.mock.method(store, 'read');
  const { all, page } = await serving(t, { store, config: SMALL });
  assert.ok(!read.mock.calls.some(({ arguments: [table] }) => table === 'archive'));
  assert.deepEqual(named(await all()), order);
  assert.deepEqual((await checkStore(store)).faults, []);

  const folder = join(data, 'billet.history');
  const [flipped, removed] = readdirSync(folder).sort((a, b) => a - b);
  writeFileSync(join(folder, flipped), readFileSync(join(folder, flipped)).fill(1, 99, 105));
  rmSync(join(folder, removed));
  const { events, warnings } = await page({ limit: 10_000 });
  assert.deepEqual(named(events), order.slice(order.length - events.length));
  assert.deepEqual(warnings, [
    `some events are lost: archive record ${flipped} fails its checksum`,
    `some events are lost: archive record ${removed} is missing`,
  ]);
  assert.equal((await checkStore(store)).faults.length, 2);
});

test('history: a listing whose key is damaged loses only its own bundle', async (t) => {
  const first = await serving(t, { config: SMALL });
  await churn(first.service, 'old', 12);
  await first.service.close();
  const store = first.store.copy();
  const { history } = store.tables;
  const last = Math.max(...history.keys());
  history.set(last + 2 ** 20, history.get(last)).delete(last);
  assert.equal((await checkStore(store)).faults.length, 2);

  const { service, page } = await serving(t, { store, config: SMALL });
  const order = await churn(service, 'new', 12);
  const { events, warnings } = await page({ limit: 10_000 });
  assert.deepEqual([named(events).slice(-order.length), warnings], [order, undefined]);
});

test('history: a change of many hosts is told for each', async (t) => {
  const hosts = ids('many', 1001).map((name) => ({ ...FLEET.hosts[0], name }));
  const { as, all } = await serving(t, { seed: { hosts } });
  await as('ada', 'apply', { fleet: { hosts: hosts.map((host) => ({ ...host, enabled: false })) } });
  assert.deepEqual(
    (await all({ host: 'many-1000' })).map(({ type }) => type),
    ['added', 'disabled'],
  );
});
