import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  engineOf,
  errorOf,
  fits,
  flavorOf,
  hostOf,
  listed,
  numaHostOf,
  pinnedFlavorOf,
  place,
  verdictOn,
} from '../support/fixtures.js';

const nodes = (...each) => ({ numa: each.map((node, id) => ({ id, ...node })) });
const pool = (size_kb, total, reserved = 0) => ({ size_kb, total, reserved });

const faults = [
  [
    'a CPU both shared and dedicated',
    nodes({ shared_cpus: '0-2', dedicated_cpus: '2-3' }),
    'numa[0].dedicated_cpus',
    'CPU 2 is both shared and dedicated',
  ],
  [
    'a CPU on two nodes',
    nodes({ shared_cpus: '0-2' }, { shared_cpus: 2 }),
    'numa[1].shared_cpus',
    'CPU 2 is on both node 0 and node 1',
  ],
  ['two nodes with one id', nodes({}, { id: 0 }), 'numa[1].id', 'two nodes have the id 0'],
  [
    'a thread of two cores',
    nodes({ siblings: ['0,1', '1,2'] }),
    'numa[0].siblings[1]',
    'CPU 1 is a thread of two cores',
  ],
  [
    'a page size twice',
    nodes({ pages: [pool(2048, 1), pool(2048, 2)] }),
    'numa[0].pages[1].size_kb',
    'pages of 2048 KiB are listed twice',
  ],
  [
    'more pages reserved than there are',
    nodes({ pages: [pool(2048, 1, 2)] }),
    'numa[0].pages[0].reserved',
    '2 pages are reserved, but there are only 1',
  ],
  [
    'more pages than memory',
    nodes({ memory_mb: 3, pages: [pool(2048, 2)] }),
    'numa[0].pages',
    "the pages add up to more than the node's 3 MiB",
  ],
  [
    'a reserve above the total',
    { inventory: { VCPU: { total: 1, reserved: 2 } } },
    'inventory.VCPU.reserved',
    '2 is reserved, but the total is only 1',
  ],
  [
    'min_unit above max_unit',
    { inventory: { VCPU: { total: 8, min_unit: 4, max_unit: 2 } } },
    'inventory.VCPU.min_unit',
    'min_unit 4 is above max_unit 2',
  ],
  [
    'one address twice',
    { devices: [{ address: '3b:00.0' }, { address: '3B:00.0' }] },
    'devices[1].address',
    'two devices have the address "3B:00.0"',
  ],
  [
    'a device on no node',
    { ...nodes({}), devices: [{ address: 'a', numa_node: 1 }] },
    'devices[0].numa_node',
    'the host has no node 1',
  ],
  ['a name for an address', { host_ip: 'h1.example' }, 'host_ip', '"h1.example" is not an IP address'],
  ['an address of three parts', { host_ip: '192.0.2' }, 'host_ip', '"192.0.2" is not an IP address'],
  [
    'a negative count of builds',
    { stats: { io_workload: -1 } },
    'stats.io_workload',
    'io_workload must be a whole number from 0 up, not "-1"',
  ],
];
for (const [name, fields, path, message] of faults) {
  test(`a host with ${name} is invalid, and nothing is applied`, () => {
    const engine = engineOf();
    const error = errorOf(() =>
      engine.call('apply', { fleet: { hosts: [hostOf('good'), hostOf('bad', fields)] } }),
    );
    assert.deepEqual([error.code, error.path, error.message], ['invalid', `fleet.hosts[1].${path}`, message]);
    assert.deepEqual(engine.call('list', { kind: 'hosts' }).items, []);
  });
}

test('a host comes back from shared memory as it went in, and applying it again changes nothing', () => {
  const host = {
    name: 'nœud-1',
    uuid: 'u',
    service: 'constructor',
    cell: 'c',
    host_ip: '2001:db8::1',
    enabled: false,
    disabled_reason: '"fans"\n',
    up: false,
    forced_down: true,
    isolate_cores: false,
    inventory: {
      VCPU: { total: 8, reserved: 1, allocation_ratio: 1.5, min_unit: 2, max_unit: 6, step_size: 2 },
      __PROTO__: { total: 0 },
    },
    traits: ['A', 'B'],
    labels: { constructor: '数据', toString: '' },
    taints: [{ key: 'k', effect: 'NoExecute' }],
    numa: [
      { id: 7, memory_mb: 1024, shared_cpus: '0-1', siblings: ['0,1', '0-1'], pages: [pool(2048, 8, 1)] },
    ],
    devices: [{ address: 'a', numa_node: 7, tags: { hasOwnProperty: 'x' } }],
    hypervisor_type: 'QEMU',
    hypervisor_version: 8_002_000,
    supported_instances: [['x86_64', 'kvm', 'hvm']],
    cpu_info: { features: ['aes'], toJSON: 'x' },
    stats: { io_workload: 1, valueOf: 'x' },
    metrics: { constructor: 0.5 },
  };
  const engine = engineOf({ hosts: [host] });
  const { generation, flags, use, aggregates, availability_zone, ...described } = listed(
    engine,
    'hosts',
    host.name,
  );
  assert.deepEqual(described, host);
  engine.call('apply', { fleet: { hosts: [host] } });
  assert.equal(engine.revision, generation);
});

test('objects may have the names of built-in properties', () => {
  for (const name of ['constructor', '__proto__', 'toString']) {
    const engine = engineOf({
      hosts: [hostOf('other'), hostOf(name)],
      aggregates: [{ name, availability_zone: name, hosts: [name] }],
      flavors: [{ name, ...flavorOf() }],
      images: [{ name }],
      server_groups: [{ name }],
      datasets: [{ name, namespace: name, cached_on: [name] }],
    });
    const request = {
      flavor: name,
      image: name,
      group: name,
      project: name,
      availability_zone: name,
      datasets: [{ name, namespace: name, required: true }],
    };
    assert.equal(place(engine, { instances: [name], ...request }).host, name);
    assert.equal(fits(engine, request), 0);
  }
});

test('claims, pins and verdicts outlive the growth of every shared buffer', () => {
  const first = numaHostOf('first', [{ dedicated_cpus: '0-3' }], {
    traits: ['FIRST'],
    labels: { n: 'first' },
  });
  const engine = engineOf({ hosts: [first] });
  const request = { flavor: pinnedFlavorOf(2, { 'trait:FIRST': 'required' }), node_selector: { n: 'first' } };
  place(engine, request);
  for (let n = 0; n < 300; n++) {
    const fields = {
      traits: [`T${n}`],
      labels: { n: `${n}`.padEnd(500) },
      inventory: { [`CUSTOM_${n % 20}`]: 1 },
    };
    engine.call('apply', { fleet: { hosts: [numaHostOf(`h${n}`, [{ dedicated_cpus: '0-255' }], fields)] } });
  }
  assert.deepEqual(place(engine, request).numa[0].pinning, [
    [0, 2],
    [1, 3],
  ]);
  assert.equal(fits(engine, request), 0);
  assert.equal(
    place(engine, { flavor: pinnedFlavorOf(1, { 'trait:T299': 'required', 'resources:CUSTOM_19': 1 }) }).host,
    'h299',
  );
});

test("a host that takes a removed one's row inherits nothing, not even its place in ties", () => {
  const old = hostOf('old', {
    traits: ['OLD'],
    taints: [{ key: 'old', effect: 'NoSchedule' }],
    inventory: { CUSTOM_OLD: 1 },
  });
  const engine = engineOf({
    hosts: [old, hostOf('second')],
    aggregates: [{ name: 'a', availability_zone: 'east', hosts: ['old'] }],
    datasets: [{ name: 'd', cached_on: ['old'] }],
  });
  assert.match(verdictOn(engine, 'old'), /taint "old"/);
  engine.call('remove', { hosts: ['old'] });
  engine.call('apply', { fleet: { hosts: [hostOf('new')] } });
  const { traits, inventory, availability_zone } = listed(engine, 'hosts', 'new');
  assert.deepEqual([traits, inventory, availability_zone], [undefined, hostOf('new').inventory, 'nova']);
  assert.equal(
    verdictOn(engine, 'new', { datasets: [{ name: 'd', required: true }] }),
    'RequiredDatasets: does not cache "default/d"',
  );
  assert.deepEqual([place(engine).host, place(engine).host], ['second', 'new']);
});
