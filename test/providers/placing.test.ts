import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Cloud, gist } from '../engine/ops/support.js';
import { flavorOf, hostOf, numaHostOf, pinnedFlavorOf } from '../support/fixtures.js';

const diskless = (name, fields) => ({
  name,
  inventory: { VCPU: { total: 64 }, MEMORY_MB: { total: 65_536 } },
  ...fields,
});
const pool = (name, shared, total) => ({ name, shared_with: [shared], inventory: { DISK_GB: { total } } });
const gpu = (name, parent, traits = []) => ({ name, parent, inventory: { VGPU: { total: 2 } }, traits });
const withDisk = (disk) => ({ ...flavorOf(), disk });

const pooled = (policy) =>
  new Cloud(
    {
      hosts: ['a1', 'a2', 'b1'].map((name) => diskless(name)),
      aggregates: [
        { name: 'a', availability_zone: 'a', hosts: ['a1', 'a2'] },
        { name: 'b', availability_zone: 'b', hosts: ['b1'] },
      ],
      providers: [pool('ceph-a', 'a', 100), pool('ceph-b', 'b', 50)],
    },
    policy,
  );
const provider = (cloud, name) => cloud.call('list', { kind: 'providers', names: [name] }).items[0];
const diskOf = (cloud, name) => provider(cloud, name).use.resources.DISK_GB.used;
const refusalOf = (cloud, fields) => cloud.schedule({ instances: ['refused'], ...fields })[0].error;

test('providers: a pool is counted once for all its hosts, and is named when it is full', () => {
  const cloud = pooled();
  const request = { flavor: withDisk(40) };
  const { fits, zones } = cloud.call('capacity', { request });
  assert.deepEqual([fits, zones.map((zone) => zone.fits)], [3, [2, 1]]);

  const placement = cloud.boot('vm1', request);
  assert.deepEqual(placement.resources, { VCPU: 1, MEMORY_MB: 1024, DISK_GB: 40 });
  assert.deepEqual(placement.allocations, { a1: { VCPU: 1, MEMORY_MB: 1024 }, 'ceph-a': { DISK_GB: 40 } });
  assert.deepEqual(
    ['vm2', 'vm3'].map((id) => cloud.boot(id, request).host),
    ['a2', 'b1'],
  );
  const { reason, message } = refusalOf(cloud, request);
  assert.equal(reason, 'full');
  assert.match(message, /providers removed 3. For example, "a1" needs 40 DISK_GB, and "ceph-a" has 20 free/);
  assert.equal(refusalOf(cloud, { flavor: withDisk(101) }).reason, 'never_fits');
  assert.equal(cloud.call('explain', { request }).nearest_misses[0].lacks[0].filter, 'providers');
  assert.equal(cloud.boot('vm4', { ...request, boot_from_volume: true }).allocations, undefined);

  cloud.restart();
  cloud.call('release', { instances: ['vm1', 'vm2', 'vm3'] });
  assert.deepEqual([diskOf(cloud, 'ceph-a'), diskOf(cloud, 'ceph-b')], [0, 0]);
});

for (const ending of ['confirm', 'revert']) {
  test(`providers: a move within a pool does not need the disk twice, and ends by ${ending}`, () => {
    const cloud = pooled();
    cloud.boot('vm', { flavor: withDisk(80) });
    assert.equal(cloud.call('move', { instance: 'vm', kind: 'migrate' }).placement.host, 'a2');
    assert.equal(diskOf(cloud, 'ceph-a'), 80);
    cloud.restart();
    cloud.call(ending, { instances: ['vm'] });
    cloud.call('move', { instance: 'vm', kind: 'resize', flavor: withDisk(100) });
    assert.equal(diskOf(cloud, 'ceph-a'), 100);
    cloud.call(ending, { instances: ['vm'] });
    assert.equal(diskOf(cloud, 'ceph-a'), ending === 'confirm' ? 100 : 80);
  });
}

test('providers: a move to another pool holds a disk in each', () => {
  const cloud = pooled();
  cloud.boot('vm', { flavor: withDisk(40) });
  cloud.call('move', { instance: 'vm', kind: 'migrate', among: ['b1'] });
  assert.deepEqual([diskOf(cloud, 'ceph-a'), diskOf(cloud, 'ceph-b')], [40, 40]);
});

test('providers: an adopted guest draws on what it says, or on what it would have been given', () => {
  const cloud = pooled();
  cloud.adopt('vm1', 'a1', { flavor: withDisk(70) });
  cloud.adopt('vm2', 'a1', { flavor: withDisk(70) });
  assert.deepEqual([diskOf(cloud, 'ceph-a'), provider(cloud, 'ceph-a').flags], [140, ['overfilled']]);
  const allocations = { a1: { VCPU: 3, MEMORY_MB: 10 }, 'ceph-b': { DISK_GB: 7 } };
  assert.deepEqual(cloud.adopt('vm3', 'a1', { allocations }).placements[0].allocations, allocations);
  assert.equal(cloud.used('a1'), 5);
  const { error } = cloud.adopt('vm4', 'a1', { allocations: { nas: { DISK_GB: 1 } } });
  assert.equal(error.code, 'not_found');
  cloud.restart();
});

const TREES = {
  hosts: [hostOf('plain'), hostOf('one'), hostOf('two', { traits: ['CUSTOM_ROOT'] })],
  providers: [
    gpu('one-gpu', 'one', ['CUSTOM_T4']),
    ...[0, 1].flatMap((node) => [
      { name: `two-node${node}`, parent: 'two', traits: ['CUSTOM_NODE'] },
      gpu(`two-gpu${node}`, `two-node${node}`, [node === 0 ? 'CUSTOM_T4' : 'CUSTOM_A100']),
    ]),
    { name: 'two-nic', parent: 'two-node1', inventory: { NET_BW: { total: 10 } } },
  ],
};
const TWO = { 'resources1:VGPU': 1, 'resources2:VGPU': 1 };
const NEAR = { 'resources1:VGPU': 1, 'resources2:NET_BW': 1, 'trait_node:CUSTOM_NODE': 'required' };

const cases = [
  ['a class of a child', { 'resources:VGPU': 2 }, { 'one-gpu': { VGPU: 2 } }],
  ['a class is not split over providers', { 'resources:VGPU': 3 }, undefined],
  ['groups may share a provider', TWO, { 'one-gpu': { VGPU: 2 } }],
  [
    'isolated groups may not',
    { ...TWO, group_policy: 'isolate' },
    { 'two-gpu0': { VGPU: 1 }, 'two-gpu1': { VGPU: 1 } },
  ],
  [
    'a trait of the child taken',
    { 'resources:VGPU': 1, 'trait:CUSTOM_A100': 'required' },
    { 'two-gpu1': { VGPU: 1 } },
  ],
  ['a trait of a child not taken', { 'trait:CUSTOM_A100': 'required' }, undefined],
  ['a forbidden trait', { 'resources:VGPU': 1, 'trait:CUSTOM_T4': 'forbidden' }, { 'two-gpu1': { VGPU: 1 } }],
  [
    "a group's trait must be its provider's",
    { 'resources1:VGPU': 1, 'trait1:CUSTOM_ROOT': 'required' },
    undefined,
  ],
  [
    'any of two traits',
    { 'resources1:VGPU': 1, 'billet:any_trait1': 'CUSTOM_H100, CUSTOM_A100' },
    { 'two-gpu1': { VGPU: 1 } },
  ],
  ['groups anywhere in the tree', NEAR, { 'two-gpu0': { VGPU: 1 }, 'two-nic': { NET_BW: 1 } }],
  [
    'groups in one subtree',
    { ...NEAR, 'billet:same_subtree': '1,2,_node' },
    { 'two-gpu1': { VGPU: 1 }, 'two-nic': { NET_BW: 1 } },
  ],
  [
    'a host is one provider',
    { 'resources1:VCPU': 1, 'resources2:VCPU': 1, group_policy: 'isolate' },
    undefined,
  ],
];

for (const [name, specs, expected] of cases) {
  test(`providers: ${name}`, () => {
    const [{ placements }] = new Cloud(TREES).schedule({
      instances: ['vm'],
      flavor: flavorOf(1, 1024, specs),
    });
    const { host, allocations } = placements?.[0] ?? {};
    const others = allocations && Object.entries(allocations).filter(([each]) => each !== host);
    assert.deepEqual(placements && Object.fromEntries(others), expected);
  });
}

test('providers: pins and a child are taken in one step, and all instances or none', () => {
  const cloud = new Cloud({
    hosts: [numaHostOf('h', [{ dedicated_cpus: '0-7' }])],
    providers: [gpu('g', 'h')],
  });
  const flavor = pinnedFlavorOf(2, { 'resources:VGPU': 1 });
  cloud.unchangedBy(() => assert.ok(cloud.schedule({ instances: ['a', 'b', 'c'], flavor })[0].error));
  const { numa, allocations } = cloud.boot('a', { flavor });
  assert.deepEqual([numa[0].pinning.length, allocations.g, allocations.h.PCPU], [2, { VGPU: 1 }, 2]);
  cloud.restart();
});

test('providers: one that comes later is seen by a request that was refused', () => {
  const cloud = new Cloud({
    hosts: [hostOf('h')],
    flavors: [{ name: 'f', ...flavorOf(1, 1, { 'resources:VGPU': 1 }) }],
  });
  assert.ok(refusalOf(cloud, { flavor: 'f' }));
  cloud.call('apply', { fleet: { providers: [gpu('g', 'h')] } });
  assert.deepEqual(cloud.boot('vm', { flavor: 'f' }).allocations.g, { VGPU: 1 });
});

const applying = (...providers) => ['apply', { fleet: { providers } }];
const refused = [
  ['no parent and no sharing', applying({ name: 'p' }), 'invalid'],
  ['an unknown parent', applying(gpu('p', 'nowhere')), 'not_found unknown_parent'],
  ['a loop', applying({ name: 'two-node0', parent: 'two-gpu0' }), 'conflict parent_loop'],
  ["a host's name", applying(gpu('plain', 'one')), 'conflict name_taken'],
  ['removing a parent', ['remove', { hosts: ['two'] }], 'conflict has_children'],
  ['removing one in use', ['remove', { providers: ['one-gpu'] }], 'conflict provider_in_use'],
  [
    'a chain without end',
    applying(
      ...Array.from({ length: 40 }, (_, at) => ({ name: `c${at}`, parent: at ? `c${at - 1}` : 'one' })),
    ),
    'too_large',
  ],
];

for (const [name, call, expected] of refused) {
  test(`providers: ${name} is refused`, () => {
    const cloud = new Cloud(TREES);
    cloud.boot('vm', { flavor: flavorOf(1, 1024, { 'resources:VGPU': 1 }) });
    assert.ok(gist(cloud.error(...call)).startsWith(expected), gist(cloud.error(...call)));
  });
}

test('a resize on the same host may need only the larger size', () => {
  const fleet = { hosts: [hostOf('h', { inventory: { MEMORY_MB: 32_768 } })] };
  const shrink = { instance: 'vm', kind: 'resize', flavor: flavorOf(4, 16_384) };
  const [summing, cloud] = [{}, { resize_claims_larger_size: true }].map(
    (policy) => new Cloud(fleet, policy),
  );
  for (const each of [summing, cloud]) each.boot('vm', { flavor: flavorOf(2, 20_480) });
  assert.equal(summing.error('move', shrink).code, 'no_valid_host');
  const used = () => [cloud.used('h'), cloud.used('h', 'MEMORY_MB')];
  cloud.call('move', shrink);
  assert.deepEqual(used(), [4, 20_480]);
  cloud.patchHost('h', { numa: [{ id: 0, memory_mb: 32_768, shared_cpus: '0-7' }] });
  cloud.restart({});
  assert.deepEqual(used(), [4, 20_480]);
  cloud.call('confirm', { instances: ['vm'] });
  assert.deepEqual(used(), [4, 16_384]);
});

test('providers: a moving guest stays on its pool, even where another comes first or its own is overfilled', () => {
  const cloud = pooled();
  for (const id of ['vm', 'other']) cloud.boot(id, { flavor: withDisk(40), among: ['a1'] });
  cloud.call('apply', { fleet: { providers: [pool('a-new', 'a', 1000), pool('ceph-a', 'a', 60)] } });
  const { placement } = cloud.call('move', { instance: 'vm', kind: 'migrate' });
  assert.deepEqual(Object.keys(placement.allocations), ['a2', 'ceph-a']);
  assert.deepEqual([diskOf(cloud, 'ceph-a'), diskOf(cloud, 'a-new')], [80, 0]);
});

test('providers: what an adopted guest holds beyond its flavor outlasts a rebuild, and a move warns of it', () => {
  const cloud = new Cloud({ hosts: [hostOf('h1'), hostOf('h2')], providers: [gpu('gpu0', 'h1')] });
  const allocations = { h1: { VCPU: 1, MEMORY_MB: 1024 }, gpu0: { VGPU: 1 } };
  const warning = /holds VGPU that its flavor does not ask for/;
  assert.match(cloud.adopt('vm', 'h1', { allocations }).warnings.join(), warning);
  cloud.call('move', { instance: 'vm', kind: 'rebuild', image: { name: 'new' } });
  cloud.restart();
  assert.deepEqual(cloud.allocation('vm').allocations, allocations);
  assert.equal(cloud.used('h1'), 1);
  assert.match(cloud.call('move', { instance: 'vm', kind: 'migrate' }).warnings.join(), warning);
});

test('providers: adopting a guest again with other allocations is a conflict', () => {
  const cloud = new Cloud({ hosts: [hostOf('h1')], providers: [gpu('gpu0', 'h1'), gpu('gpu1', 'h1')] });
  const on = (name) => ({ allocations: { h1: { VCPU: 1, MEMORY_MB: 1024 }, [name]: { VGPU: 1 } } });
  const first = cloud.adopt('vm', 'h1', on('gpu0'));
  cloud.unchangedBy(() => {
    assert.deepEqual(cloud.adopt('vm', 'h1', on('gpu0')), first);
    assert.equal(cloud.adopt('vm', 'h1', on('gpu1')).error.reason, 'different_request');
  });
});
