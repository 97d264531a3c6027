import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flavorOf, hostOf, listed, numaHostOf, pinnedFlavorOf } from '../../support/fixtures.js';
import { Cloud, gist, GPU, GPU_POLICY, hostsOf } from './support.js';

const FLEET = {
  hosts: ['c', 'a', 'b'].map((name, at) => hostOf(name, { labels: { rack: at % 2, os: 'linux' } })),
  aggregates: [
    { name: 'ssd', hosts: ['a', 'b'], metadata: { disk: 'ssd' } },
    { name: 'east', availability_zone: 'east', hosts: ['a'] },
    { name: 'empty', availability_zone: 'west' },
  ],
  flavors: [
    { name: 'small', ...flavorOf() },
    { name: 'pinned', ...pinnedFlavorOf() },
    { name: 'odd', ...flavorOf(3, 1024, { 'hw:numa_nodes': 2 }) },
  ],
  images: [{ name: 'linux', properties: { os_type: 'linux' } }, { name: 'bare' }],
  server_groups: [{ name: 'web' }, { name: 'db' }],
  datasets: [
    { name: 'logs', namespace: 'ml', cached_on: ['gone'] },
    { name: 'mail', cached_on: ['a'] },
  ],
};
const namesIn = ({ items }) => items.map(({ name }) => name);

const queries = [
  [{ kind: 'hosts' }, ['c', 'a', 'b']],
  [{ kind: 'hosts', names: ['b', 'nobody', 'c', 'b'] }, ['c', 'b']],
  [{ kind: 'hosts', names: [] }, []],
  [{ kind: 'hosts', selector: { rack: 0, os: 'linux' } }, ['c', 'b']],
  [{ kind: 'hosts', selector: { rack: '1' }, names: ['a', 'b'] }, ['a']],
  [{ kind: 'hosts', selector: { constructor: 'x' } }, []],
  [{ kind: 'aggregates' }, ['east', 'empty', 'ssd']],
  [{ kind: 'aggregates', selector: { disk: 'ssd' } }, ['ssd']],
  [{ kind: 'zones' }, ['east', 'nova', 'west']],
  [{ kind: 'zones', names: ['west', 'north'] }, ['west']],
  [{ kind: 'flavors', selector: { 'hw:cpu_policy': 'dedicated' } }, ['pinned']],
  [{ kind: 'images', selector: { os_type: 'linux' } }, ['linux']],
  [{ kind: 'server_groups' }, ['db', 'web']],
  [{ kind: 'datasets', names: ['ml/logs', 'mail', 'logs'] }, ['mail', 'logs']],
];
for (const [query, expected] of queries) {
  test(`list: ${JSON.stringify(query)}, whole and a page at a time`, () => {
    const cloud = new Cloud(FLEET);
    assert.deepEqual(namesIn(cloud.call('list', query)), expected);
    const pages = [cloud.call('list', { ...query, limit: 1 })];
    while (pages.at(-1).next)
      pages.push(cloud.call('list', { ...query, limit: 1, after: pages.at(-1).next }));
    assert.deepEqual(pages.flatMap(namesIn), expected);
    assert.equal(pages.length, Math.max(1, expected.length));
  });
}

test('list: a page has 1,000 items unless a limit is given', () => {
  const { items, next } = new Cloud({ hosts: hostsOf(1001) }).call('list', { kind: 'hosts' });
  assert.equal(items.length, 1000);
  assert.ok(next);
});

test('list: a cursor outlives its host, the reuse of its row and a restart', () => {
  const cloud = new Cloud({ hosts: hostsOf(4) });
  const { next } = cloud.call('list', { kind: 'hosts', limit: 2 });
  cloud.call('remove', { hosts: ['h1', 'h2'] });
  cloud.call('apply', { fleet: { hosts: [hostOf('new')] } });
  cloud.restart();
  assert.deepEqual(namesIn(cloud.call('list', { kind: 'hosts', after: next })), ['h3', 'h4', 'new']);
});

const refusals = [
  [{ kind: 'host' }, 'invalid bad_value kind'],
  [{}, 'invalid missing_field kind'],
  [{ kind: 'hosts', after: 'h1' }, 'invalid bad_value after'],
  [{ kind: 'hosts', limit: 0 }, 'invalid bad_value limit'],
  [{ kind: 'zones', selector: { a: 'b' } }, 'invalid bad_value selector'],
];
for (const [query, expected] of refusals) {
  test(`list: refuses ${JSON.stringify(query)}`, () => {
    assert.equal(gist(new Cloud(FLEET).error('list', query)), expected);
  });
}

test('list: a host shows its use down to pins, pages and devices', () => {
  const nodes = [{ dedicated_cpus: '0-1', pages: [{ size_kb: 2048, total: 1024 }] }];
  const inventory = { VCPU: { total: 5, reserved: 1, allocation_ratio: 1.5 } };
  const host = numaHostOf('h1', nodes, { inventory, devices: [GPU], stats: { io_workload: 2 } });
  const cloud = new Cloud({ hosts: [host] }, GPU_POLICY);
  const flavor = pinnedFlavorOf(2, { 'hw:mem_page_size': '2MB', 'pci_passthrough:alias': 'gpu:1' });
  cloud.boot('a', { flavor, hold_ms: 1000 });
  const pages = [
    { size_kb: 4, used: 0 },
    { size_kb: 2048, used: 512 },
  ];
  assert.deepEqual(cloud.host('h1').use, {
    instances: 1,
    builds_in_flight: 3,
    resources: {
      VCPU: { capacity: 6, used: 0 },
      PCPU: { capacity: 2, used: 2 },
      MEMORY_MB: { capacity: 262_144, used: 1024 },
      DISK_GB: { capacity: 2000, used: 0 },
    },
    numa: [{ id: 0, memory_mb: 1024, shared_vcpus: 0, pinned_cpus: '0-1', pages }],
    devices: [GPU.address],
  });
});

test('list: aggregates, zones and groups sum their hosts', () => {
  const cloud = new Cloud(FLEET);
  cloud.boot('x', { among: ['b'], group: 'web' });
  cloud.boot('y', { among: ['c'], group: 'web' });
  const brief = ({ use }) => [use.hosts, use.instances, use.resources.VCPU];
  assert.deepEqual(brief(listed(cloud, 'aggregates', 'ssd')), [2, 1, { capacity: 128, used: 1 }]);
  assert.deepEqual(brief(listed(cloud, 'zones', 'nova')), [2, 2, { capacity: 128, used: 2 }]);
  assert.deepEqual(listed(cloud, 'zones', 'east').hosts, ['a']);
  assert.deepEqual(listed(cloud, 'server_groups', 'web').use, { instances: 2, hosts: ['c', 'b'] });
  assert.deepEqual(cloud.host('a').aggregates.toSorted(), ['east', 'ssd']);
});

test('list: flags a flavor that cannot be used alone, and a cache on an unknown host', () => {
  const cloud = new Cloud(FLEET);
  const flags = (kind) => cloud.call('list', { kind }).items.map((item) => item.flags);
  assert.deepEqual(flags('flavors'), [['invalid'], [], []]);
  assert.deepEqual(flags('datasets'), [[], ['unknown_host']]);
});
