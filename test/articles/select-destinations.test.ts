// Pike's select_destinations: candidates from Placement, filters, normalised weights, claims and rollback.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  engineOf,
  explain,
  fits,
  flavorOf,
  hostOf,
  listed,
  place,
  placeAll,
  refusalOf,
} from '../support/fixtures.js';
import { policyOf } from './support.js';

const PIKE = `
[scheduler]
driver = filter_scheduler

[filter_scheduler]
enabled_filters = RetryFilter,AvailabilityZoneFilter,ComputeFilter,ComputeCapabilitiesFilter,ImagePropertiesFilter,ServerGroupAntiAffinityFilter,ServerGroupAffinityFilter
weight_classes = nova.scheduler.weights.all_weighers
`;
const pike = await policyOf(PIKE);

const NODE = 'domain-c7.cdb6f267-8fd1-462c-a51e-77c648762cb0';
const cluster = hostOf(NODE, {
  service: '172-18-211-194',
  uuid: 'ccafbbcb-b44f-4c19-b71d-f098ec0f78c5',
  hypervisor_type: 'VMware vCenter Server',
  inventory: {
    VCPU: { total: 64, allocation_ratio: 16 },
    MEMORY_MB: { total: 245_791, reserved: 515, allocation_ratio: 1.5 },
    DISK_GB: 199,
  },
});

test("a provider's summary, and a claim of 1 vCPU and 1 GiB against it", () => {
  const engine = engineOf({ hosts: [cluster] }, pike);
  place(engine, { flavor: flavorOf(13, 23_552) });
  const summary = () => listed(engine, 'hosts', NODE).use.resources;
  assert.deepEqual(
    [summary().VCPU, summary().MEMORY_MB],
    [
      { used: 13, capacity: 1024 },
      { used: 23_552, capacity: 367_914 },
    ],
  );
  assert.equal(fits(engine), 336);

  const placement = place(engine, { instances: ['vm'] });
  assert.deepEqual(placement, {
    instance: 'vm',
    host: NODE,
    weight: 0,
    resources: { VCPU: 1, MEMORY_MB: 1024 },
  });
  assert.deepEqual([summary().VCPU.used, summary().MEMORY_MB.used], [14, 24_576]);
});

test('hosts are ignored, forced and asked for by service or by node', () => {
  const engine = engineOf(
    { hosts: [hostOf('aaaa', { inventory: { VCPU: 4096 } }), cluster] },
    { ...pike, weight_classes: ['CPUWeigher'] },
  );
  assert.equal(place(engine).host, 'aaaa');
  const { service } = cluster;
  for (const request of [
    { ignore_hosts: ['aaaa'] },
    { force_hosts: [service] },
    { force_nodes: [NODE] },
    { destination: { host: service, node: NODE } },
  ]) {
    assert.equal(place(engine, request).host, NODE);
  }
});

test('each filter narrows what the last one left, and says by how much', () => {
  const qemu = { hypervisor_type: 'QEMU' };
  const hosts = [
    hostOf('small', { inventory: { MEMORY_MB: 512 } }),
    hostOf('down', { ...qemu, up: false }),
    cluster,
    hostOf('unlisted', qemu),
  ];
  const request = {
    flavor: flavorOf(1, 1024, { 'capabilities:hypervisor_type': 'QEMU' }),
    image: { properties: { hw_architecture: 'x86_64' } },
  };
  const { code, filters } = refusalOf(engineOf({ hosts }, pike), request);
  assert.equal(code, 'no_valid_host');
  assert.deepEqual(
    filters.filter(({ start, end }) => end < start),
    [
      { name: 'resources:MEMORY_MB', start: 4, end: 3 },
      { name: 'ComputeFilter', start: 3, end: 2 },
      { name: 'ComputeCapabilitiesFilter', start: 2, end: 1 },
      { name: 'ImagePropertiesFilter', start: 1, end: 0 },
    ],
  );
});

const graded = [2048, 8192, 4096].map((MEMORY_MB) =>
  hostOf(`ram-${MEMORY_MB}`, { inventory: { MEMORY_MB } }),
);

test('weights are normalised, multiplied, summed and sorted', async () => {
  const { hosts } = explain(
    engineOf({ hosts: graded }, await policyOf(`${PIKE}ram_weight_multiplier = 4.0`)),
  );
  assert.deepEqual(
    hosts.map(({ host, weight }) => [host, weight]),
    [
      ['ram-8192', 6],
      ['ram-4096', 4],
      ['ram-2048', 3],
    ],
  );
});

test('host_subset_size draws among the best, and the rest keep their order', async () => {
  const policy = await policyOf(`${PIKE}host_subset_size = 2`);
  const drawn = [0, 0.99].map((chance) => {
    const { host, alternates } = place(engineOf({ hosts: graded }, policy, { random: () => chance }), {
      alternates: 2,
    });
    return [host, ...alternates];
  });
  assert.deepEqual(drawn, [
    ['ram-8192', 'ram-4096', 'ram-2048'],
    ['ram-4096', 'ram-8192', 'ram-2048'],
  ]);
});

test('each instance consumes its host before the next is weighed, and answers keep their order', () => {
  const engine = engineOf({ hosts: graded }, { ...pike, weight_classes: ['RAMWeigher'] });
  const placements = placeAll(engine, { instances: ['c', 'a', 'b'], flavor: flavorOf(1, 3000) });
  assert.deepEqual(
    placements.map(({ instance, host }) => [instance, host]),
    [
      ['c', 'ram-8192'],
      ['a', 'ram-8192'],
      ['b', 'ram-4096'],
    ],
  );
});

test("with too few hosts, the earlier instances' claims and memberships are undone", () => {
  const engine = engineOf({ hosts: graded, server_groups: [{ name: 'g', policy: 'anti-affinity' }] }, pike);
  assert.match(
    refusalOf(engine, { instances: ['a', 'b', 'c', 'd'], group: 'g' }).message,
    /^no valid host for instance 4 of 4/,
  );
  assert.deepEqual(engine.call('allocations', {}).allocations, []);
  assert.equal(
    new Set(placeAll(engine, { instances: ['a', 'b', 'c'], group: 'g' }).map(({ host }) => host)).size,
    3,
  );
});

test("a retry keeps off the hosts already tried, which was RetryFilter's job", () => {
  const engine = engineOf({ hosts: graded }, pike);
  const first = place(engine, { instances: ['vm'] });
  const retries = [1, 2].map((attempt) => engine.call('retry', { instance: 'vm', attempt }).placement);
  assert.deepEqual(
    [first, ...retries].map(({ host }) => host),
    ['ram-8192', 'ram-4096', 'ram-2048'],
  );
});
