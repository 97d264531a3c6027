import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileOf } from '../formats/support.js';
import { runInProcess } from './in-process.js';

const fleet = fileOf(
  'tenants.yaml',
  `
hosts: [{name: private, inventory: {VCPU: {total: 8}, MEMORY_MB: {total: 8192}}}]
aggregates: [{name: t, hosts: [private], metadata: {filter_tenant_id1: ours, ram_weight_multipler: 2}}]
`,
);
const isolating = fileOf(
  'isolating.conf',
  '[filter_scheduler]\nenabled_filters = AggregateMultiTenancyIsolation',
);
const debugging = fileOf('debugging.conf', '[DEFAULT]\ndebug = true');
const explain = ['explain', '--fleet', fleet, '--vcpus', '1', '--ram', '512', '--json'];

test('a second --config keeps the filters of the first', async () => {
  const configs = ['--config', isolating, '--config', debugging];
  const passed = async (project) =>
    JSON.parse((await runInProcess(...explain, ...configs, '--project', project)).stdout).passed;
  assert.deepEqual([await passed('ours'), await passed('stranger')], [1, 0]);
});

for (const args of [explain, ['check', fleet]]) {
  test(`${args[0]} warns of a mistyped aggregate key`, async () => {
    const { code, stderr } = await runInProcess(...args);
    assert.equal(code, 0);
    assert.match(stderr, /tenants\.yaml: aggregates\[0\]: .*did you mean "ram_weight_multiplier"/);
  });
}

test('check tries a flavor under all its configurations together', async () => {
  const aliasing = fileOf('aliasing.conf', '[pci]\nalias = {"name": "gpu"}');
  const flavors = fileOf(
    'gpu.yaml',
    'flavors: [{name: g, vcpus: 1, ram: 1, extra_specs: {"pci_passthrough:alias": "gpu:1"}}]',
  );
  assert.match((await runInProcess('check', flavors, debugging)).stderr, /unknown alias/);
  assert.doesNotMatch((await runInProcess('check', flavors, aliasing, debugging)).stderr, /unknown alias/);
});
