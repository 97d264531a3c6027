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
