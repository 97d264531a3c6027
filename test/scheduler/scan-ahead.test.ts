import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scansFor } from '../../src/scheduler/scan-ahead.js';

test('reading ahead stops once requests have been slow to compile, but always takes the first', (t) => {
  let clockMs = 0;
  t.mock.method(performance, 'now', () => clockMs);
  const scansAt = (msEach) =>
    scansFor([...'abcd'], (request) => {
      clockMs += msEach;
      return { compiled: { scans: () => [request, 'shared'] } };
    }).join(' ');
  assert.deepEqual([1, 30, 1000].map(scansAt), ['a shared b c d', 'a shared b', 'a shared']);
});
