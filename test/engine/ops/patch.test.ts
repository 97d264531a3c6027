import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flavorOf, hostOf } from '../../support/fixtures.js';
import { Cloud, gist, hostsOf } from './support.js';

const inventory = { VCPU: { total: 8, reserved: 1, allocation_ratio: 4 }, MEMORY_MB: { total: 4096 } };
const FLEET = {
  hosts: [
    {
      name: 'h1',
      inventory,
      enabled: false,
      disabled_reason: 'fans',
      labels: { rack: 'r1', 'kubernetes.io/os': 'linux' },
      traits: ['CUSTOM_A', 'CUSTOM_B'],
    },
    hostOf('h2'),
  ],
  aggregates: [
    { name: 'east', availability_zone: 'east', hosts: ['h1'] },
    { name: 'west', availability_zone: 'west' },
  ],
  flavors: [{ name: 'small', ...flavorOf(1, 512, { a: '1' }) }],
  datasets: [{ name: 'logs', namespace: 'ml' }],
};
const h1 = { kind: 'hosts', name: 'h1' };
const east = { kind: 'aggregates', name: 'east' };

const changes = [
  [
    'merges a map by key',
    { ...h1, labels: { rack: 2, constructor: 'x' } },
    { labels: { rack: '2', 'kubernetes.io/os': 'linux', constructor: 'x' } },
  ],
  [
    'merges an inventory field by field',
    { ...h1, inventory: { VCPU: { allocation_ratio: 2 } } },
    { inventory: { ...inventory, VCPU: { total: 8, reserved: 1, allocation_ratio: 2 } } },
  ],
  ['replaces a list', { ...h1, traits: ['CUSTOM_C'] }, { traits: ['CUSTOM_C'] }],
  [
    'adds and removes traits',
    { ...h1, add_traits: ['CUSTOM_C'], remove_traits: ['CUSTOM_A', 'CUSTOM_Z'] },
    { traits: ['CUSTOM_B', 'CUSTOM_C'] },
  ],
  ['unsets a field', { ...h1, unset: ['labels'] }, { labels: undefined }],
  ['unsets a key with dots', { ...h1, unset: ['labels.kubernetes.io/os'] }, { labels: { rack: 'r1' } }],
  [
    'unsets a field of an inventory',
    { ...h1, unset: ['inventory.VCPU.reserved'] },
    { inventory: { ...inventory, VCPU: { total: 8, allocation_ratio: 4 } } },
  ],
  ['unsets before it sets', { ...h1, unset: ['labels'], labels: { a: 'b' } }, { labels: { a: 'b' } }],
  ['forgets the reason on enabling', { ...h1, enabled: true }, { disabled_reason: undefined, flags: [] }],
  ['forces a host down', { ...h1, forced_down: true }, { flags: ['disabled', 'down'] }],
  ['acts on the right generation', { ...h1, if_generation: 1, cell: 'c' }, { cell: 'c', generation: 2 }],
  ['changes members', { ...east, add_hosts: ['h2'], remove_hosts: ['h1'] }, { hosts: ['h2'] }],
  [
    'changes a flavor',
    { kind: 'flavors', name: 'small', ram: 1024, extra_specs: { b: 2 } },
    { vcpus: 1, ram: 1024, extra_specs: { a: '1', b: '2' } },
  ],
  [
    'finds a dataset by namespace',
    { kind: 'datasets', name: 'logs', namespace: 'ml', add_hosts: ['h2'] },
    { cached_on: ['h2'] },
  ],
  ['finds a dataset by key', { kind: 'datasets', name: 'ml/logs', uid: 'u' }, { uid: 'u', namespace: 'ml' }],
];
for (const [name, args, expected] of changes) {
  test(`patch: ${name}`, () => {
    const cloud = new Cloud(FLEET);
    const object = cloud.call('patch', args);
    for (const [field, value] of Object.entries(expected)) assert.deepEqual(object[field], value);
    assert.deepEqual(cloud.call('list', { kind: args.kind }).items[0], object);
    cloud.restart();
  });
}

test('patch: nil, and what is already so, write nothing', () => {
  const cloud = new Cloud(FLEET);
  cloud.unchangedBy(() => {
    cloud.call('patch', { ...h1, labels: { rack: null }, traits: null, unset: ['labels.none', 'cell'] });
    cloud.call('patch', { ...east, add_hosts: ['h1'], remove_hosts: ['h2'] });
  });
});

const refusals = [
  ['an unknown host', { kind: 'hosts', name: 'nobody' }, 'not_found unknown_host name'],
  ['an unknown group', { kind: 'server_groups', name: 'nobody' }, 'not_found unknown_group name'],
  ['a zone', { kind: 'zones', name: 'east' }, 'invalid bad_value kind'],
  ['an old generation', { ...h1, if_generation: 0, cell: 'c' }, 'conflict stale_generation if_generation'],
  ['an unknown field', { ...h1, enable: true }, 'invalid unknown_field enable'],
  ['a wrong type', { ...h1, enabled: 'yes' }, 'invalid bad_value enabled'],
  ['binary data for a map', { ...h1, labels: Buffer.from('hi') }, 'invalid bad_value labels'],
  [
    'a new class with no total',
    { ...h1, inventory: { PCPU: {} } },
    'invalid missing_field inventory.PCPU.total',
  ],
  ['unsetting the name', { ...h1, unset: ['name'] }, 'invalid bad_value unset[0]'],
  ['unsetting a key of a list', { ...h1, unset: ['traits.CUSTOM_A'] }, 'invalid bad_value unset[0]'],
  ['members for a host', { ...h1, add_hosts: ['h2'] }, 'invalid bad_value add_hosts'],
  ['a namespace for a host', { ...h1, namespace: 'ml' }, 'invalid bad_value namespace'],
  ['a second zone', { kind: 'aggregates', name: 'west', add_hosts: ['h1'] }, 'conflict two_zones'],
];
for (const [name, args, expected] of refusals) {
  test(`patch: refuses ${name}`, () => assert.equal(gist(new Cloud(FLEET).error('patch', args)), expected));
}

test("patch: claims do not spoil a host's generation", () => {
  const cloud = new Cloud(FLEET);
  const { generation } = cloud.host('h2');
  cloud.boot('a');
  assert.equal(cloud.patchHost('h2', { if_generation: generation, enabled: false }).generation, 3);
});

test('patch: a misspelt field of an inventory cannot be unset', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  const error = cloud.error('patch', { kind: 'hosts', name: 'h1', unset: ['inventory.VCPU.reservd'] });
  assert.match(error.message, /did you mean "reserved"/);
});
