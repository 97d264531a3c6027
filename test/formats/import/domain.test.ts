import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderDomain } from '../../../src/formats/libvirt.js';
import { engineOf, listed, pinnedFlavorOf, place } from '../../support/fixtures.js';
import { assertRefused, assertWarns, example, fixture, imported } from './support.js';

const HOST = {
  'cn2/machine': example('cloud/cn2/capabilities.xml'),
  'cn2/conf': example('cloud/cn2/nova.conf'),
};
const importOn = (files) => imported({ ...HOST, ...files }, { diskGb: 100 });
const plain = (inside) => `<domain><name>vm</name><memory>1048576</memory><vcpu>2</vcpu>${inside}</domain>`;
const pins = (...cpusets) =>
  `<cputune>${cpusets.map((cpuset, vcpu) => `<vcpupin vcpu='${vcpu}' cpuset='${cpuset}'/>`).join('')}</cputune>`;

test('a domain alone gives a flavor that asks for what it holds, and the engine records that', async () => {
  const result = await importOn({ 'cn2/edge': fixture('nova-domain.xml') });
  const [{ flavor, ...guest }] = result.guests;
  assert.deepEqual(guest, {
    instance: 'eeeeeeee-0000-4000-8000-000000000001',
    host: 'cn2',
    project: 'p1',
    numa: [
      {
        id: 0,
        host_node: 0,
        vcpus: '0-1',
        memory_mb: 1536,
        page_size_kb: 2048,
        pinning: [[1, 1]],
        host_cpus: '0,4',
      },
      { id: 1, host_node: 1, vcpus: '2', memory_mb: 512, page_size_kb: 2048, pinning: [[2, 3]] },
    ],
    emulator_cpus: '5',
    devices: [{ address: '0000:3b:00.1' }],
  });
  assert.equal(flavor.name, 'm1.edge');
  assertWarns(result, /holds PCI devices/);

  const engine = engineOf(result.fleet);
  const [{ placements }] = engine.call('adopt', { allocations: result.guests });
  assert.deepEqual(placements[0].resources, { VCPU: 1, PCPU: 3, MEMORY_MB: 2048, DISK_GB: 10 });
  assert.deepEqual(
    listed(engine, 'hosts', 'cn2').use.numa.map(({ pinned_cpus }) => pinned_cpus),
    ['1,5', '3'],
  );
});

const flavors = {
  pinned: pinnedFlavorOf(2),
  'two-node': pinnedFlavorOf(2, { 'hw:numa_nodes': 2, 'hw:mem_page_size': 'large' }),
  'isolated-emulator': pinnedFlavorOf(2, { 'hw:emulator_threads_policy': 'isolate' }),
  floating: { vcpus: 2, ram: 1024, extra_specs: { 'hw:numa_nodes': 1 } },
};
for (const [name, flavor] of Object.entries(flavors)) {
  test(`the XML of a ${name} guest imports as the claim that it was made from`, async () => {
    const { fleet } = await importOn({});
    const placement = place(engineOf(fleet), { flavor });
    const { guests } = await importOn({ 'cn2/vm': renderDomain({ ...placement, flavor }) });
    const [{ placements, warnings }] = engineOf(fleet).call('adopt', { allocations: guests });
    assert.deepEqual([{ ...placements[0], weight: placement.weight }, warnings], [placement, undefined]);
  });
}

const seats = [
  ['no tuning has no seat', '', undefined, /size of its disks/],
  [
    'pins alone finds its node',
    pins(2, 6),
    [
      {
        host_node: 1,
        pinning: [
          [0, 2],
          [1, 6],
        ],
      },
    ],
  ],
  [
    'pins on two nodes keeps them all',
    pins(1, 2),
    [
      {
        host_node: 0,
        pinning: [
          [0, 1],
          [1, 2],
        ],
      },
    ],
    /spans several/,
  ],
  ['vCPUs on one CPU is not pinned', pins(0, 0), undefined],
  [
    'a pin on a shared CPU is warned of',
    pins(0, 1),
    [
      {
        host_node: 0,
        pinning: [
          [0, 0],
          [1, 1],
        ],
      },
    ],
    /--dedicated-cpus/,
  ],
];
for (const [name, inside, expected, warning] of seats) {
  test(`a domain with ${name}`, async () => {
    const result = await importOn({ vm: plain(inside) });
    assert.deepEqual(
      result.guests[0].numa?.map(({ host_node, pinning }) => ({ host_node, pinning })),
      expected,
    );
    if (warning) assertWarns(result, warning);
  });
}

test('a server takes its pins from the domain of its UUID', async () => {
  const cloud = { flavors: example('cloud/flavors.json'), servers: example('cloud/servers.json') };
  const { guests, warnings } = await importOn({ ...cloud, dump: example('cloud/cn2/router-1.xml') });
  assert.deepEqual(
    [guests[3].flavor, guests[3].numa[0].pinning],
    [
      'm1.pinned',
      [
        [0, 2],
        [1, 6],
      ],
    ],
  );
  assert.doesNotMatch(warnings.join(), /it is pinned/);
});

const refusals = [
  ['no memory', { vm: '<domain><name>vm</name><vcpu>1</vcpu></domain>' }, /<domain> has no <memory>/],
  ['a bad CPU set', { vm: plain(pins('4-2')) }, /cpuset of <vcpupin>: .* runs backwards/],
  ['a copy on a second host', { 'a/vm': plain(''), 'b/vm': plain('') }, /has the domain "vm" too/],
];
for (const [name, files, message] of refusals) {
  test(`refuses a domain with ${name}`, () => assertRefused(files, {}, message));
}
