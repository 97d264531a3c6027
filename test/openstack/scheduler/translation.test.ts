import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hostOf } from '../../../src/openstack/scheduler/compute-node.js';
import { directionsOf, groupOf, guestOf, hardwareOf } from '../../../src/openstack/scheduler/request-spec.js';

const flavor = {
  name: 'm1',
  vcpus: 4,
  memory_mb: 4096,
  root_gb: 20,
  ephemeral_gb: 5,
  swap: 512,
  extra_specs: { a: 'b' },
};

const guests = [
  {
    name: 'its project, zone and root volume',
    spec: { project_id: 'p', availability_zone: 'az1', is_bfv: true },
    expected: { project: 'p', availability_zone: 'az1', boot_from_volume: true },
  },
  { name: 'no image, as from a volume', spec: { image: { id: '', properties: {} } }, expected: {} },
  {
    name: "an image's properties as Glance has them",
    spec: {
      image: {
        id: 'uuid',
        disk_format: 'raw',
        properties: {
          hw_numa_nodes: 2,
          hw_numa_cpus: [
            [0, 1],
            [3, 2],
          ],
          hw_numa_mem: [1024, 3072],
          hw_mem_encryption: false,
          traits_required: ['CUSTOM_A'],
          img_mappings: [{ device: 'sda' }],
        },
      },
    },
    expected: {
      image: {
        name: 'uuid',
        disk_format: 'raw',
        properties: {
          hw_numa_nodes: '2',
          'hw_numa_cpus.0': '0,1',
          'hw_numa_cpus.1': '3,2',
          'hw_numa_mem.0': '1024',
          'hw_numa_mem.1': '3072',
          hw_mem_encryption: 'false',
          'trait:CUSTOM_A': 'required',
        },
      },
    },
  },
  {
    name: 'hints, and those that Nova does not define',
    spec: { scheduler_hints: { same_host: ['a', 'b'], query: ['[]'], cidr: ['/24'], rack: ['r1', 'r2'] } },
    expected: { hints: { same_host: ['a', 'b'], query: '[]', cidr: '/24', custom: { rack: 'r1,r2' } } },
  },
  {
    name: "a group, without Nova's notes to itself",
    spec: { instance_group: { uuid: 'g' }, scheduler_hints: { group: ['g'], _nova_check_type: ['resize'] } },
    expected: { group: 'g' },
  },
];
for (const { name, spec, expected } of guests) {
  test(`a RequestSpec gives ${name}`, () => {
    const sizes = {
      name: 'm1',
      vcpus: 4,
      ram: 4096,
      disk: 20,
      ephemeral: 5,
      swap: 512,
      extra_specs: { a: 'b' },
    };
    assert.deepEqual(guestOf({ flavor, ...spec }), { flavor: sizes, ...expected });
  });
}

test('a RequestSpec gives its directions and its group', () => {
  const requested_destination = { host: 'cn1', cell: { uuid: 'c' }, allow_cross_cell_move: true };
  assert.deepEqual(directionsOf({ flavor, ignore_hosts: ['cn2'], requested_destination }), {
    ignore_hosts: ['cn2'],
    destination: { host: 'cn1', cell: 'c', allow_cross_cell_move: true },
  });
  assert.deepEqual(directionsOf({ flavor, requested_destination: { allow_cross_cell_move: false } }), {});
  const instance_group = { uuid: 'g', policy: 'anti-affinity', _rules: { max_server_per_host: '2' } };
  assert.deepEqual(groupOf({ flavor, instance_group }), {
    name: 'g',
    policy: 'anti-affinity',
    rules: { max_server_per_host: 2 },
  });
});

test("Nova's fit gives cells, pins and the emulator's CPU", () => {
  const cells = [
    { id: 1, memory: 512, pagesize: 2048, cpu_pinning_raw: { 0: 9, 1: 8 }, cpuset_reserved: [10] },
    { id: 0, memory: 256, pagesize: -1 },
  ];
  assert.deepEqual(hardwareOf({ numa_topology: { cells } }), {
    numa: [
      {
        host_node: 1,
        memory_mb: 512,
        page_size_kb: 2048,
        pinning: [
          [0, 9],
          [1, 8],
        ],
      },
      { host_node: 0, memory_mb: 256 },
    ],
    emulator_cpus: '10',
  });
});

test('a compute node gives its layout, usable devices and metrics', () => {
  const pages = [{ size_kb: 2048, total: 8, reserved: 1 }];
  const node = {
    hypervisor_hostname: 'n',
    cpu_info: '{"vendor": "Intel"}',
    supported_hv_specs: [{ arch: 'x86_64', hv_type: 'kvm', vm_mode: 'hvm' }],
    stats: { failed_builds: '2', io_workload: '3', num_proj_x: '1' },
    metrics: [{ name: 'cpu.percent', value: 12 }, { name: 'numa.membw.max' }],
    numa_topology: {
      cells: [{ id: 0, memory: 64, cpuset: [1], pcpuset: [3, 2], siblings: [[1], [3, 2]], mempages: pages }],
    },
    devices: [
      { address: 'a', status: 'allocated', dev_type: 'type-VF', numa_node: 0 },
      { address: 'b', status: 'available', numa_node: -1 },
      { address: 'c', status: 'unavailable' },
    ],
  };
  assert.deepEqual(hostOf(node, 'cell1'), {
    name: 'n',
    cell: 'cell1',
    cpu_info: { vendor: 'Intel' },
    supported_instances: [['x86_64', 'kvm', 'hvm']],
    stats: { io_workload: 0, failed_builds: 2 },
    metrics: { 'cpu.percent': 12 },
    numa: [{ id: 0, memory_mb: 64, shared_cpus: '1', dedicated_cpus: '2-3', siblings: ['2-3'], pages }],
    devices: [{ address: 'a', device_type: 'type-VF', numa_node: 0 }, { address: 'b' }],
  });
  for (const cpu_info of ['', 'baremetal cpu', 'null', '[1]'])
    assert.equal(hostOf({ hypervisor_hostname: 'n', cpu_info }, 'c').cpu_info, undefined);
});
