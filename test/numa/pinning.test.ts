import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, fits, listed, numaHostOf, pinnedFlavorOf, place, verdictOn } from '../support/fixtures.js';

const threaded = { dedicated_cpus: '0-7', siblings: ['0,4', '1,5', '2,6', '3,7'] };
const fourWay = { dedicated_cpus: '0-7', siblings: ['0-3', '4-7'] };
const single = { dedicated_cpus: '0-3' };
const halves = { shared_cpus: '0-1', dedicated_cpus: '2-5', siblings: ['0,4', '1,5', '2,3'] };

const guest = (vcpus, threads = undefined, specs = {}) => ({
  flavor: pinnedFlavorOf(vcpus, { ...(threads && { 'hw:cpu_thread_policy': threads }), ...specs }),
});
const imageWith = (threads) => ({ image: { properties: { hw_cpu_thread_policy: threads } } });
const EMULATOR = { 'hw:emulator_threads_policy': 'isolate' };
const mixed = (mask) => ({ 'hw:cpu_policy': 'mixed', 'hw:cpu_dedicated_mask': mask });

/** One guest already holds each of the CPUs in `taken`. */
function engineWith(node, { taken = [], host = {}, policy = {} } = {}) {
  const engine = engineOf({ hosts: [numaHostOf('h1', [node], host)] }, policy);
  for (const cpu of taken) {
    const allocation = {
      instance: `on-${cpu}`,
      host: 'h1',
      ...guest(1),
      numa: [{ host_node: 0, pinning: [[0, cpu]] }],
    };
    assert.ok(engine.call('adopt', { allocations: [allocation] })[0].placements);
  }
  return engine;
}

const placed = [
  ['prefer fills whole cores', threaded, {}, guest(4), { cpus: [0, 4, 1, 5] }],
  ['prefer takes an odd count', threaded, {}, guest(3, 'prefer'), { cpus: [0, 4, 1] }],
  ['prefer passes over half-taken cores', threaded, { taken: [0] }, guest(2), { cpus: [1, 5] }],
  ['prefer falls back to a thread a core', threaded, { taken: [0, 1, 2] }, guest(3), { cpus: [4, 5, 6] }],
  ['prefer at last takes what is left', threaded, { taken: [0, 1, 2] }, guest(5), { cpus: [4, 5, 6, 3, 7] }],
  ['prefer needs no threads', single, {}, guest(2), { cpus: [0, 1] }],
  ['prefer takes as many from each core', fourWay, { taken: [0] }, guest(6), { cpus: [1, 2, 3, 4, 5, 6] }],
  ['require takes siblings', threaded, { taken: [0] }, guest(4, 'require'), { cpus: [1, 5, 2, 6] }],
  ['require takes an odd count', threaded, {}, guest(3, 'require'), { cpus: [0, 4, 1] }],
  [
    'the hyperthreading trait means require',
    threaded,
    { taken: [0] },
    guest(2, undefined, { 'trait:HW_CPU_HYPERTHREADING': 'required' }),
    { cpus: [1, 5] },
  ],
  [
    'isolate takes a core each, and pays for the siblings',
    threaded,
    {},
    guest(2, 'isolate'),
    { cpus: [0, 1], idle: '4-5', PCPU: 4 },
  ],
  ['isolate idles every sibling', fourWay, {}, guest(1, 'isolate'), { cpus: [0], idle: '1-3', PCPU: 4 }],
  [
    'isolate passes over half-taken cores',
    threaded,
    { taken: [4] },
    guest(1, 'isolate'),
    { cpus: [1], idle: '5', PCPU: 2 },
  ],
  [
    'isolate passes over cores with a shared thread',
    halves,
    {},
    guest(1, 'isolate'),
    { cpus: [2], idle: '3', PCPU: 2 },
  ],
  [
    'isolate costs nothing more without threads',
    single,
    { policy: { isolate_cores: false } },
    guest(2, 'isolate'),
    { cpus: [0, 1] },
  ],
  [
    'a host may isolate cores against the policy',
    threaded,
    { host: { isolate_cores: true }, policy: { isolate_cores: false } },
    guest(1, 'isolate'),
    { cpus: [0], idle: '4', PCPU: 2 },
  ],
  [
    "an image's policy stands in for the flavor's",
    threaded,
    {},
    { ...guest(1), ...imageWith('isolate') },
    { cpus: [0], idle: '4', PCPU: 2 },
  ],
  [
    "a flavor's prefer overrules an image's isolate",
    threaded,
    {},
    { ...guest(2, 'prefer'), ...imageWith('isolate') },
    { cpus: [0, 4] },
  ],
  [
    'and the pins of its require',
    threaded,
    { taken: [0, 1, 2, 3] },
    { ...guest(2, 'prefer'), ...imageWith('require') },
    { cpus: [4, 5] },
  ],
  [
    'an isolated emulator takes the next free thread',
    threaded,
    {},
    guest(3, undefined, EMULATOR),
    { cpus: [0, 4, 1], emulator: '5', PCPU: 4 },
  ],
  [
    'under isolate it takes a core',
    threaded,
    {},
    guest(1, 'isolate', EMULATOR),
    { cpus: [0], emulator: '1', idle: '4-5', PCPU: 4 },
  ],
  [
    'or the free thread of a half-taken core',
    threaded,
    { taken: [0] },
    guest(3, 'isolate', EMULATOR),
    { cpus: [1, 2, 3], emulator: '4', idle: '5-7', PCPU: 7 },
  ],
  [
    'or the dedicated thread of a shared core',
    halves,
    {},
    guest(1, 'isolate', EMULATOR),
    { cpus: [2], emulator: '4', idle: '3', PCPU: 3 },
  ],
  [
    'a shared emulator takes none',
    single,
    {},
    guest(4, undefined, { 'hw:emulator_threads_policy': 'share' }),
    { cpus: [0, 1, 2, 3] },
  ],
];
for (const [name, node, setting, request, { cpus, idle, emulator, PCPU = cpus.length }] of placed) {
  test(`pinning: ${name}`, () => {
    const { numa, idle_cpus, emulator_cpus, resources } = place(engineWith(node, setting), request);
    assert.deepEqual(numa[0].pinning, [...cpus.entries()]);
    assert.deepEqual([idle_cpus, emulator_cpus, resources.PCPU], [idle, emulator, PCPU]);
  });
}

const short = (what) => `NUMATopologyFilter: no node takes guest cell 0: node 0 is short of ${what}`;
const NO_CORES = 'traits: has sibling threads, and does not isolate cores';
const refused = [
  [
    'require needs a host with threads',
    single,
    {},
    guest(2, 'require'),
    `traits: lacks the trait HW_CPU_HYPERTHREADING; ${short('sibling threads')}`,
  ],
  [
    'require takes no lone threads',
    threaded,
    { taken: [0, 1, 2] },
    guest(4, 'require'),
    short('sibling threads'),
  ],
  [
    "an image's require needs threads even under a flavor's prefer",
    single,
    {},
    { ...guest(2, 'prefer'), ...imageWith('require') },
    short('sibling threads'),
  ],
  [
    "an emulator does not take an isolated vCPU's sibling",
    threaded,
    {},
    guest(4, 'isolate', EMULATOR),
    short('whole cores'),
  ],
  ['isolate needs whole cores', threaded, { taken: [0, 1, 2] }, guest(2, 'isolate'), short('whole cores')],
  [
    "Nova's isolate refuses a host with threads",
    threaded,
    { policy: { isolate_cores: false } },
    guest(1, 'isolate'),
    `${NO_CORES}; ${short('whole cores')}`,
  ],
  [
    'so does a host that says so',
    threaded,
    { host: { isolate_cores: false } },
    guest(1, 'isolate'),
    `${NO_CORES}; ${short('whole cores')}`,
  ],
  [
    'and one whose threads are not listed',
    single,
    { host: { traits: ['HW_CPU_HYPERTHREADING'] } },
    guest(1, 'isolate'),
    NO_CORES,
  ],
  [
    'forbidding the trait refuses threads anyway',
    threaded,
    {},
    guest(1, undefined, { 'trait:HW_CPU_HYPERTHREADING': 'forbidden' }),
    'traits: has the trait HW_CPU_HYPERTHREADING',
  ],
  [
    'idle siblings must fit the inventory',
    threaded,
    { host: { inventory: { PCPU: { total: 8, reserved: 5 } } } },
    guest(2, 'isolate'),
    'NUMATopologyFilter: has too little PCPU for the idle siblings',
  ],
  [
    'the emulator must fit the node',
    single,
    { host: { inventory: { PCPU: 8 } } },
    guest(4, undefined, EMULATOR),
    short('dedicated CPUs'),
  ],
];
for (const [name, node, setting, request, expected] of refused) {
  test(`pinning: ${name}`, () => assert.equal(verdictOn(engineWith(node, setting), 'h1', request), expected));
}

test('idle siblings are charged, kept from others and given back', () => {
  const engine = engineWith(threaded);
  assert.equal(fits(engine, guest(1, 'isolate')), 4);
  const { instance } = place(engine, guest(3, 'isolate'));
  assert.deepEqual(listed(engine, 'hosts', 'h1').use.resources.PCPU, { capacity: 8, used: 6 });
  assert.equal(fits(engine, guest(1)), 2);
  assert.deepEqual(place(engine, guest(2)).numa[0].pinning, [
    [0, 3],
    [1, 7],
  ]);
  engine.call('release', { instances: [instance] });
  assert.equal(fits(engine, guest(1)), 6);
});

test("an isolated emulator lives on the node of the guest's first cell", () => {
  const engine = engineOf({
    hosts: [numaHostOf('h1', [{ dedicated_cpus: '0-1' }, { dedicated_cpus: '2-4' }])],
  });
  const { numa, emulator_cpus } = place(engine, guest(4, undefined, { ...EMULATOR, 'hw:numa_nodes': 2 }));
  assert.deepEqual([numa.map(({ host_node }) => host_node), emulator_cpus], [[1, 0], '4']);
});

test("a mixed guest pins its mask, and floats the rest on its node's shared CPUs", () => {
  const { resources, numa } = place(engineWith(halves), guest(4, undefined, mixed('1,3')));
  assert.deepEqual(resources, { VCPU: 2, PCPU: 2, MEMORY_MB: 1024 });
  assert.deepEqual(numa, [
    {
      id: 0,
      host_node: 0,
      vcpus: '0-3',
      memory_mb: 1024,
      pinning: [
        [1, 2],
        [3, 3],
      ],
      host_cpus: '0-1',
    },
  ]);
});
