import assert from 'node:assert/strict';
import { test } from 'node:test';
import { specs, testInvalid, testVerdicts } from '../filters/cases.js';
import { engineOf, fits, flavorOf, numaHostOf, place, verdictOn } from '../support/fixtures.js';

const pci_aliases = [
  { name: 'gpu', vendor_id: '10de', product_id: '20b5' },
  { name: 'gpu', vendor_id: '1002', product_id: '*' },
  { name: 'near-gpu', vendor_id: '10de', numa_policy: 'required' },
  { name: 'pf', vendor_id: '8086', device_type: 'type-PF' },
  { name: 'nic', vendor_id: '8086' },
  { name: 'public', tags: { network: 'public' } },
];
const gpu = (address, numa_node = undefined) => ({
  address,
  vendor_id: '10de',
  product_id: '20b5',
  numa_node,
});
const asking = (aliases) => specs({ 'pci_passthrough:alias': aliases });
const having = (...devices) => ({ host: { devices } });
const tooFew = (alias, free, needed) => `has too few free devices: ${free} for "${alias}" (needs ${needed})`;
const physical = { address: 'a', vendor_id: '8086', device_type: 'type-PF' };

testVerdicts('PciPassthroughFilter', { policy: { pci_aliases } }, [
  ['enough devices pass', { ...having(gpu('a'), gpu('b')), ...asking('gpu:2') }, 'passes'],
  [
    'a device goes to one guest',
    { ...having(gpu('a'), gpu('b')), guests: [asking('gpu:1')], ...asking('gpu:2') },
    tooFew('gpu', 1, 2),
  ],
  [
    'the product must match',
    { ...having({ ...gpu('a'), product_id: '1eb8' }), ...asking('gpu:1') },
    tooFew('gpu', 0, 1),
  ],
  [
    'ids are hexadecimal in any spelling',
    { ...having({ ...gpu('a'), vendor_id: '0x10DE' }), ...asking('gpu:1') },
    'passes',
  ],
  [
    'aliases of one name are alternatives',
    { ...having(gpu('a'), { address: 'b', vendor_id: '1002' }), ...asking('gpu:2') },
    'passes',
  ],
  ['a physical function goes to who asks for one', { ...having(physical), ...asking('pf:1') }, 'passes'],
  ['and to nobody else', { ...having(physical), ...asking('nic:1') }, tooFew('nic', 0, 1)],
  [
    'tags select',
    { ...having({ address: 'a', tags: { network: 'public' } }), ...asking('public:1') },
    'passes',
  ],
  [
    'other tags do not',
    { ...having({ address: 'a', tags: { network: 'private' } }), ...asking('public:1') },
    tooFew('public', 0, 1),
  ],
]);

const ALIAS = 'flavor.extra_specs.pci_passthrough:alias';
const POLICY = 'hw:pci_numa_affinity_policy';
testInvalid(
  'devices',
  [
    ['an alias with no count', asking('gpu'), ALIAS, /as in gpu:1,nic:2/],
    ['a count of 0', asking('gpu:0'), ALIAS, /as in gpu:1,nic:2/],
    ['more than a host can have', asking('gpu:4000,nic:97'), ALIAS, /more devices than a host can have/],
    ['a mistyped alias', asking('GPU:1'), ALIAS, /unknown alias "GPU"; did you mean "gpu"/],
    [
      'an unknown policy',
      specs({ [POLICY]: 'near' }),
      `flavor.extra_specs.${POLICY}`,
      /one of required, socket, legacy, preferred/,
    ],
    [
      "an image's policy against the flavor's",
      {
        ...specs({ [POLICY]: 'required' }),
        image: { properties: { hw_pci_numa_affinity_policy: 'legacy' } },
      },
      'image.properties.hw_pci_numa_affinity_policy',
      /does not go with/,
    ],
  ],
  { pci_aliases },
);

const guest = (policy, aliases = 'gpu:1', cells = 1) => ({
  flavor: flavorOf(2 * cells, 1024, {
    'hw:numa_nodes': cells,
    'pci_passthrough:alias': aliases,
    ...(policy && { [POLICY]: policy }),
  }),
});
const engineWith = (nodes, devices, policy = {}) =>
  engineOf({ hosts: [numaHostOf('h1', nodes, { devices })] }, { pci_aliases, ...policy });

// Only node 0 is wide enough for the guest.
const sockets = [
  { socket: 0, shared_cpus: '0-1' },
  { socket: 0, shared_cpus: '2' },
  { socket: 1, shared_cpus: '3' },
];
const TOO_FAR = 'NUMATopologyFilter: has no free devices near the nodes with room';
const distances = [
  ["on the guest's node", 0, ['required', 'socket', 'legacy', 'preferred']],
  ['on its socket', 1, ['socket', 'preferred']],
  ['on another socket', 2, ['preferred']],
  ['on no known node', undefined, ['legacy', 'preferred']],
];
for (const [where, node, allowed] of distances) {
  for (const policy of ['required', 'socket', 'legacy', 'preferred']) {
    test(`${policy} ${allowed.includes(policy) ? 'takes' : 'refuses'} a device ${where}`, () => {
      const verdict = verdictOn(engineWith(sockets, [gpu('a', node)]), 'h1', guest(policy));
      assert.equal(verdict, allowed.includes(policy) ? 'passes' : TOO_FAR);
    });
  }
}

test("the policy is the flavor's, else the alias's, else legacy", () => {
  const engine = engineWith(sockets, [gpu('a')]);
  assert.equal(verdictOn(engine, 'h1', guest(undefined)), 'passes');
  assert.equal(verdictOn(engine, 'h1', guest(undefined, 'near-gpu:1')), TOO_FAR);
  assert.equal(verdictOn(engine, 'h1', guest('legacy', 'near-gpu:1')), 'passes');
});

const four = ['0-1', '2-3', '4-5', '6-7'].map((shared_cpus) => ({ shared_cpus }));
const nic = (address, numa_node) => ({ address, vendor_id: '8086', numa_node });
const packing = { packing_host_numa_cells_allocation_strategy: true };
const seats = [
  ['the guest goes to its device', [gpu('a', 2)], guest('required'), {}, [2], ['a']],
  [
    'preferred goes there too, past a node with other devices',
    [nic('x', 0), nic('y', 0), gpu('a', 2)],
    guest('preferred'),
    {},
    [2],
    ['a'],
  ],
  ['a near device comes before one on no node', [gpu('a'), gpu('b', 0)], guest('legacy'), {}, [0], ['b']],
  [
    'each cell may bring one',
    [gpu('a', 1), nic('x', 3)],
    guest('required', 'gpu:1,nic:1', 2),
    {},
    [1, 3],
    ['a', 'x'],
  ],
  [
    'the node with most free devices comes first',
    [gpu('a', 0), gpu('b', 1), gpu('c', 1)],
    guest('required'),
    {},
    [1],
    ['b'],
  ],
  ['even when packing', [gpu('a', 0), gpu('b', 1), gpu('c', 1)], guest('required'), packing, [1], ['b']],
];
for (const [name, devices, request, policy, nodes, addresses] of seats) {
  test(`devices: ${name}`, () => {
    const placement = place(engineWith(four, devices, policy), request);
    assert.deepEqual(
      placement.numa.map(({ host_node }) => host_node),
      nodes,
    );
    assert.deepEqual(
      placement.devices.map(({ address }) => address),
      addresses,
    );
  });
}

test('devices: a guest with no topology takes any, and gives them back', () => {
  const engine = engineWith(four, [gpu('a', 0), gpu('b', 3)]);
  const request = specs({ 'pci_passthrough:alias': 'gpu:2', [POLICY]: 'required' });
  const { instance, numa, devices } = place(engine, request);
  assert.deepEqual([numa, devices], [undefined, [{ address: 'a' }, { address: 'b' }]]);
  assert.equal(fits(engine, asking('gpu:1')), 0);
  engine.call('release', { instances: [instance] });
  assert.equal(fits(engine, asking('gpu:1')), 2);
});
