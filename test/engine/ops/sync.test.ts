import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flavorOf, hostOf } from '../../support/fixtures.js';
import { Cloud, gist, GPU, GPU_FLAVOR, GPU_POLICY, hostsOf, pinnedHostOf } from './support.js';

const PINNED = flavorOf(1, 1024, { 'hw:cpu_policy': 'dedicated' });
const guest = (instance, host, fields = {}) => ({ instance, host, flavor: flavorOf(), ...fields });
const pinnedTo = (cpu) => ({ flavor: PINNED, numa: [{ host_node: 0, pinning: [[0, cpu]] }] });
const many = (count, host = 'h1') => Array.from({ length: count }, (_, at) => guest(`vm${at}`, host));

/** Only the lists that have something. */
function sync(cloud, allocations, more = {}) {
  const { fleet, errors, ...guests } = cloud.call('sync', { allocations, ...more });
  const objects = Object.entries(fleet).flatMap(([change, kinds]) =>
    Object.entries(kinds).map(([kind, names]) => [`${change} ${kind}`, names]),
  );
  const failures = ['errors', errors.map(({ name, error }) => `${name}: ${error.reason}`)];
  return Object.fromEntries(
    [...Object.entries(guests), ...objects, failures].filter(([, list]) => list.length > 0),
  );
}

test('sync: reports the drift, dry or not, and a second one writes nothing', () => {
  const cloud = new Cloud({ hosts: hostsOf(3), flavors: [{ name: 'old', ...flavorOf() }] });
  for (const id of ['stays', 'goes', 'moves', 'grows']) cloud.adopt(id, id === 'moves' ? 'h3' : 'h1');
  const fleet = {
    hosts: [hostOf('h1', { enabled: false }), hostOf('h2'), hostOf('h4')],
    flavors: [{ name: 'big', ...flavorOf(4) }],
  };
  const guests = [
    guest('stays', 'h1'),
    guest('moves', 'h4'),
    guest('grows', 'h1', { flavor: 'big' }),
    guest('new', 'h2'),
  ];
  const drift = {
    ...{ added: ['new'], removed: ['goes'], moved: ['moves'], resized: ['grows'] },
    ...{ 'added hosts': ['h4'], 'updated hosts': ['h1'], 'removed hosts': ['h3'] },
    ...{ 'added flavors': ['big'], 'removed flavors': ['old'] },
  };
  assert.deepEqual(
    cloud.unchangedBy(() => sync(cloud, guests, { fleet, dry_run: true })),
    drift,
  );
  assert.deepEqual(sync(cloud, guests, { fleet }), drift);
  assert.deepEqual(
    ['h1', 'h2', 'h4'].map((host) => cloud.used(host)),
    [5, 1, 1],
  );
  assert.deepEqual(
    cloud.unchangedBy(() => sync(cloud, guests, { fleet })),
    {},
  );
  cloud.restart();
});

test("sync: keeps the operator's fields, and what the reading does not know of a guest", () => {
  const own = { labels: { rack: 'r1' }, taints: [{ key: 'k', effect: 'PreferNoSchedule' }], devices: [GPU] };
  const groups = [{ name: 'db', scope: 'rack' }];
  const flavors = [{ ...GPU_FLAVOR, name: 'gpu' }];
  const cloud = new Cloud({ hosts: [hostOf('h1', own)], server_groups: groups, flavors }, GPU_POLICY);
  cloud.boot('vm', { flavor: 'gpu', owner: 'me', group: 'db', node_selector: { rack: 'r1' } });
  const before = cloud.allocation('vm');
  const fleet = {
    hosts: [hostOf('h1', { labels: { row: 'a' } })],
    server_groups: [{ name: 'db' }],
    flavors: [{ ...flavorOf(8), name: 'gpu' }],
  };
  const drift = sync(cloud, [guest('vm', 'h1', { flavor: 'gpu', group: 'db' })], { fleet });
  assert.deepEqual(drift, { 'updated hosts': ['h1'], 'updated flavors': ['gpu'] });
  const { labels, taints, devices } = cloud.host('h1');
  assert.deepEqual({ labels, taints, devices }, { ...own, labels: { rack: 'r1', row: 'a' } });
  assert.deepEqual(cloud.allocation('vm'), before);
});

test('sync: spares what is newer than the reading, and what was released with a tombstone', () => {
  const cloud = new Cloud({ hosts: hostsOf(2) });
  for (const id of ['moving', 'released']) cloud.adopt(id, 'h1');
  const up_to_revision = cloud.revision;
  cloud.boot('fresh');
  cloud.call('move', { instance: 'moving', kind: 'migrate' });
  cloud.call('release', { instances: ['released'], tombstone_ms: 1000 });
  cloud.call('apply', { fleet: { server_groups: [{ name: 'fresh' }] } });
  const guests = [guest('moving', 'h1', { move: false }), guest('released', 'h1')];
  const drift = cloud.unchangedBy(() =>
    sync(cloud, guests, { up_to_revision, fleet: { server_groups: [] } }),
  );
  assert.deepEqual(drift, { spared: ['fresh', 'moving', 'released'] });
});

test('sync: a hold is spared until the reading has its guest, and then settles where that is', () => {
  const cloud = new Cloud({ hosts: [pinnedHostOf('h1'), pinnedHostOf('h2')] });
  for (const id of ['here', 'there', 'failed'])
    cloud.boot(id, { flavor: PINNED, hold_ms: 1000, among: ['h1'] });
  assert.deepEqual(cloud.unchangedBy(() => sync(cloud, [])).spared.sort(), ['failed', 'here', 'there']);
  assert.deepEqual(sync(cloud, [], { keep: { allocations: ['here', 'there'] }, gone: ['failed'] }), {
    removed: ['failed'],
    wanted: ['here', 'there'],
  });
  const seen = [guest('here', 'h1', pinnedTo(3)), guest('there', 'h2', pinnedTo(2))];
  assert.deepEqual(sync(cloud, seen), { updated: ['here'], moved: ['there'] });
  cloud.pass(2000);
  assert.deepEqual(cloud.ids({ state: 'active' }), ['here', 'there']);
  assert.deepEqual(
    ['h1', 'h2'].map((host) => cloud.host(host).use.numa[0].pinned_cpus),
    ['3', '2'],
  );
});

const moves = [
  { name: 'stays open if the reading is silent', given: guest('vm', 'h1'), used: [1, 1, 0], state: 'moving' },
  {
    name: 'is reverted if the reading denies it',
    given: guest('vm', 'h1', { move: false }),
    used: [1, 0, 0],
  },
  { name: 'ends once the guest has arrived', given: guest('vm', 'h2'), used: [0, 1, 0] },
  { name: 'ends if the guest is somewhere else', given: guest('vm', 'h3'), used: [0, 0, 1] },
  {
    name: 'goes where the reading says',
    given: guest('vm', 'h1', { move: { kind: 'resize', host: 'h3', flavor: flavorOf(2) } }),
    used: [1, 0, 2],
    state: 'moving',
  },
];
for (const { name, given, used, state = 'active' } of moves) {
  test(`sync: an open move ${name}`, () => {
    const cloud = new Cloud({ hosts: hostsOf(3) });
    cloud.adopt('vm', 'h1');
    cloud.call('move', { instance: 'vm', kind: 'migrate', among: ['h2'] });
    sync(cloud, [given]);
    assert.deepEqual(
      ['h1', 'h2', 'h3'].map((host) => cloud.used(host)),
      used,
    );
    assert.equal(cloud.allocation('vm').state, state);
    cloud.pass(1000);
    assert.deepEqual(
      cloud.unchangedBy(() => sync(cloud, [given])),
      {},
    );
    cloud.restart();
  });
}

test('sync: removing most guests or hosts takes force, unless they are known to be gone', () => {
  const cloud = new Cloud({ hosts: hostsOf(12) });
  sync(cloud, many(12));
  assert.equal(gist(cloud.error('sync', { allocations: many(5) })), 'conflict mass_removal');
  assert.match(
    cloud.error('sync', { allocations: many(12), fleet: { hosts: hostsOf(5) } }).message,
    /7 of the 12 hosts/,
  );
  assert.match(sync(cloud, [], { dry_run: true }).warnings[0], /12 of the 12 guests/);
  assert.equal(sync(cloud, many(5), { gone: ['vm10', 'vm11'], dry_run: true }).warnings, undefined);
  assert.deepEqual(sync(cloud, [], { partial: ['allocations', 'hosts'], fleet: { hosts: [] } }), {});
  assert.equal(sync(cloud, [], { force: true }).removed.length, 12);
});

test('sync: what is refused stays as it was, and the rest goes on', () => {
  const cloud = new Cloud({ hosts: hostsOf(2), aggregates: [{ name: 'a', hosts: ['h1'] }] });
  for (const id of ['bad', 'lost']) cloud.adopt(id, 'h2');
  const guests = [
    guest('bad', 'h1', { colour: 1 }),
    guest('lost', 'h9'),
    guest('ok', 'h1'),
    guest('ok', 'h2'),
  ];
  const fleet = { hosts: hostsOf(1), aggregates: [{ name: 'a', metadata: { cpu_weight_multiplier: 'x' } }] };
  assert.deepEqual(sync(cloud, guests, { fleet }), {
    added: ['ok'],
    errors: [
      'a: bad_value',
      'bad: unknown_field',
      'lost: unknown_host',
      'ok: repeated_id',
      'h2: host_in_use',
    ],
  });
  assert.deepEqual(cloud.ids({ host: 'h2' }), ['bad', 'lost']);
  assert.equal(
    gist(cloud.error('sync', { allocations: [{ id: 'ok' }] })),
    'invalid missing_field allocations[0].instance',
  );
  assert.match(
    gist(cloud.error('sync', { allocations: [], fleet: { hosts: [hostOf('h1'), hostOf('h1')] } })),
    /repeated_name/,
  );
});

test('sync: records a new zone under guests, and a group that went before its members', () => {
  const zone = (name) => [{ name, availability_zone: name, hosts: ['h1'] }];
  const cloud = new Cloud({ hosts: hostsOf(1), aggregates: zone('a'), server_groups: [{ name: 'web' }] });
  cloud.boot('vm', { group: 'web' });
  const reading = { fleet: { aggregates: zone('b'), server_groups: [] }, keep: { allocations: ['vm'] } };
  assert.deepEqual(sync(cloud, [], reading), {
    'added aggregates': ['b'],
    'removed aggregates': ['a'],
    'removed server_groups': ['web'],
  });
  assert.deepEqual([cloud.host('h1').availability_zone, cloud.allocation('vm').group], ['b', undefined]);
  cloud.restart();
});

test('sync: follows provider trees, and charges what the allocations say', () => {
  const gpu = { name: 'gpu', parent: 'bus', inventory: { VGPU: { total: 2 } } };
  const cloud = new Cloud({ hosts: hostsOf(2) });
  const allocations = { h1: { VCPU: 3 }, gpu: { VGPU: 1 } };
  sync(cloud, [guest('vm', 'h1', { allocations })], {
    fleet: { providers: [{ name: 'bus', parent: 'h1' }, gpu] },
  });
  assert.deepEqual(sync(cloud, [guest('vm', 'h1')]), {});
  assert.deepEqual(cloud.allocation('vm').allocations, allocations);
  assert.deepEqual(sync(cloud, [guest('vm', 'h2')], { fleet: { hosts: [hostOf('h2')], providers: [] } }), {
    moved: ['vm'],
    'removed providers': ['gpu', 'bus'],
    'removed hosts': ['h1'],
  });
  assert.equal(cloud.used('h2'), 1);
});

test("sync: one host's reading changes nothing on another", () => {
  const cloud = new Cloud({ hosts: hostsOf(2) });
  for (const id of ['gone', 'moving']) cloud.adopt(id, 'h1');
  cloud.adopt('theirs', 'h2');
  cloud.call('move', { instance: 'moving', kind: 'migrate' });
  const greedy = guest('greedy', 'h1', { allocations: { h2: { VCPU: 1 } } });
  assert.deepEqual(
    sync(cloud, [guest('new', 'h1'), guest('theirs', 'h1'), guest('far', 'h2'), greedy], { host: 'h1' }),
    {
      added: ['new'],
      removed: ['gone'],
      spared: ['moving'],
      errors: ['theirs: on_another_host', 'far: bad_value', 'greedy: bad_value'],
    },
  );
  assert.equal(
    gist(cloud.error('sync', { host: 'h1', allocations: [], keep: { hosts: [] } })),
    'invalid bad_value fleet',
  );
});

test('sync: a large one pauses, and each guest is on exactly one host at every pause', () => {
  const cloud = new Cloud({ hosts: hostsOf(2) });
  sync(cloud, many(3000));
  let pauses = 0;
  for (
    const work = cloud.engine.start('sync', { allocations: many(3000, 'h2') });
    !work.next().done;
    pauses++
  ) {
    if (pauses === 0) cloud.adopt('meanwhile', 'h2');
    assert.equal(cloud.used('h1') + cloud.used('h2'), 3001);
  }
  assert.ok(pauses > 1);
  assert.equal(cloud.used('h2'), 3001);
});

test("audit: adds clashing pins, broken groups and unknown layouts to the reader's findings", () => {
  const bare = hostOf('bare', { inventory: { PCPU: { total: 4 } } });
  const cloud = new Cloud({ hosts: [pinnedHostOf('h1'), bare], server_groups: [{ name: 'web' }] });
  assert.deepEqual(cloud.call('findings', {}), {});
  sync(
    cloud,
    ['a', 'b'].map((id) => guest(id, 'h1', { ...pinnedTo(1), group: 'web' })),
  );
  const findings = [{ kind: 'orphan_allocation', host: 'h1', message: 'no server' }];
  cloud.unchangedBy(() =>
    cloud.call('audit', { source: 'lab', findings, counts: { orphan_allocation: 500 } }),
  );
  cloud.pass(1500);
  const { report } = cloud.call('findings', {});
  assert.deepEqual(
    report.findings.map(({ kind, host, instance, group }) => `${kind} ${instance ?? group ?? host}`).sort(),
    [...['broken_group web', 'orphan_allocation h1', 'pin_clash a', 'pin_clash b', 'unknown_layout bare']],
  );
  assert.deepEqual(
    [report.age_ms, report.counts.orphan_allocation, report.counts.not_recorded],
    [1500, 500, 0],
  );
});
