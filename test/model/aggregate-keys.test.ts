import assert from 'node:assert/strict';
import { test } from 'node:test';
import { aggregateWarnings } from '../../src/model/aggregate-keys.js';

const cases = [
  ['ram_weight_multipler', 'ram_weight_multiplier'],
  ['RAM_Weight_Multiplier', 'ram_weight_multiplier'],
  ['iops_weight_multiplier', 'io_ops_weight_multiplier'],
  ['cpu-allocation-ratio', 'cpu_allocation_ratio'],
  ['max_instance_per_host', 'max_instances_per_host'],
  ['filter_tennant_id123', 'filter_tenant_id'],
  ['instance_types', 'instance_type'],
  ['availabilty_zone', 'availability_zone'],
  ['traits:CUSTOM_A', 'trait:CUSTOM_A'],
  ['disk_weight_multiplier'],
  ['filter_tenant_id7'],
  ['trait:CUSTOM_A'],
  ['hw:cpu_policy'],
  ['pinned'],
];
for (const [key, meant] of cases) {
  test(`the aggregate key ${key} is ${meant ? `taken for ${meant}` : 'left alone'}`, () => {
    const warning = `the key "${key}" of the aggregate "a" is not one that billet acts on; did you mean "${meant}"?`;
    assert.deepEqual(aggregateWarnings({ name: 'a', metadata: { [key]: '1' } }), meant ? [warning] : []);
  });
}
