// Which rules a policy turns on, and what is said of those that it leaves off.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, errorOf, explain, hostOf, outcomeOf } from '../support/fixtures.js';
import { specs } from './cases.js';

const unknownNames = [
  [
    { enabled_filters: ['NumaTopologyFilter'] },
    'there is no filter "NumaTopologyFilter"; the nearest known one is NUMATopologyFilter',
  ],
  [
    { enabled_filters: ['ComputeFilter', 'RetryFiler'] },
    'there is no filter "RetryFiler"; the nearest known one is RetryFilter',
  ],
  [
    { weight_classes: ['RamWeigher'] },
    'there is no weigher "RamWeigher"; the nearest known one is RAMWeigher',
  ],
  [
    { least_cost_functions: { noop_cost: 1 } },
    'there is no cost function "noop_cost"; the nearest known one is noop_cost_fn',
  ],
];
for (const [policy, message] of unknownNames) {
  test(`an engine refuses to start: ${message}`, () => {
    const error = errorOf(() => engineOf({}, policy));
    assert.deepEqual([error.code, error.path, error.message], ['invalid', Object.keys(policy)[0], message]);
  });
}

test("steps run once each: Placement's, then the policy's in its order, then Kubernetes'", () => {
  const enabled_filters = [
    'RetryFilter',
    'IoOpsFilter',
    'AllHostsFilter',
    'ComputeFilter',
    'IoOpsFilter',
    'AvailabilityZoneFilter',
  ];
  const { filters } = explain(engineOf({ hosts: [hostOf('h1')] }, { enabled_filters }), {
    availability_zone: 'nova',
  });
  assert.deepEqual(
    filters.map(({ name }) => name),
    [
      'enabled',
      'AvailabilityZoneFilter',
      'resources:VCPU',
      'resources:MEMORY_MB',
      'IoOpsFilter',
      'ComputeFilter',
      'TaintToleration',
    ],
  );
});

const fleet = {
  hosts: [hostOf('h1', { devices: [{ address: '0000:3b:00.0' }] })],
  server_groups: ['affinity', 'anti-affinity', 'soft-affinity'].map((policy) => ({ name: policy, policy })),
};
const allOff = { enabled_filters: [], weight_classes: [], pci_aliases: [{ name: 'any' }] };
const off = (what, rule) => `${what} is not checked: ${rule} is off or skipped`;

const unchecked = [
  [{ hints: { same_host: 'x' } }, off('the hint same_host', 'SameHostFilter')],
  [{ hints: { different_host: 'x' } }, off('the hint different_host', 'DifferentHostFilter')],
  [{ hints: { query: '["=", 1, 2]' } }, off('the hint query', 'JsonFilter')],
  [
    { hints: { build_near_host_ip: '192.0.2.1' } },
    off('the hint build_near_host_ip', 'SimpleCIDRAffinityFilter'),
  ],
  [{ group: 'affinity' }, off('the group', 'ServerGroupAffinityFilter')],
  [{ group: 'anti-affinity' }, off('the group', 'ServerGroupAntiAffinityFilter')],
  [{ group: 'soft-affinity' }, off('the group', 'ServerGroupSoftAffinityWeigher')],
  [specs({ 'capabilities:host': 'h2' }), off('capabilities:host', 'ComputeCapabilitiesFilter')],
  [
    specs({ 'aggregate_instance_extra_specs:a': 'b' }),
    off('aggregate_instance_extra_specs:a', 'AggregateInstanceExtraSpecsFilter'),
  ],
  [specs({ 'pci_passthrough:alias': 'any:1' }), off('the need for devices', 'PciPassthroughFilter')],
  [
    specs({ 'hw:numa_nodes': 1 }),
    off('the NUMA topology', 'NUMATopologyFilter'),
    'the host has no room for the NUMA topology or devices, so none are claimed',
  ],
  [{ node_selector: { a: 'b' }, force_hosts: ['h1'] }, off('node_selector', 'NodeSelector')],
  [
    specs({ 'hw:cpu_polcy': 'dedicated' }),
    'the extra spec "hw:cpu_polcy" is not read; did you mean "hw:cpu_policy"?',
  ],
  [specs({ group_policy: 'isolate' }), 'group_policy=isolate is not checked: a host is one provider'],
];
for (const [request, ...warnings] of unchecked) {
  test(`a guest is placed with the warning that ${warnings[0]}`, () => {
    const engine = engineOf(fleet, allOff);
    assert.equal(explain(engine, request).warnings[0], warnings[0]);
    assert.deepEqual(outcomeOf(engine, request).warnings, warnings);
  });
}

test('forcing a host warns of the hints that it skips, and only then', () => {
  const engine = engineOf(fleet);
  const request = { hints: { different_host: 'x' }, group: 'affinity' };
  assert.deepEqual(Object.keys(outcomeOf(engine, request)), ['placements']);
  assert.deepEqual(outcomeOf(engine, { ...request, force_hosts: ['h1'] }).warnings, [
    off('the group', 'ServerGroupAffinityFilter'),
    off('the hint different_host', 'DifferentHostFilter'),
  ]);
});
