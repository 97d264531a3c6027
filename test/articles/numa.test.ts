// Juno's guest NUMA topologies, from flavor or image to libvirt's XML.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, flavorOf, numaHostOf, place, refusalOf } from '../support/fixtures.js';
import { domainOf, policyOf } from './support.js';

const policy = await policyOf(
  '[DEFAULT]\nscheduler_default_filters=RamFilter,ComputeFilter,NUMATopologyFilter\n',
);
// The example's guest has its first cell on the host's node 1.
const host = numaHostOf('h1', [
  { id: 1, shared_cpus: '4-7,12-15' },
  { id: 0, shared_cpus: '0-3,8-11' },
]);
const juno = () => engineOf({ hosts: [host] }, policy);
const cellsOf = ({ numa }) => numa.map(({ id, vcpus, memory_mb }) => [id, vcpus, memory_mb]);

const stated = (prefix, [cpus0, cpus1], [mem0, mem1] = [512, 512]) => ({
  [`${prefix}numa_nodes`]: '2',
  [`${prefix}numa_cpus.0`]: cpus0,
  [`${prefix}numa_mem.0`]: mem0,
  [`${prefix}numa_cpus.1`]: cpus1,
  [`${prefix}numa_mem.1`]: mem1,
});
const sources = [
  [
    'flavor',
    'flavor.extra_specs.hw:',
    (vcpus, ...split) => ({ flavor: flavorOf(vcpus, 1024, stated('hw:', ...split)) }),
  ],
  [
    'image',
    'image.properties.hw_',
    (vcpus, ...split) => ({ flavor: flavorOf(vcpus, 1024), image: { properties: stated('hw_', ...split) } }),
  ],
];

for (const [source, prefix, guest] of sources) {
  test(`the ${source} states each cell's vCPUs and memory`, () => {
    assert.deepEqual(cellsOf(place(juno(), guest(2, ['0', '1']))), [
      [0, '0', 512],
      [1, '1', 512],
    ]);
    assert.deepEqual(cellsOf(place(juno(), guest(7, ['1-4,^3,6', '0,3,5'], [768, 256]))), [
      [0, '1-2,4,6', 768],
      [1, '0,3,5', 256],
    ]);
  });

  const broken = [
    ['vCPU 0 is in both cells', guest(2, ['0', '0']), 'numa_cpus.1'],
    ["the vCPUs are fewer than the flavor's", guest(4, ['0', '1']), 'numa_cpus.1'],
    ["the memory is not the flavor's", guest(2, ['0', '1'], [512, 1024]), 'numa_mem.1'],
    ['vCPUs come without memory', guest(2, ['0', '1'], [null, null]), 'numa_cpus.0'],
    ['the lists do not start at cell 0', guest(2, [null, '0-1'], [null, 1024]), 'numa_cpus.1'],
  ];
  for (const [name, request, key] of broken) {
    test(`the ${source} is invalid if ${name}`, () => {
      const { code, path } = refusalOf(juno(), request);
      assert.deepEqual([code, path], ['invalid', `requests[0].${prefix}${key}`]);
    });
  }
}

test('a count alone splits the guest evenly, and its XML confines each cell to a host node', () => {
  const engine = juno();
  const placement = place(engine, {
    flavor: flavorOf(4, 2048, { 'hw:numa_nodes': '2', 'hw:cpu_sockets': '2' }),
  });
  assert.deepEqual(cellsOf(placement), [
    [0, '0-1', 1024],
    [1, '2-3', 1024],
  ]);

  const elements = domainOf(engine, placement.instance);
  assert.deepEqual(elements('vcpupin'), [
    { vcpu: '0', cpuset: '4-7,12-15' },
    { vcpu: '1', cpuset: '4-7,12-15' },
    { vcpu: '2', cpuset: '0-3,8-11' },
    { vcpu: '3', cpuset: '0-3,8-11' },
  ]);
  assert.deepEqual(elements('emulatorpin'), [{ cpuset: '0-15' }]);
  assert.deepEqual(elements('topology'), [{ sockets: '2', cores: '2', threads: '1' }]);
  assert.deepEqual(elements('cell'), [
    { id: '0', cpus: '0-1', memory: '1024', unit: 'MiB' },
    { id: '1', cpus: '2-3', memory: '1024', unit: 'MiB' },
  ]);
  // Juno left these out, so a cell's memory could come from the wrong node.
  assert.deepEqual(elements('memnode'), [
    { cellid: '0', mode: 'strict', nodeset: '1' },
    { cellid: '1', mode: 'strict', nodeset: '0' },
  ]);
});
