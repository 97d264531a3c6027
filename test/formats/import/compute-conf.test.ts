import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, assertWarns, example, fixture, hostFrom, imported } from './support.js';

const machine = 'CPU(s): 8\nThread(s) per core: 1\nNUMA node0 CPU(s): 0-7';
const SIZES = { memoryMb: 8192, diskGb: 100 };
const hostWith = (conf, options = {}) => hostFrom({ machine, conf }, { ...SIZES, ...options });

const SETS = '[compute]\ncpu_dedicated_set = 2-5\ncpu_shared_set = 0-1';
const PIN_SET = '[DEFAULT]\nvcpu_pin_set = ^0,^1\n';
// The shared CPUs, the dedicated ones, and whether the host isolates cores.
const roles = [
  ['no set', '[DEFAULT]', {}, ['0-7', undefined, undefined]],
  ['an empty vcpu_pin_set (Nova 1579664)', '[DEFAULT]\nvcpu_pin_set = ""', {}, ['0-7', undefined, undefined]],
  ['exclusions alone', PIN_SET, {}, ['2-7', undefined, true], /taken as shared; .* --pin-set dedicated/],
  ['a dedicated pin set', PIN_SET, { pinSet: 'dedicated' }, [undefined, '2-7', true]],
  [
    'ranges and exclusions',
    '[DEFAULT]\nvcpu_pin_set = 1-4, ^3,\n  6',
    { pinSet: 'shared' },
    ['1-2,4,6', undefined, true],
  ],
  ['both sets', SETS, {}, ['0-1', '2-5', undefined]],
  ['the dedicated set alone', '[compute]\ncpu_dedicated_set = 4-7', {}, [undefined, '4-7', undefined]],
  ['the old set beside the new', PIN_SET + SETS, {}, ['0-1', '2-5', undefined], /vcpu_pin_set is ignored/],
  [
    "the old set beside the emulator's",
    `${PIN_SET}[compute]\ncpu_shared_set = 0`,
    { pinSet: 'dedicated' },
    [undefined, '2-7', true],
    /emulator/,
  ],
  [
    'flags over the file',
    SETS,
    { dedicatedCpus: '^0', sharedCpus: '0' },
    ['0', '1-7', undefined],
    /take the place/,
  ],
  [
    'a set in the wrong section',
    '[DEFAULT]\ncpu_shared_set = 0',
    {},
    ['0-7', undefined, undefined],
    /conf:2: .* did you mean \[compute\] cpu_shared_set/,
  ],
  [
    'a set in capitals',
    '[DEFAULT]\nVCPU_PIN_SET = 0',
    {},
    ['0-7', undefined, undefined],
    /is ignored; did you mean/,
  ],
  [
    'an indented set',
    '[compute]\na = 1\n cpu_shared_set = 0',
    {},
    ['0-7', undefined, undefined],
    /takes the indented/,
  ],
];
for (const [name, conf, options, expected, warning] of roles) {
  test(`CPU sets: ${name}`, async () => {
    const host = await hostWith(conf, options);
    const [{ shared_cpus, dedicated_cpus }] = host.numa;
    assert.deepEqual([shared_cpus, dedicated_cpus, host.isolate_cores], expected);
    if (warning) assertWarns(host, warning);
  });
}

const MANAGED =
  '[compute]\ncpu_shared_set = 0\ncpu_dedicated_set = 1-3\n[libvirt]\ncpu_power_management = true';
const cell = (id, cpus) => `<cell id='${id}'><cpus>${cpus}</cpus></cell>`;
const capabilities = (...cells) =>
  `<capabilities><host><topology><cells>${cells.join('')}</cells></topology></host></capabilities>`;
const up = (id) => `<cpu id='${id}' siblings='${id}'/>`;
const summary = (online, offline, ...nodes) =>
  `CPU(s): 4\nOn-line CPU(s) list: ${online}\nOff-line CPU(s) list: ${offline}\n` +
  nodes.map((cpus, id) => `NUMA node${id} CPU(s): ${cpus}`).join('\n');
// CPUs 1 to 3 are dedicated, and some are offline. Last comes what each node offers for pinning.
const poweredDown = [
  [
    'listed in their cells',
    [capabilities(cell(0, `${up(0)}<cpu id='1'/>`), cell(1, `${up(2)}<cpu id='3'/>`))],
    ['1', '2-3'],
  ],
  ['missing from the only node', [capabilities(cell(0, up(0)))], ['1-3']],
  ['in a table', ['CPU NODE CORE ONLINE\n0 0 0 yes\n1 - - no\n2 - - no\n3 0 1 yes'], ['1-3']],
  ['on no node', [summary('0,2', '1,3', '0', '2')], [undefined, '2'], /no file gives a node for .* CPUs 1,3/],
  [
    'different in each of two files',
    [summary('0-2', '3', '0-1', '2'), capabilities(cell(0, up(0)), cell(1, up(3)))],
    ['1', '2-3'],
  ],
];
for (const [name, texts, dedicated, warning] of poweredDown) {
  test(`Nova offers CPUs that it has powered down: ${name}`, async () => {
    const host = await hostFrom({ ...texts, conf: MANAGED });
    assert.deepEqual(
      [host.inventory.PCPU.total, host.numa.map((node) => node.dedicated_cpus)],
      [3, dedicated],
    );
    if (warning) assertWarns(host, warning);
  });
}

const stillAbsent = [
  ['without power management', MANAGED.replace('true', 'false'), /no online CPU 1,3/],
  ['if the machine lacks it', MANAGED.replace('1-3', '1-4'), /no online CPU 4/],
  ['if it is shared', MANAGED.replace('= 0', '= 0,1').replace('1-3', '2-3'), /no online CPU 1/],
];
for (const [name, conf, message] of stillAbsent) {
  test(`an offline CPU is refused ${name}`, () =>
    assertRefused({ machine: summary('0,2', '1,3', '0,2'), conf }, { name: 'h' }, message));
}

const inventories = [
  ['reserved_host_disk_mb = 1500', 'DISK_GB', { total: 100, reserved: 2 }], // Nova 1661243
  ['reserved_host_memory_mb = 0', 'MEMORY_MB', { total: 8192 }],
  ['ram_allocation_ratio = 1.5', 'MEMORY_MB', { total: 8192, reserved: 512, allocation_ratio: 1.5 }],
  ['reserved_host_cpus = 2', 'VCPU', { total: 8, reserved: 2, allocation_ratio: 4 }],
  [
    'cpu_allocation_ratio = 16.0\ninitial_cpu_allocation_ratio = 2',
    'VCPU',
    { total: 8, allocation_ratio: 16 },
  ],
  ['cpu_allocation_ratio = 0.0\ninitial_cpu_allocation_ratio = 2', 'VCPU', { total: 8, allocation_ratio: 2 }],
];
for (const [lines, resource, expected] of inventories) {
  test(`${resource} under ${lines.replace('\n', ' and ')}`, async () => {
    assert.deepEqual((await hostWith(`[DEFAULT]\n${lines}`)).inventory[resource], expected);
  });
}

test('pages are reserved by node and size, and a reserve without its pool is warned of', async () => {
  const reserves = ['node:0,size:2MB,count:64', 'node:1,size:4,count:1000', 'node:1,size:1GB,count:1'];
  const conf = `[DEFAULT]\n${reserves.map((each) => `reserved_huge_pages = ${each}`).join('\n')}`;
  const host = await hostFrom({ machine: example('cloud/cn2/capabilities.xml'), conf });
  assert.deepEqual(
    host.numa.map(({ pages }) => pages),
    [
      [{ size_kb: 2048, total: 1024, reserved: 64 }],
      [
        { size_kb: 4, total: 3_670_016, reserved: 1000 },
        { size_kb: 2048, total: 1024 },
      ],
    ],
  );
  assertWarns(host, /1048576 KiB are reserved on node 1/);
});

test("a host's own nova.conf is laid over the one for all hosts", async () => {
  const { fleet } = await imported({
    'a/nova.conf': '[DEFAULT]\nreserved_host_memory_mb = 2',
    'a/numactl': fixture('numactl.txt'),
    'b/numactl': fixture('numactl.txt'),
    'nova.conf': '[DEFAULT]\nreserved_host_memory_mb = 1\ncpu_allocation_ratio = 8',
  });
  const terms = fleet.hosts.map(({ inventory }) => [
    inventory.MEMORY_MB.reserved,
    inventory.VCPU.allocation_ratio,
  ]);
  assert.deepEqual(terms, [
    [2, 8],
    [1, 8],
  ]);
});

test('what cannot go into a fleet is warned of', async () => {
  const result = await imported({ conf: '[scheduler]\nmax_attempts = 5\n[devices]\nenabled_mdev_types = a' });
  assert.deepEqual(result.fleet, {});
  assertWarns(result, /--config/, /enabled_mdev_types is not imported/, /no file describes a host/);
});

const refusals = [
  ['[compute]\ncpu_shared_set = 4-9', /conf:2: .*"h" has no online CPU 8-9; it has 0-7/],
  ['[compute]\ncpu_shared_set = 0-3\ncpu_dedicated_set = 3-7', /CPU 3 cannot be both/],
  ['[DEFAULT]\nvcpu_pin_set = 9-4', /conf:2: .* runs backwards/],
  ['[DEFAULT]\nvcpu_pin_set = ^0-7', /leaves "h" no CPU/],
  ['[DEFAULT]\ncpu_allocation_ratio = 1,5', /must be a number/],
  ['[DEFAULT]\nreserved_host_memory_mb = 9000', /9000 is reserved, but the total is only 8192/],
  ['[DEFAULT]\nreserved_huge_pages = node:0,size:2M', /write it as node:0,size:2048,count:64/],
  ['vcpu_pin_set = 1', /starts with a \[section\]/],
];
for (const [conf, message] of refusals) {
  test(`refuses ${conf.split('\n').at(-1)}`, () =>
    assertRefused({ machine, conf }, { name: 'h', ...SIZES }, message));
}
