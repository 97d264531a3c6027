import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderDomain } from '../../src/formats/libvirt.js';
import { pinnedGuest, plainGuest } from './support.js';

test('a pinned guest renders in full', () => {
  const expected = `<domain type="kvm">
  <name>web</name>
  <uuid>ccafbbcb-b44f-4c19-b71d-f098ec0f78c5</uuid>
  <memory unit="MiB">3072</memory>
  <memoryBacking>
    <hugepages>
      <page size="2048" unit="KiB" nodeset="0"/>
    </hugepages>
  </memoryBacking>
  <vcpu placement="static">4</vcpu>
  <cputune>
    <vcpupin vcpu="0" cpuset="2"/>
    <vcpupin vcpu="1" cpuset="4-5"/>
    <vcpupin vcpu="2" cpuset="22"/>
    <vcpupin vcpu="3" cpuset="0"/>
    <emulatorpin cpuset="9"/>
  </cputune>
  <numatune>
    <memory mode="strict" nodeset="0,8"/>
    <memnode cellid="0" mode="strict" nodeset="8"/>
    <memnode cellid="1" mode="strict" nodeset="0"/>
  </numatune>
  <os>
    <type>hvm</type>
  </os>
  <cpu>
    <topology sockets="2" cores="1" threads="2"/>
    <numa>
      <cell id="0" cpus="0,2" memory="2048" unit="MiB" memAccess="shared"/>
      <cell id="1" cpus="1,3" memory="1024" unit="MiB"/>
    </numa>
  </cpu>
  <devices>
    <hostdev mode="subsystem" type="pci" managed="yes">
      <source>
        <address domain="0x0000" bus="0x3b" slot="0x00" function="0x1"/>
      </source>
    </hostdev>
  </devices>
</domain>
`;
  assert.equal(renderDomain(pinnedGuest, { name: 'web' }), expected);
});

const floating = { ...pinnedGuest, emulator_cpus: undefined };
const sharing = {
  ...floating,
  flavor: { vcpus: 4, ram: 3072, extra_specs: { 'hw:emulator_threads_policy': 'share' } },
};
const moving = {
  ...plainGuest,
  image: { properties: { hw_cpu_cores: 6 } },
  move: { placement: plainGuest, flavor: { vcpus: 2, ram: 512 } },
};

const parts = [
  { name: 'the emulator runs beside the vCPUs', guest: floating, part: '<emulatorpin cpuset="0,2,4-5,22"/>' },
  {
    name: 'or on the shared CPUs, if it is asked to',
    guest: sharing,
    options: { sharedCpus: '4-7' },
    part: '<emulatorpin cpuset="4-7"/>',
  },
  { name: 'a moving guest is its source', guest: moving, part: 'sockets="1" cores="6"' },
  {
    name: 'its destination has its own flavor and image',
    guest: moving,
    options: { side: 'destination' },
    part: 'sockets="2" cores="1"',
  },
  {
    name: 'a name stays text',
    guest: { ...plainGuest, instance: '<a>&lt;&#65;&' },
    part: '<name>&lt;a&gt;&amp;lt;&amp;#65;&amp;</name>',
  },
];

for (const { name, guest, options, part } of parts) {
  test(`libvirt: ${name}`, () => {
    const xml = renderDomain(guest, options);
    assert.ok(xml.includes(part), xml);
  });
}

const refused = [
  { name: 'a slash in the name', guest: { ...plainGuest, instance: 'a/b' }, path: 'name' },
  { name: 'a control character in the name', guest: { ...plainGuest, instance: 'a\0' }, path: 'name' },
  {
    name: 'the destination of a guest at rest',
    guest: plainGuest,
    options: { side: 'destination' },
    path: 'side',
  },
  {
    name: 'a device with no PCI address',
    guest: { ...plainGuest, devices: [{ address: 'gpu0' }] },
    path: 'devices[0].address',
  },
];

for (const { name, guest, options, path } of refused) {
  test(`libvirt: refuses ${name}`, () => {
    assert.throws(
      () => renderDomain(guest, options),
      (error) => error.body.path === path,
    );
  });
}
