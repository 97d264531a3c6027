import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testInvalid } from '../filters/cases.js';
import { engineOf, flavorOf, numaHostOf, place } from '../support/fixtures.js';

/** A guest of 4 vCPUs and 2 GiB. Keys are given without their `hw:` or `hw_`, unless they have a scope. */
function guest(specs, properties = undefined) {
  const prefixed = (values, prefix) =>
    Object.fromEntries(
      Object.entries(values).map(([key, value]) => [key.includes(':') ? key : prefix + key, value]),
    );
  return {
    flavor: flavorOf(4, 2048, prefixed(specs, 'hw:')),
    ...(properties && { image: { properties: prefixed(properties, 'hw_') } }),
  };
}
const spec = (key) => `flavor.extra_specs.${key.includes(':') ? key : `hw:${key}`}`;
const property = (key) => `image.properties.hw_${key}`;

const dedicated = { cpu_policy: 'dedicated' };
const mixed = (mask) => ({ cpu_policy: 'mixed', cpu_dedicated_mask: mask });
const split = (cpus0, cpus1, mem0 = 512, mem1 = 1536) => ({
  numa_nodes: 2,
  'numa_cpus.0': cpus0,
  'numa_cpus.1': cpus1,
  'numa_mem.0': mem0,
  'numa_mem.1': mem1,
});
const SMT = 'trait:HW_CPU_HYPERTHREADING';

const pages = [
  { size_kb: 2048, total: 4096 },
  { size_kb: 1_048_576, total: 8 },
];
const host = numaHostOf('h1', [
  { shared_cpus: '0-7', dedicated_cpus: '8-15', pages },
  { shared_cpus: '16-23', dedicated_cpus: '24-31', pages },
]);

function summary({ vcpus, memory_mb, pinning, page_size_kb }) {
  const pinned = pinning && `pins ${pinning.map(([vcpu]) => vcpu)}`;
  return [`${vcpus} with ${memory_mb}`, pinned, page_size_kb && `pages ${page_size_kb}`]
    .filter(Boolean)
    .join(', ');
}

const valid = [
  ['a plain guest has none', guest({}), undefined],
  ['nor has a shared one', guest({ cpu_policy: 'shared' }), undefined],
  ['one node', guest({ numa_nodes: 1 }), ['0-3 with 2048']],
  ['an even split', guest({ numa_nodes: 2 }), ['0-1 with 1024', '2-3 with 1024']],
  ['an even split from the image', guest({}, { numa_nodes: 2 }), ['0-1 with 1024', '2-3 with 1024']],
  ['a stated split', guest(split('3', '0-2')), ['3 with 512', '0-2 with 1536']],
  ['a stated split from the image', guest({}, split('0-3,^1', '1')), ['0,2-3 with 512', '1 with 1536']],
  [
    'a stated split whose exclusion comes first',
    guest(split('^1,0-2', '1,3')),
    ['0,2 with 512', '1,3 with 1536'],
  ],
  ['pinning implies one node', guest(dedicated), ['0-3 with 2048, pins 0,1,2,3']],
  ['an image may pin', guest({}, dedicated), ['0-3 with 2048, pins 0,1,2,3']],
  [
    "but not undo the flavor's pins",
    guest(dedicated, { cpu_policy: 'shared' }),
    ['0-3 with 2048, pins 0,1,2,3'],
  ],
  ['resources:PCPU implies pinning', guest({ 'resources:PCPU': 4 }), ['0-3 with 2048, pins 0,1,2,3']],
  ['a mask pins some', guest(mixed('1,3')), ['0-3 with 2048, pins 1,3']],
  ['a mask may only exclude', guest(mixed('^0')), ['0-3 with 2048, pins 1,2,3']],
  ['a mask that starts so starts from every vCPU', guest(mixed('^0,2')), ['0-3 with 2048, pins 1,2,3']],
  [
    'a mixed cell may have no pins',
    guest({ ...mixed('2-3'), numa_nodes: 2 }),
    ['0-1 with 1024', '2-3 with 1024, pins 2,3'],
  ],
  [
    'a real-time mask pins a mixed guest',
    guest({ cpu_policy: 'mixed', cpu_realtime: 'yes', cpu_realtime_mask: '^0-1' }),
    ['0-3 with 2048, pins 2,3'],
  ],
  ['a page size implies one node', guest({ mem_page_size: 'small' }), ['0-3 with 2048, pages 4']],
  ['a bare page size is in KiB', guest({ mem_page_size: 2048 }), ['0-3 with 2048, pages 2048']],
  ['a page size may have a unit', guest({ mem_page_size: '1GiB' }), ['0-3 with 2048, pages 1048576']],
  [
    'an image narrows large',
    guest({ mem_page_size: 'large' }, { mem_page_size: '2MB' }),
    ['0-3 with 2048, pages 2048'],
  ],
];
for (const [name, request, cells] of valid) {
  test(`guest topology: ${name}`, () =>
    assert.deepEqual(place(engineOf({ hosts: [host] }), request).numa?.map(summary), cells));
}

testInvalid('guest topology', [
  ['no nodes', guest({ numa_nodes: 0 }), spec('numa_nodes'), /whole number from 1/],
  ['half a node', guest({ numa_nodes: 1.5 }), spec('numa_nodes'), /whole number from 1/],
  ['a word for a count', guest({}, { numa_nodes: 'two' }), property('numa_nodes'), /whole number from 1/],
  ['more nodes than a host can have', guest({ numa_nodes: 129 }), spec('numa_nodes'), /more than 128/],
  [
    'a count in both flavor and image',
    guest({ numa_nodes: 2 }, { numa_nodes: 2 }),
    property('numa_nodes'),
    /does not go with hw:numa_nodes/,
  ],
  [
    'an uneven split of vCPUs',
    guest({ numa_nodes: 8 }),
    spec('numa_nodes'),
    /does not divide 4 vCPUs and 2048 MiB evenly/,
  ],
  [
    'an uneven split of memory',
    { flavor: flavorOf(4, 1025, { 'hw:numa_nodes': 2 }) },
    spec('numa_nodes'),
    /does not divide/,
  ],
  ['lists with no count', guest({ 'numa_cpus.0': '0-3' }), spec('numa_cpus.0'), /needs hw:numa_nodes/],
  [
    'a list that is missing',
    guest(split('0', '1-3', 512, null)),
    spec('numa_cpus.0'),
    /numa_mem.1 is missing/,
  ],
  [
    'a list past the last cell',
    guest({ ...split('0', '1-3'), 'numa_mem.2': 1 }),
    spec('numa_mem.2'),
    /numbered 0 to 1/,
  ],
  [
    'lists in both flavor and image',
    guest(split('0', '1-3'), { 'numa_cpus.0': '0' }),
    property('numa_cpus.0'),
    /does not go with/,
  ],
  ['a vCPU in two cells', guest(split('0-1', '1-3')), spec('numa_cpus.1'), /vCPU 1 in a second cell/],
  ['a vCPU in no cell', guest(split('0', '1')), spec('numa_cpus.1'), /vCPUs 2-3 are in no cell/],
  [
    'a vCPU that the flavor lacks',
    guest(split('0', '1-4')),
    spec('numa_cpus.1'),
    /names vCPU 4, but the flavor's last is 3/,
  ],
  ['a cell with no vCPU', guest(split('0,^0', '0-3')), spec('numa_cpus.0'), /names no vCPU/],
  ['a list that is no cpuset', guest(split('0', '1..3')), spec('numa_cpus.1'), /"1..3" is not a CPU/],
  ['a cell with no memory', guest(split('0', '1-3', 0, 2048)), spec('numa_mem.0'), /whole number from 1/],
  [
    'memory that does not add up',
    guest(split('0', '1-3', 512, 512)),
    spec('numa_mem.1'),
    /adds up to 1024 MiB, but the flavor has 2048/,
  ],
]);

testInvalid('CPU policy', [
  [
    'an unknown policy',
    guest({ cpu_policy: 'Dedicated' }),
    spec('cpu_policy'),
    /one of shared, mixed, dedicated/,
  ],
  [
    'an unknown thread policy',
    guest({ ...dedicated, cpu_thread_policy: 'avoid' }),
    spec('cpu_thread_policy'),
    /one of prefer, isolate, require/,
  ],
  [
    'an unknown emulator policy',
    guest({ ...dedicated, emulator_threads_policy: 'own' }),
    spec('emulator_threads_policy'),
    /one of share, isolate/,
  ],
  [
    'a thread policy without pins',
    guest({ cpu_thread_policy: 'prefer' }),
    spec('cpu_thread_policy'),
    /needs hw:cpu_policy/,
  ],
  ['the hyperthreading trait without pins', guest({ [SMT]: 'required' }), spec(SMT), /needs hw:cpu_policy/],
  [
    'an isolated emulator without pins',
    guest({ emulator_threads_policy: 'isolate' }),
    spec('emulator_threads_policy'),
    /needs hw:cpu_policy/,
  ],
  ['real time without pins', guest({ cpu_realtime: 'yes' }), spec('cpu_realtime'), /needs hw:cpu_policy/],
  [
    'real time on every thread',
    guest({ ...dedicated, cpu_realtime: 'yes' }),
    spec('cpu_realtime'),
    /no vCPU for the emulator/,
  ],
  [
    'a mask without mixed',
    guest({ ...dedicated, cpu_dedicated_mask: '0' }),
    spec('cpu_dedicated_mask'),
    /needs hw:cpu_policy mixed/,
  ],
  ['mixed without a mask', guest({ cpu_policy: 'mixed' }), spec('cpu_policy'), /needs hw:cpu_dedicated_mask/],
  ['a mask of every vCPU', guest(mixed('0-3')), spec('cpu_dedicated_mask'), /at least one shared vCPU/],
  ['a mask of none', guest(mixed('^0-3')), spec('cpu_dedicated_mask'), /names no vCPU/],
  ['a mask past the last vCPU', guest(mixed('4')), spec('cpu_dedicated_mask'), /names vCPU 4/],
  [
    'a mask with real time',
    guest({ ...mixed('1'), cpu_realtime: 'yes' }),
    spec('cpu_dedicated_mask'),
    /does not go with hw:cpu_realtime/,
  ],
  [
    'a policy with resources:PCPU',
    guest({ ...dedicated, 'resources:PCPU': 4 }),
    spec('resources:PCPU'),
    /does not go with hw:cpu_policy/,
  ],
  [
    'a policy with resources:VCPU',
    guest({ cpu_policy: 'shared', 'resources:VCPU': 4 }),
    spec('resources:VCPU'),
    /does not go with hw:cpu_policy/,
  ],
  [
    'both classes',
    guest({ 'resources:VCPU': 2, 'resources:PCPU': 2 }),
    spec('resources:PCPU'),
    /does not go with resources:VCPU/,
  ],
  ['other PCPU than vCPUs', guest({ 'resources:PCPU': 2 }), spec('resources:PCPU'), /must be 4/],
  [
    'no PCPU for the emulator',
    guest({ 'resources:PCPU': 4, emulator_threads_policy: 'isolate' }),
    spec('resources:PCPU'),
    /must be 5/,
  ],
  [
    'a thread policy with the trait',
    guest({ ...dedicated, cpu_thread_policy: 'require', [SMT]: 'required' }),
    spec(SMT),
    /does not go with hw:cpu_thread_policy/,
  ],
  [
    'an image that pins a shared flavor',
    guest({ cpu_policy: 'shared' }, dedicated),
    property('cpu_policy'),
    /does not go with/,
  ],
  [
    'an image that pins all of a mixed flavor',
    guest(mixed('1'), dedicated),
    property('cpu_policy'),
    /does not go with/,
  ],
  [
    "an image against the flavor's isolate",
    guest({ ...dedicated, cpu_thread_policy: 'isolate' }, { cpu_thread_policy: 'prefer' }),
    property('cpu_thread_policy'),
    /does not go with/,
  ],
]);

testInvalid('page size', [
  [
    'an unknown word',
    guest({ mem_page_size: 'huge' }),
    spec('mem_page_size'),
    /"huge" must be small, large, any/,
  ],
  ['zero', guest({ mem_page_size: 0 }), spec('mem_page_size'), /must be small/],
  ['a part of a KiB', guest({ mem_page_size: '1.5KB' }), spec('mem_page_size'), /must be small/],
  [
    'a size in the image alone',
    guest({}, { mem_page_size: 'large' }),
    property('mem_page_size'),
    /large or any/,
  ],
  [
    "a size against the flavor's",
    guest({ mem_page_size: 'small' }, { mem_page_size: '2MB' }),
    property('mem_page_size'),
    /does not go with/,
  ],
]);
