import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Engine } from '../../../src/engine/index.js';
import { place } from '../../support/fixtures.js';
import { assertRefused, assertWarns, example, fixture, hostFrom, imported } from './support.js';

const [LSPCI, NODEDEV, CONF] = ['lspci.txt', 'nodedev.xml', 'device-spec.conf'].map(fixture);
const confOf = (...specs) =>
  `[pci]\n${specs.map((spec) => `device_spec = ${JSON.stringify(spec)}`).join('\n')}`;
const vf = (address) => ({
  address,
  vendor_id: '8086',
  product_id: '154c',
  device_type: 'type-VF',
  numa_node: 0,
  tags: { physical_network: 'physnet1' },
});
const DEVICES = [
  vf('0000:18:02.0'),
  vf('0000:18:02.1'),
  { address: '0000:af:00.0', vendor_id: '10de', product_id: '1eb8', device_type: 'type-PCI', numa_node: 1 },
];

const listings = {
  lspci: { LSPCI },
  'lspci without -D, from Windows': { a: LSPCI.replaceAll(/^0000:/gm, '').replaceAll('\n', '\r\n') },
  'lspci with a single -n': {
    a: LSPCI.replaceAll(/^(\S+) .*?\[(\w{4})\]: .*\[(\w{4}:\w{4})\]/gm, '$1 $2: $3'),
  },
  'one file of node devices': { NODEDEV },
  'a file for each node device': { ...NODEDEV.split('\n\n') },
  'both tools': { LSPCI, NODEDEV },
};
for (const [name, files] of Object.entries(listings)) {
  test(`devices come from ${name}`, async () => {
    const { fleet, warnings } = await imported({ ...files, CONF });
    assert.deepEqual(
      fleet.hosts.map(({ devices }) => devices),
      [DEVICES],
    );
    assert.doesNotMatch(warnings.join(), /differ|matches no/);
  });
}

const [PF, VF0, VF1, GPU] = ['18:00.0', '18:02.0', '18:02.1', 'af:00.0'];
const choices = [
  [{ vendor_id: '10DE' }, [GPU]],
  [{ vendor_id: '0x8086', product_id: '1572' }, [PF]],
  [{ address: '*:18:*.1' }, [VF1]],
  [{ address: '18:2.' }, [VF0, VF1]],
  [{ address: ':AF:' }, [GPU]],
  [{ address: '0000:18:00.*' }, [PF]],
  [{ address: '0000:18:00.0' }, [PF, VF0, VF1]],
  [{ address: { bus: '18|af', function: '[^1]' } }, [PF, VF0, GPU]],
  [{ devname: 'ens1f0', product_id: '154c' }, [VF0, VF1]],
];
for (const [spec, places] of choices) {
  test(`device_spec ${JSON.stringify(spec)} offers ${places}`, async () => {
    const { devices } = await hostFrom({ NODEDEV, conf: confOf(spec) });
    assert.deepEqual(
      devices.map(({ address }) => address.slice(5)),
      places,
    );
  });
}

test('the first entry that matches gives the tags, under an older name of the option too', async () => {
  const conf = confOf({ vendor_id: '10de', trusted: true }, { address: 'af:00.0', other: 'x' });
  const { devices } = await hostFrom({
    LSPCI,
    conf: conf.replaceAll('device_spec', 'passthrough_whitelist'),
  });
  assert.deepEqual(
    devices.map(({ tags }) => tags),
    [{ trusted: 'true' }],
  );
});

test('a guest gets an imported device, and the node beside it', async () => {
  const { fleet } = await imported({ machine: example('cloud/cn2/capabilities.xml'), LSPCI, CONF });
  const engine = new Engine({ policy: { pci_aliases: [{ name: 't4', product_id: '1eb8' }] } });
  engine.call('apply', { fleet });
  const extra_specs = { 'pci_passthrough:alias': 't4:1', 'hw:numa_nodes': '1' };
  const { devices, numa } = place(engine, { flavor: { vcpus: 1, ram: 512, extra_specs } });
  assert.deepEqual([devices, numa[0].host_node], [[{ address: '0000:af:00.0' }], 1]);
});

// With one -v, the node is among the flags, and nothing ties a virtual function to its physical one.
const TERSE = LSPCI.replaceAll('NUMA node:', 'Flags: fast devsel, NUMA node').replaceAll(/^\t\t.*\n/gm, '');
test('lspci with one -v gives kinds and nodes', async () => {
  const conf = confOf({ vendor_id: '10de' }, { product_id: '154c', physical_network: 'physnet1' });
  assert.deepEqual((await hostFrom({ TERSE, conf })).devices, DEVICES);
});

const warned = [
  ['devices and no device_spec', { LSPCI }, /no device is offered/],
  ['a device_spec and no devices', { a: fixture('numactl.txt'), CONF }, /add `lspci -Dnnvv`/],
  [
    'an entry that matches nothing',
    { LSPCI, conf: confOf({ devname: 'ens1f0' }) },
    /line 2 .* nodedev-dumpxml/,
  ],
  ['virtual functions without a parent', { TERSE, CONF }, /whose its virtual functions are/],
  ['lspci without -v', { a: LSPCI.replaceAll(/^\t.*\n/gm, ''), CONF }, /may lack NUMA nodes/],
  [
    'tools that differ',
    { LSPCI, b: NODEDEV.replace("node='1'", "node='0'"), CONF },
    /numa_node of device 0000:af/,
  ],
];
for (const [name, files, message] of warned) {
  test(`warns of ${name}`, async () => assertWarns(await hostFrom(files), message));
}

const refusals = [
  [
    'lspci without ids',
    { a: '00:00.0 Host bridge: Intel Corporation Device' },
    /a:1: .* no vendor and product ids/,
  ],
  ['an id that is no number', { a: confOf({ vendor_id: 'intel' }) }, /a:2: .* neither a hexadecimal/],
  ['an address of five parts', { a: confOf({ address: '0:0:0:0.0' }) }, /write an address as/],
  ['a broken pattern', { a: confOf({ address: { bus: '[' } }) }, /not a regular expression/],
  ['an address beside a devname', { a: confOf({ address: '*', devname: 'a' }) }, /not both/],
  ['a device on a node that the machine lacks', { LSPCI, CONF, a: 'CPU(s): 2' }, /the host has no node 1/],
];
for (const [name, files, message] of refusals) {
  test(`refuses ${name}`, () => assertRefused(files, { name: 'h' }, message));
}
