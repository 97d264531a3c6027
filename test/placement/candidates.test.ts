import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Engine, SavedState } from '../../src/engine/index.js';
import { attempt } from '../properties/calls.js';
import { forSeeds } from '../properties/dice.js';
import { fleetWithProviders, Operator } from '../properties/providers.js';
import { Api, cloudOf, performOn, uuid } from './support.js';

const sizes = (totals) =>
  Object.fromEntries(Object.entries(totals).map(([name, total]) => [name, { total, allocation_ratio: 1 }]));
const [POOLED, MARKED] = [uuid(101), uuid(102)];
const ids = { a: uuid(1), pool: uuid(2), b0: uuid(3) };

const FLEET = {
  hosts: [
    { name: 'a', uuid: ids.a, inventory: sizes({ VCPU: 8, DISK_GB: 10 }), traits: ['HW_CPU_X86_AVX'] },
    { name: 'b' },
  ],
  aggregates: [
    { name: POOLED, hosts: ['a'] },
    { name: MARKED, hosts: ['b'] },
  ],
  providers: [
    { name: 'b0', uuid: ids.b0, parent: 'b', inventory: sizes({ VCPU: 4 }), traits: ['HW_NUMA_ROOT'] },
    { name: 'b1', parent: 'b', inventory: sizes({ VCPU: 4 }), traits: ['HW_NUMA_ROOT'], member_of: [POOLED] },
    { name: 'gpu0', parent: 'b0', inventory: sizes({ VGPU: 2 }) },
    { name: 'gpu1', parent: 'b1', inventory: sizes({ VGPU: 1 }), traits: ['CUSTOM_FAST'] },
    { name: 'pool', uuid: ids.pool, shared_with: [POOLED], inventory: sizes({ DISK_GB: 100 }) },
  ],
};

/** Each candidate as the names of its providers, in the order given. */
async function candidates(api, query, version = 39) {
  const found = await api.must(`GET /allocation_candidates?${query}`, undefined, { version });
  const { resource_providers } = await api.must('GET /resource_providers');
  const nameOf = (id) => resource_providers.find((each) => each.uuid === id)?.name;
  return found.allocation_requests.map(({ allocations }) =>
    Object.keys(allocations).map(nameOf).sort().join('+'),
  );
}

const two = 'resources1=VGPU:1&resources2=VGPU:1&group_policy';

const cases = [
  ['one class', 'resources=VCPU:4', 'a b0 b1'],
  ['a class comes whole from one provider', 'resources=VCPU:5', 'a'],
  ['a pool serves a tree through any member', 'resources=VCPU:1,DISK_GB:10', 'a a+pool b0+pool b1+pool'],
  ['a pool alone is found once', 'resources=DISK_GB:50', 'pool'],
  ['traits may be spread', 'resources=VCPU:1,VGPU:1&required=HW_NUMA_ROOT,CUSTOM_FAST', 'b0+gpu1 b1+gpu1'],
  ['any of some traits', 'resources=VCPU:1&required=in:HW_CPU_X86_AVX,CUSTOM_FAST', 'a'],
  ['a forbidden trait', 'resources=VGPU:1&required=!CUSTOM_FAST', 'gpu0'],
  ["a root's traits", 'resources=VCPU:1&root_required=!HW_CPU_X86_AVX', 'b0 b1'],
  ["a root's aggregate counts for its tree", `resources=VCPU:1&member_of=${MARKED}`, 'b0 b1'],
  ['but not for a suffixed group', `resources1=VCPU:1&member_of1=${MARKED}`, ''],
  ['a forbidden aggregate', `resources=VCPU:1&member_of=!${POOLED}`, 'b0'],
  ['in_tree keeps pools out', `resources=VCPU:1,DISK_GB:1&in_tree=${ids.a}`, 'a'],
  [
    'in_tree may name a pool',
    `resources=VCPU:1&in_tree=${ids.b0}&resources1=DISK_GB:1&in_tree1=${ids.pool}`,
    'b0+pool b1+pool',
  ],
  ['in_tree of nothing', `resources=VCPU:1&in_tree=${uuid(9)}`, ''],
  ['groups may share a provider', `${two}=none`, 'gpu0 gpu0+gpu1 gpu0+gpu1'],
  ['isolated groups', `${two}=isolate`, 'gpu0+gpu1 gpu0+gpu1'],
  [
    'one subtree',
    'resources_c=VCPU:1&resources_g=VGPU:1&same_subtree=_c,_g&group_policy=none',
    'b0+gpu0 b1+gpu1',
  ],
  ['before 1.29, one provider of a tree', 'resources=VCPU:1,VGPU:1', '', 28],
];

for (const [name, query, expected, version] of cases) {
  test(`candidates: ${name}`, async () => {
    assert.equal((await candidates(cloudOf(FLEET).api, query, version)).sort().join(' '), expected);
  });
}

test('a candidate has its mappings, and its whole tree is summarised', async () => {
  const { api } = cloudOf(FLEET);
  const query = 'resources=VCPU:1,DISK_GB:5&required=HW_NUMA_ROOT&limit=1';
  const { allocation_requests, provider_summaries } = await api.must(`GET /allocation_candidates?${query}`);
  const allocations = { [ids.b0]: { resources: { VCPU: 1 } }, [ids.pool]: { resources: { DISK_GB: 5 } } };
  assert.deepEqual(allocation_requests, [{ allocations, mappings: { '': [ids.b0, ids.pool] } }]);
  assert.equal(Object.keys(provider_summaries).length, 6);
  assert.deepEqual(provider_summaries[ids.pool], {
    resources: { DISK_GB: { capacity: 100, used: 0 } },
    traits: ['MISC_SHARES_VIA_AGGREGATE'],
    parent_provider_uuid: null,
    root_provider_uuid: ids.pool,
  });
});

test('a summary follows claims and the policy', async () => {
  const { engine, api } = cloudOf({ hosts: [{ name: 'a', inventory: { VCPU: { total: 8 } } }] });
  const summary = async () =>
    Object.entries((await api.must('GET /allocation_candidates?resources=VCPU:1')).provider_summaries)[0];
  const [host, before] = await summary();
  await api.claim(uuid(1), { [host]: { VCPU: 3 } });
  const [, claimed] = await summary();
  engine.usePolicy({ enabled_filters: ['CoreFilter'], cpu_allocation_ratio: 2 });
  const [, doubled] = await summary();
  assert.deepEqual(
    [before, claimed, doubled].map(({ resources }) => resources.VCPU),
    [
      { capacity: 8, used: 0 },
      { capacity: 8, used: 3 },
      { capacity: 16, used: 3 },
    ],
  );
});

test('what is remembered of trees changes no answer', async () => {
  await forSeeds(4, async (dice) => {
    const now = () => 0;
    const saved = new SavedState();
    const engine = new Engine({ now, onEntry: (entry) => saved.replay(entry) });
    const fleet = fleetWithProviders(dice);
    engine.call('apply', { fleet: { ...fleet, aggregates: [{ ...fleet.aggregates[0], hosts: ['a'] }] } });
    const api = new Api(performOn(engine));
    const operator = new Operator(
      dice,
      api,
      (op, args) => attempt(engine, op, args),
      () => {},
    );
    for (let step = 0; step < 25; step++) {
      await operator.step();
      if (step % 7 === 6)
        engine.usePolicy({ enabled_filters: ['CoreFilter'], cpu_allocation_ratio: 1 + (step % 4) });
      const afresh = new Api(performOn(new Engine({ saved, now, policy: engine.policy })));
      for (const query of [
        'resources=VCPU:2,VGPU:1',
        'resources=VCPU:1&limit=2',
        'resources=DISK_GB:10&resources1=MEMORY_MB:512&limit=5',
      ]) {
        const answerOf = (each) => each.must(`GET /allocation_candidates?${query}`);
        assert.deepEqual(await answerOf(api), await answerOf(afresh));
      }
    }
  });
});

/** Hosts with so much memory, and so many like devices each. */
const withDevices = (memories, count) => ({
  hosts: memories.map((MEMORY_MB, at) => ({ name: `h${at}`, inventory: sizes({ VCPU: 8, MEMORY_MB }) })),
  providers: memories.flatMap((_, at) =>
    Array.from({ length: count }, (_, device) => ({
      name: `h${at}-${device}`,
      parent: `h${at}`,
      inventory: sizes({ PGPU: 1 }),
    })),
  ),
});
const groups = (count) =>
  `${Array.from({ length: count }, (_, at) => `resources${at + 1}=PGPU:1`).join('&')}&group_policy=none`;

for (const [multiplier, expected] of [
  [1, 'h1 h2 h0 h1 h2'],
  [-1, 'h0 h2 h1 h0 h2'],
]) {
  test(`a limit is spread over the hosts, best first, with a RAM multiplier of ${multiplier}`, async () => {
    const { engine, api } = cloudOf(withDevices([1024, 4096, 2048], 4), {
      ram_weight_multiplier: multiplier,
    });
    const hosts = (await candidates(api, 'resources=MEMORY_MB:1,PGPU:1&limit=5')).map((names) =>
      names.slice(0, 2),
    );
    assert.equal(hosts.join(' '), expected);
    const ranked = engine.call('explain', { request: { flavor: { vcpus: 1, ram: 1 } } }).hosts;
    assert.deepEqual(
      hosts.slice(0, 3),
      ranked.map(({ host }) => host),
    );
  });
}

test('a query with no limit is capped, and pauses as it goes', async () => {
  let pauses = 0;
  const api = new Api(performOn(cloudOf(withDevices([1024], 16)).engine, () => pauses++));
  const { allocation_requests } = await api.must(`GET /allocation_candidates?${groups(8)}`);
  assert.equal(new Set(allocation_requests.map(({ mappings }) => JSON.stringify(mappings))).size, 10_000);
  assert.ok(pauses > 0);
});

test('an answer of candidates ends at 64 MiB', async () => {
  const traits = Array.from({ length: 4000 }, (_, at) => `CUSTOM_${at}_`.padEnd(250, 'X'));
  const hosts = Array.from({ length: 70 }, (_, at) => ({
    name: `h${at}`,
    inventory: sizes({ VCPU: 1 }),
    traits,
  }));
  const perform = performOn(cloudOf({ hosts }).engine);
  let body;
  // The text is measured, and not parsed.
  const api = new Api(async (task) => (({ body } = (await perform(task)).result), { result: {} }));
  await api.must('GET /allocation_candidates?resources=VCPU:1');
  assert.equal(Math.floor(body.length / 2 ** 20), 64);
});

test('hosts may come and go at every pause of a search', async (t) => {
  const { engine, api: steady } = cloudOf(withDevices(Array(40).fill(1024), 3));
  await steady.must('GET /traits');
  let [clock, gone] = [0, 0];
  t.mock.method(performance, 'now', () => (clock += 0.1));
  const api = new Api(
    performOn(engine, () => {
      if (gone === 20) return;
      engine.call('remove', { hosts: [`h${gone}`], providers: [0, 1, 2].map((at) => `h${gone}-${at}`) });
      engine.call('apply', { fleet: { hosts: [0, 1, 2, 3].map((at) => ({ name: `new${gone}-${at}` })) } });
      gone++;
    }),
  );
  const { allocation_requests, provider_summaries } = await api.must(
    `GET /allocation_candidates?${groups(2)}`,
  );
  assert.ok(gone > 5 && allocation_requests.length >= 20 * 6);
  for (const id of allocation_requests.flatMap(({ allocations }) => Object.keys(allocations)))
    assert.ok(provider_summaries[provider_summaries[id].root_provider_uuid]);
});

test('a provider that appears during a search of its tree is found by the next', async (t) => {
  const query = `resources=VCPU:1&in_tree=${uuid(5)}`;
  let looks;
  t.mock.method(performance, 'now', () => (--looks > 0 ? 0 : 100));
  const fleet = { providers: [{ name: 'child', uuid: uuid(5), parent: 'a' }] };
  for (let pauseAt = 1; pauseAt < 12; pauseAt++) {
    looks = Infinity;
    const { engine, api } = cloudOf({ hosts: [{ name: 'a', inventory: sizes({ VCPU: 8 }) }] });
    await api.must('GET /traits');
    looks = pauseAt;
    const addChild = () => engine.call('apply', { fleet });
    await new Api(performOn(engine, addChild)).must(`GET /allocation_candidates?${query}`);
    addChild();
    assert.equal((await candidates(api, query)).length, 1);
  }
});
