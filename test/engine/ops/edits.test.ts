import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fits, flavorOf, hostOf, listed, pinnedFlavorOf, refusalOf } from '../../support/fixtures.js';
import { Cloud, gist, GPU, GPU_FLAVOR, GPU_POLICY, hostsOf, pinnedHostOf } from './support.js';

const NONE = { hosts: 0, aggregates: 0, flavors: 0, images: 0, providers: 0, server_groups: 0, datasets: 0 };
const zone = (name, hosts) => ({ name, availability_zone: name, hosts });

const FLEET = {
  hosts: [
    hostOf('h1', { labels: { rack: 7 }, traits: ['CUSTOM_B', 'CUSTOM_A'], metrics: { load: 1 } }),
    pinnedHostOf('h2', '0-3', { devices: [GPU], cpu_info: { features: ['aes'] } }),
  ],
  aggregates: [zone('east', ['h1'])],
  flavors: [{ name: 'small', ...flavorOf() }],
  images: [{ name: 'linux', properties: { os_type: 'linux' } }],
  server_groups: [{ name: 'web' }],
  datasets: [{ name: 'logs', cached_on: ['h1'] }],
};

test('apply: counts each kind, in one revision', () => {
  const cloud = new Cloud();
  const counts = cloud.call('apply', { fleet: FLEET });
  assert.deepEqual(counts, {
    hosts: 2,
    aggregates: 1,
    flavors: 1,
    images: 1,
    server_groups: 1,
    datasets: 1,
    providers: 0,
  });
  assert.equal(cloud.revision, 1);
  cloud.restart();
});

test('apply: replaces a whole object, and leaves the others at their generations', () => {
  const cloud = new Cloud(FLEET);
  cloud.call('apply', { fleet: { ...FLEET, hosts: [hostOf('h1'), FLEET.hosts[1]] } });
  assert.equal(cloud.host('h1').labels, undefined);
  assert.deepEqual([cloud.host('h1').generation, cloud.host('h2').generation], [2, 1]);
  assert.deepEqual(
    cloud.entries[1].objects.map(({ key }) => key),
    ['h1'],
  );
});

const [first] = FLEET.hosts;
const restatements = {
  'the same fleet': FLEET,
  'an empty fleet': {},
  'stated defaults': { hosts: [{ ...first, enabled: true, up: true, forced_down: false, taints: [] }] },
  'traits in another order': { hosts: [{ ...first, traits: ['CUSTOM_A', 'CUSTOM_B', 'CUSTOM_A'] }] },
  'a number spelt as text': { hosts: [{ ...first, labels: { rack: '7' } }] },
  'nil fields': { hosts: [{ ...first, cell: null, numa: null }], images: null },
  'a zone given as metadata': {
    aggregates: [{ name: 'east', hosts: ['h1'], metadata: { availability_zone: 'east' } }],
  },
};
for (const [name, fleet] of Object.entries(restatements)) {
  test(`apply: writes nothing for ${name}`, () => {
    const cloud = new Cloud(FLEET);
    cloud.unchangedBy(() => cloud.call('apply', { fleet }));
  });
}

const node = (id, cpus) => ({ id, memory_mb: 1024, ...cpus });
const badFleets = [
  ['an unknown kind', { host: [] }, 'invalid unknown_field fleet.host'],
  ['an unknown field', { hosts: [{ name: 'x', lables: {} }] }, 'invalid unknown_field fleet.hosts[0].lables'],
  ['no ram', { flavors: [{ name: 'x', vcpus: 1 }] }, 'invalid missing_field fleet.flavors[0].ram'],
  ['a name twice', { hosts: [{ name: 'x' }, { name: 'x' }] }, 'invalid repeated_name fleet.hosts[1].name'],
  [
    'an unknown member',
    { aggregates: [{ name: 'x', hosts: ['h1', 'nobody'] }] },
    'not_found unknown_host fleet.aggregates[0].hosts[1]',
  ],
  ['a host in two zones', { aggregates: [zone('west', ['h1'])] }, 'conflict two_zones fleet.aggregates[0]'],
  [
    'more reserved than there is',
    { hosts: [hostOf('x', { inventory: { VCPU: { total: 1, reserved: 2 } } })] },
    'invalid bad_value fleet.hosts[0].inventory.VCPU.reserved',
  ],
  [
    'a CPU on two nodes',
    { hosts: [{ name: 'x', numa: [node(0, { shared_cpus: '0-1' }), node(1, { shared_cpus: '1-2' })] }] },
    'invalid bad_value fleet.hosts[0].numa[1].shared_cpus',
  ],
  [
    'a CPU both shared and dedicated',
    { hosts: [{ name: 'x', numa: [node(0, { shared_cpus: '0-1', dedicated_cpus: '1' })] }] },
    'invalid bad_value fleet.hosts[0].numa[0].dedicated_cpus',
  ],
  [
    'a multiplier that is no number',
    { aggregates: [{ name: 'x', metadata: { ram_weight_multiplier: 'lots' } }] },
    'invalid bad_value fleet.aggregates[0].metadata.ram_weight_multiplier',
  ],
];
for (const [name, fleet, expected] of badFleets) {
  test(`apply: takes none of a fleet with ${name}`, () => {
    const error = new Cloud(FLEET).error('apply', { fleet: { images: [{ name: 'new' }], ...fleet } });
    assert.equal(gist(error), expected);
  });
}

test('apply: zones are judged by the fleet as the whole call leaves it', () => {
  const cloud = new Cloud(FLEET);
  cloud.call('apply', { fleet: { aggregates: [zone('west', ['h1']), zone('east', [])] } });
  assert.equal(cloud.host('h1').availability_zone, 'west');
});

test('a host with guests keeps its zone, whichever op is asked', () => {
  const cloud = new Cloud(FLEET);
  cloud.boot('a', { among: ['h1'] });
  const errors = [
    cloud.error('apply', { fleet: { aggregates: [zone('east', [])] } }),
    cloud.error('patch', { kind: 'aggregates', name: 'east', availability_zone: 'west' }),
    cloud.error('remove', { aggregates: ['east'] }),
  ];
  for (const { code, reason } of errors) assert.deepEqual([code, reason], ['conflict', 'zone_in_use']);
  cloud.call('release', { instances: ['a'] });
  cloud.call('remove', { aggregates: ['east'] });
  assert.equal(cloud.host('h1').availability_zone, 'nova');
});

test('apply: a host may shrink under its guests, and then offers nothing', () => {
  const cloud = new Cloud({ hosts: hostsOf(1, { inventory: { MEMORY_MB: 8192 } }) });
  const flavor = flavorOf(1, 2048);
  for (const id of 'abc') cloud.boot(id, { flavor });
  cloud.call('apply', { fleet: { hosts: hostsOf(1, { inventory: { MEMORY_MB: 4096 } }) } });
  cloud.restart();
  const seen = [...'abc'].map((id) => {
    const before = [cloud.host('h1').flags, fits(cloud, { flavor })];
    cloud.call('release', { instances: [id] });
    return before;
  });
  assert.deepEqual(seen, [
    [['overfilled'], 0],
    [[], 0],
    [[], 1],
  ]);
});

test('apply: a host may lose a device that a guest holds', () => {
  const cloud = new Cloud({ hosts: hostsOf(1, { devices: [GPU] }) }, GPU_POLICY);
  cloud.boot('a', { flavor: GPU_FLAVOR });
  cloud.call('apply', { fleet: { hosts: hostsOf(1, { devices: [] }) } });
  assert.deepEqual(cloud.host('h1').flags, ['missing_device']);
  assert.deepEqual(cloud.allocation('a').flags, ['missing_device']);
  assert.deepEqual(cloud.call('release', { instances: ['a'] }), { released: 1 });
  assert.equal(refusalOf(cloud, { flavor: GPU_FLAVOR }).reason, 'never_fits');
});

test('apply: a pinned CPU that goes and comes back is still taken', () => {
  const cloud = new Cloud({ hosts: [pinnedHostOf('h1', '0')] });
  cloud.boot('a', { flavor: pinnedFlavorOf() });
  cloud.call('apply', { fleet: { hosts: [pinnedHostOf('h1', '1')] } });
  assert.deepEqual(cloud.allocation('a').flags, ['missing_cpu']);
  cloud.call('apply', { fleet: { hosts: [pinnedHostOf('h1', '0-1')] } });
  assert.deepEqual(cloud.host('h1').flags, []);
  assert.deepEqual(cloud.boot('b', { flavor: pinnedFlavorOf() }).numa[0].pinning, [[0, 1]]);
});

const PAGED_NODE = { id: 0, memory_mb: 8192, dedicated_cpus: '0-3', pages: [{ size_kb: 2048, total: 1024 }] };
const losses = [
  { lost: 'its topology', numa: [], flags: ['missing_cpu', 'missing_node'] },
  { lost: 'a node', numa: [{ ...PAGED_NODE, id: 1 }], flags: ['missing_node'] },
  { lost: 'a CPU', numa: [{ ...PAGED_NODE, dedicated_cpus: '1-3' }], flags: ['missing_cpu'] },
  { lost: 'a size of page', numa: [{ ...PAGED_NODE, pages: [] }], flags: ['missing_pages'] },
  { lost: 'a device', devices: [], flags: ['missing_device'] },
];

for (const { lost, flags, numa = [PAGED_NODE], devices = [GPU] } of losses) {
  test(`a host that has lost ${lost} under a guest is still flagged after a restart`, () => {
    const host = hostOf('h1', { inventory: { PCPU: 4 }, numa: [PAGED_NODE], devices: [GPU] });
    const cloud = new Cloud({ hosts: [host] }, GPU_POLICY);
    cloud.boot('a', { flavor: pinnedFlavorOf(1, { ...GPU_FLAVOR.extra_specs, 'hw:mem_page_size': '2MB' }) });
    cloud.call('apply', { fleet: { hosts: [{ ...host, numa, devices }] } });
    cloud.restart();
    assert.deepEqual(cloud.host('h1').flags, flags);
  });
}

test("no edit may break a group's promise to its members", () => {
  const hosts = ['r1', 'r2'].map((rack, at) => hostOf(`h${at + 1}`, { labels: { rack } }));
  const cloud = new Cloud({ hosts, server_groups: [{ name: 'db', scope: 'rack' }] });
  for (const id of 'ab') cloud.boot(id, { group: 'db' });
  const reasons = [
    cloud.error('patch', { kind: 'hosts', name: 'h2', labels: { rack: 'r1' } }),
    cloud.error('patch', { kind: 'hosts', name: 'h2', unset: ['labels'] }),
    cloud.error('apply', { fleet: { server_groups: [{ name: 'db', policy: 'affinity' }] } }),
    cloud.error('remove', { server_groups: ['db'] }),
  ].map(({ reason }) => reason);
  assert.deepEqual(reasons, ['group_broken', 'group_broken', 'group_broken', 'group_in_use']);
  assert.deepEqual(cloud.patchHost('h2', { labels: { rack: 'r3' } }).labels, { rack: 'r3' });
});

test("apply: keeps no part of the caller's objects", () => {
  const fleet = structuredClone(FLEET);
  const cloud = new Cloud(fleet);
  cloud.unchangedBy(() => {
    fleet.hosts[0].metrics.load = 9;
    fleet.hosts[1].numa[0].memory_mb = 1;
    fleet.hosts[1].cpu_info.features.push('avx');
    fleet.aggregates[0].hosts.push('h2');
    fleet.flavors[0].vcpus = 9;
  });
  cloud.restart();
});

test('remove: counts what was there, and a resend changes nothing', () => {
  const cloud = new Cloud(FLEET);
  const names = { hosts: ['h2', 'h2', 'nobody'], flavors: ['small'], datasets: ['logs'] };
  assert.deepEqual(cloud.call('remove', names), { ...NONE, hosts: 1, flavors: 1, datasets: 1 });
  cloud.unchangedBy(() => assert.deepEqual(cloud.call('remove', names), NONE));
  cloud.restart();
});

test('remove: a host with a guest, or one on its way, stops the whole call', () => {
  const cloud = new Cloud({ hosts: hostsOf(3), flavors: FLEET.flavors });
  cloud.boot('a');
  cloud.call('move', { instance: 'a', kind: 'migrate' });
  for (const host of ['h1', 'h2']) {
    const error = cloud.error('remove', { hosts: ['h3', host], flavors: ['small'] });
    assert.equal(gist(error), 'conflict host_in_use hosts[1]');
  }
});

test('remove: a new host of the same name inherits nothing', () => {
  const cloud = new Cloud(FLEET);
  cloud.call('remove', { hosts: ['h1'] });
  cloud.call('apply', { fleet: { hosts: [hostOf('h1')] } });
  assert.deepEqual(cloud.host('h1').aggregates, []);
  assert.equal(cloud.host('h1').generation, 3);
  assert.deepEqual(listed(cloud, 'datasets', 'logs').cached_on, []);
});

test('remove: an aggregate names a service for as long as it has a node', () => {
  const hosts = ['compute', 'node-2'].map((name) => hostOf(name, { service: 'compute' }));
  const cloud = new Cloud({ hosts, aggregates: [zone('east', ['compute'])] });
  cloud.call('remove', { hosts: ['compute'] });
  assert.equal(cloud.host('node-2').availability_zone, 'east');
  cloud.call('remove', { hosts: ['node-2'] });
  assert.deepEqual(listed(cloud, 'aggregates', 'east').hosts, []);
});

test('remove: a guest outlives its flavor and image, and can still move', () => {
  const cloud = new Cloud({ hosts: hostsOf(2), flavors: FLEET.flavors, images: FLEET.images });
  cloud.boot('a', { flavor: 'small', image: 'linux' });
  cloud.call('remove', { flavors: ['small'], images: ['linux'] });
  cloud.restart();
  assert.equal(cloud.allocation('a').flavor.name, 'small');
  assert.equal(cloud.call('move', { instance: 'a', kind: 'migrate' }).placement.host, 'h2');
});

test('apply: warns of a mistyped aggregate key, and otherwise has no warnings', () => {
  const withKey = (key) =>
    new Cloud().call('apply', { fleet: { aggregates: [{ name: 'a', metadata: { [key]: '1' } }] } });
  assert.match(withKey('ram_weight_multipler').warnings.join(), /did you mean "ram_weight_multiplier"/);
  assert.ok(!('warnings' in withKey('ram_weight_multiplier')));
});
