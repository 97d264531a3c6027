// explain and capacity, held to what schedule then does.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  explain,
  fits,
  flavorOf,
  hostOf,
  numaHostOf,
  outcomeOf,
  pinnedFlavorOf,
} from '../../support/fixtures.js';
import { Cloud, gist, GPU, GPU_FLAVOR, GPU_POLICY, hostsOf } from './support.js';

test('explain: ranks as schedule does, and scores add up to each weight', () => {
  const hosts = [2048, 8192, 4096].map((MEMORY_MB, at) => hostOf(`h${at + 1}`, { inventory: { MEMORY_MB } }));
  const cloud = new Cloud({ hosts: [...hosts, hostOf('down', { up: false })] }, { ram_weight_multiplier: 2 });
  const explanation = cloud.unchangedBy(() => explain(cloud));
  assert.deepEqual([explanation.candidates, explanation.passed, explanation.reason], [4, 3, undefined]);
  const ram = explanation.hosts[1].weighers.find(({ name }) => name === 'RAMWeigher');
  assert.deepEqual(ram, { name: 'RAMWeigher', raw: 4096, normalised: 0.5, multiplier: 2, score: 1 });
  for (const { weight, weighers } of explanation.hosts) {
    assert.ok(Math.abs(weighers.reduce((sum, { score }) => sum + score, 0) - weight) < 1e-12);
  }
  const { host, weight, alternates } = cloud.boot('a', { alternates: 9 });
  assert.deepEqual(
    explanation.hosts.map((each) => each.host),
    [host, ...alternates],
  );
  assert.equal(explanation.hosts[0].weight, weight);
});

test('explain: shows five hosts unless a limit is given, and needs no ids', () => {
  const cloud = new Cloud({ hosts: hostsOf(8) });
  const shown = (limit) => cloud.call('explain', { request: { flavor: flavorOf() }, limit }).hosts.length;
  assert.deepEqual([undefined, 0, 7, 100].map(shown), [5, 0, 7, 8]);
});

test('explain: a refusal lists the nearest misses first, with all that each lacks', () => {
  const hosts = [
    hostOf('far', { inventory: { VCPU: 2 }, enabled: false }),
    hostOf('middling', { inventory: { VCPU: 2 } }),
    hostOf('near', { inventory: { VCPU: 7 } }),
  ];
  const { nearest_misses } = explain(new Cloud({ hosts }), { flavor: flavorOf(8) });
  assert.deepEqual(
    nearest_misses.map(({ host, lacks }) => [host, ...lacks.map(({ filter }) => filter)]),
    [
      ['near', 'resources:VCPU'],
      ['middling', 'resources:VCPU'],
      ['far', 'enabled', 'resources:VCPU'],
    ],
  );
  assert.match(nearest_misses[0].lacks[0].message, /7 VCPU/);
});

for (const op of ['explain', 'capacity']) {
  test(`${op}: a bad request is an error with its path`, () => {
    const cloud = new Cloud({ hosts: hostsOf(1) });
    const error = (fields) => gist(cloud.error(op, { request: { flavor: flavorOf(), ...fields } }));
    assert.equal(error({ flavor: 'none' }), 'not_found unknown_flavor request.flavor');
    assert.equal(error({ zone: 'a' }), 'invalid unknown_field request.zone');
    assert.equal(error({ instances: ['a', 'a'] }), 'invalid repeated_id request.instances[1]');
  });

  test(`${op}: warns of what goes unchecked`, () => {
    const cloud = new Cloud({ hosts: hostsOf(1) }, { enabled_filters: [] });
    const { warnings } = cloud.call(op, { request: { flavor: flavorOf(), hints: { same_host: 'a' } } });
    assert.match(warnings.join(), /SameHostFilter/);
  });
}

const machine = (name, rack, fields = {}) =>
  numaHostOf(
    name,
    [
      { shared_cpus: '0-2', dedicated_cpus: '3-5', pages: [{ size_kb: 2048, total: 768 }] },
      { shared_cpus: '6-8', dedicated_cpus: '9-11' },
    ],
    { labels: { rack }, ...fields },
  );
const FLEET = {
  hosts: [
    machine('h1', 'r1', { devices: [GPU] }),
    machine('h2', 'r1'),
    machine('h3', 'r2'),
    machine('off', 'r3', { enabled: false }),
  ],
  aggregates: [
    { name: 'east', availability_zone: 'east', hosts: ['h1', 'h2'] },
    { name: 'ssd', hosts: ['h2', 'h3'] },
  ],
  server_groups: [
    { name: 'apart' },
    { name: 'pairs', rules: { max_server_per_host: 2 } },
    { name: 'racks', scope: 'rack' },
    { name: 'together', policy: 'affinity' },
    { name: 'one-rack', policy: 'affinity', scope: 'rack' },
    { name: 'soft', policy: 'soft-anti-affinity' },
  ],
};

const counts = [
  ['plain guests', { flavor: flavorOf(2) }, 9],
  ['a zone', { availability_zone: 'east' }, 12],
  ['named hosts', { among: ['h1', 'h3'], ignore_hosts: ['h3'] }, 6],
  ['pins that leave a CPU over on each node', { flavor: pinnedFlavorOf(2) }, 6],
  ['huge pages', { flavor: flavorOf(1, 1024, { 'hw:mem_page_size': '2MB' }) }, 3],
  ['devices', { flavor: GPU_FLAVOR }, 1],
  ['anti-affinity', { group: 'apart' }, 3],
  ['two members a host', { group: 'pairs' }, 6],
  ['anti-affinity by rack', { group: 'racks' }, 2],
  ['affinity', { group: 'together' }, 6],
  ['affinity by rack', { group: 'one-rack' }, 12],
  ['a soft group', { group: 'soft' }, 18],
];
for (const [name, fields, expected] of counts) {
  test(`capacity: counts down to the first refusal, for ${name}`, () => {
    const cloud = new Cloud(FLEET, GPU_POLICY);
    cloud.unchangedBy(() => fits(cloud, fields));
    for (let left = expected; left >= 0; left--) {
      assert.equal(fits(cloud, fields), left);
      assert.equal(outcomeOf(cloud, fields).error?.code, left === 0 ? 'no_valid_host' : undefined);
    }
  });
}

test('capacity: breaks down by zone and aggregate, each as if it were used alone', () => {
  const cloud = new Cloud(FLEET);
  const ask = (group) => {
    const { fits, zones, aggregates } = cloud.call('capacity', { request: { flavor: flavorOf(), group } });
    return [fits, ...[zones, aggregates].map((all) => all.map((each) => `${each.name} ${each.fits}`).join())];
  };
  assert.deepEqual(ask(), [18, 'east 12,nova 6', 'east 12,ssd 12']);
  assert.deepEqual(ask('racks'), [2, 'east 1,nova 1', 'east 1,ssd 2']);
});
