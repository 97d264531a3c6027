import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NOVA_POLICY } from '../../../src/engine/index.js';
import { fits, flavorOf, hostOf, outcomeOf, pinnedFlavorOf, placeAll } from '../../support/fixtures.js';
import { Cloud, gist, hostsOf, pinnedHostOf } from './support.js';

const flavor = flavorOf();
const one = (id, fields = {}) => ({ instances: [id], flavor, ...fields });
const hostsIn = (outcomes) => outcomes.map(({ placements, error }) => placements?.[0].host ?? error.reason);

test('schedule: a placement names the host, its weight and what is charged', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  const sized = { vcpus: 2, ram: 2048, disk: 20, ephemeral: 5, swap: 1 };
  const resources = { VCPU: 2, MEMORY_MB: 2048, DISK_GB: 26 };
  assert.deepEqual(cloud.boot('a', { flavor: sized }), { instance: 'a', host: 'h1', weight: 0, resources });
  assert.equal(cloud.boot('b', { flavor: sized, boot_from_volume: true }).resources.DISK_GB, 6);
});

test('schedule: each request sees what the last one left, however they are batched', () => {
  const fleet = { hosts: [4, 8, 6].map((VCPU, at) => hostOf(`h${at}`, { inventory: { VCPU } })) };
  const requests = Array.from({ length: 14 }, (_, at) => one(`i${at}`, { flavor: flavorOf(1 + (at % 3)) }));
  const singly = new Cloud(fleet);
  const expected = requests.flatMap((request) => singly.schedule(request));
  assert.ok(hostsIn(expected).includes('full'));
  assert.deepEqual(new Cloud(fleet).schedule(...requests), expected);
  const fitting = requests.slice(0, 6);
  assert.deepEqual(
    new Cloud(fleet).call('schedule', { requests: fitting, atomic: true }),
    expected.slice(0, 6),
  );
});

test('schedule: the best host is found past the first thousand', () => {
  const cloud = new Cloud({ hosts: [...hostsOf(1100), hostOf('last', { inventory: { VCPU: 65 } })] });
  assert.equal(cloud.boot('a').host, 'last');
});

test('schedule: ties go by registration, through edits, reused rows and restarts', () => {
  const cloud = new Cloud({ hosts: ['z', 'y', 'x'].map((name) => hostOf(name)) });
  cloud.call('remove', { hosts: ['z'] });
  cloud.call('apply', { fleet: { hosts: [hostOf('a'), hostOf('y', { cell: 'edited' })] } });
  for (let run = 0; run < 2; run++) {
    const { host, alternates } = cloud.boot('vm', { alternates: 5, dry_run: true });
    assert.deepEqual([host, ...alternates], ['y', 'x', 'a']);
    cloud.restart();
  }
});

for (const [gap, expected] of [
  [1e-10, 'h1'],
  [1e-8, 'h2'],
]) {
  test(`schedule: a later host that is better by ${gap} leaves ${expected} chosen`, () => {
    const hosts = [1e12 - gap * 1e12, 1e12].map((MEMORY_MB, at) =>
      hostOf(`h${at + 1}`, { inventory: { MEMORY_MB } }),
    );
    assert.equal(new Cloud({ hosts }).boot('a').host, expected);
  });
}

test('schedule: chance comes in only where the policy asks for it', () => {
  const chosen = (policy) => new Cloud({ hosts: hostsOf(3) }, policy, { random: () => 0.99 }).boot('a').host;
  assert.equal(chosen({}), 'h1');
  assert.equal(chosen({ host_subset_size: 2 }), 'h2');
  assert.equal(chosen({ shuffle_best_same_weighed_hosts: true }), 'h3');
});

test('schedule: a refusal draws no random number, whether or not it is remembered', (t) => {
  const random = t.mock.fn(() => 0.99);
  const policy = { host_subset_size: 2, shuffle_best_same_weighed_hosts: true };
  const cloud = new Cloud({ hosts: hostsOf(3), flavors: [{ name: 'huge', vcpus: 1, ram: 1e9 }] }, policy, {
    random,
  });
  const codes = [...'ab'].map((id) => outcomeOf(cloud, { instances: [id], flavor: 'huge' }).error.code);
  assert.deepEqual([codes, random.mock.callCount()], [['no_valid_host', 'no_valid_host'], 0]);
});

test('schedule: builds in flight are those reported, those held and those earlier in the request', () => {
  const policy = { enabled_filters: ['IoOpsFilter'], max_io_ops_per_host: 4 };
  const cloud = new Cloud({ hosts: hostsOf(1, { stats: { io_workload: 1 } }) }, policy);
  cloud.boot('running');
  cloud.boot('held', { hold_ms: 1000 });
  const takes = (ids, fields = {}) =>
    !outcomeOf(cloud, { instances: [...ids], dry_run: true, ...fields }).error;
  assert.deepEqual([takes('ab'), takes('abc')], [true, false]);
  assert.deepEqual([takes('ab', { hold_ms: 1 }), takes('abc', { hold_ms: 1 })], [true, false]);
  cloud.call('confirm', { instances: ['held'] });
  assert.equal(takes('abc'), true);
  assert.equal(cloud.host('h1').use.builds_in_flight, 1);
});

test("schedule: a request's instances are placed all or none", () => {
  const cloud = new Cloud({ hosts: hostsOf(1, { inventory: { VCPU: 8 } }) });
  const { error } = cloud.unchangedBy(() => outcomeOf(cloud, { instances: [...'abc'], flavor: flavorOf(3) }));
  assert.equal(error.code, 'no_valid_host');
  assert.match(error.message, /instance 3 of 3/);
  assert.equal(fits(cloud, { flavor: flavorOf(3) }), 2);
});

test('schedule: a dry run gives the real answer and claims nothing', () => {
  const cloud = new Cloud({
    hosts: [pinnedHostOf('h1'), pinnedHostOf('h2')],
    server_groups: [{ name: 'g' }],
  });
  const request = { instances: ['a', 'b'], flavor: pinnedFlavorOf(2), group: 'g', hold_ms: 10 };
  const dry = cloud.unchangedBy(() => placeAll(cloud, { ...request, dry_run: true }));
  assert.deepEqual(placeAll(cloud, request), dry);
});

test('schedule: an atomic batch is one revision, or nothing at all', () => {
  const cloud = new Cloud({ hosts: [pinnedHostOf('h1', '0-3', { inventory: { VCPU: 4 } })] });
  const fitting = [one('a', { flavor: pinnedFlavorOf(4), hold_ms: 10 }), one('b', { flavor: flavorOf(4) })];
  const together = (...requests) => cloud.call('schedule', { requests, atomic: true });
  const reasons = (...requests) => hostsIn(cloud.unchangedBy(() => together(...requests)));
  assert.deepEqual(reasons(...fitting, one('c')), ['batch_failed', 'batch_failed', 'full']);
  assert.deepEqual(reasons(fitting[0], {}, fitting[1]), ['batch_failed', 'missing_field', 'batch_failed']);
  const placed = together(...fitting);
  assert.equal(cloud.revision, 2);
  cloud.unchangedBy(() => assert.deepEqual(together(...fitting), placed));
  assert.deepEqual(reasons(...fitting, one('c')), ['batch_failed', 'batch_failed', 'full']);
});

const badRequests = [
  ['no map', 7, 'invalid bad_value requests[1]'],
  ['no flavor', { instances: ['x'] }, 'invalid missing_field requests[1].flavor'],
  ['no instances', { instances: [], flavor }, 'invalid bad_value requests[1].instances'],
  ['an id twice', { instances: ['x', 'x'], flavor }, 'invalid repeated_id requests[1].instances[1]'],
  ['an empty id', one(''), 'invalid bad_value requests[1].instances[0]'],
  ['an id of 256 bytes', one('é'.repeat(128)), 'invalid bad_value requests[1].instances[0]'],
  [
    'too many instances',
    { instances: Array.from({ length: 10_001 }, (_, at) => `x${at}`), flavor },
    'too_large over_limit requests[1].instances',
  ],
  ['an unknown field', one('x', { zone: 'a' }), 'invalid unknown_field requests[1].zone'],
  ['an unknown hint', one('x', { hints: { near: 'a' } }), 'invalid unknown_field requests[1].hints.near'],
  ['no vCPUs', one('x', { flavor: flavorOf(0) }), 'invalid bad_value requests[1].flavor.vcpus'],
  [
    'a bad extra spec',
    one('x', { flavor: flavorOf(1, 1, { 'hw:cpu_policy': 'pinned' }) }),
    'invalid bad_value requests[1].flavor.extra_specs.hw:cpu_policy',
  ],
  ['an unknown flavor', one('x', { flavor: 'constructor' }), 'not_found unknown_flavor requests[1].flavor'],
  ['an unknown image', one('x', { image: 'none' }), 'not_found unknown_image requests[1].image'],
  ['an unknown group', one('x', { group: 'none' }), 'not_found unknown_group requests[1].group'],
];
for (const [name, request, expected] of badRequests) {
  test(`schedule: a request with ${name} fails alone`, () => {
    const cloud = new Cloud({ hosts: hostsOf(1) });
    assert.equal(gist(cloud.schedule(one('a'), request, one('b'))[1].error), expected);
    assert.deepEqual(cloud.ids(), ['a', 'b']);
  });
}

test('schedule: a fault in the call itself fails all of it', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  const error = cloud.error('schedule', { requests: [one('a')], dry_run: true });
  assert.equal(gist(error), 'invalid unknown_field dry_run');
  const requests = new Array(100_001).fill(one('a'));
  assert.equal(gist(cloud.error('schedule', { requests })), 'too_large over_limit requests');
  assert.equal(gist(cloud.error('shedule', {})), 'invalid unknown_op op');
  assert.deepEqual(cloud.schedule(), []);
});

test('schedule: takes nil for absent, and any text of up to 255 bytes as an id', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  const instances = ['__proto__', 'constructor', 'x'.repeat(255), '€'.repeat(85)];
  placeAll(cloud, { instances, image: null, hints: { query: null }, flavor: { ...flavor, disk: null } });
  cloud.restart();
  assert.deepEqual(cloud.ids(), instances);
});

test('schedule: forced hosts skip the filters, but not their capacity', () => {
  const cloud = new Cloud({ hosts: [hostOf('h1'), hostOf('h2', { up: false, inventory: { VCPU: 1 } })] });
  const outcomes = cloud.schedule(
    one('a', { among: ['h2'] }),
    one('b', { force_hosts: ['H2'] }),
    one('c', { force_hosts: ['h2'] }),
    one('d', { among: [], force_hosts: [] }),
    one('e', { ignore_hosts: ['h1'] }),
  );
  assert.deepEqual(hostsIn(outcomes), ['hosts_unavailable', 'h2', 'full', 'h1', 'hosts_unavailable']);
});

const unchecked = [
  ['a hint', { hints: { different_host: ['x'] } }, 'DifferentHostFilter'],
  ['a topology', { flavor: flavorOf(1, 1024, { 'hw:numa_nodes': 1 }) }, 'NUMATopologyFilter'],
  ['a group', { group: 'g' }, 'ServerGroupAntiAffinityFilter'],
];
for (const [name, fields, filter] of unchecked) {
  test(`schedule: warns of ${name} only when its filter is off`, () => {
    const host = hostOf('h1', { numa: [{ id: 0, memory_mb: 4096, shared_cpus: '0-3' }] });
    const fleet = { hosts: [host], server_groups: [{ name: 'g' }] };
    const { warnings } = outcomeOf(new Cloud(fleet, { ...NOVA_POLICY, enabled_filters: [] }), fields);
    assert.match(warnings.join(), new RegExp(filter));
    assert.equal(outcomeOf(new Cloud(fleet), fields).warnings, undefined);
  });
}

test('schedule: a long batch that is abandoned at a pause has journalled all that it claimed', () => {
  const cloud = new Cloud({ hosts: hostsOf(50) });
  const requests = Array.from({ length: 50_000 }, (_, at) => one(`i${at}`));
  const work = cloud.engine.start('schedule', { requests });
  assert.equal(work.next().done, false);
  work.return();
  assert.ok(cloud.ids().length > 0);
  cloud.restart();
});

for (const [name, vcpus, codes] of [
  ['fits', 32, [undefined, undefined]],
  ['does not fit', 64, ['conflict', 'no_valid_host']],
]) {
  test(`schedule: an atomic dry run that ${name} answers as the real call does`, () => {
    const cloud = new Cloud({ hosts: [hostOf('h')] });
    const ask = (dry_run) => {
      const requests = ['a', 'b'].map((id) => ({ instances: [id], flavor: flavorOf(vcpus), dry_run }));
      return cloud.call('schedule', { requests, atomic: true });
    };
    const tried = cloud.unchangedBy(() => ask(true));
    assert.deepEqual(
      tried.map(({ error }) => error?.code),
      codes,
    );
    assert.deepEqual(tried, ask(false));
  });
}
