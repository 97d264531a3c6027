// The /nova routes, called as billet_nova calls them. test/external/nova.test.ts has the real Nova.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { readConfig } from '../../../src/formats/config-file.js';
import { bearer, daemonFor, daemonWithTokens } from '../../server/in-process.js';
import { ask } from '../../server/support.js';
import { scratchFile } from '../../support/daemon.js';

const host = (name, gib) => ({
  name: `${name}.test`,
  service: name,
  uuid: `uuid-${name}`,
  cell: 'cell1',
  inventory: { VCPU: { total: 8 }, MEMORY_MB: { total: gib * 1024 } },
});
const seed = { hosts: [host('a', 16), host('b', 12), host('c', 8)] };
const small = { name: 'small', vcpus: 1, memory_mb: 1024 };
const huge = { name: 'huge', vcpus: 1, memory_mb: 99_999 };
const moving = { requested_destination: { cell: { uuid: 'cell1' } } };
const inGroup = (policy, _rules = {}) => ({ instance_group: { uuid: 'g', policy, _rules } });
const on = (name, instance = 'x', more = {}) => ({ instance, node: `${name}.test`, ...more });
const weighing = (a, b, c) => ({
  weights: JSON.parse(JSON.stringify({ 'a.test': a, 'b.test': b, 'c.test': c })),
});

async function novaFor(t) {
  const { http, service } = await daemonFor(t, { seed });
  const post = async (route, body) => JSON.parse((await ask(`${http}/nova/${route}`, { body })).body);
  const request = (spec, instances) => ({
    spec: { flavor: small, image: null, ...spec },
    instances,
    hold_ms: 60_000,
  });
  const call = async (op, args = {}) => (await service.call(op, args)).result;
  const claims = async () => (await call('allocations')).allocations;
  return {
    post,
    call,
    claims,
    select: (spec = {}, instances = ['x']) => post('select', { ...request(spec, instances), alternates: 2 }),
    report: (mode, placed, spec = {}, more = {}) => {
      const instances = placed.length > 0 ? placed.map(({ instance }) => instance) : ['x'];
      return post('report', { ...request(spec, instances), mode, placed, loads: {}, ...more });
    },
    run: (name) =>
      call('adopt', { allocations: [{ instance: 'x', host: name, flavor: { vcpus: 1, ram: 1024 } }] }),
    books: async () =>
      (await claims())
        .map(({ instance, state, host, move }) =>
          [instance, state, host[0], move?.kind, move?.placement.host[0]].filter(Boolean).join(' '),
        )
        .sort(),
    status: async () => (await fetch(`${http}/nova/status`)).json(),
    metrics: async () => (await fetch(`${http}/metrics`)).text(),
  };
}

test('decide: hosts are held until the mirror sees the guests, and the hints stay', async (t) => {
  const nova = await novaFor(t);
  const spec = { scheduler_hints: { different_host: ['z'] } };
  assert.deepEqual(await nova.select(spec, ['x', 'y']), {
    providers: ['uuid-a', 'uuid-b'],
    alternates: ['uuid-c', 'uuid-a'],
  });
  await nova.report('decide', [on('a'), on('b', 'y')], spec);
  assert.deepEqual(await nova.books(), ['x held a', 'y held b']);
  await nova.call('sync', { allocations: [{ instance: 'x', host: 'a', flavor: { vcpus: 1, ram: 1024 } }] });
  assert.deepEqual(await nova.books(), ['x active a', 'y held b']);
  assert.deepEqual((await nova.claims())[0].hints, { different_host: ['z'] });
  assert.match(await nova.metrics(), /^billet_nova_decisions_total 1$/m);
});

const endings = [
  { name: 'a boot on an alternate', placed: [on('c')], books: ['x held c'] },
  { name: 'a boot that Nova refused', placed: [], books: [] },
  { name: 'a boot on a host that billet lacks', placed: [on('new')], books: [] },
  { name: 'a migration', from: 'a', spec: moving, placed: [on('b')], books: ['x moving a migrate b'] },
  {
    name: 'a migration to an alternate',
    from: 'a',
    spec: moving,
    placed: [on('c')],
    books: ['x moving a migrate c'],
  },
  { name: 'a migration that Nova refused', from: 'a', spec: moving, placed: [], books: ['x active a'] },
  {
    name: 'a resize',
    from: 'c',
    spec: { ...moving, flavor: { ...small, vcpus: 2 } },
    placed: [on('a')],
    books: ['x moving c resize a'],
  },
  { name: 'an unshelve', spec: moving, placed: [on('b')], books: ['x held b'] },
];
for (const { name, from, spec, placed, books } of endings) {
  test(`decide: the books follow ${name}`, async (t) => {
    const nova = await novaFor(t);
    if (from) await nova.run(from);
    assert.ok((await nova.select(spec)).providers);
    assert.deepEqual(await nova.report('decide', placed, spec), {});
    assert.deepEqual(await nova.books(), books);
  });
}

test('decide: asking again gives up the earlier answer', async (t) => {
  const nova = await novaFor(t);
  await nova.select();
  await nova.select({ ignore_hosts: ['a'] });
  assert.deepEqual(await nova.books(), ['x held b']);
  await nova.call('confirm', { instances: ['x'] });
  await nova.select(moving);
  await nova.select({ ...moving, ignore_hosts: ['b', 'a'] });
  assert.deepEqual(await nova.books(), ['x moving b migrate c']);
});

// Nova rules out the guest's own host, and any that it has tried.
const secondMoves = [
  {
    name: 'after one that the mirror has not seen end',
    ignore_hosts: ['b'],
    books: ['x moving b migrate a'],
  },
  {
    name: "after Nova's check of the destination failed",
    ignore_hosts: ['a', 'b'],
    books: ['x moving a migrate c'],
  },
  { name: 'after one that failed', ignore_hosts: ['a'], books: ['x moving a migrate b'] },
];
for (const { name, ignore_hosts, books } of secondMoves) {
  test(`decide: a move starts from the guest's real host ${name}`, async (t) => {
    const nova = await novaFor(t);
    await nova.run('a.test');
    await nova.select({ ...moving, ignore_hosts: ['a'] });
    await nova.select({ ...moving, ignore_hosts });
    assert.deepEqual(await nova.books(), books);
  });
}

test('decide: a move brings the hints of a guest that the mirror found', async (t) => {
  const nova = await novaFor(t);
  await nova.run('c');
  await nova.select({}, ['peer']);
  const { providers, alternates } = await nova.select({
    ...moving,
    scheduler_hints: { different_host: ['peer'] },
  });
  assert.deepEqual([providers, alternates], [['uuid-b'], []]);
});

test('decide: a guest that never asked for its zone may leave it', async (t) => {
  const nova = await novaFor(t);
  await nova.call('apply', {
    fleet: { aggregates: [{ name: 'z', availability_zone: 'z', hosts: ['b', 'c'] }] },
  });
  const guest = { instance: 'x', host: 'c', flavor: { vcpus: 1, ram: 1024 }, availability_zone: 'z' };
  await nova.call('sync', { allocations: [guest] });
  assert.deepEqual((await nova.select({ ...moving, availability_zone: 'z' })).providers, ['uuid-b']);
  assert.deepEqual((await nova.select(moving)).providers, ['uuid-a']);
});

const bursts = [
  { name: 'anti-affinity', spec: inGroup('anti-affinity'), fit: 3, tells: [['a', 'b', 'c'], []] },
  {
    name: 'two a host',
    spec: inGroup('anti-affinity', { max_server_per_host: '2' }),
    fit: 6,
    tells: [['a', 'b', 'c'], []],
  },
  {
    name: 'affinity',
    spec: { ...inGroup('affinity'), flavor: { ...small, memory_mb: 8192 } },
    fit: 2,
    tells: [[], ['a']],
  },
];
for (const { name, spec, fit, tells } of bursts) {
  test(`decide: a burst keeps ${name}, and a refusal tells Nova of the members that it cannot see`, async (t) => {
    const nova = await novaFor(t);
    const answers = await Promise.all([...'1234567'].map((id) => nova.select(spec, [id])));
    assert.equal(answers.filter(({ providers }) => providers).length, fit);
    const { ignore_hosts, group_hosts } = answers.find(({ refusal }) => refusal);
    assert.deepEqual([ignore_hosts, group_hosts], tells);
  });
}

test('decide: fallbacks are counted, also those that billet was away for', async (t) => {
  const nova = await novaFor(t);
  const more = {
    fallback: { reason: 'timeout', why: 'slow' },
    earlier_fallbacks: { unreachable: 3, timeout: 1 },
  };
  await nova.report('decide', [on('c')], inGroup('affinity'), more);
  assert.deepEqual(await nova.books(), ['x held c']);
  assert.match(
    await nova.metrics(),
    /reason="unreachable"} 3\nbillet_nova_fallbacks_total{reason="timeout"} 2/,
  );
  const { decisions, recent } = await nova.status();
  assert.deepEqual(
    [decisions, recent.map(({ at, ...rest }) => rest)],
    [0, [{ flavor: 'small', kind: 'timeout', instance: 'x', nova: 'c.test', why: 'slow' }]],
  );
});

const busy = {
  loads: { 'a.test': { io_workload: 2, failed_builds: 0 }, gone: { io_workload: 1, failed_builds: 0 } },
};
const comparisons = [
  { name: 'the same host', placed: [on('a', 'x', weighing(3, 2, 1))], verdict: 'agreed' },
  { name: 'another host of the top weight', placed: [on('b', 'x', weighing(3, 3, 1))], verdict: 'agreed' },
  {
    name: "Nova's builds in flight",
    placed: [on('b', 'x', weighing(2, 3, 1))],
    more: busy,
    verdict: 'agreed',
  },
  { name: 'no host for either', spec: { flavor: huge }, placed: [], verdict: 'agreed' },
  {
    name: 'a move',
    from: 'a',
    spec: moving,
    placed: [on('b', 'x', weighing(undefined, 2, 1))],
    verdict: 'agreed',
  },
  {
    name: 'a lighter host',
    placed: [on('c', 'x', weighing(1, 2, 3))],
    verdict: 'outweighed',
    why: /2 below its best.*RAMWeigher \(16384 against 8192\)/,
  },
  {
    name: 'a host that Nova ruled out',
    placed: [on('b', 'x', weighing(undefined, 2, 1))],
    verdict: 'not_candidate',
    why: /did not weigh/,
  },
  {
    name: 'no host for billet',
    spec: { flavor: huge },
    placed: [on('a', 'x', weighing(0))],
    verdict: 'billet_refused',
    why: /MEMORY_MB|memory/,
  },
  { name: 'no host for Nova', placed: [], verdict: 'nova_refused', why: /log/ },
  {
    name: 'a host that billet lacks',
    placed: [on('new', 'x', weighing(0))],
    verdict: 'error',
    why: /new.test/,
    books: [],
  },
];
for (const { name, from, spec, placed, more, verdict, why, books } of comparisons) {
  test(`shadow: ${name} is ${verdict}`, async (t) => {
    const nova = await novaFor(t);
    if (from) await nova.run(from);
    await nova.report('shadow', placed, spec, more);
    const { comparisons, recent } = await nova.status();
    assert.deepEqual(
      Object.entries(comparisons).filter(([, count]) => count > 0),
      [[verdict, 1]],
    );
    assert.match(recent[0]?.why ?? '', why ?? /^$/);
    const followed = placed.map(({ node }) =>
      from ? `x moving a migrate ${node[0]}` : `x active ${node[0]}`,
    );
    assert.deepEqual(await nova.books(), books ?? followed);
  });
}

test('shadow: each instance is compared after those before it, and all are recorded', async (t) => {
  const nova = await novaFor(t);
  await nova.report('shadow', [
    on('a', 'x', weighing(3, 2, 1)),
    on('b', 'y', weighing(1, 3, 2)),
    on('c', 'z'),
  ]);
  assert.equal((await nova.status()).comparisons.agreed, 2);
  assert.deepEqual(await nova.books(), ['x active a', 'y active b', 'z active c']);
});

test('a description adds layouts and devices to known hosts, and names what it could not take', async (t) => {
  const nova = await novaFor(t);
  await nova.run('a');
  const cell = { id: 0, memory: 1024, cpuset: [0], pcpuset: [1] };
  const devices = [{ address: '0000:3b:00.0', status: 'allocated', instance_uuid: 'x' }];
  const nodes = [
    { hypervisor_hostname: 'a.test', numa_topology: { cells: [cell] }, devices },
    { hypervisor_hostname: 'b.test', numa_topology: { cells: [{ ...cell, pcpuset: [0] }] } },
    { hypervisor_hostname: 'new.test' },
  ];
  const { problems } = await nova.post('hosts', { cell: 'cell1', nodes });
  assert.match(problems.join('\n'), /^"b.test": .*\n.*not brought 1 .*"new.test"$/);
  const { items } = await nova.call('list', { kind: 'hosts' });
  assert.deepEqual(
    items.map(({ numa }) => numa?.length),
    [1, undefined, undefined],
  );
  assert.deepEqual([items[0].use.devices, items[0].inventory.VCPU.total], [['0000:3b:00.0'], 8]);
});

test('a field that billet does not know is refused by name', async (t) => {
  const { error } = await (await novaFor(t)).select({ new_rule: true });
  assert.deepEqual([error.reason, error.path], ['unknown_field', 'spec.new_rule']);
});

test('the role nova has its routes and nothing else, and the history has its name', async (t) => {
  const { http, service } = await daemonWithTokens(t, { seed });
  const status = async (role, path, body = {}) =>
    (await ask(`${http}${path}`, { headers: bearer(role), body })).status;
  const body = { spec: { flavor: small }, instances: ['x'], hold_ms: 60_000, alternates: 0 };
  assert.equal(await status('nova', '/nova/select', body), 200);
  for (const route of ['select', 'report', 'hosts'])
    assert.equal(await status('schedule', `/nova/${route}`), 403);
  for (const op of ['sync', 'release', 'list']) assert.equal(await status('nova', `/v1/${op}`), 403);
  assert.equal((await fetch(`${http}/nova/status`, { headers: bearer('read') })).status, 200);
  assert.equal((await fetch(`${http}/nova/status`)).status, 401);
  assert.equal((await service.call('history', { instance: 'x' })).result.events[0].by, 'nova');
});

test("billet can read a nova.conf that has billet_nova's options", async () => {
  const source = readFileSync('config/openstack/billet_nova/options.py', 'utf8');
  const names = [...source.matchAll(/Opt\(\s*"(\w+)"/g)].map(([, name]) => name);
  assert.ok(names.includes('url'));
  const file = scratchFile('nova.conf', `[billet]\n${names.map((name) => `${name} = 1\n`).join('')}`);
  assert.deepEqual((await readConfig(file)).warnings, []);
});
