// Faults that people met in other schedulers' claims, NUMA fitting and groups. Nova's numbers are Launchpad's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  engineOf,
  errorOf,
  fits,
  flavorOf,
  hostOf,
  numaHostOf,
  pinnedFlavorOf,
  place,
  refusalOf,
} from '../support/fixtures.js';

const pinned = (vcpus, specs = {}, ram = 1024) => ({ flavor: pinnedFlavorOf(vcpus, specs, ram) });
const paged = (size, ram) => ({ flavor: flavorOf(1, ram, { 'hw:mem_page_size': size }) });
const asking = (aliases) => ({ flavor: flavorOf(1, 1024, { 'pci_passthrough:alias': aliases }) });
const pci_aliases = [
  { name: 'a', vendor_id: '8086' },
  { name: 'b', product_id: '1520' },
];
const device = (address, fields = {}) => ({ address, vendor_id: '8086', product_id: '1520', ...fields });

const roomForTwo = [
  ['vCPUs (Nova 1778743)', hostOf('h1', { inventory: { VCPU: 8 } }), { flavor: flavorOf(3) }],
  ['pins', numaHostOf('h1', [{ dedicated_cpus: '0-2' }, { dedicated_cpus: '3-5' }]), pinned(2)],
  [
    'pages',
    numaHostOf('h1', [{ shared_cpus: '0-7', pages: [{ size_kb: 2048, total: 1024 }] }]),
    paged('large', 1024),
  ],
  ['devices', hostOf('h1', { devices: [device('d1'), device('d2')] }), asking('a:1')],
];
for (const [what, host, request] of roomForTwo) {
  test(`a request whose last instance fails leaks no ${what}`, () => {
    const engine = engineOf({ hosts: [host] }, { pci_aliases });
    assert.equal(refusalOf(engine, { instances: ['a', 'b', 'c'], ...request }).code, 'no_valid_host');
    assert.deepEqual(engine.call('allocations', {}).allocations, []);
    assert.equal(fits(engine, request), 2);
  });
}

test('a guest sent again keeps its pins, though lower ones have come free (Nomad PR 25705)', () => {
  const engine = engineOf({ hosts: [numaHostOf('h1', [{ dedicated_cpus: '0-3' }])] });
  const send = (id) => place(engine, { instances: [id], ...pinned(1) }).numa[0].pinning;
  const [, b, c] = ['a', 'b', 'c'].map(send);
  engine.call('release', { instances: ['a'] });
  assert.deepEqual(['b', 'c'].map(send), [b, c]);
  assert.equal(fits(engine, pinned(1)), 2);
});

test('a guest sent again keeps its device', () => {
  const engine = engineOf(
    { hosts: [hostOf('h1', { devices: [device('d1'), device('d2')] })] },
    { pci_aliases },
  );
  const send = (id) => place(engine, { instances: [id], ...asking('a:1') }).devices;
  ['a', 'b'].forEach(send);
  engine.call('release', { instances: ['a'] });
  assert.deepEqual([send('b'), send('c')], [[{ address: 'd2' }], [{ address: 'd1' }]]);
});

const wideAndNarrow = (wide, all) =>
  numaHostOf(
    'h1',
    Array.from({ length: all }, (_, node) => ({
      dedicated_cpus: node < wide ? `${2 * node}-${2 * node + 1}` : 2 * node,
    })),
  );

for (const [name, cells] of [
  ['16 nodes (Nova 1978372)', 8],
  ['128 nodes', 64],
]) {
  test(`a guest one node short is refused without walking the orders of ${name}`, () => {
    const request = pinned(2 * cells, { 'hw:numa_nodes': cells });
    assert.equal(
      refusalOf(engineOf({ hosts: [wideAndNarrow(cells - 1, 2 * cells)] }), request).code,
      'no_valid_host',
    );
    assert.equal(place(engineOf({ hosts: [wideAndNarrow(cells, 2 * cells)] }), request).numa.length, cells);
  });
}

test("nor are the orders walked when the guest's nodes are one device short", () => {
  const nodes = Array.from({ length: 14 }, (_, node) => ({ shared_cpus: node }));
  const devices = nodes.map((_, node) => device(`d${node}`, { numa_node: node }));
  const engine = engineOf({ hosts: [numaHostOf('h1', nodes, { devices })] }, { pci_aliases });
  const needing = (count) => ({
    flavor: flavorOf(8, 1024, { 'hw:numa_nodes': 8, 'pci_passthrough:alias': `a:${count}` }),
  });
  assert.equal(refusalOf(engine, needing(9)).code, 'no_valid_host');
  assert.equal(place(engine, needing(8)).devices.length, 8);
});

const reserves = [
  ['huge pages (Nova 1543149)', { size_kb: 2048, total: 1024, reserved: 256 }, '2048'],
  ['huge pages, asked for as large', { size_kb: 2048, total: 1024, reserved: 256 }, 'large'],
  ['small pages', { size_kb: 4, total: 524_288, reserved: 131_072 }, 'small'],
];
for (const [what, pool, size] of reserves) {
  test(`a reserve is kept back from ${what}`, () => {
    const engine = engineOf({ hosts: [numaHostOf('h1', [{ shared_cpus: '0-3', pages: [pool] }])] });
    assert.equal(refusalOf(engine, paged(size, 2048)).code, 'no_valid_host');
    assert.equal(place(engine, paged(size, 1536)).numa[0].page_size_kb, pool.size_kb);
  });
}

const withDevices = (...devices) => engineOf({ hosts: [hostOf('h1', { devices })] }, { pci_aliases });

test('one device does not serve two aliases (Nova 1986838)', () => {
  assert.equal(refusalOf(withDevices(device('d1')), asking('a:1,b:1')).code, 'no_valid_host');
  assert.deepEqual(place(withDevices(device('d1'), device('d2')), asking('a:1,b:1')).devices, [
    { address: 'd1' },
    { address: 'd2' },
  ]);
});

test('nor one alias named twice', () => {
  assert.equal(refusalOf(withDevices(device('d1')), asking('a:1,a:1')).code, 'no_valid_host');
});

test('a broad alias leaves a narrow one its only device', () => {
  const engine = withDevices(device('both'), device('only-a', { product_id: '10fb' }));
  assert.deepEqual(place(engine, asking('a:1,b:1')).devices, [{ address: 'only-a' }, { address: 'both' }]);
});

for (const [name, packing] of [
  ['when packing (Nova 2144660)', true],
  ['when spreading', false],
]) {
  test(`a guest with no device leaves the device's node alone ${name}`, () => {
    const host = numaHostOf('h1', [{ shared_cpus: '0-3' }, { shared_cpus: '4-7' }], {
      devices: [device('d1', { numa_node: 0 })],
    });
    const engine = engineOf({ hosts: [host] }, { packing_host_numa_cells_allocation_strategy: packing });
    assert.equal(place(engine, { flavor: flavorOf(1, 1024, { 'hw:numa_nodes': 1 }) }).numa[0].host_node, 1);
  });
}

const hostAndWeight = ({ host, weight }) => [host, weight];

test("one group's range of weights does not outlive its request (Nova 1870096)", () => {
  const server_groups = ['a', 'b'].map((name) => ({ name, policy: 'soft-affinity' }));
  const engine = engineOf(
    { hosts: [hostOf('h1'), hostOf('h2')], server_groups },
    { weight_classes: ['ServerGroupSoftAffinityWeigher'] },
  );
  place(engine, { instances: ['a1', 'a2', 'a3', 'a4', 'a5'], group: 'a', among: ['h1'] });
  place(engine, { group: 'b', among: ['h2'] });
  assert.deepEqual(
    ['a', 'b'].map((group) => hostAndWeight(place(engine, { group }))),
    [
      ['h1', 1],
      ['h2', 1],
    ],
  );
});

test('nor does the range of a host that has since filled', () => {
  const hosts = [65_536, 4096, 2048].map((MEMORY_MB, at) =>
    hostOf(`h${at + 1}`, { inventory: { VCPU: 1, MEMORY_MB } }),
  );
  const engine = engineOf({ hosts }, { weight_classes: ['RAMWeigher'] });
  assert.deepEqual([place(engine), place(engine)].map(hostAndWeight), [
    ['h1', 1],
    ['h2', 1],
  ]);
});

test('a page size of 2M is invalid, and 2MB is 2048 KiB (Nova 1879964)', () => {
  const engine = engineOf({
    hosts: [numaHostOf('h1', [{ shared_cpus: '0-3', pages: [{ size_kb: 2048, total: 1024 }] }])],
  });
  for (const size of ['2M', '1G', '2mb', '2 MB']) {
    const { code, message } = refusalOf(engine, paged(size, 1024));
    assert.equal(code, 'invalid');
    assert.ok(message.includes(`"${size}"`), message);
  }
  assert.equal(place(engine, paged('2MB', 1024)).numa[0].page_size_kb, 2048);
});

test('a malformed range is invalid, not an empty set (Kubernetes PR 100565)', () => {
  for (const text of ['9-4', '2--5']) {
    const places = [
      [{ dedicated_cpus: text }, 'dedicated_cpus'],
      [{ shared_cpus: text }, 'shared_cpus'],
      [{ siblings: [text] }, 'siblings[0]'],
    ];
    for (const [node, field] of places) {
      const { code, path } = errorOf(() => engineOf({ hosts: [{ name: 'h1', numa: [{ id: 0, ...node }] }] }));
      assert.deepEqual([code, path], ['invalid', `fleet.hosts[0].numa[0].${field}`]);
    }
  }
});
