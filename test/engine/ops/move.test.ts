import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flavorOf, hostOf, pinnedFlavorOf, refusalOf } from '../../support/fixtures.js';
import { Cloud, gist, GPU, GPU_FLAVOR, GPU_POLICY, hostsOf, pinnedHostOf, START_MS } from './support.js';

const migrate = { instance: 'a', kind: 'migrate' };
const rebuild = { instance: 'a', kind: 'rebuild' };
const resize = (flavor) => ({ instance: 'a', kind: 'resize', flavor });
const move = (cloud, args) => cloud.call('move', args).placement;

function withGuest(fleet, fields = {}, policy = {}) {
  const cloud = new Cloud(fleet, policy);
  cloud.boot('a', { among: ['h1'], ...fields });
  return cloud;
}

for (const kind of ['migrate', 'evacuate']) {
  for (const [ending, expected] of [
    ['confirm', [0, 1]],
    ['revert', [1, 0]],
    ['release', [0, 0]],
  ]) {
    test(`${kind}: holds both claims, through a restart, until ${ending}`, () => {
      const cloud = withGuest({ hosts: hostsOf(2) });
      cloud.patchHost('h1', { forced_down: kind === 'evacuate' });
      const placement = move(cloud, { instance: 'a', kind });
      cloud.restart();
      cloud.unchangedBy(() => assert.deepEqual(move(cloud, { instance: 'a', kind }), placement));
      const { host, state, flavor, move: open } = cloud.allocation('a');
      assert.deepEqual(
        [host, state, open],
        ['h1', 'moving', { kind, opened_at: START_MS, placement, flavor }],
      );
      assert.deepEqual([cloud.used('h1'), cloud.used('h2')], [1, 1]);
      cloud.call(ending, { instances: ['a'] });
      assert.deepEqual([cloud.used('h1'), cloud.used('h2')], expected);
      cloud.restart();
    });
  }
}

test('move: chooses pins afresh, and holds them when the destination is applied again', () => {
  const hosts = [pinnedHostOf('h1', '0'), pinnedHostOf('h2', '7')];
  const cloud = withGuest({ hosts }, { flavor: pinnedFlavorOf() });
  assert.deepEqual(move(cloud, migrate).numa[0].pinning, [[0, 7]]);
  cloud.call('apply', {
    fleet: { hosts: [pinnedHostOf('h2', '7', { inventory: { PCPU: 9 }, devices: [GPU] })] },
  });
  assert.equal(refusalOf(cloud, { flavor: pinnedFlavorOf() }).reason, 'full');
});

const kept = [
  ['zone', { availability_zone: 'east' }, 'h3'],
  ['selector', { node_selector: { disk: 'ssd' } }, 'h3'],
  ['image', { image: { properties: { 'trait:CUSTOM_A': 'required' } } }, 'h3'],
  ['hints', { hints: { different_host: 'other' } }, 'h3'],
  ['group', { group: 'g' }, 'h3'],
  ['first list of hosts', { among: ['h1'], ignore_hosts: ['h2'] }, 'h2'],
];
for (const [name, fields, expected] of kept) {
  test(`move: ${expected === 'h3' ? 'keeps' : 'drops'} the guest's ${name}`, () => {
    const suitable = { labels: { disk: 'ssd' }, traits: ['CUSTOM_A'] };
    const cloud = new Cloud({
      hosts: [hostOf('h1', suitable), hostOf('h2', { inventory: { VCPU: 999 } }), hostOf('h3', suitable)],
      aggregates: [{ name: 'east', availability_zone: 'east', hosts: ['h1', 'h3'] }],
      server_groups: [{ name: 'g' }],
    });
    cloud.boot('other', { among: ['h2'], group: 'g' });
    cloud.boot('a', { among: ['h1'], ...fields });
    cloud.restart();
    assert.equal(move(cloud, migrate).host, expected);
  });
}

test('move: prefers its own cell, and may be kept to it or sent to another', () => {
  const hosts = [
    hostOf('h1', { cell: 'c1' }),
    hostOf('h2', { cell: 'c2', inventory: { VCPU: 999 } }),
    hostOf('h3', { cell: 'c1' }),
  ];
  const cloud = withGuest({ hosts });
  const dry = (fields) => cloud.unchangedBy(() => move(cloud, { ...migrate, dry_run: true, ...fields }));
  assert.deepEqual([dry({}).host, dry({ alternates: 2 }).alternates], ['h3', ['h2']]);
  assert.equal(dry({ destination: { cell: 'c2' } }).host, 'h2');
  const confined = { ignore_hosts: ['h3'], destination: { allow_cross_cell_move: false } };
  assert.equal(cloud.error('move', { ...migrate, ...confined }).code, 'no_valid_host');
});

test('move: two members of an anti-affinity group cannot head for one host', () => {
  const cloud = withGuest({ hosts: hostsOf(3), server_groups: [{ name: 'g' }] }, { group: 'g' });
  cloud.boot('b', { group: 'g' });
  assert.equal(move(cloud, migrate).host, 'h3');
  assert.equal(gist(cloud.error('move', { ...migrate, instance: 'b' })), 'no_valid_host full');
  cloud.call('confirm', { instances: ['a'] });
  assert.equal(move(cloud, { ...migrate, instance: 'b' }).host, 'h1');
});

test('move: no one joins an affinity group while its only member is between hosts', () => {
  const server_groups = [{ name: 'g', policy: 'affinity' }];
  const cloud = withGuest({ hosts: hostsOf(2), server_groups }, { group: 'g' });
  move(cloud, migrate);
  assert.equal(refusalOf(cloud, { group: 'g' }).reason, 'full');
  cloud.call('confirm', { instances: ['a'] });
  assert.equal(cloud.boot('b', { group: 'g' }).host, 'h2');
});

test('move: uses the flavor as it was when the guest was placed', () => {
  const cloud = withGuest({ hosts: hostsOf(2), flavors: [{ name: 'f', ...flavorOf() }] }, { flavor: 'f' });
  cloud.call('patch', { kind: 'flavors', name: 'f', vcpus: 8 });
  assert.equal(move(cloud, migrate).resources.VCPU, 1);
});

for (const [name, other] of [
  ['kind', resize(flavorOf(2))],
  ['list of hosts', { ...migrate, among: ['h3'] }],
  ['destination', { ...migrate, destination: { host: 'h3' } }],
  ['ignored host', { ...migrate, ignore_hosts: ['h2'] }],
]) {
  test(`move: with another ${name}, it is no resend of the open move`, () => {
    const cloud = withGuest({ hosts: hostsOf(3) });
    const placement = move(cloud, { ...migrate, among: ['h2'] });
    assert.equal(gist(cloud.error('move', other)), 'conflict move_open instance');
    assert.deepEqual(move(cloud, { ...migrate, among: ['h2'] }), placement);
  });
}

test('resize: on the same host it holds both sizes, and the guest does not repel itself', () => {
  const fleet = { hosts: hostsOf(1), server_groups: [{ name: 'g' }] };
  const cloud = withGuest(fleet, { group: 'g' });
  assert.equal(move(cloud, resize(flavorOf(2))).host, 'h1');
  cloud.restart();
  assert.deepEqual([cloud.used('h1'), cloud.ids({ host: 'h1' })], [3, ['a']]);
  assert.equal(cloud.error('move', resize(flavorOf(4))).reason, 'move_open');
  cloud.call('confirm', { instances: ['a'] });
  assert.deepEqual([cloud.used('h1'), cloud.allocation('a').flavor.vcpus], [2, 2]);
  const strict = withGuest(fleet, {}, { allow_resize_to_same_host: false });
  assert.equal(strict.error('move', resize(flavorOf(2))).code, 'no_valid_host');
});

test("resize: goes where the new flavor's device is", () => {
  const hosts = [hostOf('h1'), hostOf('h2', { inventory: { VCPU: 999 } }), hostOf('h3', { devices: [GPU] })];
  const { host, devices } = move(withGuest({ hosts }, {}, GPU_POLICY), resize(GPU_FLAVOR));
  assert.deepEqual([host, devices], ['h3', [{ address: GPU.address }]]);
});

test('rebuild: with the same topology it keeps its one claim, even on a full host', () => {
  const cloud = withGuest(
    { hosts: [pinnedHostOf('h1')], images: [{ name: 'new' }] },
    { flavor: pinnedFlavorOf(4) },
  );
  const { numa } = cloud.allocation('a');
  const placement = move(cloud, { ...rebuild, image: 'new' });
  assert.deepEqual([placement.host, placement.numa, cloud.used('h1', 'PCPU')], ['h1', numa, 4]);
  const { state, image } = cloud.allocation('a');
  assert.deepEqual([state, image.name], ['active', 'new']);
  cloud.restart();
  cloud.unchangedBy(() => assert.deepEqual(move(cloud, { ...rebuild, image: 'new' }), placement));
});

test('rebuild: with another topology it opens a move on the same host', () => {
  const hosts = ['h1', 'h2'].map((name) => pinnedHostOf(name, '0-3', { inventory: { VCPU: 4 } }));
  const cloud = withGuest({ hosts });
  const { host, resources } = move(cloud, {
    ...rebuild,
    image: { properties: { hw_cpu_policy: 'dedicated' } },
  });
  assert.deepEqual([host, resources.PCPU, cloud.allocation('a').state], ['h1', 1, 'moving']);
  cloud.call('confirm', { instances: ['a'] });
  assert.deepEqual([cloud.used('h1'), cloud.used('h1', 'PCPU')], [0, 1]);
});

const refusals = [
  ['an unknown guest', { ...migrate, instance: 'nobody' }, 'not_found unknown_instance instance'],
  ['a guest that is only held', { ...migrate, instance: 'held' }, 'conflict held instance'],
  ['a migration with nowhere to go', migrate, 'no_valid_host never_fits'],
  ['a migration with a flavor', { ...migrate, flavor: flavorOf(2) }, 'invalid bad_value flavor'],
  ['a migration with an image', { ...migrate, image: {} }, 'invalid bad_value image'],
  ['a resize with no flavor', resize(), 'invalid missing_field flavor'],
  ['a resize to an unknown flavor', resize('none'), 'not_found unknown_flavor flavor'],
  ['a resize to the same flavor', resize(flavorOf()), 'conflict same_flavor flavor'],
  ['a rebuild elsewhere', { ...rebuild, among: ['h1'] }, 'invalid bad_value among'],
  [
    'a rebuild with an image that the host cannot run',
    { ...rebuild, image: { properties: { 'trait:CUSTOM_A': 'required' } } },
    'no_valid_host never_fits',
  ],
];
for (const [name, args, expected] of refusals) {
  test(`move: refuses ${name}`, () => {
    const cloud = withGuest({ hosts: hostsOf(1) });
    cloud.boot('held', { hold_ms: 1000 });
    assert.equal(gist(cloud.error('move', args)), expected);
  });
}

test('move: a same_host peer that has gone no longer binds the guest', () => {
  const cloud = withGuest({ hosts: hostsOf(3) });
  cloud.boot('b', { hints: { same_host: ['a'] } });
  cloud.call('release', { instances: ['a'] });
  assert.equal(move(cloud, { instance: 'b', kind: 'evacuate' }).host, 'h2');
});

test('move: force_nodes takes a member away from the affinity group that otherwise keeps it', () => {
  const cloud = withGuest(
    { hosts: hostsOf(3), server_groups: [{ name: 'g', policy: 'affinity' }] },
    { group: 'g' },
  );
  cloud.boot('b', { group: 'g' });
  assert.equal(cloud.error('move', migrate).reason, 'bound_by_group');
  assert.equal(move(cloud, { ...migrate, force_nodes: ['h3'] }).host, 'h3');
});
