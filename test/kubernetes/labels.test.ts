import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isLabelKey, isLabelValue, isObjectName } from '../../src/kubernetes/labels.js';

const long = (length) => 'x'.repeat(length);

const cases = [
  {
    check: isLabelKey,
    valid: ['a', 'A_b.c-9', 'fluid.io/s-ml-logs', `${long(253)}/${long(63)}`],
    invalid: ['', '/a', 'a/', 'a/b/c', 'Fluid.io/a', 'a b', 'a-', 'é', 'a\n', long(64), `${long(254)}/a`],
  },
  { check: isLabelValue, valid: ['', '7', 'Rack_1.a', long(63)], invalid: ['-1', 'a/b', ' a', long(64)] },
  {
    check: isObjectName,
    valid: ['a', 'v1.2-x', long(253)],
    invalid: ['', '.', '..', 'A', 'a_b', 'a..b', 'a/b'],
  },
];

for (const { check, valid, invalid } of cases) {
  test(check.name, () => assert.deepEqual([...valid, ...invalid].filter(check), valid));
}
