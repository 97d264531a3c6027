import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Cloud, gist, pinnedHostOf } from '../engine/ops/support.js';
import { finish } from '../scheduler/feasibility/runners.js';
import { Deadline } from '../../src/planner/deadline.js';
import { joinAnswer, splitAnswer } from '../../src/planner/split-answer.js';
import { purchase } from '../../src/planner/purchase.js';
import { performPlan } from '../../src/planner/task.js';
import { flavorOf, hostOf, hurryClock, pinnedFlavorOf } from '../support/fixtures.js';

const gib = (count) => flavorOf(1, count * 1024);

/** Hosts as `name: [GiB, {guest: GiB or [GiB, fields]}, fields]`. */
function cloudOf(hosts, fleet = {}, options = {}) {
  const described = Object.entries(hosts).map(([name, [size, , fields]]) =>
    hostOf(name, { inventory: { MEMORY_MB: size * 1024, VCPU: 1000 }, ...fields }),
  );
  const cloud = new Cloud({ hosts: described, ...fleet }, {}, options);
  for (const [name, [, guests = {}]] of Object.entries(hosts)) {
    for (const [instance, guest] of Object.entries(guests)) {
      const [size, fields] = [guest].flat();
      assert.equal(cloud.adopt(instance, name, { flavor: gib(size), ...fields }).error, undefined);
    }
  }
  return cloud;
}

const said = ({ moves }) =>
  moves.map((move) => `${move.wave} ${move.instance} ${move.to} ${move.purpose} ${move.for ?? ''}`.trim());
const together = { group: 'g' };
const affinity = (scope) => ({ server_groups: [{ name: 'g', policy: 'affinity', scope }] });
const rack = (name) => ({ labels: { rack: name } });

const CASES = {
  'a drain moves an affinity group to a host that holds all of it': {
    hosts: { h1: [8, { a: [2, together], b: [2, together] }], h2: [3], h3: [8, { x: 4 }] },
    fleet: affinity(),
    ask: { hosts: ['h1'] },
    moves: ['1 a h3 drain', '1 b h3 drain'],
  },
  'a group that fits in its rack stays there': {
    hosts: {
      h1: [4, { a: [2, together] }, rack('r1')],
      h2: [4, { b: [2, together] }, rack('r1')],
      h3: [64, {}, rack('r2')],
    },
    fleet: affinity('rack'),
    ask: { hosts: ['h1'] },
    moves: ['1 a h2 drain'],
  },
  'one that does not takes its other members along': {
    hosts: {
      h1: [4, { a: [3, together] }, rack('r1')],
      h2: [4, { b: [2, together] }, rack('r1')],
      h3: [8, {}, rack('r2')],
    },
    fleet: affinity('rack'),
    ask: { hosts: ['h1'] },
    moves: ['1 a h3 drain', '1 b h3 keep_group a'],
  },
  'a stranded guest goes first in the next try': {
    hosts: {
      h1: [8, { big: 4, picky: [2, { node_selector: { rack: 'r1' } }] }, rack('r1')],
      h2: [5, {}, rack('r1')],
      h3: [4],
    },
    ask: { hosts: ['h1'] },
    moves: ['1 picky h2 drain', '1 big h3 drain'],
  },
  'a drain makes room with the least that is in the way': {
    hosts: { h1: [8, { big: 6 }], h2: [10, { x: 3, y: 2 }], h3: [4] },
    ask: { hosts: ['h1'] },
    moves: ['1 y h3 make_room big', '2 big h2 drain'],
  },
  'but not by moving a guest that must stay': {
    hosts: { h1: [8, { big: 6 }], h2: [10, { x: 3, y: 2 }], h3: [4] },
    ask: { hosts: ['h1'], keep: ['y'] },
    moves: ['1 x h3 make_room big', '2 big h2 drain'],
  },
  'nor beyond its budget': {
    hosts: { h1: [8, { big: 6 }], h2: [10, { x: 3, y: 2 }], h3: [4] },
    ask: { hosts: ['h1'], max_moves: 1 },
    moves: [],
    stranded: ['big full'],
  },
  'a drain keeps to its limit for a host, its budget and its kept guests': {
    hosts: { h1: [16, { a: 4, b: 3, c: 2, d: 1, e: 1 }], h2: [16] },
    ask: { hosts: ['h1'], max_per_host: 2, max_moves: 3, keep: ['a'] },
    moves: ['1 b h2 drain', '1 c h2 drain', '2 d h2 drain'],
    stranded: ['a kept', 'e out_of_moves'],
  },
  'a rolling plan begins with the empty host, and moves no guest twice': {
    hosts: { h1: [4, { a: 4 }], h2: [4, { b: 4 }], h3: [4] },
    ask: { goal: 'rolling' },
    moves: ['1 a h3 drain', '2 b h1 drain'],
  },
  'balance moves the least memory that reaches its peak': {
    hosts: { h1: [10, { a: 5, b: 4 }], h2: [10, { c: 1 }] },
    ask: { goal: 'balance' },
    moves: ['1 b h2 balance'],
    measure: [0.9, 0.5],
  },
  'balance leaves an even fleet alone': {
    hosts: { h1: [10, { a: 3, b: 2 }], h2: [10, { c: 4 }] },
    ask: { goal: 'balance' },
    moves: [],
  },
  'balance lowers other hosts when the fullest cannot be': {
    hosts: { h1: [10, { a: 10 }], h2: [10, { b: 5, c: 3 }], h3: [10] },
    ask: { goal: 'balance' },
    moves: ['1 c h3 balance'],
    measure: [1, 1],
  },
  'consolidate fills no empty host for nothing': {
    hosts: { h1: [8, { a: 2, b: 3 }], h2: [8, { c: 3 }], h3: [8] },
    ask: { goal: 'consolidate' },
    moves: ['1 c h1 consolidate'],
    measure: [1, 2],
  },
  'consolidate stays in its scope': {
    hosts: { h1: [8, { a: 5 }, rack('r1')], h2: [8, { b: 5 }, rack('r1')], h3: [64, { c: 1 }] },
    ask: { goal: 'consolidate', selector: { rack: 'r1' } },
    moves: [],
  },
  'consolidate keeps guests apart that one of them asked to be': {
    hosts: { h1: [8, { a: [2, { hints: { different_host: 'b' } }] }], h2: [8, { b: 1 }] },
    ask: { goal: 'consolidate' },
    moves: [],
  },
  'make_room stops when there is enough': {
    hosts: { h1: [8, { a: 1 }], h2: [8, { b: 2 }], h3: [8, { c: 3 }] },
    ask: { goal: 'make_room', request: { flavor: gib(8) } },
    count: 1,
    measure: [0, 1],
    movedMb: 1024,
  },
  'make_room moves nothing if it fits already': {
    hosts: { h1: [8, { a: 1 }], h2: [8, { b: 2 }] },
    ask: { goal: 'make_room', request: { flavor: gib(7) } },
    moves: [],
  },
};

for (const [name, { hosts, fleet, ask, moves, count, stranded = [], measure, movedMb }] of Object.entries(
  CASES,
)) {
  test(`plan: ${name}`, () => {
    const cloud = cloudOf(hosts, fleet);
    const plan = cloud.unchangedBy(() => cloud.call('plan', ask));
    assert.deepEqual(moves ? said(plan) : plan.moves.length, moves ?? count);
    assert.deepEqual(
      plan.stranded.map(({ instance, error }) => `${instance} ${error.reason}`),
      stranded,
    );
    if (measure) assert.deepEqual([plan.measure.before, plan.measure.after], measure);
    if (movedMb) assert.equal(plan.moved_mb, movedMb);
  });
}

test('plan: makes room on one NUMA node, where the sums were enough all along', () => {
  const nodes = {
    numa: [0, 1].map((id) => ({ id, memory_mb: 8192, dedicated_cpus: `${id * 4}-${id * 4 + 3}` })),
  };
  const cloud = new Cloud({ hosts: [pinnedHostOf('h1', '0-7', nodes), pinnedHostOf('h2', '0-1')] });
  for (const id of 'ab') cloud.boot(id, { among: ['h1'], flavor: pinnedFlavorOf(2) });
  const plan = cloud.call('plan', { goal: 'make_room', request: { flavor: pinnedFlavorOf(4) } });
  assert.deepEqual([plan.moves.length, plan.measure], [1, { name: 'fits', before: 0, after: 1 }]);
});

test('plan: a rolling batch shrinks until the other hosts can hold its guests', () => {
  const cloud = cloudOf({ h1: [4, { a: 4 }], h2: [4, { b: 4 }], h3: [4, { c: 4 }], spare: [4] });
  const { batches, stranded } = cloud.call('plan', { goal: 'rolling', at_once: 3 });
  assert.deepEqual([batches.map(({ hosts }) => hosts.length), stranded], [[1, 1, 1, 1], []]);
});

/** Hosts with no disk of their own, on a pool that guests a and b have filled. */
function onFullPool(hosts = []) {
  const diskless = ['h1', 'h2'].map((name) => ({
    name,
    inventory: { VCPU: { total: 100 }, MEMORY_MB: { total: 8192 } },
  }));
  const cloud = new Cloud({
    hosts: [...diskless, ...hosts],
    aggregates: [{ name: 'pooled', hosts: ['h1', 'h2'] }],
    providers: [{ name: 'ceph', shared_with: ['pooled'], inventory: { DISK_GB: { total: 200 } } }],
  });
  for (const id of 'ab') cloud.boot(id, { among: ['h1'], flavor: { ...gib(3), disk: 100 } });
  return cloud;
}

test('a move between hosts of a full pool needs no second disk', () => {
  assert.deepEqual(onFullPool().call('survive', { each: 'host' }).domains[0], { name: 'h1', stranded: [] });
  for (const ask of [{ hosts: ['h1'] }, { goal: 'rolling' }, { goal: 'balance' }]) {
    const cloud = onFullPool();
    const { moves, stranded } = cloud.call('plan', ask);
    assert.deepEqual([moves.length, stranded], [ask.goal === 'balance' ? 1 : 2, []]);
    assert.equal(cloud.call('start_plan', { moves }).placements.length, moves.length);
  }
});

test("plan: balance counts the disk that a pool's guest will take on a host that has its own", () => {
  const cloud = onFullPool([hostOf('local', { inventory: { MEMORY_MB: 65_536, DISK_GB: 100 } })]);
  const { moves, measure } = cloud.call('plan', { goal: 'balance' });
  assert.deepEqual([moves.map(({ to }) => to), measure.after], [['h2'], 3 / 8]);
});

const REFUSALS = [
  ['plan', { goal: 'make_room' }, 'invalid missing_field request'],
  ['plan', { goal: 'make_room', request: { flavor: 'none' } }, 'not_found unknown_flavor request.flavor'],
  ['plan', { goal: 'balance', at_once: 2 }, 'invalid bad_value at_once'],
  ['plan', { goal: 'balance', keep: ['a', 'nobody'] }, 'not_found unknown_instance keep[1]'],
  ['plan', { aggregate: 'none' }, 'not_found unknown_aggregate aggregate'],
  ['survive', { each: 'rcak' }, 'not_found unknown_label each'],
  ['purchase', { demand: [], model: 'h1', survive: 'host', per_domain: 2 }, 'invalid bad_value per_domain'],
  ['purchase', { demand: [], model: 'none' }, 'not_found unknown_host model'],
  [
    'purchase',
    { demand: [], model: 'h1', aggregates: ['none'] },
    'not_found unknown_aggregate aggregates[0]',
  ],
  [
    'purchase',
    { demand: [{ request: { flavor: 'none' }, count: 1 }], model: 'h1' },
    'not_found unknown_flavor demand[0].request.flavor',
  ],
];
for (const [op, args, expected] of REFUSALS)
  test(`${op} refuses ${JSON.stringify(args)}`, () =>
    assert.equal(gist(cloudOf({ h1: [8, { a: 1 }] }).error(op, args)), expected));

test('start_plan: opens only the earliest wave, and refuses one that is early', () => {
  const { hosts, ask } = CASES['a drain makes room with the least that is in the way'];
  const cloud = cloudOf(hosts);
  const { moves } = cloud.call('plan', ask);
  const { placements, remaining, later } = cloud.call('start_plan', { ...ask, moves });
  assert.deepEqual([placements.length, remaining, later], [1, ['big'], 1]);
  assert.equal(cloud.error('start_plan', { moves: moves.slice(1) }).reason, 'plan_outdated');
  cloud.call('confirm', { instances: ['y'] });
  assert.equal(cloud.call('start_plan', { moves: moves.slice(1) }).placements[0].host, 'h2');
});

test('start_plan: splits no affinity group', () => {
  const cloud = cloudOf({ h1: [8, { a: [2, together], b: [2, together] }], h2: [8], h3: [8] }, affinity());
  const move = (instance, to) => ({ instance, from: 'h1', to });
  for (const moves of [[move('a', 'h2')], [move('a', 'h2'), move('b', 'h3')]])
    assert.equal(cloud.error('start_plan', { moves }).reason, 'plan_outdated');
  assert.equal(cloud.call('start_plan', { moves: [move('a', 'h2'), move('b', 'h2')] }).placements.length, 2);
});

const twoRacks = (options = {}) =>
  cloudOf(
    { h1: [8, { a: 5 }, rack('r1')], h2: [8, { b: 3, c: 3 }, rack('r1')], h3: [8, { d: 2 }, rack('r2')] },
    {},
    options,
  );

test('survive: by host, by label and by zone', () => {
  const cloud = twoRacks();
  const ask = (each) =>
    cloud
      .unchangedBy(() => cloud.call('survive', { each }))
      .domains.map(({ name, stranded }) => `${name}:${stranded}`);
  assert.deepEqual(['host', 'rack', 'zone'].map(ask), [
    ['h1:', 'h2:', 'h3:'],
    ['r1:b,c', 'r2:'],
    ['nova:a,b,c,d'],
  ]);
});

const demand = [{ request: { flavor: gib(4) }, count: 9 }];
const PURCHASES = {
  'nothing for what fits': [{ demand: [{ ...demand[0], count: 1 }] }, { hosts: 0, unplaced: [0] }],
  'the fewest hosts': [{ demand }, { hosts: 4, unplaced: [0] }],
  'enough that one is left empty, since the largest guest must survive its host': [
    { demand, survive: 'host' },
    { hosts: 9, at_risk: [] },
  ],
  'none that cannot help': [
    { demand: [{ request: { flavor: gib(9) }, count: 2 }] },
    { hosts: 0, unplaced: [2] },
  ],
  'another model': [{ demand, model: hostOf('big', { inventory: { MEMORY_MB: 32_768 } }) }, { hosts: 1 }],
};
for (const [name, [ask, expected]] of Object.entries(PURCHASES)) {
  test(`purchase: ${name}`, () => {
    const cloud = twoRacks();
    const result = cloud.unchangedBy(() => cloud.call('purchase', { model: 'h1', ...ask }));
    assert.deepEqual(result, { ...result, ...expected });
  });
}

test("purchase: a host's copies have its child providers", () => {
  const providers = [
    { name: 'card', parent: 'h1' },
    { name: 'gpu', parent: 'card', inventory: { VGPU: { total: 2 } } },
  ];
  const cloud = cloudOf({ h1: [64] }, { providers });
  const request = { flavor: { ...gib(1), extra_specs: { 'resources:VGPU': '1' } } };
  const ask = { model: 'h1', demand: [{ request, count: 7 }] };
  const { hosts, unplaced } = cloud.unchangedBy(() => cloud.call('purchase', ask));
  assert.deepEqual([hosts, unplaced], [3, [0]]);
});

test('purchase: goes on while the demand fills the new hosts that a large guest needs', () => {
  const half = Array.from({ length: 100 }, (_, at) => [`h${at}`, [16, { [`g${at}`]: 6 }]]);
  const cloud = cloudOf({ ...Object.fromEntries(half), full: [16, { large: 16 }] });
  const ask = { model: 'h0', demand: [{ request: { flavor: gib(1) }, count: 100 }], survive: 'host' };
  const { hosts, at_risk } = cloud.call('purchase', ask);
  assert.deepEqual([hosts, at_risk], [101, []]);
});

test('purchase: a demand beyond the most hosts that it tries is refused, not called hopeless', () => {
  const { core } = twoRacks().engine;
  const model = { host: core.hosts.record(0).value, providers: [], aggregates: [] };
  const ask = (mostHosts) =>
    purchase(core, { demand }, model, new Deadline(Infinity, () => 0, {}), mostHosts);
  assert.equal(ask(4).hosts, 4);
  assert.throws(() => ask(2), { code: 'too_large', message: /more than 2 hosts/ });
});

test('purchase: says what runs out first', () => {
  const { name, after } = twoRacks().call('purchase', { model: 'h1', demand }).runs_out;
  assert.deepEqual([name, after], ['resources:MEMORY_MB', 1]);
});

test('a search that runs out of time says so, and answers with what it has', (t) => {
  const cloud = twoRacks();
  hurryClock(t);
  const questions = { plan: { hosts: ['h2'] }, survive: { each: 'host' }, purchase: { model: 'h1', demand } };
  const [plan, ...others] = Object.entries(questions).map(([op, args]) =>
    cloud.unchangedBy(() => cloud.call(op, { ...args, time_limit_ms: 1 })),
  );
  assert.deepEqual(
    [plan, ...others].map(({ timed_out }) => timed_out),
    [true, true, true],
  );
  assert.deepEqual([plan.moves.length, plan.stranded[0].error.reason], [1, 'out_of_time']);
  // Even its first guess keeps to the limit, and so never gets as far as a refusal.
  assert.equal(others[1].runs_out, undefined);
});

test('a rolling plan that runs out of time takes out only the hosts that it reached', (t) => {
  const cloud = cloudOf(
    Object.fromEntries([...'abcdefgh'].map((name) => [name, [8, { [`on-${name}`]: 1 }]])),
  );
  hurryClock(t);
  const { batches, stranded, measure, timed_out } = cloud.call('plan', {
    goal: 'rolling',
    time_limit_ms: 10,
  });
  assert.ok(timed_out && batches.length > 0 && batches.length < 8 && stranded.length <= 1);
  assert.ok(measure.after >= 8 - batches.length);
});

test('an answer comes from the worker in pieces, up to a size', async () => {
  const answer = { goal: 'drain', moves: Array.from({ length: 600 }, (_, at) => ({ at })), stranded: [] };
  assert.equal([...joinAnswer(splitAnswer(answer))].length, 3);
  assert.equal(JSON.stringify(await finish(joinAnswer(splitAnswer(answer)))), JSON.stringify(answer));
  assert.throws(() => splitAnswer(answer, 6000), { code: 'too_large' });
});

test('a small drain that drags a large group along is left to a worker at once', async (t) => {
  const members = (host) => Object.fromEntries([...'abcdefghij'].map((id) => [host + id, [1, together]]));
  const full = Array.from({ length: 20 }, (_, at) => [`h${at}`, [10, members(`h${at}`), rack('r1')]]);
  const planRunner = { plan: async (task) => performPlan(task, { plugins: [] }) };
  const hosts = { ...Object.fromEntries(full), roomy: [200, {}, rack('r2')] };
  const { engine } = cloudOf(hosts, affinity('rack'), { planRunner });
  hurryClock(t);
  const put = t.mock.method(engine.core.transaction, 'put');
  const { moves } = await finish(engine.start('plan', { hosts: ['h0'] }));
  assert.deepEqual([moves.length, put.mock.callCount()], [200, 0]);
});

test('a search shows its progress, and stops when its caller goes away', async () => {
  const tasks = [];
  const planRunner = { plan: (task) => new Promise((resolve) => tasks.push({ task, resolve })) };
  const { engine } = twoRacks({ planRunner });
  const perform = () => performPlan(tasks[0].task, { plugins: [] });
  const work = engine.start('survive', { each: 'host', tag: 'mine' });
  while (tasks.length === 0) work.next();
  assert.equal((await finish(joinAnswer(perform().result))).domains.length, 3);
  assert.deepEqual(engine.call('progress', {}), { search: { op: 'survive', tag: 'mine', done: 1 } });

  work.return(undefined);
  assert.deepEqual(perform(), {});
  tasks[0].resolve({});
  planRunner.plan = async (task) => performPlan(task, { plugins: [] });
  assert.equal((await finish(engine.start('survive', { each: 'rack' }))).domains.length, 2);
});
