import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flavorOf, hostOf, pinnedFlavorOf } from '../../support/fixtures.js';
import { Cloud, gist, GPU, GPU_FLAVOR, GPU_POLICY, hostsOf, pinnedHostOf } from './support.js';

const FLEET = {
  hosts: hostsOf(3, { labels: { a: '1', b: '2' } }),
  flavors: ['small', 'twin'].map((name) => ({ name, ...flavorOf() })),
  images: [{ name: 'linux' }],
  server_groups: [{ name: 'web' }],
};
const REQUEST = {
  instances: ['a', 'b'],
  flavor: 'small',
  image: 'linux',
  project: 'p1',
  node_selector: { a: '1', b: '2' },
  alternates: 1,
  hold_ms: 1000,
};

const same = {
  'nothing changed': {},
  'keys in another order': { node_selector: { b: '2', a: '1' } },
  'another hold': { hold_ms: undefined },
  'more alternates': { alternates: 2 },
  'empty and nil fields': { among: [], hints: {}, group: null, boot_from_volume: false },
};
for (const [name, fields] of Object.entries(same)) {
  test(`resend: with ${name}, it gets the same placements, also after a restart`, () => {
    const cloud = new Cloud(FLEET);
    const first = cloud.schedule(REQUEST);
    assert.equal(first[0].placements.length, 2);
    for (let run = 0; run < 2; run++) {
      cloud.unchangedBy(() => assert.deepEqual(cloud.schedule({ ...REQUEST, ...fields }), first));
      cloud.restart();
    }
  });
}

const different = {
  'another flavor of the same size': { flavor: 'twin' },
  'no image': { image: undefined },
  'another project': { project: 'p2' },
  'an owner': { owner: 'me' },
  'a zone': { availability_zone: 'nova' },
  'a group': { group: 'web' },
  'a volume': { boot_from_volume: true },
  'another selector': { node_selector: { a: '1' } },
  'only one of its ids': { instances: ['a'] },
  'one more id': { instances: ['a', 'b', 'c'] },
};
for (const [name, fields] of Object.entries(different)) {
  test(`resend: with ${name}, it is a conflict`, () => {
    const cloud = new Cloud(FLEET);
    cloud.schedule(REQUEST);
    const [{ error }] = cloud.unchangedBy(() => cloud.schedule({ ...REQUEST, ...fields }));
    assert.equal(gist(error), 'conflict different_request requests[0].instances');
  });
}

test('resend: with only some of its ids still placed, it is a conflict', () => {
  const cloud = new Cloud(FLEET);
  cloud.schedule(REQUEST);
  cloud.call('release', { instances: ['a'] });
  const [{ error }] = cloud.unchangedBy(() => cloud.schedule(REQUEST));
  assert.equal(gist(error), 'conflict partly_placed requests[0].instances');
});

test('resend: later edits to the flavor and the hosts do not matter', () => {
  const cloud = new Cloud(FLEET);
  const first = cloud.schedule(REQUEST);
  cloud.call('patch', { kind: 'flavors', name: 'small', vcpus: 999 });
  cloud.call('remove', { images: ['linux'] });
  cloud.call('apply', { fleet: { hosts: [hostOf('h1', { enabled: false })] } });
  assert.deepEqual(cloud.schedule(REQUEST), first);
});

test('resend: an inline flavor is compared by what it says', () => {
  const cloud = new Cloud(FLEET);
  const first = cloud.boot('a', { flavor: flavorOf(1, 512, { 'my:x': 1, 'my:y': true }) });
  const respelt = { extra_specs: { 'my:y': 'true', 'my:x': '1' }, ram: 512, vcpus: 1, disk: 0 };
  assert.deepEqual(cloud.boot('a', { flavor: respelt }), first);
  const [{ error }] = cloud.schedule({
    instances: ['a'],
    flavor: flavorOf(1, 512, { 'my:x': 2, 'my:y': true }),
  });
  assert.equal(error.reason, 'different_request');
});

test('resend: within one batch, it claims once', () => {
  const cloud = new Cloud(FLEET);
  const [first, second] = cloud.schedule(REQUEST, REQUEST);
  assert.deepEqual(second, first);
  assert.equal(cloud.used('h1'), 1);
});

test('resend: pins stay as they were, though lower CPUs have come free', () => {
  const cloud = new Cloud({ hosts: [pinnedHostOf('h1')] });
  const boot = (id) => cloud.boot(id, { flavor: pinnedFlavorOf() });
  const [, ...kept] = ['a', 'b', 'c'].map(boot);
  cloud.call('release', { instances: ['a'] });
  assert.deepEqual(['b', 'c'].map(boot), kept);
  assert.equal(cloud.used('h1', 'PCPU'), 2);
});

const resendable = [
  ['schedule', (request) => ({ requests: [request] })],
  ['move', () => ({ instance: 'a', kind: 'migrate' })],
  ['retry', () => ({ instance: 'a', attempt: 1 })],
];
for (const [op, argumentsFor] of resendable) {
  test(`resend: a ${op} keeps its warnings, and its placement once a required dataset has gone`, () => {
    const datasets = [{ name: 'logs', cached_on: ['h1', 'h2'] }];
    const cloud = new Cloud({ hosts: hostsOf(2), datasets }, { enabled_filters: [] });
    const terms = {
      flavor: flavorOf(),
      hints: { same_host: 'b' },
      datasets: [{ name: 'logs', required: true }],
    };
    cloud.boot('a', terms);
    const send = () => [cloud.call(op, argumentsFor({ instances: ['a'], ...terms }))].flat()[0];
    const { warnings, ...placed } = send();
    assert.match(warnings.join(), /SameHostFilter/);
    assert.deepEqual(send(), { warnings, ...placed });
    cloud.call('remove', { datasets: ['logs'] });
    assert.deepEqual({ ...send(), warnings }, { warnings, ...placed });
  });
}

test('resend: empty lists and maps within the constraints make no difference', () => {
  const cloud = new Cloud({ hosts: hostsOf(2) });
  const first = cloud.boot('a');
  assert.deepEqual(cloud.boot('a', { hints: { same_host: [] }, affinity: { nodeAffinity: {} } }), first);
});

const ZONED = {
  hosts: hostsOf(4, { devices: [GPU], supported_instances: [['x86_64', 'kvm', 'hvm']] }),
  aggregates: ['east', 'west'].map((name, at) => ({
    name,
    availability_zone: name,
    hosts: [`h${2 * at + 1}`, `h${2 * at + 2}`],
  })),
};
const zonedBy = (default_schedule_zone) => ({ ...GPU_POLICY, default_schedule_zone });

const reconfigurations = {
  'a default zone is set': [GPU_POLICY, zonedBy('west')],
  'the default zone is changed': [zonedBy('east'), zonedBy('west')],
  'the default zone is dropped': [zonedBy('east'), GPU_POLICY],
  'the default zone is one that no host is in': [zonedBy('east'), zonedBy('nowhere')],
  'the alias is dropped': [GPU_POLICY, {}],
  'retries are turned off': [GPU_POLICY, { ...GPU_POLICY, max_attempts: 1 }],
  'images are taken for another architecture': [
    GPU_POLICY,
    { ...GPU_POLICY, image_properties_default_architecture: 'aarch64' },
  ],
  'cores are no longer isolated': [GPU_POLICY, { ...GPU_POLICY, isolate_cores: false }],
};
const gpuGuest = { instances: ['a'], flavor: GPU_FLAVOR };
const resentCalls = {
  schedule: ['schedule', { requests: [gpuGuest] }],
  'schedule of several': [
    'schedule',
    { requests: [{ instances: ['b', 'c'], flavor: flavorOf() }], atomic: true },
  ],
  adopt: [
    'adopt',
    { allocations: [{ instance: 'b', host: 'h4', flavor: GPU_FLAVOR, devices: [{ address: GPU.address }] }] },
  ],
  retry: ['retry', { instance: 'a', attempt: 1 }],
  migration: ['move', { instance: 'a', kind: 'migrate' }],
  resize: ['move', { instance: 'a', kind: 'resize', flavor: flavorOf(2) }],
  rebuild: ['move', { instance: 'a', kind: 'rebuild', image: { properties: { os_distro: 'debian' } } }],
};
for (const [change, [before, after]] of Object.entries(reconfigurations)) {
  test(`resend: every call is recognised after ${change}`, () => {
    for (const [name, [op, args]] of Object.entries(resentCalls)) {
      const cloud = new Cloud(ZONED, before);
      cloud.schedule(gpuGuest);
      const send = () => {
        const [{ placement, placements = [placement], error }] = [cloud.call(op, args)].flat();
        assert.equal(error, undefined, name);
        return placements;
      };
      const first = send();
      cloud.restart(after);
      assert.deepEqual(cloud.unchangedBy(send), first, name);
    }
  });
}

test('resend: a zone that was named is not taken for a default', () => {
  const cloud = new Cloud(ZONED, zonedBy('east'));
  cloud.boot('named', { availability_zone: 'east' });
  cloud.boot('default');
  cloud.restart(zonedBy('west'));
  const outcomes = cloud.schedule(
    { instances: ['named'], flavor: flavorOf() },
    { instances: ['default'], flavor: flavorOf(), availability_zone: 'west' },
  );
  assert.deepEqual(
    outcomes.map(({ error }) => error.reason),
    ['different_request', 'different_request'],
  );
});

test('resend: once a resize is confirmed, neither it nor the first request is taken again', () => {
  const cloud = new Cloud(FLEET);
  const resize = { instance: 'a', kind: 'resize', flavor: flavorOf(2) };
  const first = cloud.boot('a');
  cloud.call('move', resize);
  assert.deepEqual(cloud.boot('a'), first);
  cloud.call('confirm', { instances: ['a'] });
  const [{ error }] = cloud.unchangedBy(() => cloud.schedule({ instances: ['a'], flavor: flavorOf() }));
  assert.deepEqual([error.reason, cloud.error('move', resize).reason], ['different_request', 'same_flavor']);
});

test('resend: once a migration is confirmed, a schedule gives the new host and an adoption conflicts', () => {
  const cloud = new Cloud(FLEET);
  cloud.boot('a');
  cloud.adopt('b', 'h1');
  const [moved] = ['a', 'b'].map((instance) => cloud.call('move', { instance, kind: 'migrate' }).placement);
  cloud.call('confirm', { instances: ['a', 'b'] });
  assert.deepEqual([cloud.boot('a'), cloud.adopt('b', 'h1').error.reason], [moved, 'different_request']);
});
