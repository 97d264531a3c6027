import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Engine } from '../../../src/engine/index.js';
import { assertWarns, imported } from './support.js';

const nodes = (...names) => names.map((name) => ({ 'Hypervisor Hostname': name, State: 'up', vCPUs: 8 }));
const services = (Host, more = {}) => [
  { Binary: 'nova-compute', Host, Zone: 'nova', Status: 'disabled', ...more },
];
const aggregates = (...Hosts) => [{ ID: 1, Name: 'g', 'Availability Zone': 'z', Hosts }];
const ironic = ['n1', 'n2'].map((name) => ({ hypervisor_hostname: name, service: { host: 'ironic' } }));
const FULL = 'cn1.example.org';

const cases = [
  {
    name: 'an aggregate names the service',
    files: { a: nodes(FULL), b: aggregates('cn1') },
    hosts: [{ name: FULL, service: 'cn1', availability_zone: 'z' }],
  },
  {
    name: 'the service has the domain',
    files: { a: nodes('cn1'), b: aggregates(FULL) },
    hosts: [{ name: 'cn1', service: FULL, availability_zone: 'z' }],
  },
  {
    name: 'the service list comes first, and gives the zone',
    files: {
      a: services('cn1', { Zone: 'z', 'Disabled Reason': 'ram', 'Forced Down': true }),
      b: nodes(FULL),
    },
    hosts: [
      { name: FULL, service: 'cn1', disabled_reason: 'ram', forced_down: true, availability_zone: 'z' },
    ],
  },
  {
    name: 'a service has two nodes',
    files: { a: ironic, b: { services: [{ binary: 'nova-compute', host: 'ironic', status: 'disabled' }] } },
    hosts: ['n1', 'n2'].map((name) => ({ name, service: 'ironic', enabled: false })),
  },
  {
    name: 'a service has no node',
    files: { a: nodes(FULL), b: services('cn2') },
    hosts: [{ name: FULL, enabled: true }],
    warning: /service cn2: no other file lists a host of it/,
  },
  {
    name: 'a sheet has short names in capitals',
    files: { a: nodes(FULL), b: 'name,zone,label:rack\nCN1,z,r1' },
    hosts: [{ name: FULL, service: undefined, availability_zone: 'z', labels: { rack: 'r1' } }],
  },
  {
    name: 'two sheets differ by the domain',
    files: { a: 'name,label:rack\ncn1,r1', b: `name,vcpus\n${FULL},8` },
    hosts: [{ name: FULL, labels: { rack: 'r1' } }],
  },
  {
    name: 'a short name fits two domains',
    files: { a: nodes('cn1.a', 'cn1.b'), b: 'name,label:rack\ncn1,r1' },
    hosts: [{ name: 'cn1.a', labels: undefined }, { name: 'cn1.b', labels: undefined }, { name: 'cn1' }],
    warning: /"cn1" is listed too/,
  },
];
for (const { name, files, hosts, warning } of cases) {
  test(`host names: ${name}`, async () => {
    const result = await imported(files);
    const engine = new Engine();
    engine.call('apply', { fleet: result.fleet });
    const { items } = engine.call('list', { kind: 'hosts' });
    assert.deepEqual(
      items.map((item, at) => Object.fromEntries(Object.keys(hosts[at]).map((key) => [key, item[key]]))),
      hosts,
    );
    if (warning) assertWarns(result, warning);
  });
}
