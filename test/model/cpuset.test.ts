import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { formatCpuset, parseCpuset } from '../../src/model/cpuset.js';
import { errorOf } from '../support/fixtures.js';

const sets = [
  ['ranges, exclusions and single CPUs', '1-4,^3,6', [1, 2, 4, 6]],
  ['a number', 7, [7]],
  ['nothing', '', []],
  ['spaces and empty parts', ' 2 - 3 ,, ^ 2, 10,', [3, 10]],
  ['any order, with repeats', '10,9,2,2-3', [2, 3, 9, 10]],
  ['an exclusion that comes first', '^1,0-2', [0, 2]],
  ['an excluded range', '0-5,^1-4', [0, 5]],
  ['the highest CPU', '8191', [8191]],
];
for (const [name, text, cpus] of sets) {
  test(`a cpuset of ${name}`, () => assert.deepEqual(parseCpuset(text, 'set'), cpus));
}

const faults = [
  ['runs backwards', '9-4', 'invalid', /the range "9-4" runs backwards/],
  ['has two dashes', '2--5', 'invalid', /"2--5" is not a CPU/],
  ['is open-ended', '0,2-', 'invalid', /"2-" is not a CPU/],
  ['is negative', '-1', 'invalid', /"-1" is not a CPU/],
  ['lacks a comma', '1 2', 'invalid', /"1 2" is not a CPU/],
  ['is a mask', '0xff', 'invalid', /"0xff" is not a CPU/],
  ['only excludes', '^3', 'invalid', /only excludes CPUs/],
  ['is past the limit', '0-99999999999', 'too_large', /highest CPU number, 8191/],
  ['is too long', '0,'.repeat(40_000), 'too_large', /65,?536/],
];
for (const [name, text, code, message] of faults) {
  test(`a cpuset that ${name} is refused`, () => {
    const error = errorOf(() => parseCpuset(text, 'set'));
    assert.deepEqual([error.code, error.path], [code, 'set']);
    assert.match(error.message, message);
  });
}

test('a cpuset is written as ranges in rising order', () =>
  assert.equal(formatCpuset([10, 2, 3, 3, 9, 0, 4]), '0,2-4,9-10'));

test('what is written reads back the same', () => {
  const readsBack = (cpus) =>
    assert.deepEqual(
      parseCpuset(formatCpuset(cpus)),
      cpus.toSorted((a, b) => a - b),
    );
  fc.assert(fc.property(fc.uniqueArray(fc.nat(40), { maxLength: 30 }), readsBack), { seed: 1 });
});
