import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Engine } from '../../src/engine/index.js';

const instances = Array.from({ length: 10_000 }, (_, at) => `vm-${at}`);
const asking = (...counts) => ({
  requests: counts.map((alternates) => ({ instances, flavor: 'none', alternates })),
});

test('a batch whose reply would be too large is refused whole, and a bad request still fails alone', () => {
  const codes = (args) => new Engine().call('schedule', args).map(({ error }) => error.code);
  assert.deepEqual(codes(asking(99, 99)), ['not_found', 'not_found']);
  assert.throws(() => codes(asking(99, 100)), { code: 'too_large', message: /2010000 hosts/ });
  assert.deepEqual(codes({ requests: [null, ...asking(1e9).requests] }), ['invalid', 'invalid']);
});

test('a batch may have only so many instances, and an atomic one fewer', () => {
  const schedule = (requests, atomic) => () =>
    new Engine().call('schedule', { ...asking(...Array(requests).fill(0)), atomic });
  assert.doesNotThrow(schedule(25, false));
  assert.throws(schedule(26, false), { code: 'too_large', message: /260000 instances/ });
  assert.doesNotThrow(schedule(10, true));
  assert.throws(schedule(11, true), { code: 'too_large', message: /110000 instances/ });
});

const names = (length) => Array.from({ length }, (_, at) => `${at}`);
const about = (fields) => ['explain', { request: { flavor: { vcpus: 1, ram: 1 }, ...fields } }];
const oversized = [
  ['request.among', ...about({ among: names(100_001) })],
  ['request.hints.different_host', ...about({ hints: { different_host: names(100_001) } })],
  [
    'request.tolerations',
    ...about({ tolerations: names(10_000).map((key) => ({ key, operator: 'Exists' })) }),
  ],
  ['names', 'list', { kind: 'hosts', names: names(100_001) }],
  ['instances', 'allocations', { instances: names(100_001) }],
  ['instances', 'release', { instances: Array(500_001).fill('a') }],
];

for (const [path, op, args] of oversized) {
  test(`${op} refuses ${path} past its limit`, () =>
    assert.throws(
      () => new Engine().call(op, args),
      ({ body }) => body.code === 'too_large' && body.path === path,
    ));
}
