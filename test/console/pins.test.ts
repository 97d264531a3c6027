import assert from 'node:assert/strict';
import { test } from 'node:test';
import { guestsOn } from '../../src/console/host/cpus.js';
import { cpuPhrases } from '../../src/console/host/pins.js';
import { Engine } from '../../src/engine/index.js';

const HOST = {
  name: 'h',
  inventory: { PCPU: { total: 8 }, VCPU: { total: 2 }, MEMORY_MB: { total: 8192 } },
  numa: [
    { id: 0, memory_mb: 4096, shared_cpus: 0, dedicated_cpus: '1-4' },
    { id: 1, memory_mb: 4096, shared_cpus: 10, dedicated_cpus: '11-14' },
  ],
};
const DEDICATED = { 'hw:cpu_policy': 'dedicated' };
const MIXED = { 'hw:cpu_policy': 'mixed', 'hw:cpu_dedicated_mask': '2' };
const ALTERNATING = {
  ...DEDICATED,
  'hw:numa_nodes': '2',
  'hw:numa_cpus.0': '0,2',
  'hw:numa_cpus.1': '1,3',
  'hw:numa_mem.0': '512',
  'hw:numa_mem.1': '512',
};
const cell = (host_node, ...pinning) => ({ host_node, pinning });

const cases = [
  ['no topology', {}, undefined, 'floats'],
  ['one floating cell', { 'hw:numa_nodes': '1' }, [cell(1)], '0-3 float on node 1'],
  [
    'vCPUs that alternate between cells',
    ALTERNATING,
    [cell(0, [0, 1], [2, 2]), cell(1, [1, 11], [3, 12])],
    '0→1; 1→11; 2→2; 3→12',
  ],
  ['a mixed guest', MIXED, [cell(0, [2, 4])], '2→4; 0-1,3 float on node 0'],
  ['unknown pins', DEDICATED, undefined, 'pins unknown'],
  ['unknown pins of a mixed guest', MIXED, undefined, 'pins unknown'],
  ['unknown pins on a known node', DEDICATED, [cell(1)], '0-3 unknown, on node 1'],
  ['some pins unknown', DEDICATED, [cell(0, [0, 1], [1, 2])], '0→1; 1→2; 2-3 unknown, on node 0'],
];

for (const [name, extra_specs, numa, words] of cases) {
  test(`a guest's CPUs: ${name}`, () => {
    const engine = new Engine({});
    engine.call('apply', { fleet: { hosts: [HOST] } });
    const flavor = { vcpus: 4, ram: 1024, extra_specs };
    engine.call('adopt', { allocations: [{ instance: 'vm', host: 'h', flavor, numa }] });
    const [guest] = guestsOn('h', engine.call('allocations', {}).allocations);
    assert.equal(cpuPhrases(guest).join('; '), words);
  });
}
