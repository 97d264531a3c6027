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
  <features>
    <acpi/>
    <apic/>
  </features>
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

const realtime = (specs, image = undefined) => ({
  ...plainGuest,
  flavor: {
    vcpus: 2,
    ram: 512,
    extra_specs: { 'hw:cpu_policy': 'dedicated', 'hw:cpu_realtime': true, ...specs },
  },
  image,
  numa: [
    {
      id: 0,
      host_node: 0,
      vcpus: '0-1',
      memory_mb: 512,
      pinning: [
        [0, 2],
        [1, 6],
      ],
    },
  ],
});
const MASKED = { 'hw:cpu_realtime_mask': '^0' };
const SHARING = { 'hw:emulator_threads_policy': 'share' };
const wide = (vcpus, extra_specs = {}) => ({ ...plainGuest, flavor: { vcpus, ram: 512, extra_specs } });
const machine = (hw_machine_type) => ({ properties: { hw_machine_type } });

const parts = [
  {
    name: 'the emulator keeps off a real-time vCPU',
    guest: realtime(MASKED),
    part: '<emulatorpin cpuset="2"/><vcpusched vcpus="1" scheduler="fifo" priority="1"/>',
  },
  {
    name: "an image's mask replaces the flavor's",
    guest: realtime(MASKED, { properties: { hw_cpu_realtime_mask: '^1' } }),
    part: '<emulatorpin cpuset="6"/><vcpusched vcpus="0"',
  },
  {
    name: 'all vCPUs may be real-time if the emulator is elsewhere',
    guest: realtime(SHARING),
    options: { sharedCpus: '0' },
    part: '<emulatorpin cpuset="0"/><vcpusched vcpus="0-1"',
  },
  { name: 'real-time memory is locked', guest: realtime(MASKED), part: '<nosharepages/><locked/>' },
  {
    name: 'other memory may be',
    guest: wide(1, { 'hw:locked_memory': 'true' }),
    part: '<memoryBacking><locked/>',
  },
  {
    name: '255 vCPUs need no IOMMU',
    guest: wide(255),
    part: '<type>hvm</type></os><features><acpi/><apic/></',
  },
  {
    name: '256 need q35',
    guest: wide(256),
    part: '"q35">hvm</type></os><features><acpi/><apic/><ioapic driver="qemu"/>',
  },
  {
    name: 'and an IOMMU, as do fewer whose ids have gaps',
    guest: wide(195, { 'hw:cpu_cores': 65 }),
    part: '<iommu model="intel"><driver intremap="on" eim="on"/>',
  },
  {
    name: 'Arm needs neither',
    guest: wide(256),
    options: { arch: 'aarch64' },
    part: '<type>hvm</type></os><cpu>',
  },
  {
    name: 'an image chooses the machine',
    guest: { ...plainGuest, image: machine('q35') },
    part: '<type machine="q35">',
  },
  {
    name: 'a cell may have memory alone',
    guest: { ...plainGuest, numa: [{ id: 0, host_node: 0, vcpus: '', memory_mb: 512 }] },
    part: '<cell id="0" memory="512"',
  },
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
    assert.ok(xml.replace(/\n */g, '').includes(part), xml);
  });
}

const refused = [
  { name: 'a real-time guest with no CPU for its emulator', guest: realtime(SHARING), path: 'sharedCpus' },
  {
    name: 'a machine too small',
    guest: { ...wide(256), image: machine('pc') },
    path: 'image.properties.hw_machine_type',
  },
  {
    name: 'markup as a machine',
    guest: { ...plainGuest, image: machine('&lt;') },
    path: 'image.properties.hw_machine_type',
  },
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
