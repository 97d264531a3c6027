import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, hostOf, outcomeOf } from '../support/fixtures.js';
import { specs } from './cases.js';

const UNKNOWN = 'is not known, so no host is checked for it';
const cases = [
  ['hw:quantum_link', UNKNOWN],
  ['hw:cpu_thread_pol', `${UNKNOWN}; did you mean "hw:cpu_thread_policy"?`],
  ['hw:mem_encrypton', 'is not read; did you mean "hw:mem_encryption"?'],
  ['HW:CPU_POLICY', 'is not read; did you mean "hw:cpu_policy"?'],
  ['hw_numa_nodes', 'is not read; did you mean "hw:numa_nodes"?'],
  ['hw:watchdog_action'],
  ['hw:cpu_threads'],
  ['hw_rng:allowed'],
  ['quota:cpu_shares'],
];
for (const [key, problem] of cases) {
  test(`the extra spec ${key} gets ${problem ? 'a' : 'no'} warning`, () => {
    const engine = engineOf({ hosts: [hostOf('h1')] }, { enabled_filters: [] });
    const { placements, warnings } = outcomeOf(engine, specs({ [key]: 1 }));
    assert.equal(placements.length, 1);
    assert.deepEqual(warnings, problem && [`the extra spec "${key}" ${problem}`]);
  });
}
