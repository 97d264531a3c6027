// Any exception but a BilletError stops the daemon, so no input may cause one.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { ENGINE_OPS } from '../../../src/model/ops.js';
import { BilletError } from '../../../src/engine/index.js';
import { flavorOf, numaHostOf, pinnedFlavorOf } from '../../support/fixtures.js';
import { Cloud, GPU, GPU_POLICY } from './support.js';

const REPORT = {
  host_ip: '192.0.2.1',
  traits: ['CUSTOM_A'],
  devices: [{ ...GPU, numa_node: 0, tags: { a: 'b' } }],
  supported_instances: [['x86_64', 'kvm', 'hvm']],
  hypervisor_version: 8002000,
  cpu_info: { features: ['aes'] },
  stats: { io_workload: 1 },
  metrics: { load: 1 },
};
const NODE = {
  shared_cpus: '0-7',
  dedicated_cpus: '8-15',
  siblings: ['8,9', '10,11'],
  pages: [{ size_kb: 2048, total: 4096, reserved: 1 }],
};
const machine = (name) =>
  numaHostOf(name, [NODE], {
    ...REPORT,
    cell: 'c1',
    service: name,
    labels: { rack: name },
    taints: [{ key: 'slow', effect: 'PreferNoSchedule' }],
    inventory: {
      VCPU: { total: 8, reserved: 1, allocation_ratio: 2, min_unit: 1, max_unit: 8, step_size: 1 },
    },
  });
const flavor = pinnedFlavorOf(2, {
  'hw:numa_nodes': 1,
  'hw:mem_page_size': '2MB',
  'hw:cpu_thread_policy': 'isolate',
  'hw:cpu_sockets': 1,
  'pci_passthrough:alias': 'gpu:1',
  'resources:DISK_GB': 1,
  'trait:CUSTOM_A': 'required',
  'capabilities:cpu_info:features': '<in> aes',
});
const image = { properties: { hw_architecture: 'x86_64', img_hv_requested_version: '>=1.0' } };
const FLEET = {
  hosts: ['h1', 'h2', 'h3'].map(machine),
  aggregates: [
    { name: 'z', availability_zone: 'z', hosts: ['h1', 'h2', 'h3'], metadata: { ram_weight_multiplier: 2 } },
  ],
  flavors: [{ name: 'f', ...flavor }],
  images: [{ name: 'i', ...image }],
  server_groups: [{ name: 'g', policy: 'anti-affinity', scope: 'rack', rules: { max_server_per_host: 2 } }],
  datasets: [{ name: 'd', namespace: 'default', cached_on: ['h1'] }],
};
const term = { matchExpressions: [{ key: 'rack', operator: 'NotIn', values: ['r9'] }] };
const terms = { flavor, image, project: 'p', owner: 'o', availability_zone: 'z', group: 'g' };
const request = {
  instances: ['x', 'y'],
  ...terms,
  hints: {
    different_host: ['nobody'],
    query: '[">", "$free_ram_mb", 1]',
    build_near_host_ip: '192.0.2.9',
    cidr: '/24',
  },
  among: ['h1', 'h2', 'h3'],
  destination: { cell: 'c1' },
  affinity: {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } },
  },
  tolerations: [{ key: 'slow', operator: 'Exists' }],
  datasets: [{ name: 'd', required: false }],
  alternates: 1,
  hold_ms: 1000,
};
const cell = { id: 0, host_node: 0, vcpus: '0-1', memory_mb: 1024, page_size_kb: 2048, pinning: [[0, 8]] };
const seat = { numa: [cell], devices: [{ address: GPU.address }], emulator_cpus: '12', idle_cpus: '9' };

const CALLS = [
  ['apply', { fleet: FLEET }],
  [
    'patch',
    { kind: 'hosts', ...machine('h1'), unset: ['labels.a'], add_traits: ['CUSTOM_B'], if_generation: 1 },
  ],
  ['patch', { kind: 'aggregates', name: 'z', add_hosts: ['h1'], remove_hosts: ['h3'], metadata: { a: 1 } }],
  ['remove', { hosts: ['h3'], flavors: ['f'], datasets: ['d'] }],
  ['list', { kind: 'hosts', names: ['h1'], selector: { rack: 'h1' }, after: '0:', limit: 1 }],
  [
    'heartbeat',
    { hosts: [{ name: 'h1', ...REPORT, inventory: { VCPU: { total: 4 } }, numa: [{ id: 0, ...NODE }] }] },
  ],
  ['heartbeat', { hosts: [{ name: 'new', inventory: { VCPU: { total: 4 } } }], register: true }],
  ['schedule', { requests: [request] }],
  [
    'schedule',
    { requests: [{ instances: ['x'], flavor: 'f', image: 'i', force_hosts: ['h3'] }], atomic: true },
  ],
  ['release', { instances: ['a', 'moving'], up_to_revision: 9, tombstone_ms: 5 }],
  ['extend', { instances: ['held'], hold_ms: 5, up_to_revision: 9 }],
  ['confirm', { instances: ['held', 'moving'], up_to_revision: 9 }],
  ['revert', { instances: ['held', 'moving'] }],
  ['allocations', { instances: ['a'], host: 'h1', group: 'g', state: 'active', after: '0:', limit: 1 }],
  ['explain', { request, limit: 2 }],
  ['capacity', { request }],
  ['adopt', { allocations: [{ instance: 'x', host: 'h1', ...terms, ...seat }] }],
  ['move', { instance: 'a', kind: 'resize', flavor, among: ['h1', 'h2'], alternates: 1, dry_run: false }],
  ['move', { instance: 'a', kind: 'rebuild', image }],
  [
    'sync',
    {
      fleet: { flavors: [{ name: 'f', vcpus: 2, ram: 512 }], server_groups: [] },
      allocations: [
        {
          instance: 'seen',
          host: 'h1',
          flavor: 'f',
          move: { kind: 'resize', host: 'h1', flavor: 'f', reused: { h1: { VCPU: 1 } } },
        },
      ],
      gone: ['a'],
      force: true,
    },
  ],
  [
    'audit',
    { source: 'lab', findings: [{ kind: 'pin_clash', message: 'm', host: 'h1' }], counts: { pin_clash: 2 } },
  ],
  ['findings', {}],
  ['retry', { instance: 'held', attempt: 1 }],
  ['plan', { hosts: ['h1'], selector: { rack: 'h1' }, availability_zone: 'z' }],
  ['survive', { each: 'rack', hosts: ['h1'], tag: 't' }],
  [
    'purchase',
    { demand: [{ request: { flavor: 'f' }, count: 1 }], model: 'h1', aggregates: ['z'], time_limit_ms: 20 },
  ],
  ['progress', {}],
  ['start_plan', { hosts: ['h1'], moves: [{ instance: 'a', from: 'h1', to: 'h3' }], kind: 'evacuate' }],
];

function busyCloud() {
  const cloud = new Cloud(FLEET, GPU_POLICY);
  cloud.boot('a', { among: ['h1'], flavor: pinnedFlavorOf(), group: 'g' });
  cloud.boot('held', { hold_ms: 1000, flavor: flavorOf() });
  cloud.boot('moving', { among: ['h1'] });
  cloud.call('move', { instance: 'moving', kind: 'migrate', among: ['h2'] });
  return cloud;
}

const NUMBERS = [
  0,
  -0,
  1,
  2,
  -1,
  0.5,
  8191,
  8192,
  2 ** 31,
  2 ** 40,
  2 ** 53,
  1e308,
  NaN,
  Infinity,
  2n ** 63n,
];
const WORDS = [
  '',
  ' ',
  'h1',
  'h3',
  'a',
  'moving',
  'g',
  '__proto__',
  'constructor',
  'toString',
  'length',
  '0',
];
const SYNTAX = [
  '0-8191',
  '9-4',
  '^1',
  'a/b',
  'labels.',
  '[]',
  '["and"]',
  '{',
  '::1',
  '/99',
  'gpu:999',
  '<or>',
];
const SHAPES = [
  null,
  true,
  [],
  {},
  [null],
  [[]],
  [{}],
  { constructor: 1 },
  Buffer.from('hi'),
  'é'.repeat(200),
];
const DEEP = JSON.parse(`${'['.repeat(40)}${']'.repeat(40)}`);
const ODD_VALUES = [...NUMBERS, ...WORDS, ...SYNTAX, ...SHAPES, DEEP];

const isBranch = (value) => typeof value === 'object' && value !== null && !Buffer.isBuffer(value);
const pathsIn = (value) => [
  [],
  ...Object.entries(isBranch(value) ? value : {}).flatMap(([key, child]) =>
    pathsIn(child).map((path) => [key, ...path]),
  ),
];

/** A copy in which the value at `path` is replaced, dropped, repeated or put under another key. */
function mutated(value, [key, ...rest], how, odd) {
  if (key === undefined) return odd;
  const entries = Object.entries(value).flatMap((entry) => {
    if (entry[0] !== key) return [entry];
    if (rest.length > 0 || how === 'replace') return [[key, mutated(entry[1], rest, how, odd)]];
    return how === 'drop' ? [] : [...(how === 'repeat' ? [entry] : []), [String(odd), entry[1]]];
  });
  return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
}

const mutation = fc.record({
  at: fc.nat(),
  how: fc.constantFrom('replace', 'replace', 'replace', 'drop', 'repeat', 'rename'),
  odd: fc.constantFrom(...ODD_VALUES),
});

function survives(op, args) {
  const cloud = busyCloud();
  const before = cloud.state();
  try {
    const result = cloud.call(op, args);
    if (Array.isArray(result) && result.every(({ error }) => error)) assert.deepEqual(cloud.state(), before);
  } catch (error) {
    if (!(error instanceof BilletError)) throw error;
    assert.deepEqual(cloud.state(), before);
    return;
  }
  // What was accepted must not trip a later call, the clock or a restart.
  cloud.schedule(request, { instances: ['z'], flavor: 'f', image: 'i' });
  cloud.call('plan', { availability_zone: 'z' });
  cloud.pass(60_000);
  cloud.restart();
}

test('bad input: every op has a call to start from, and each succeeds as it is', () => {
  assert.deepEqual(new Set(CALLS.map(([op]) => op)), new Set(Object.keys(ENGINE_OPS)));
  for (const [op, args] of CALLS)
    assert.doesNotMatch(JSON.stringify(busyCloud().call(op, args)), /^\[.*"error"/);
});

for (const [at, [op, valid]] of CALLS.entries()) {
  test(`bad input: ${op} refuses an unknown field (${at})`, () => {
    assert.equal(busyCloud().error(op, { ...valid, colour: 'red' }).reason, 'unknown_field');
  });

  test(`bad input: a mutated ${op} gives a result, or an error and no change (${at})`, () => {
    const calls = fc.array(mutation, { minLength: 1, maxLength: 2 }).map((mutations) =>
      mutations.reduce((args, { at, how, odd }) => {
        const paths = pathsIn(args);
        return mutated(args, paths[at % paths.length], how, odd);
      }, valid),
    );
    const numRuns = Math.min(40, 2 * pathsIn(valid).length);
    fc.assert(
      fc.property(fc.noBias(calls), (args) => survives(op, args)),
      { seed: at, numRuns, endOnFailure: true, includeErrorInReport: true },
    );
  });
}
