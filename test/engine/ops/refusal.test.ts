import assert from 'node:assert/strict';
import { test } from 'node:test';
import { explain, flavorOf, hostOf, pinnedFlavorOf, refusalOf } from '../../support/fixtures.js';
import { Cloud, hostsOf, pinnedHostOf } from './support.js';

const small = hostsOf(2, { inventory: { VCPU: 1 } });
const cases = [
  { name: 'no hosts', hosts: [], reason: 'never_fits' },
  { name: 'a flavor larger than any host', hosts: small, ask: { flavor: flavorOf(2) }, reason: 'never_fits' },
  { name: 'an unknown zone', hosts: small, ask: { availability_zone: 'north' }, reason: 'never_fits' },
  { name: 'an unknown host', hosts: small, ask: { among: ['nobody'] }, reason: 'never_fits' },
  {
    name: 'a class that no host has',
    hosts: small,
    ask: { flavor: flavorOf(1, 1, { 'resources:CUSTOM_X': 1 }) },
    reason: 'never_fits',
  },
  { name: 'hosts that are full', hosts: small, guests: 2, reason: 'full' },
  {
    name: 'pins that are taken',
    hosts: [pinnedHostOf('h1', '0')],
    guests: 1,
    ask: { flavor: pinnedFlavorOf() },
  },
  { name: 'a group with a member on each host', hosts: hostsOf(2), guests: 2, ask: { group: 'g' } },
  { name: 'disabled hosts', hosts: hostsOf(2, { enabled: false }), reason: 'hosts_unavailable' },
  { name: 'hosts forced down', hosts: hostsOf(2, { forced_down: true }), reason: 'hosts_unavailable' },
  {
    name: 'a host that reports too many builds',
    hosts: hostsOf(1, { stats: { io_workload: 8 } }),
    policy: { enabled_filters: ['IoOpsFilter'] },
  },
  {
    name: 'a plug-in',
    hosts: small,
    options: { plugins: [{ name: 'Never', filter: () => false }] },
    reason: 'refused_by_plugin',
  },
];
for (const { name, hosts, policy, options, guests = 0, ask = {}, reason = 'full' } of cases) {
  test(`refusal: ${name} gives ${reason}, as explain does`, () => {
    const cloud = new Cloud({ hosts, server_groups: [{ name: 'g' }] }, policy, options);
    for (let at = 0; at < guests; at++) cloud.boot(`old-${at}`, ask);
    const error = cloud.unchangedBy(() => refusalOf(cloud, ask));
    assert.deepEqual([error.code, error.reason], ['no_valid_host', reason]);
    const explanation = explain(cloud, ask);
    assert.deepEqual([explanation.reason, explanation.filters], [reason, error.filters]);
  });
}

test('refusal: more instances than the fleet or the group could ever hold never fit', () => {
  const fleet = { hosts: hostsOf(2, { inventory: { VCPU: 2 } }) };
  const server_groups = [{ name: 'apart' }, { name: 'together', policy: 'affinity' }];
  const cloud = new Cloud({ ...fleet, server_groups });
  cloud.boot('old');
  const reason = (ids, group) => refusalOf(cloud, { instances: [...ids], group }).reason;
  assert.deepEqual(
    [reason('abcd'), reason('abcde'), reason('abc', 'apart'), reason('abc', 'together')],
    ['full', 'never_fits', 'never_fits', 'never_fits'],
  );
});

test('refusal: counts the hosts that each step removed, and follows changes', () => {
  const hosts = [
    hostOf('off', { enabled: false }),
    hostOf('down', { up: false }),
    hostOf('tainted', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
    ...small,
  ];
  const cloud = new Cloud({ hosts });
  const removals = (fields) =>
    refusalOf(cloud, { flavor: flavorOf(2), ...fields }).filters.flatMap(({ name, start, end }) =>
      start > end ? `${name} ${start}>${end}` : [],
    );
  assert.deepEqual(removals(), [
    'enabled 5>4',
    'resources:VCPU 4>2',
    'ComputeFilter 2>1',
    'TaintToleration 1>0',
  ]);
  assert.deepEqual(removals({ among: ['off', 'h1'] }), [
    'requested_hosts 5>2',
    'enabled 2>1',
    'resources:VCPU 1>0',
  ]);
  cloud.call('remove', { hosts: ['tainted'] });
  cloud.patchHost('h1', { enabled: false });
  assert.deepEqual(removals(), ['enabled 4>2', 'resources:VCPU 2>1', 'ComputeFilter 1>0']);
});

test('refusal: its reason follows edits to the hosts', () => {
  const cloud = new Cloud({ hosts: hostsOf(1, { inventory: { VCPU: 1 } }) });
  cloud.boot('old');
  const reasonAfter = (fields) => {
    cloud.patchHost('h1', fields);
    return refusalOf(cloud, { flavor: flavorOf(2) }).reason;
  };
  const edits = [{}, { inventory: { VCPU: { total: 2 } } }, { enabled: false }];
  assert.deepEqual(edits.map(reasonAfter), ['never_fits', 'full', 'hosts_unavailable']);
});
