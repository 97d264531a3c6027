import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fits, hostOf, refusalOf } from '../../support/fixtures.js';
import { Cloud, gist, GPU, hostsOf } from './support.js';

const TIMEOUT_MS = 60_000;

function beat(cloud, report = {}) {
  assert.deepEqual(cloud.call('heartbeat', { hosts: [{ name: 'h1', ...report }] }), [{}]);
  return cloud.host('h1');
}

test('heartbeat: only a host that has sent one goes down when silent, and the next brings it back', () => {
  const cloud = new Cloud({ hosts: hostsOf(2) });
  beat(cloud);
  cloud.unchangedBy(() => cloud.pass(TIMEOUT_MS - 1));
  cloud.pass(1);
  cloud.restart();
  assert.deepEqual([cloud.host('h1').flags, cloud.host('h2').flags], [['down'], []]);
  assert.equal(refusalOf(cloud, { among: ['h1'] }).reason, 'hosts_unavailable');
  cloud.unchangedBy(() => cloud.pass(TIMEOUT_MS));
  assert.deepEqual(beat(cloud).flags, []);
});

const steady = {
  'nothing but a name': {},
  'a whole description': {
    inventory: { VCPU: { total: 8 } },
    traits: ['HW_CPU_X86_AVX', 'CUSTOM_A'],
    numa: [{ id: 0, memory_mb: 1024, shared_cpus: '0-7' }],
    devices: [GPU],
    cpu_info: { vendor: 'Intel' },
    stats: { io_workload: '1', uptime: 5 },
    metrics: { load: 0.5 },
  },
  'a metric of minus zero': { metrics: { load: -0 } },
};
for (const [name, report] of Object.entries(steady)) {
  test(`heartbeat: repeating ${name} writes nothing, and still counts`, () => {
    const cloud = new Cloud({ hosts: hostsOf(1) });
    beat(cloud, report);
    cloud.unchangedBy(() => {
      for (let beats = 0; beats < 3; beats++) {
        cloud.pass(TIMEOUT_MS - 1);
        beat(cloud, report);
      }
    });
  });
}

test('heartbeat: a restart gives every host one whole timeout', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  beat(cloud);
  cloud.nowMs += 10 * TIMEOUT_MS;
  cloud.restart();
  cloud.unchangedBy(() => cloud.pass(TIMEOUT_MS - 1));
  cloud.pass(1);
  assert.equal(cloud.host('h1').up, false);
});

test('heartbeat: never undoes what the operator set', () => {
  const set = { enabled: false, forced_down: true, labels: { rack: 'r1' }, traits: ['CUSTOM_GOLD'] };
  const inventory = { VCPU: { total: 8, reserved: 2, allocation_ratio: 4 } };
  const cloud = new Cloud({ hosts: hostsOf(1, { ...set, inventory }) });
  const host = beat(cloud, { inventory: { VCPU: { total: 16 } }, traits: ['HW_CPU_X86_AVX'] });
  assert.deepEqual([host.flags, host.labels], [['disabled', 'down'], set.labels]);
  assert.deepEqual(host.traits, ['CUSTOM_GOLD', 'HW_CPU_X86_AVX']);
  assert.deepEqual(host.use.resources.VCPU, { capacity: 56, used: 0 });
  assert.deepEqual(beat(cloud, { traits: [] }).traits, ['CUSTOM_GOLD']);
});

test("heartbeat: a dip below the operator's reserve offers nothing, and does not erase the reserve", () => {
  const cloud = new Cloud({
    hosts: hostsOf(1, { inventory: { MEMORY_MB: { total: 8192, reserved: 2048 } } }),
  });
  beat(cloud, { inventory: { MEMORY_MB: { total: 0 } } });
  assert.equal(fits(cloud), 0);
  cloud.pass(TIMEOUT_MS);
  cloud.restart();
  assert.equal(beat(cloud, { inventory: { MEMORY_MB: { total: 8192 } } }).inventory.MEMORY_MB.reserved, 2048);
});

test('heartbeat: a host may shrink under its guests', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  cloud.boot('a');
  assert.deepEqual(beat(cloud, { inventory: { MEMORY_MB: { total: 512 } } }).flags, ['overfilled']);
});

test('heartbeat: a host may lose the node that a device is on', () => {
  const hosts = hostsOf(1, { numa: [{ id: 0 }, { id: 1 }], devices: [{ ...GPU, numa_node: 1 }] });
  const cloud = new Cloud({ hosts });
  assert.deepEqual(beat(cloud, { numa: [{ id: 0 }] }).numa, [{ id: 0 }]);
  cloud.pass(TIMEOUT_MS);
  cloud.restart();
});

test('heartbeat: a bad report fails alone', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  const hosts = [
    { name: 'nobody' },
    { name: 'h1', enabled: true },
    { name: 'h1', host_ip: 'x' },
    { name: 'h1' },
  ];
  assert.deepEqual(
    cloud.call('heartbeat', { hosts }).map(({ error }) => error && gist(error)),
    [
      'not_found unknown_host hosts[0].name',
      'invalid unknown_field hosts[1].enabled',
      'invalid bad_value hosts[2].host_ip',
      undefined,
    ],
  );
});

test('heartbeat: applying a silent host again does not bring it back', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  beat(cloud);
  cloud.pass(TIMEOUT_MS);
  cloud.unchangedBy(() => cloud.call('apply', { fleet: { hosts: hostsOf(1) } }));
  assert.equal(cloud.patchHost('h1', { up: true }).up, true);
  cloud.pass(TIMEOUT_MS);
  assert.equal(cloud.host('h1').up, false);
});

test('heartbeat: none is expected of a host that was removed and added again', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  beat(cloud);
  cloud.call('remove', { hosts: ['h1'] });
  cloud.call('apply', { fleet: { hosts: [hostOf('h1')] } });
  cloud.unchangedBy(() => cloud.pass(TIMEOUT_MS));
});

test('heartbeat: a report with an inventory registers its host if asked to, and the host then takes guests', () => {
  const cloud = new Cloud();
  const report = { name: 'new', inventory: { VCPU: { total: 8 }, MEMORY_MB: { total: 4096 } } };
  const send = (host, register) => cloud.call('heartbeat', { hosts: [host], register })[0].error;
  assert.equal(cloud.unchangedBy(() => send(report)).reason, 'unknown_host');
  assert.match(cloud.unchangedBy(() => send({ name: 'new' }, true)).message, /a report with an inventory/);
  assert.equal(send(report, true), undefined);
  cloud.unchangedBy(() => send(report, true));
  assert.equal(cloud.boot('a').host, 'new');
  cloud.pass(60_000);
  assert.equal(cloud.host('new').up, false);
});

test("heartbeat: a service's name registers no second host", () => {
  const cloud = new Cloud({ hosts: [{ name: 'h1.example', service: 'h1' }] });
  cloud.call('heartbeat', { hosts: [{ name: 'h1', inventory: { VCPU: { total: 8 } } }], register: true });
  assert.deepEqual(
    cloud.state().hosts.map(({ name, inventory }) => [name, inventory.VCPU.total]),
    [['h1.example', 8]],
  );
});

test("heartbeat: a report takes neither another host's UUID nor the fleet's room for names", () => {
  const uuid = '7d0e7a52-6a1f-4d0b-9c55-0b1f6e1f3a11';
  const cloud = new Cloud({ hosts: [hostOf('h1'), hostOf('h2', { uuid })] });
  const names = (length) => Array.from({ length }, (_, at) => `CUSTOM_${at}`);
  const reports = [
    { uuid: uuid.toUpperCase() },
    { inventory: Object.fromEntries(names(128).map((name) => [name, { total: 1 }])) },
    { traits: names(2049) },
  ];
  const hosts = reports.map((report) => ({ name: 'h1', ...report }));
  assert.deepEqual(
    cloud.unchangedBy(() => cloud.call('heartbeat', { hosts })).map(({ error }) => error.code),
    ['conflict', 'too_large', 'too_large'],
  );
  cloud.call('remove', { hosts: ['h2'] });
  assert.equal(beat(cloud, { uuid }).uuid, uuid);
});
