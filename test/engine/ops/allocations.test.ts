import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flavorOf, hostOf, placeAll } from '../../support/fixtures.js';
import { Cloud, gist, hostsOf, START_MS } from './support.js';

function populated() {
  const cloud = new Cloud({
    hosts: hostsOf(3),
    flavors: [{ name: 'small', ...flavorOf() }],
    images: [{ name: 'linux' }],
    server_groups: [{ name: 'web' }],
  });
  const tags = { project: 'p1', owner: 'me', group: 'web', availability_zone: 'nova' };
  cloud.boot('d', { among: ['h1'], flavor: 'small', image: 'linux', hold_ms: 500, ...tags });
  cloud.boot('c', { among: ['h1'], project: 'p1' });
  cloud.boot('b', { among: ['h2'], group: 'web' });
  cloud.boot('a', { among: ['h3'], owner: 'me' });
  cloud.call('move', { instance: 'b', kind: 'migrate', among: ['h3'] });
  return cloud;
}

const queries = [
  [{}, 'cdba'],
  [{ host: 'h2' }, 'b'],
  [{ host: 'h3' }, 'ab'],
  [{ instances: ['a', 'nobody', 'd'] }, 'da'],
  [{ project: 'p1' }, 'cd'],
  [{ project: 'none' }, ''],
  [{ group: 'web' }, 'db'],
  [{ owner: 'me' }, 'da'],
  [{ state: 'held' }, 'd'],
  [{ state: 'moving' }, 'b'],
  [{ state: 'active', owner: 'me' }, 'a'],
];
for (const [query, expected] of queries) {
  test(`allocations: ${JSON.stringify(query)}, whole and a page at a time`, () => {
    const cloud = populated();
    assert.equal(cloud.ids(query).join(''), expected);
    let paged = '';
    let after;
    do {
      const { allocations, next } = cloud.call('allocations', { ...query, limit: 1, after });
      assert.ok(allocations.length <= 1);
      paged += allocations[0]?.instance ?? '';
      after = next;
    } while (after);
    assert.equal(paged, expected);
  });
}

test('allocations: gives all that a control plane needs to reconcile', () => {
  assert.deepEqual(populated().allocation('d'), {
    instance: 'd',
    host: 'h1',
    weight: 0,
    resources: { VCPU: 1, MEMORY_MB: 1024 },
    among: ['h1'],
    state: 'held',
    expires_at: START_MS + 500,
    revision: 2,
    flavor: { name: 'small', vcpus: 1, ram: 1024 },
    image: { name: 'linux' },
    project: 'p1',
    owner: 'me',
    availability_zone: 'nova',
    group: 'web',
  });
});

test('allocations: a cursor outlives its guest and a restart', () => {
  const cloud = populated();
  const { next } = cloud.call('allocations', { limit: 1 });
  cloud.call('release', { instances: ['c'] });
  cloud.restart();
  assert.deepEqual(cloud.ids({ after: next }), [...'dba']);
});

test('allocations: a search that finds nothing for long ends its page early, and loses nothing', () => {
  const cloud = new Cloud({ hosts: hostsOf(12, { inventory: { VCPU: 1e6, MEMORY_MB: 1e9 } }) });
  for (let host = 1; host <= 11; host++) {
    const instances = Array.from({ length: 10_000 }, (_, at) => `${host}-${at}`);
    placeAll(cloud, { instances, among: [`h${host}`] });
  }
  cloud.boot('needle', { among: ['h12'], owner: 'me' });
  const { allocations, next } = cloud.call('allocations', { owner: 'me' });
  assert.deepEqual(allocations, []);
  assert.deepEqual(cloud.ids({ owner: 'me', after: next }), ['needle']);
});

test('allocations: an unknown host or cursor is an error', () => {
  const cloud = populated();
  assert.equal(gist(cloud.error('allocations', { host: 'nobody' })), 'not_found unknown_host host');
  assert.equal(gist(cloud.error('allocations', { after: 'c' })), 'invalid bad_value after');
});

test('allocations: writing to a result cannot change a claim', () => {
  const cloud = populated();
  cloud.unchangedBy(() => {
    for (const { flavor, resources } of cloud.call('allocations', {}).allocations) {
      Reflect.set(flavor, 'vcpus', 9);
      Reflect.set(resources, 'VCPU', 9);
    }
  });
});

test('allocations: show all that steers or charges a guest, as a copy', () => {
  const term = { matchExpressions: [{ key: 'rack', operator: 'Exists' }] };
  const stated = {
    boot_from_volume: true,
    hints: { different_host: ['b'] },
    among: ['h'],
    force_hosts: ['h'],
    force_nodes: ['h'],
    ignore_hosts: ['other'],
    destination: { node: 'h' },
    node_selector: { rack: 'r1' },
    affinity: {
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } },
    },
    tolerations: [{ key: 'gpu', operator: 'Exists' }],
    datasets: [{ name: 'logs' }],
  };
  const cloud = new Cloud({ hosts: [hostOf('h', { labels: { rack: 'r1' } })], datasets: [{ name: 'logs' }] });
  cloud.boot('a', stated);
  cloud.allocation('a').among.push('changed');
  cloud.restart();
  const shown = cloud.allocation('a');
  assert.deepEqual(Object.fromEntries(Object.keys(stated).map((field) => [field, shown[field]])), stated);
});
