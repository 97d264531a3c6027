import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, explain, flavorOf, hostOf, place, placeAll } from '../support/fixtures.js';

/** `hosts` are the fields of h1, h2 and so on, and `guests` are forced onto the hosts that they name. */
function engineFor({ hosts = [{}, {}, {}], fleet = {}, policy = {}, guests = [] }) {
  const engine = engineOf(
    { hosts: hosts.map((fields, at) => hostOf(`h${at + 1}`, fields)), ...fleet },
    policy,
  );
  for (const [host, request] of guests) place(engine, { force_hosts: [host], ...request });
  return engine;
}

/** One weigher's raw values and scores, in the order of the hosts' names. */
function weighed(weigher, setting) {
  const { hosts } = explain(engineFor(setting), setting.request);
  const parts = hosts
    .toSorted((a, b) => a.host.localeCompare(b.host))
    .map(({ weighers }) => weighers.find(({ name }) => name === weigher));
  return [parts.map(({ raw }) => raw), parts.map(({ score }) => score)];
}

const each = (field, ...values) => values.map((value) => ({ [field]: value }));
const offering = (resource, ...amounts) =>
  each('inventory', ...amounts.map((amount) => ({ [resource]: amount })));
const overcommitted = (total, reserved = 0) => ({ total, reserved, allocation_ratio: 4 });
const memory = offering('MEMORY_MB', 8192, 4096, 2048);
const aggregate = (name, hosts, metadata) => ({ name, hosts, metadata });
const group = (policy, scope = undefined) => ({
  hosts: each('labels', { rack: 'r1' }, { rack: 'r1' }, { rack: 'r2' }),
  fleet: { server_groups: [{ name: 'g', policy, scope }] },
  guests: ['h1', 'h1', 'h3'].map((host) => [host, { group: 'g' }]),
  request: { group: 'g' },
});
const devices = (count) => Array.from({ length: count }, (_, at) => ({ address: `d${at}` }));
const image = (properties) => ({ image: { properties } });
const images = {
  guests: [
    ['h1', image({ os: 'linux', bus: 'scsi' })],
    ['h1', image({ os: 'linux' })],
    ['h2', image({ os: 'bsd', bus: 'scsi' })],
    ['h3', {}],
  ],
  request: image({ os: 'linux', bus: 'scsi' }),
};
const prefer = (weight, key) => ({ weight, preference: { matchExpressions: [{ key, operator: 'Exists' }] } });
const discouraging = (...keys) => keys.map((key) => ({ key, effect: 'PreferNoSchedule' }));
const metrics = {
  metrics_weight_setting: { load: -1, fans: 2 },
  metrics_required: false,
  metrics_weight_of_unavailable: -30,
};

const cases = [
  ['RAMWeigher', 'scales from 0, not from the worst', { hosts: memory }, [8192, 4096, 2048], [1, 0.5, 0.25]],
  [
    'RAMWeigher',
    'takes off reserve and guests, with no ratio',
    { hosts: offering('MEMORY_MB', overcommitted(4096, 1024), 4096), guests: [['h1', {}]] },
    [2048, 4096],
    [0.5, 1],
  ],
  [
    'RAMWeigher',
    'counts an overcommitted host as 0',
    {
      hosts: offering('MEMORY_MB', overcommitted(1024), 4096),
      guests: [
        ['h1', {}],
        ['h1', {}],
      ],
    },
    [0, 4096],
    [0, 1],
  ],
  [
    'RAMWeigher',
    "counts a flavor's size, whatever it claims",
    { hosts: memory, guests: [['h1', { flavor: flavorOf(1, 4096, { 'resources:MEMORY_MB': 1 }) }]] },
    [4096, 4096, 2048],
    [1, 1, 0.5],
  ],
  [
    'RAMWeigher',
    'packs with a negative multiplier',
    { hosts: memory, policy: { ram_weight_multiplier: -2 } },
    [8192, 4096, 2048],
    [-2, -1, -0.5],
  ],
  [
    'RAMWeigher',
    'scales over the hosts that pass',
    { hosts: memory, request: { ignore_hosts: ['h1'] } },
    [4096, 2048],
    [1, 0.5],
  ],
  [
    'RAMWeigher',
    "takes the smallest multiplier of a host's aggregates",
    {
      hosts: memory,
      fleet: {
        aggregates: [
          aggregate('a', ['h2', 'h3'], { ram_weight_multiplier: 8 }),
          aggregate('b', ['h3'], { ram_weight_multiplier: '-4.0' }),
        ],
      },
    },
    [8192, 4096, 2048],
    [1, 4, -1],
  ],
  [
    'RAMWeigher',
    'can be on for one aggregate alone',
    {
      hosts: memory,
      policy: { ram_weight_multiplier: 0 },
      fleet: { aggregates: [aggregate('a', ['h2'], { ram_weight_multiplier: 1 })] },
    },
    [8192, 4096, 2048],
    [0, 0.5, 0],
  ],
  [
    'CPUWeigher',
    'counts the ratio, then reserve and guests',
    { hosts: offering('VCPU', overcommitted(5, 1), 4), guests: [['h1', { flavor: flavorOf(3) }]] },
    [16, 4],
    [1, 0.25],
  ],
  [
    'DiskWeigher',
    'counts root, ephemeral and swap in MiB',
    {
      hosts: offering('DISK_GB', overcommitted(4), 2),
      guests: [['h1', { flavor: { ...flavorOf(), disk: 2, ephemeral: 1, swap: 512 } }]],
    },
    [512, 2048],
    [0.25, 1],
  ],
  [
    'DiskWeigher',
    'does not count a volume',
    { hosts: [{}, {}], guests: [['h1', { flavor: { ...flavorOf(), disk: 9 }, boot_from_volume: true }]] },
    [2_048_000, 2_048_000],
    [1, 1],
  ],
  [
    'IoOpsWeigher',
    'counts reported builds and holds',
    {
      hosts: each('stats', { io_workload: 3 }, { io_workload: 1 }),
      guests: [
        ['h1', { hold_ms: 60_000 }],
        ['h2', {}],
      ],
    },
    [4, 1],
    [-1, -0.25],
  ],
  [
    'NumInstancesWeigher',
    'scales from the worst',
    {
      policy: { num_instances_weight_multiplier: 1 },
      guests: ['h1', 'h1', 'h1', 'h2', 'h2', 'h3'].map((host) => [host, {}]),
    },
    [3, 2, 1],
    [1, 0.5, 0],
  ],
  [
    'PCIWeigher',
    'prefers few free devices, and counts 99 at most',
    { hosts: each('devices', [], devices(99), devices(150)) },
    [100, 1, 1],
    [1, 0, 0],
  ],
  [
    'BuildFailureWeigher',
    'outweighs the rest',
    { hosts: each('stats', {}, { failed_builds: 1 }, { failed_builds: '4' }) },
    [0, 1, 4],
    [0, -250_000, -1_000_000],
  ],
  [
    'HypervisorVersionWeigher',
    'prefers the newest',
    { hosts: each('hypervisor_version', 6e6, 7e6, 8e6) },
    [6e6, 7e6, 8e6],
    [0, 0.5, 1],
  ],
  [
    'HypervisorVersionWeigher',
    'gives equal hosts 0',
    { hosts: each('hypervisor_version', 6e6, 6e6) },
    [6e6, 6e6],
    [0, 0],
  ],
  [
    'MetricsWeigher',
    'sums by ratio, and marks down a missing metric',
    { hosts: each('metrics', { load: 10, fans: 10 }, { load: 20, fans: 5 }, { load: 0 }), policy: metrics },
    [10, -10, -30],
    [1, 0.5, 0],
  ],
  [
    'MetricsWeigher',
    'does not miss a metric whose ratio is 0',
    {
      hosts: each('metrics', { load: 1 }, { load: 2 }),
      policy: { ...metrics, metrics_weight_setting: { load: 1, fans: 0 } },
    },
    [1, 2],
    [0, 1],
  ],
  [
    'CrossCellWeigher',
    'prefers the cell asked for',
    {
      hosts: each('cell', 'c1', 'c2'),
      request: { destination: { cell: 'c2', allow_cross_cell_move: true } },
    },
    [-1, 1],
    [0, 1_000_000],
  ],
  ['ServerGroupSoftAffinityWeigher', 'counts members', group('soft-affinity'), [2, 0, 1], [1, 0, 0.5]],
  ['ServerGroupSoftAffinityWeigher', 'counts by scope', group('soft-affinity', 'rack'), [2, 2, 1], [1, 1, 0]],
  [
    'ServerGroupSoftAntiAffinityWeigher',
    'counts members against',
    group('soft-anti-affinity'),
    [-2, 0, -1],
    [0, 1, 0.5],
  ],
  [
    'ServerGroupSoftAntiAffinityWeigher',
    'counts by scope',
    group('soft-anti-affinity', 'rack'),
    [-2, -2, -1],
    [0, 0, 1],
  ],
  [
    'ImagePropertiesWeigher',
    'counts shared properties over guests',
    { ...images, policy: { image_props_weight_multiplier: 3 } },
    [3, 1, 0],
    [3, 1, 0],
  ],
  [
    'ImagePropertiesWeigher',
    'counts only weighted ones, if any are',
    { ...images, policy: { image_props_weight_multiplier: 1, image_props_weight_setting: { os: 5 } } },
    [10, 0, 0],
    [1, 0, 0],
  ],
  [
    'NodeAffinityWeigher',
    'sums the terms that match',
    {
      hosts: each('labels', { a: '', b: '' }, { b: '' }, {}),
      request: {
        affinity: {
          nodeAffinity: {
            preferredDuringSchedulingIgnoredDuringExecution: [
              prefer(30, 'a'),
              prefer(10, 'b'),
              { weight: 5, preference: {} },
            ],
          },
        },
      },
    },
    [40, 10, 0],
    [2, 0.5, 0],
  ],
  [
    'TaintTolerationWeigher',
    'counts the soft taints that are not tolerated',
    {
      hosts: each('taints', discouraging('a', 'b'), discouraging('a', 'c'), []),
      request: { tolerations: [{ key: 'c' }] },
    },
    [-2, -1, 0],
    [0, 1.5, 3],
  ],
  [
    'compute_fill_first_cost_fn',
    'is free memory, not normalised',
    { hosts: memory, policy: { least_cost_functions: { compute_fill_first_cost_fn: 2 } } },
    [8192, 4096, 2048],
    [-16_384, -8192, -4096],
  ],
  [
    'noop_cost_fn',
    'is 1 everywhere',
    { policy: { least_cost_functions: { noop_cost_fn: 5 } } },
    [1, 1, 1],
    [-5, -5, -5],
  ],
];
for (const [weigher, name, setting, raw, scores] of cases) {
  test(`${weigher} ${name}`, () => assert.deepEqual(weighed(weigher, setting), [raw, scores]));
}

test("a host's weight is the sum of its scores", () => {
  const engine = engineFor({
    hosts: [{ inventory: { VCPU: 16, DISK_GB: 1000 } }, { stats: { io_workload: 1 } }],
  });
  assert.deepEqual(
    explain(engine).hosts.map(({ host, weight }) => [host, weight]),
    [
      ['h2', 2],
      ['h1', 1.75],
    ],
  );
});

test('a lone host weighs 0', () => assert.equal(place(engineFor({ hosts: [{}] })).weight, 0));

test('weight_classes chooses the weighers, and cost functions replace them', () => {
  const hosts = [{ inventory: { VCPU: 1 } }, { inventory: { MEMORY_MB: 1024 } }];
  assert.equal(place(engineFor({ hosts, policy: { weight_classes: ['CPUWeigher'] } })).host, 'h2');
  const policy = { weight_classes: ['CPUWeigher'], least_cost_functions: { noop_cost_fn: 1 } };
  const { host, weight } = place(engineFor({ hosts, policy }));
  assert.deepEqual([host, weight], ['h1', -1]);
});

test('weights within 1e-9 tie, and the host registered first wins', () => {
  const winner = (ram_weight_multiplier) => {
    const hosts = [hostOf('z', memory[1]), hostOf('a', memory[0])];
    return place(engineOf({ hosts }, { ram_weight_multiplier })).host;
  };
  assert.deepEqual([winner(1e-9), winner(4e-9)], ['z', 'a']);
});

test('earlier instances of a request count as builds in flight, and no longer after it', () => {
  const engine = engineFor({ hosts: [{}, {}], policy: { weight_classes: ['IoOpsWeigher'] } });
  assert.deepEqual(
    placeAll(engine, { instances: ['a', 'b', 'c'] }).map(({ host }) => host),
    ['h1', 'h2', 'h1'],
  );
  assert.equal(place(engine).host, 'h1');
});
