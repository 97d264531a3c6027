// What each API sees of the other's writes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DEFAULT_POLICY } from '../../src/engine/index.js';
import { allocationsIn, attempt, hostsIn } from '../properties/calls.js';
import { Api, cloudOf, performOn, SHARING, uuid, writeOf } from './support.js';

const [GUEST, GROUP] = [uuid(1), uuid(2)];
const totals = { VCPU: 8, MEMORY_MB: 8192 };
const inventory = { VCPU: { total: 8 }, PCPU: { total: 4 }, MEMORY_MB: { total: 8192 } };
const numa = [{ id: 0, memory_mb: 8192, shared_cpus: '4-11', dedicated_cpus: '0-3' }];
const FLEET = {
  hosts: ['a', 'b'].map((name) => ({ name, inventory, numa, labels: { rack: '1' }, traits: ['CUSTOM_OLD'] })),
  aggregates: [{ name: 'east', availability_zone: 'east', hosts: ['a', 'b'] }],
  datasets: [{ name: 'logs', cached_on: ['a', 'b'] }],
};
const pinned = { vcpus: 2, ram: 1024, extra_specs: { 'hw:cpu_policy': 'dedicated' } };

async function withGuest(flavor = pinned) {
  const { engine, api } = cloudOf(FLEET, {
    cpu_allocation_ratio: 3,
    enabled_filters: [...DEFAULT_POLICY.enabled_filters, 'CoreFilter'],
  });
  engine.call('schedule', { requests: [{ instances: [GUEST], flavor, project: 'p' }] });
  return { engine, api, ...(await api.books()) };
}

test("billet places guests on what Placement's API made, and counts its consumers", async () => {
  const { engine, api } = cloudOf();
  const cn1 = await api.add('cn1', { totals, aggregates: [GROUP] });
  await api.add('cn2', { totals, aggregates: [GROUP] });
  const gpu = await api.add('gpu', { totals: { VGPU: 2 }, parent: cn1 });
  const ceph = await api.add('ceph', { totals: { DISK_GB: 100 }, traits: [SHARING], aggregates: [GROUP] });
  await api.claim(GUEST, { [cn1]: { VCPU: 2, MEMORY_MB: 512 }, [gpu]: { VGPU: 1 }, [ceph]: { DISK_GB: 60 } });

  const request = (disk) => ({ instances: [`vm-${disk}`], flavor: { vcpus: 1, ram: 512, disk } });
  const [refused, placed] = engine.call('schedule', { requests: [request(50), request(40)] });
  assert.match(refused.error.message, /"ceph" has 40 free/);
  assert.equal(placed.placements[0].host, 'cn2');
  assert.deepEqual(
    hostsIn(engine).map(({ use }) => use.providers),
    [['gpu', 'ceph'], ['ceph']],
  );
  assert.deepEqual(Object.keys((await api.books()).ceph.allocations), [GUEST, 'vm-40']);
  assert.deepEqual(allocationsIn(engine)[0].flavor, {
    vcpus: 2,
    ram: 512,
    disk: 60,
    extra_specs: { 'resources:VGPU': '1' },
  });
  assert.deepEqual(
    engine.census().pools,
    new Map([['ceph', new Map([['DISK_GB', { capacity: 100, used: 100 }]])]]),
  );
  assert.deepEqual(engine.census().resources.get('VGPU'), { capacity: 2, used: 1 });
});

test("Placement's API sees a host's ratio from the policy, its custom traits, and its guests", async () => {
  const { api, a } = await withGuest();
  assert.deepEqual(a.inventories.VCPU, {
    total: 8,
    reserved: 0,
    min_unit: 1,
    max_unit: 8,
    step_size: 1,
    allocation_ratio: 3,
  });
  assert.deepEqual(a.allocations, {
    [GUEST]: { resources: { PCPU: 2, MEMORY_MB: 1024 }, consumer_generation: 1 },
  });
  assert.deepEqual(await api.must('GET /traits?name=startswith:CUSTOM_'), { traits: ['CUSTOM_OLD'] });
  assert.equal(
    (await api.must(`GET /resource_providers?member_of=${a.aggregates[0]}`)).resource_providers.length,
    2,
  );
});

test("an edit by billet's own API makes a generation stale", async () => {
  const { engine, api, a } = await withGuest();
  const { resource_provider_generation } = (await api.set(a.uuid, 'traits', [])).body;
  engine.call('patch', { kind: 'hosts', name: 'a', add_traits: ['CUSTOM_NEW'] });
  const stale = await api.send(`PUT /resource_providers/${a.uuid}/traits`, {
    traits: [],
    resource_provider_generation,
  });
  assert.equal(stale.error.code, 'placement.concurrent_update');
});

test("a host's generation rises when billet's own API changes its aggregates, and no other's does", async () => {
  const { engine, api } = cloudOf();
  const [a] = [await api.add('a', { totals }), await api.add('b', { totals })];
  const generations = async () => Object.values(await api.books()).map(({ generation }) => generation);
  engine.call('apply', { fleet: { aggregates: [{ name: 'tenant', hosts: ['a'] }] } });
  const stale = { aggregates: [], resource_provider_generation: 1 };
  assert.equal((await api.send(`PUT /resource_providers/${a}/aggregates`, stale)).status, 409);
  engine.call('apply', { fleet: { aggregates: [{ name: 'tenant', hosts: ['a', 'b'] }] } });
  assert.deepEqual(await generations(), [2, 2]);
  engine.call('remove', { aggregates: ['tenant'], hosts: ['b'] });
  assert.deepEqual(await generations(), [3]);
});

test("a consumer's generation rises at a retry, and at each end of a move", async () => {
  const { engine, api } = await withGuest({ vcpus: 1, ram: 512 });
  const generation = async () => (await api.must(`GET /allocations/${GUEST}`)).consumer_generation;
  const move = ['move', { instance: GUEST, kind: 'migrate' }];
  const ends = ['confirm', 'revert'].flatMap((op) => [move, [op, { instances: [GUEST] }]]);
  for (const [op, args] of [['retry', { instance: GUEST, attempt: 0 }], ...ends]) {
    const before = await generation();
    engine.call(op, args);
    assert.ok((await generation()) > before, op);
  }
});

test('a guest whose UUID is in capitals is not written as a second consumer', async () => {
  const { engine, api, a } = await withGuest();
  const id = 'ABCDEF00-0000-4000-8000-000000000000';
  engine.call('schedule', { requests: [{ instances: [id], flavor: { vcpus: 1, ram: 512 } }] });
  const held = { [a.uuid]: { VCPU: 2 } };
  assert.equal((await api.send(`PUT /allocations/${id}`, writeOf(held))).status, 409);
  assert.equal((await api.claim(id, held)).status, 204);
  assert.deepEqual(Object.keys((await api.books()).a.allocations).sort(), [GUEST, id]);
});

test('a hold still lapses after its host is renamed', async () => {
  let time = 0;
  const { engine, api } = cloudOf({}, {}, { now: () => time });
  const a = await api.add('a', { totals });
  engine.call('schedule', {
    requests: [{ instances: [GUEST], flavor: { vcpus: 1, ram: 1 }, hold_ms: 1000 }],
  });
  await api.must(`PUT /resource_providers/${a}`, { name: 'c' });
  assert.equal(allocationsIn(engine)[0].expires_at, 1000);
  time = 1001;
  engine.tick();
  assert.deepEqual(allocationsIn(engine), []);
});

test('a new name keeps the UUID, the aggregates, the labels and the pins', async () => {
  const { engine, api, a } = await withGuest();
  const [before] = allocationsIn(engine);
  await api.must(`PUT /resource_providers/${a.uuid}`, { name: 'c' });
  assert.deepEqual((await api.books()).c, { ...a, name: 'c' });
  assert.deepEqual(allocationsIn(engine), [{ ...before, host: 'c' }]);
  const { labels, availability_zone, use } = hostsIn(engine).find(({ name }) => name === 'c');
  assert.deepEqual([labels, availability_zone, use.numa[0].pinned_cpus], [{ rack: '1' }, 'east', '0-1']);
  assert.deepEqual(engine.call('list', { kind: 'datasets' }).items[0].cached_on, ['c', 'b']);
});

test('a consumer keeps its pins only while its sums stay the same', async () => {
  const { engine, api, a } = await withGuest();
  await api.claim(GUEST, { [a.uuid]: { PCPU: 2, MEMORY_MB: 1024 } });
  assert.equal(allocationsIn(engine)[0].numa.length, 1);
  await api.claim(GUEST, { [a.uuid]: { VCPU: 2, MEMORY_MB: 1024 } });
  assert.equal(allocationsIn(engine)[0].numa, undefined);
});

test('a moving guest is one consumer of both hosts, which only billet may change', async () => {
  const { engine, api, a, b } = await withGuest({ vcpus: 1, ram: 512 });
  engine.call('move', { instance: GUEST, kind: 'migrate' });
  const { allocations, consumer_generation } = await api.must(`GET /allocations/${GUEST}`);
  assert.deepEqual([Object.keys(allocations), consumer_generation > 1], [[a.uuid, b.uuid], true]);
  assert.match((await api.claim(GUEST, { [a.uuid]: { VCPU: 1 } })).error.detail, /confirm or revert/);
  assert.match(
    (await api.send(`PUT /resource_providers/${b.uuid}`, { name: 'c' })).error.detail,
    /confirm or revert/,
  );
  await api.must(`DELETE /allocations/${GUEST}`);
  assert.deepEqual(allocationsIn(engine), []);
});

test('a host with guests keeps its zone, and an aggregate that is only a UUID goes with its last host', async () => {
  const { engine, api, a, b } = await withGuest();
  const aggregates = () =>
    engine.call('list', { kind: 'aggregates' }).items.map(({ name, hosts }) => [name, ...hosts]);
  assert.match((await api.set(a.uuid, 'aggregates', [])).error.detail, /has guests/);
  await api.set(b.uuid, 'aggregates', [GROUP]);
  assert.deepEqual(aggregates(), [
    [GROUP, 'b'],
    ['east', 'a'],
  ]);
  await api.set(b.uuid, 'aggregates', a.aggregates);
  assert.deepEqual(aggregates(), [['east', 'a', 'b']]);
});

test('a root with the sharing trait is no host, and its consumers cannot be moved', async () => {
  const { engine, api } = cloudOf();
  const disks = await api.add('disks', { totals: { DISK_GB: 10 } });
  await api.claim(GUEST, { [disks]: { DISK_GB: 4 } });
  await api.set(disks, 'traits', [SHARING]);
  assert.deepEqual([hostsIn(engine), (await api.books()).disks.usages], [[], { DISK_GB: 4 }]);
  assert.equal(attempt(engine, 'move', { instance: GUEST, kind: 'migrate' }).error.reason, 'no_host');
  await api.set(disks, 'traits', []);
  assert.deepEqual(
    allocationsIn(engine).map(({ host, resources }) => [host, resources]),
    [['disks', { DISK_GB: 4 }]],
  );
});

test('a new consumer counts as placed, and one that is rewritten or refused does not', async () => {
  const { engine, api } = cloudOf();
  const host = await api.add('a', { totals });
  for (const VCPU of [9, 1, 2]) await api.claim(GUEST, { [host]: { VCPU } });
  await api.must(`DELETE /allocations/${GUEST}`);
  assert.deepEqual([engine.stats.placed, engine.stats.released], [1, 1]);
});

test('a tombstone keeps a consumer out', async () => {
  const { engine, api, a } = await withGuest();
  engine.call('release', { instances: [GUEST], tombstone_ms: 60_000 });
  assert.match((await api.claim(GUEST, { [a.uuid]: { VCPU: 1 } })).error.detail, /tombstone/);
});

test('a large write pauses, and is seen whole or not at all', async (t) => {
  const { engine, api: steady } = cloudOf();
  const host = await steady.add('large', { totals: { VCPU: 300 } });
  let clock = 0;
  t.mock.method(performance, 'now', () => (clock += 0.1));
  for (const [count, status, held] of [
    [301, 409, 0],
    [300, 204, 300],
  ]) {
    const seen = [];
    const look = () => seen.push(engine.call('allocations', {}).allocations.length);
    let pauses = 0;
    const api = new Api(performOn(engine, () => ++pauses === 12 && look()));
    const writes = Array.from({ length: count }, (_, at) => [uuid(at), writeOf({ [host]: { VCPU: 1 } })]);
    assert.equal((await api.send('POST /allocations', Object.fromEntries(writes))).status, status);
    assert.deepEqual(seen, [held]);
  }
});
