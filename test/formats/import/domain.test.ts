import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderDomain } from '../../../src/formats/libvirt.js';
import { engineOf, listed, pinnedFlavorOf, place } from '../../support/fixtures.js';
import { assertRefused, assertWarns, example, fixture, imported, loaded } from './support.js';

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

const assignments = [
  ['no tuning holds no node', '', undefined, /size of its disks/],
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
for (const [name, inside, expected, warning] of assignments) {
  test(`a domain with ${name}`, async () => {
    const result = await importOn({ vm: plain(inside) });
    assert.deepEqual(
      result.guests[0].numa?.map(({ host_node, pinning }) => ({ host_node, pinning })),
      expected,
    );
    if (warning) assertWarns(result, warning);
  });
}

const sized = (vcpu, inside = '', mib = 1024) =>
  `<domain><name>vm</name><memory unit='MiB'>${mib}</memory>${vcpu}${inside}</domain>`;
const TWO = '<vcpu>2</vcpu>';
const cells = (...attributes) =>
  `<cpu><numa>${attributes.map((each) => `<cell ${each} unit='MiB'/>`).join('')}</numa></cpu>`;
const memoryDevice = (model, node) =>
  `<devices><memory model='${model}'><target><size unit='MiB'>512</size><node>${node}</node></target></memory></devices>`;
const tuned = (inside) => pins(2, 6).replace('</cputune>', `${inside}</cputune>`);
const noted = (inside) =>
  `<metadata><nova:instance xmlns:nova='n'>${inside.replace(/<(\/?)/g, '<$1nova:')}</nova:instance></metadata>`;
const notedSpecs = (specs) =>
  noted(
    `<flavor name='m1.small'><extraSpecs>${Object.entries(specs).map(
      ([name, value]) => `<extraSpec name='${name}'>${value}</extraSpec>`,
    )}</extraSpecs></flavor>`,
  );

// What the guest is charged, then the CPUs taken and the MiB used on each of its host's nodes.
const holdings = [
  [
    'vCPUs that are not plugged in',
    sized("<vcpu current='2'>4</vcpu>", pins(2, 6, 3, 7)),
    [{ PCPU: 2, MEMORY_MB: 1024 }, ['', 0], ['2,6', 1024]],
  ],
  [
    'vCPUs that were plugged in out of order',
    sized(
      "<vcpu current='2'>3</vcpu>",
      `<vcpus><vcpu id='0' enabled='yes'/><vcpu id='1' enabled='no'/><vcpu id='2' enabled='yes'/></vcpus>${pins(2, 6, 3)}`,
    ),
    [{ PCPU: 2, MEMORY_MB: 1024 }, ['', 0], ['2-3', 1024]],
  ],
  [
    'one vCPU that its cpuset pins',
    sized("<vcpu cpuset='3'>1</vcpu>"),
    [{ PCPU: 1, MEMORY_MB: 1024 }, ['', 0], ['3', 1024]],
  ],
  [
    'one vCPU on one shared CPU',
    sized("<vcpu cpuset='0'>1</vcpu>"),
    [{ VCPU: 1, MEMORY_MB: 1024 }, ['', 0], ['', 0]],
  ],
  [
    'an I/O thread on a CPU of its own',
    sized(TWO, tuned("<emulatorpin cpuset='0'/><iothreadpin iothread='1' cpuset='7'/>")),
    [{ PCPU: 3, MEMORY_MB: 1024 }, ['', 0], ['2,6-7', 1024]],
  ],
  [
    'cells that hold nothing',
    sized(
      TWO,
      pins(2, 6) + cells("id='1' memory='0'", "id='4' cpus='0-1' memory='1024'", "id='0' memory='0'"),
    ),
    [{ PCPU: 2, MEMORY_MB: 1024 }, ['', 0], ['2,6', 1024]],
  ],
  [
    'a cell of memory alone',
    sized(
      TWO,
      `${pins(2, 6)}<numatune><memnode cellid='1' nodeset='0'/></numatune>${cells("cpus='0-1' memory='768'", "memory='256'")}`,
    ),
    [{ PCPU: 2, MEMORY_MB: 1024 }, ['', 256], ['2,6', 768]],
  ],
  [
    'a DIMM that was plugged in',
    sized(
      TWO,
      pins(1, 2) + cells("cpus='0' memory='512'", "cpus='1' memory='512'") + memoryDevice('dimm', 1),
      1536,
    ),
    [{ PCPU: 2, MEMORY_MB: 1536 }, ['1', 512], ['2', 1024]],
  ],
  [
    'persistent memory',
    sized(TWO, memoryDevice('nvdimm', 0), 1536),
    [{ VCPU: 2, MEMORY_MB: 1024 }, ['', 0], ['', 0]],
  ],
  [
    'a balloon, which the guest may empty',
    sized(TWO, "<maxMemory slots='2' unit='GiB'>8</maxMemory><currentMemory>1</currentMemory>"),
    [{ VCPU: 2, MEMORY_MB: 1024 }, ['', 0], ['', 0]],
  ],
];
for (const [name, vm, expected] of holdings) {
  test(`a domain with ${name} is charged what it holds`, async () => {
    const engine = loaded(await importOn({ vm }));
    const [{ resources }] = engine.call('allocations', {}).allocations;
    const nodes = listed(engine, 'hosts', 'cn2').use.numa.map((node) => [node.pinned_cpus, node.memory_mb]);
    assert.deepEqual([resources, ...nodes], expected);
  });
}

const PINNED = { 'hw:numa_nodes': '1', 'hw:cpu_policy': 'dedicated' };
const LICENSED = { 'trait:CUSTOM_LICENSED': 'required' };
const askings = [
  ["Nova's note of them", notedSpecs(LICENSED), LICENSED],
  [
    'a note that asks for its pins',
    notedSpecs({ 'resources:PCPU': 2 }) + pins(2, 6),
    { 'resources:PCPU': '2' },
  ],
  ['a note, and pins that were added later', notedSpecs(LICENSED) + pins(2, 6), { ...LICENSED, ...PINNED }],
  [
    'a real-time vCPU',
    tuned("<vcpusched vcpus='1' scheduler='fifo' priority='1'/>"),
    { ...PINNED, 'hw:cpu_realtime': 'true', 'hw:cpu_realtime_mask': '1' },
  ],
];
for (const [name, inside, specs] of askings) {
  test(`a domain's extra specs come from ${name}`, async () => {
    assert.deepEqual((await importOn({ vm: plain(inside) })).guests[0].flavor.extra_specs, specs);
  });
}

test("a domain's note of its image is kept, and may be what asks for its pins", async () => {
  const properties = `<property name='hw_cpu_policy'>dedicated</property><property name='traits_required'>['CUSTOM_A']</property>`;
  const image = `<image><diskFormat>raw</diskFormat><properties>${properties}</properties></image>`;
  const [guest] = (await importOn({ vm: plain(noted(image) + pins(2, 6)) })).guests;
  assert.deepEqual(
    [guest.image, guest.flavor.extra_specs],
    [
      { disk_format: 'raw', properties: { hw_cpu_policy: 'dedicated', 'trait:CUSTOM_A': 'required' } },
      undefined,
    ],
  );
});

test('a flavor that has been edited since gives way to the domain, with a warning', async () => {
  const flavors = { flavors: [{ id: '1', name: 'm1.small', vcpus: 2, ram: 1024, extra_specs: {} }] };
  const result = await importOn({ flavors, vm: plain(notedSpecs(LICENSED)) });
  assert.deepEqual(result.guests[0].flavor.extra_specs, LICENSED);
  assertWarns(result, /its domain and its flavor differ; the domain counts/);
});

test('one file may hold many domains, and a fault in a later one has its own line', async () => {
  const second = plain('').replace('vm', 'other');
  const { guests } = await importOn({
    all: `${plain('')}\n\n<?xml version="1.0"?>\n${second}\n<!-- </domain> -->`,
  });
  assert.deepEqual(
    guests.map(({ instance }) => instance),
    ['vm', 'other'],
  );
  await assertRefused({ all: `${plain('')}\n\n${plain('\n<a></b>')}` }, {}, /all:4: not valid XML/);
});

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
