import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { ValueMap } from '../../src/model/value-map.js';

test('a value map does what a Map keyed by JSON does', () => {
  const { key } = fc.letrec((tie) => ({
    key: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('a', 'b', '1', 1, true, null),
      fc.array(tie('key'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('a', 'b', '1'), tie('key'), { maxKeys: 2 }),
    ),
  }));
  const [map, plain] = [new ValueMap(), new Map()];
  for (const [at, each] of fc.sample(key, { seed: 1, numRuns: 4000 }).entries()) {
    const json = JSON.stringify(each);
    assert.equal(map.get(each), plain.get(json), json);
    if (!plain.has(json)) plain.set(json, map.add(each, at));
  }
  assert.equal(map.size, plain.size);
  map.clear();
  assert.deepEqual([map.size, map.get('a')], [0, undefined]);
});
