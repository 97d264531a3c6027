import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { renderDomain } from '../../src/formats/libvirt.js';
import { fileOf, pinnedGuest, plainGuest } from '../formats/support.js';

const virsh = (commands) =>
  execFileSync('virsh', ['-q', '-c', 'test:///default', commands], { encoding: 'utf8', stdio: 'pipe' });

const UUID = pinnedGuest.instance;

/** The test driver forgets its domains on exit, so one run defines the domain and asks about it. */
const defineAnd = (xml, command) =>
  virsh(`define --validate ${fileOf('domain.xml', xml)}; ${command} ${UUID}`);

const withSpecs = (vcpus, extra_specs) => ({ ...plainGuest, flavor: { vcpus, ram: 512, extra_specs } });

const cases = [
  {
    name: 'a real-time guest',
    guest: {
      ...pinnedGuest,
      flavor: {
        ...pinnedGuest.flavor,
        extra_specs: { 'hw:cpu_realtime': 'yes', 'hw:cpu_realtime_mask': '^1' },
      },
    },
    kept: ["<vcpusched vcpus='3' scheduler='fifo' priority='1'/>", '<nosharepages/>', '<locked/>'],
  },
  {
    name: 'more than 255 vCPUs',
    guest: withSpecs(288, {}),
    kept: ["machine='q35'", "<ioapic driver='qemu'/>", "<driver intremap='on' eim='on'/>"],
  },
  { name: 'a plain guest', guest: plainGuest, kept: ["<memory unit='KiB'>524288</memory>"] },
  {
    name: 'a guest kept to shared CPUs',
    guest: plainGuest,
    options: { sharedCpus: '0-3,^2' },
    kept: ["<vcpu placement='static' cpuset='0-1,3'>6</vcpu>"],
  },
  {
    name: 'pins, cells, pages and a device',
    guest: pinnedGuest,
    kept: [
      "<vcpupin vcpu='2' cpuset='22'/>",
      "<vcpupin vcpu='1' cpuset='4-5'/>",
      "<emulatorpin cpuset='9'/>",
      "<memory mode='strict' nodeset='0,8'/>",
      "<memnode cellid='0' mode='strict' nodeset='8'/>",
      "<page size='2048' unit='KiB' nodeset='0'/>",
      "<cell id='0' cpus='0,2' memory='2097152' unit='KiB' memAccess='shared'/>",
      "<address domain='0x0000' bus='0x3b' slot='0x00' function='0x1'/>",
    ],
  },
  {
    name: 'the destination of a resize',
    guest: { ...plainGuest, move: { kind: 'resize', placement: pinnedGuest, flavor: pinnedGuest.flavor } },
    options: { side: 'destination' },
    kept: ["<vcpu placement='static'>4</vcpu>", "<vcpupin vcpu='3' cpuset='0'/>"],
  },
  {
    name: 'a wish that does not divide the vCPUs',
    guest: withSpecs(7, { 'hw:cpu_cores': 2 }),
    kept: ["sockets='7'"],
  },
  {
    name: 'limits on sockets and cores',
    guest: withSpecs(24, { 'hw:cpu_max_sockets': 2, 'hw:cpu_max_cores': 8 }),
    kept: ["sockets='2'", "cores='6'", "threads='2'"],
  },
];

for (const { name, guest, options, kept } of cases) {
  test(`libvirt accepts ${name}`, () => {
    const xml = renderDomain({ ...guest, instance: UUID }, options);
    const dumped = defineAnd(xml, 'dumpxml');
    for (const part of kept) assert.ok(dumped.includes(part), `${part} is not in\n${dumped}`);

    // The test driver does not check this, though QEMU's does.
    const counts = [...dumped.match(/<topology .*>/)[0].matchAll(/'(\d+)'/g)].map(([, n]) => Number(n));
    const vcpus = Number(dumped.match(/>(\d+)<\/vcpu>/)[1]);
    assert.equal(
      counts.reduce((a, b) => a * b),
      vcpus,
    );
  });
}

for (const name of [`<devices><disk a="1" b='2'>`, 'a&b &amp; &lt; &#65; &nbsp; ]]>', '<!-- é 名 😀 -->']) {
  test(`libvirt reads the name ${name} as text`, () => {
    const xml = renderDomain({ ...plainGuest, instance: UUID }, { name });
    assert.equal(defineAnd(xml, 'domname').trim(), name);
  });
}

test('the schema check can fail', () => {
  const xml = renderDomain(pinnedGuest).replace('<os>', '<unheard-of/><os>');
  assert.throws(() => defineAnd(xml, 'domname'), /failed to validate against schema/);
});
