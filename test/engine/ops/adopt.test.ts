import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fits, flavorOf, numaHostOf, pinnedFlavorOf, refusalOf } from '../../support/fixtures.js';
import { Cloud, gist, GPU, GPU_FLAVOR, GPU_POLICY, hostsOf, pinnedHostOf } from './support.js';

const pinnedTo = (...cpus) => ({
  flavor: pinnedFlavorOf(cpus.length),
  numa: [{ host_node: 0, pinning: cpus.map((cpu, vcpu) => [vcpu, cpu]) }],
});

test('adopt: records the real pins, which no other guest then gets', () => {
  const cloud = new Cloud({ hosts: [pinnedHostOf('h1', '0-2')] });
  const { numa, flavor } = pinnedTo(2, 0);
  const cell = { id: 0, vcpus: '0-1', memory_mb: 1024, ...numa[0] };
  assert.deepEqual(cloud.adopt('a', 'h1', { numa, flavor }), {
    placements: [
      { instance: 'a', host: 'h1', weight: 0, resources: { PCPU: 2, MEMORY_MB: 1024 }, numa: [cell] },
    ],
  });
  cloud.restart();
  assert.deepEqual(cloud.boot('b', { flavor: pinnedFlavorOf() }).numa[0].pinning, [[0, 1]]);
});

test('adopt: takes a placement as billet gave it', () => {
  const node = (first) => ({
    dedicated_cpus: `${first}-${first + 3}`,
    siblings: [`${first},${first + 1}`, `${first + 2},${first + 3}`],
    pages: [{ size_kb: 2048, total: 1024 }],
  });
  const fleet = { hosts: [numaHostOf('h1', [node(0), node(4)], { devices: [GPU] })] };
  const flavor = pinnedFlavorOf(2, {
    'hw:numa_nodes': 2,
    'hw:cpu_thread_policy': 'isolate',
    'hw:emulator_threads_policy': 'isolate',
    'hw:mem_page_size': 'large',
    'pci_passthrough:alias': 'gpu:1',
  });
  const [old, fresh] = [new Cloud(fleet, GPU_POLICY), new Cloud(fleet, GPU_POLICY)];
  const placement = old.boot('a', { flavor });
  const { numa, devices, emulator_cpus } = placement;
  assert.deepEqual(fresh.adopt('a', 'h1', { flavor, numa, devices, emulator_cpus }), {
    placements: [placement],
  });
  assert.deepEqual(fresh.host('h1'), old.host('h1'));
});

test('adopt: asks no filter, and flags a host that it overfills', () => {
  const cloud = new Cloud({ hosts: hostsOf(1, { enabled: false, inventory: { VCPU: 2 } }) });
  const { warnings } = cloud.adopt('a', 'h1', { flavor: flavorOf(3, 1024, { 'resources:CUSTOM_NEW': 1 }) });
  assert.match(warnings.join(), /overfilled/);
  assert.deepEqual(cloud.patchHost('h1', { enabled: true }).flags, ['overfilled']);
  cloud.restart();
  assert.equal(fits(cloud), 0);
  cloud.call('release', { instances: ['a'] });
  assert.deepEqual([cloud.host('h1').flags, fits(cloud)], [[], 2]);
});

function withClash() {
  const cloud = new Cloud({
    hosts: [pinnedHostOf('h1', '0-1'), pinnedHostOf('h2')],
    images: [{ name: 'new' }],
  });
  for (const id of 'ab') cloud.adopt(id, 'h1', pinnedTo(0));
  return cloud;
}

const departures = {
  released: (cloud) => cloud.call('release', { instances: ['a'] }),
  moved(cloud) {
    cloud.call('move', { instance: 'a', kind: 'migrate' });
    cloud.call('confirm', { instances: ['a'] });
  },
};
for (const [name, leave] of Object.entries(departures)) {
  test(`adopt: of two guests on one CPU, the second keeps it once the first is ${name}`, () => {
    const cloud = withClash();
    leave(cloud);
    assert.deepEqual([cloud.host('h1').flags, cloud.allocation('b').flags], [[], undefined]);
    assert.deepEqual(cloud.boot('c', { flavor: pinnedFlavorOf(), among: ['h1'] }).numa[0].pinning, [[0, 1]]);
  });
}

const stays = {
  'a restart': (cloud) => cloud.restart(),
  'an open move': (cloud) => cloud.call('move', { instance: 'a', kind: 'migrate' }),
  'a rebuild': (cloud) => cloud.call('move', { instance: 'a', kind: 'rebuild', image: 'new' }),
  'a plan': (cloud) => cloud.call('plan', { hosts: ['h1'] }),
};
for (const [name, act] of Object.entries(stays)) {
  test(`adopt: both guests on one CPU are flagged, also after ${name}`, () => {
    const cloud = withClash();
    act(cloud);
    for (const { flags } of [cloud.host('h1'), cloud.allocation('a'), cloud.allocation('b')]) {
      assert.deepEqual(flags, ['pin_clash']);
    }
  });
}

test('adopt: a device is known by its address in either case', () => {
  const cloud = new Cloud({ hosts: hostsOf(1, { devices: [GPU] }) }, GPU_POLICY);
  cloud.adopt('a', 'h1', { flavor: GPU_FLAVOR, devices: [{ address: GPU.address.toUpperCase() }] });
  assert.equal(refusalOf(cloud, { flavor: GPU_FLAVOR }).reason, 'full');
  cloud.adopt('b', 'h1', { flavor: GPU_FLAVOR, devices: [{ address: GPU.address }] });
  assert.deepEqual(cloud.host('h1').flags, ['device_clash']);
});

for (const [name, fields, expected] of [
  ['nodes', { flavor: pinnedFlavorOf() }, /no `numa` was given/],
  ['pins', { flavor: pinnedFlavorOf(), numa: [{ host_node: 0 }] }, /not all its pins/],
  ['devices', { flavor: GPU_FLAVOR }, /not all their addresses/],
]) {
  test(`adopt: warns when the ${name} are left out`, () => {
    const cloud = new Cloud({ hosts: [pinnedHostOf('h1')] }, GPU_POLICY);
    assert.match(cloud.adopt('a', 'h1', fields).warnings.join(), expected);
  });
}

test('adopt: may be resent, but not with another host, flavor or pins', () => {
  const fleet = {
    hosts: [pinnedHostOf('h1'), pinnedHostOf('h2')],
    flavors: [{ name: 'f', ...pinnedFlavorOf() }],
  };
  const cloud = new Cloud(fleet);
  const guest = { ...pinnedTo(1), flavor: 'f' };
  const first = cloud.adopt('a', 'h1', guest);
  cloud.call('patch', { kind: 'flavors', name: 'f', ram: 2048 });
  cloud.restart();
  cloud.unchangedBy(() => {
    assert.deepEqual(cloud.adopt('a', 'h1', guest), first);
    for (const change of [{ host: 'h2' }, { flavor: pinnedFlavorOf(2) }, { numa: pinnedTo(2).numa }]) {
      const { error } = cloud.adopt('a', 'h1', { ...guest, ...change });
      assert.equal(gist(error), 'conflict different_request allocations[0].instance');
    }
  });
});

test('adopt: a guest that was only held is now known to run', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  cloud.boot('a', { hold_ms: 1000 });
  cloud.adopt('a', 'h1');
  cloud.pass(1000);
  assert.equal(cloud.allocation('a')?.state, 'active');
});

test('adopt: the guest counts in its group, and keeps it on a move', () => {
  const cloud = new Cloud({ hosts: hostsOf(3), server_groups: [{ name: 'g' }] });
  cloud.adopt('a', 'h1', { group: 'g' });
  assert.equal(cloud.boot('b', { group: 'g', among: ['h1', 'h2'] }).host, 'h2');
  assert.equal(cloud.error('move', { instance: 'a', kind: 'migrate', among: ['h2'] }).code, 'no_valid_host');
});

test('adopt: the default zone for new guests is not forced on one that runs elsewhere', () => {
  const aggregates = [{ name: 'east', availability_zone: 'east', hosts: ['h1'] }];
  const cloud = new Cloud({ hosts: hostsOf(2), aggregates }, { default_schedule_zone: 'nova' });
  cloud.adopt('a', 'h1');
  assert.equal(cloud.allocation('a').availability_zone, undefined);
});

const cell = (fields) => ({ flavor: pinnedFlavorOf(), numa: [{ host_node: 0, ...fields }] });
const badEntries = [
  ['an unknown host', { host: 'nobody' }, 'not_found unknown_host allocations[0].host'],
  ['an unknown group', { group: 'none' }, 'not_found unknown_group allocations[0].group'],
  ['a hold', { hold_ms: 1 }, 'invalid unknown_field allocations[0].hold_ms'],
  ['a gap in its cells', cell({ id: 1 }), 'invalid bad_value allocations[0].numa[0].id'],
  ['a vCPU that it lacks', cell({ pinning: [[1, 0]] }), 'invalid bad_value allocations[0].numa[0].pinning'],
  [
    'cells that the flavor does not describe',
    { numa: [{ host_node: 0 }, { host_node: 1 }] },
    'invalid missing_field allocations[0].numa[0].vcpus',
  ],
  [
    'no page size',
    { ...cell({}), flavor: pinnedFlavorOf(1, { 'hw:mem_page_size': 'large' }) },
    'invalid missing_field allocations[0].numa[0].page_size_kb',
  ],
];
for (const [name, fields, expected] of badEntries) {
  test(`adopt: an entry with ${name} fails alone`, () => {
    const cloud = new Cloud({ hosts: [pinnedHostOf('h1')] });
    const good = { instance: 'good', host: 'h1', ...pinnedTo(0) };
    const bad = { instance: 'bad', host: 'h1', flavor: flavorOf(), ...fields };
    assert.equal(gist(cloud.call('adopt', { allocations: [bad, good] })[0].error), expected);
    assert.deepEqual(cloud.ids(), ['good']);
  });
}

test('adopt: a device is protected under the short address that lspci gives', () => {
  const cloud = new Cloud({ hosts: hostsOf(1, { devices: [GPU] }) }, GPU_POLICY);
  assert.equal(
    cloud.adopt('a', 'h1', { flavor: GPU_FLAVOR, devices: [{ address: '3B:00.0' }] }).warnings,
    undefined,
  );
  assert.equal(fits(cloud, { flavor: GPU_FLAVOR }), 0);
});

test('adopt: records a guest whose alias is unknown, which could not be placed', () => {
  const cloud = new Cloud({ hosts: hostsOf(1, { devices: [GPU] }) });
  const { warnings } = cloud.adopt('a', 'h1', { flavor: GPU_FLAVOR, devices: [{ address: GPU.address }] });
  assert.match(warnings.join(), /unknown alias/);
  assert.deepEqual(cloud.host('h1').use.devices, [GPU.address]);
});

test('adopt: what the flavor does not ask for draws a warning, and another when a move leaves it behind', () => {
  const cloud = new Cloud({ hosts: hostsOf(2, { devices: [GPU] }) });
  assert.match(
    cloud.adopt('a', 'h1', { devices: [{ address: GPU.address }] }).warnings.join(),
    /holds devices/,
  );
  assert.match(cloud.call('move', { instance: 'a', kind: 'migrate' }).warnings.join(), /holds devices/);
});

test('adopt: pins that were left out can be given later', () => {
  const cloud = new Cloud({ hosts: [pinnedHostOf('h1', '0-1')] });
  cloud.adopt('a', 'h1', { flavor: pinnedFlavorOf() });
  cloud.adopt('a', 'h1', pinnedTo(0));
  assert.deepEqual(cloud.boot('b', { flavor: pinnedFlavorOf() }).numa[0].pinning, [[0, 1]]);
});

const isolated = {
  flavor: pinnedFlavorOf(1, { 'hw:cpu_thread_policy': 'isolate', 'hw:emulator_threads_policy': 'isolate' }),
  numa: [{ host_node: 0, pinning: [[0, 0]] }],
  emulator_cpus: '2',
};
const pinnedOn = (cpu) => ({ flavor: pinnedFlavorOf(1), numa: [{ host_node: 0, pinning: [[0, cpu]] }] });
const neighbours = [
  ['keeps its core when alone', { a: isolated }, '1,3', false],
  ['shares its core with an earlier guest', { b: pinnedOn(3), a: isolated }, '1', false],
  ['shares its core with a later guest', { a: isolated, b: pinnedOn(3) }, '1', false],
  ["does not excuse a guest on a vCPU's core", { a: isolated, b: pinnedOn(1) }, '1,3', true],
];
for (const [name, guests, idle, isFlagged] of neighbours) {
  test(`adopt: an isolated emulator ${name}`, () => {
    const cloud = new Cloud({
      hosts: [
        numaHostOf('h', [{ dedicated_cpus: '0-3', siblings: ['0,1', '2,3'] }], { inventory: { PCPU: 8 } }),
      ],
    });
    for (const [id, fields] of [...Object.entries(guests), ...Object.entries(guests)])
      assert.equal(cloud.adopt(id, 'h', fields).error, undefined);
    cloud.restart();
    assert.deepEqual([cloud.allocation('a').idle_cpus, cloud.host('h').flags.length > 0], [idle, isFlagged]);
  });
}
