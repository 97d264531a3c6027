// The small languages within a call, each against an engine of its own.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { OPS as SCHEMAS, ENGINE_OPS } from '../../src/model/ops.js';
import { formatCpuset, parseCpuset } from '../../src/model/cpuset.js';
import { Engine } from '../../src/engine/index.js';
import { runs } from '../properties/dice.js';
import { assertClear, damagedText, damagedValue, fuzz, outcomeOf } from './damage.js';
import { CALLS, FLEET, POLICY, SELECTORS } from './samples.js';

function freshEngine() {
  const engine = new Engine({ policy: POLICY });
  engine.call('apply', { fleet: FLEET });
  engine.call('schedule', { requests: [{ instances: ['vm'], flavor: 'small' }] });
  return engine;
}

const stateOf = (engine) => [
  engine.revision,
  engine.call('list', { kind: 'hosts' }),
  engine.call('allocations', {}),
];

const withSpec = (key, ...values) =>
  damagedText(...values).map((value) => ({ flavor: { vcpus: 2, ram: 512, extra_specs: { [key]: value } } }));
const withSpecs = (specs) =>
  fc
    .oneof(
      damagedValue(specs),
      ...Object.entries(specs).map(([key, value]) =>
        damagedText(value).map((text) => ({ ...specs, [key]: text })),
      ),
    )
    .map((extra_specs) => ({ flavor: { vcpus: 2, ram: 512, extra_specs } }));

const QUERY = [
  'and',
  ['>=', '$free_ram_mb', 1],
  ['not', ['in', '$cpu_info.vendor', 'AMD']],
  ['or', [], true],
];
const languages = {
  'JSON queries': fc
    .oneof(damagedText(JSON.stringify(QUERY)), damagedValue(QUERY).map(JSON.stringify))
    .map((query) => ({ hints: { query } })),
  'spec matches': fc.oneof(
    withSpec('capabilities:hypervisor_version', '>= 8000000', '!= 1.5e3'),
    withSpec('capabilities:cpu_info:features', '<all-in> aes', '<in> aes'),
    withSpec('aggregate_instance_extra_specs:ssd', '<or> true <or> yes', 's== true'),
  ),
  selectors: damagedValue(SELECTORS),
  'PCI aliases in a flavor': withSpec('pci_passthrough:alias', 'gpu:1', 'gpu:1, gpu:0'),
  'NUMA specs': withSpecs({
    'hw:numa_nodes': '1',
    'hw:numa_cpus.0': '0-1',
    'hw:numa_mem.0': '512',
    'hw:cpu_policy': 'mixed',
    'hw:cpu_dedicated_mask': '0-1,^0',
    'hw:mem_page_size': '2MB',
  }),
  'resource and trait specs': withSpecs({
    'resources:VCPU': '1',
    'trait:HW_CPU_X86_AVX2': 'required',
    group_policy: 'none',
  }),
  'hypervisor versions': damagedText('>=6.0,<9.2').map((text) => ({
    image: { properties: { img_hv_requested_version: text } },
  })),
  'addresses and prefixes': fc
    .oneof(
      fc.record({ build_near_host_ip: damagedText('192.0.2.9', '2001:db8::1') }),
      fc.record({ build_near_host_ip: fc.constant('192.0.2.9'), cidr: damagedText('/24') }),
    )
    .map((hints) => ({ hints })),
};

for (const [name, terms] of Object.entries(languages)) {
  test(`fuzz: ${name}`, async () => {
    const engine = freshEngine();
    const [, ...before] = stateOf(engine).map(withoutGenerations);
    await fuzz(runs(120), terms, (given) => {
      const request = { instances: ['x'], flavor: 'small', ...given };
      const [{ error }] = engine.call('schedule', { requests: [request] });
      if (error) assertClear(error);
      assert.equal(engine.call('release', { instances: ['x'] }).released, error ? 0 : 1);
      return error === undefined || error.code === 'no_valid_host';
    });
    assert.deepEqual(stateOf(engine).slice(1).map(withoutGenerations), before);
  });
}

function withoutGenerations(value) {
  return JSON.stringify(value, (key, each) => (key === 'generation' ? undefined : each));
}

test('fuzz: every op has a good sample', async () => {
  assert.deepEqual(Object.keys(CALLS).sort(), Object.keys(SCHEMAS).sort());
  for (const op of Object.keys(ENGINE_OPS)) {
    const { error } = await outcomeOf(() => freshEngine().call(op, CALLS[op]));
    assert.notEqual(error?.code, 'invalid', op);
  }
});

test('fuzz: the arguments of every op', async () => {
  const calls = fc.oneof(
    ...Object.keys(ENGINE_OPS).map((op) => fc.tuple(fc.constant(op), damagedValue(CALLS[op]))),
  );
  await fuzz(runs(100), calls, async ([op, args]) => {
    const engine = freshEngine();
    const before = stateOf(engine);
    const { error } = await outcomeOf(() => engine.call(op, args));
    const after = stateOf(engine);
    if (error) assert.deepEqual(after, before);
    return !error;
  });
});

test('fuzz: cpusets', () =>
  fuzz(runs(500), damagedText('1-4,^3,6', '0, 20 - 21'), async (text) => {
    const { result } = await outcomeOf(() => parseCpuset(text));
    if (result) assert.deepEqual(parseCpuset(formatCpuset(result)), result);
    return result !== undefined;
  }));
