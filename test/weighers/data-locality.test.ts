import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, explain, flavorOf, hostOf, place, refusalOf } from '../support/fixtures.js';

const at = (name, rack, zone, region) =>
  hostOf(name, {
    labels: { rack, 'topology.kubernetes.io/zone': zone, 'topology.kubernetes.io/region': region },
  });
const hosts = [
  at('far', 'r4', 'z3', 'west'),
  at('region', 'r3', 'z2', 'east'),
  at('zone', 'r2', 'z1', 'east'),
  at('rack', 'r1', 'z1', 'east'),
  at('cache', 'r1', 'z1', 'east'),
];
const datasets = [
  { name: 'logs', cached_on: ['cache'] },
  { name: 'maps', cached_on: ['far'] },
  { name: 'cold' },
];
const using = (...names) => ({ datasets: names.map((name) => ({ name })) });

function locality(engine, request) {
  const raw = (weighers) => weighers.find(({ name }) => name === 'DataLocalityWeigher')?.raw ?? 0;
  return Object.fromEntries(
    explain(engine, request).hosts.map(({ host, weighers }) => [host, raw(weighers)]),
  );
}

const cases = [
  [
    'each tier that a host shares with a cache adds its weight',
    using('logs'),
    {},
    { cache: 240, rack: 140, zone: 70, region: 20, far: 0 },
  ],
  ['datasets add up', using('logs', 'maps'), {}, { cache: 240, rack: 140, zone: 70, region: 20, far: 240 }],
  [
    'a dataset named twice counts once',
    using('maps', 'maps'),
    {},
    { cache: 0, rack: 0, zone: 0, region: 0, far: 240 },
  ],
  [
    'a dataset with no cache draws nowhere',
    using('cold'),
    {},
    { cache: 0, rack: 0, zone: 0, region: 0, far: 0 },
  ],
  [
    'a guest with no dataset prefers hosts with no cache',
    {},
    {},
    { cache: 0, rack: 100, zone: 100, region: 100, far: 0 },
  ],
  [
    'tiers can be configured',
    using('logs'),
    {
      locality_tiers: [
        { key: 'rack', weight: 7 },
        { key: 'constructor', weight: 1 },
      ],
    },
    { cache: 7, rack: 7, zone: 0, region: 0, far: 0 },
  ],
];
for (const [name, request, policy, expected] of cases) {
  test(`data locality: ${name}`, () =>
    assert.deepEqual(locality(engineOf({ hosts, datasets }, policy), request), expected));
}

test('as hosts fill, a guest goes tier by tier further from its cache', () => {
  const engine = engineOf({ hosts, datasets });
  const chosen = hosts.map(() => place(engine, { flavor: flavorOf(64), ...using('logs') }).host);
  assert.deepEqual(chosen, ['cache', 'rack', 'zone', 'region', 'far']);
});

test('guests follow a cache that moves, and a cache host that changes rack', () => {
  const engine = engineOf({ hosts, datasets });
  assert.equal(place(engine, using('logs')).host, 'cache');
  engine.call('patch', { kind: 'datasets', name: 'logs', cached_on: ['zone'] });
  assert.equal(place(engine, using('logs')).host, 'zone');
  engine.call('patch', { kind: 'hosts', name: 'zone', labels: { rack: 'r3' } });
  assert.equal(locality(engine, using('logs')).region, 90);
});

test('an unknown dataset is not found, and is named', () => {
  const { code, path, message } = refusalOf(engineOf({ hosts, datasets }), {
    datasets: [{ name: 'logs' }, { name: 'logs', namespace: 'ml' }],
  });
  assert.deepEqual(
    [code, path, message],
    ['not_found', 'requests[0].datasets[1]', 'there is no dataset "ml/logs"'],
  );
});

test('a fleet with no datasets weighs exactly as if there were no such weigher', () => {
  const uneven = Array.from({ length: 60 }, (_, n) =>
    hostOf(`h${n}`, { inventory: { VCPU: 16 + ((n * 7) % 23), MEMORY_MB: 32_768 + 1024 * ((n * 5) % 17) } }),
  );
  const decisions = (policy) => {
    const engine = engineOf({ hosts: uneven }, policy);
    return Array.from({ length: 200 }, (_, n) =>
      place(engine, { instances: [`vm-${n}`], flavor: flavorOf(1 + (n % 4), 512 << (n % 3)) }),
    );
  };
  assert.deepEqual(decisions({}), decisions({ data_locality_weight_multiplier: 0 }));
});

test('on 5,000 hosts, every request reaches its one cache while it has room, though it is the fullest', () => {
  const fleet = Array.from({ length: 5000 }, (_, n) =>
    at(`h${n}`, `r${Math.floor(n / 40)}`, `z${Math.floor(n / 1000)}`, `g${Math.floor(n / 3000)}`),
  );
  const caches = Array.from({ length: 40 }, (_, n) => ({ name: `d${n}`, row: 123 * n + 61 }));
  const engine = engineOf({
    hosts: fleet,
    datasets: caches.map(({ name, row }) => ({ name, cached_on: [`h${row}`] })),
  });
  for (const { row } of caches)
    place(engine, {
      flavor: { ...flavorOf(61, 259_072), disk: 2000 },
      force_hosts: [`h${row}`],
      hold_ms: 600_000,
    });

  for (const { name, row } of caches) {
    const chosen = [1, 2, 3, 4].map(() => place(engine, using(name)).host);
    const firstOfRack = row - (row % 40);
    assert.deepEqual(
      chosen,
      [row, row, row, firstOfRack === row ? row + 1 : firstOfRack].map((n) => `h${n}`),
    );
  }
});
