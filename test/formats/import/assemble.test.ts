import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, assertWarns, example, hostFrom, imported } from './support.js';

const lscpu = example('machine/lscpu-e.txt');
const numactl = example('machine/numactl.txt');
const hypervisors = example('cloud/hypervisors.json');
const ratioOf = (ratio, prefix = '') => `[DEFAULT]\n${prefix}cpu_allocation_ratio = ${ratio}`;
const ratiosOf = ({ fleet }) => fleet.hosts.map(({ inventory }) => inventory.VCPU.allocation_ratio);

test("a row's ratio and reserve apply to the totals of other files", async () => {
  const csv = 'name,cpu_allocation_ratio,reserved_memory_mb\nh,8,4096';
  assert.deepEqual((await hostFrom({ csv, lscpu, numactl })).inventory, {
    VCPU: { total: 16, allocation_ratio: 8 },
    MEMORY_MB: { total: 128_708, reserved: 4096 },
  });
});

test('two lists of a host are joined field by field, in either order', async () => {
  const csv = 'name,cpu_allocation_ratio,label:rack\ncn1,8,r1';
  const rows = 'name,vcpus,label:row\ncn1,32,2';
  for (const files of [
    { csv, rows, hypervisors },
    { hypervisors, rows, csv },
  ]) {
    const { fleet, warnings } = await imported(files);
    const [{ inventory, labels }] = fleet.hosts;
    assert.deepEqual(
      [inventory.VCPU, labels],
      [
        { total: 32, allocation_ratio: 8 },
        { rack: 'r1', row: '2' },
      ],
    );
    assert.doesNotMatch(warnings.join(), /differ/);
  }
});

test('a nova.conf that is named after a host is of that host alone', async () => {
  const confs = { 'cn1.conf': ratioOf(16), 'nova.conf': ratioOf(3), 'cn3.nova.conf': ratioOf(2) };
  assert.deepEqual(ratiosOf(await imported({ hypervisors, ...confs })), [16, 3, 2]);
  assert.deepEqual(ratiosOf(await imported({ 'cn1.txt': lscpu, 'cn3.txt': lscpu, ...confs })), [16, 2]);
});

test("an initial ratio in a host's nova.conf yields to a ratio in the common one", async () => {
  const files = { 'nova.conf': ratioOf(16), 'h/lscpu': lscpu, 'h/nova.conf': ratioOf(2, 'initial_') };
  assert.deepEqual(ratiosOf(await imported(files)), [16]);
});

test("an empty set in a host's nova.conf clears the common one", async () => {
  const conf = (set) => `[compute]\ncpu_dedicated_set = ${set}`;
  const { inventory } = await hostFrom({
    'nova.conf': conf('2-3'),
    'h/lscpu': lscpu,
    'h/nova.conf': conf(''),
  });
  assert.deepEqual(inventory, { VCPU: { total: 16, allocation_ratio: 4 } });
});

test('--disk-gb gives the disk that Placement lacks', async () => {
  const provider = { inventories: { VCPU: { total: 8 } } };
  const { inventory } = await hostFrom({ provider }, { diskGb: 50 });
  assert.deepEqual(inventory, { VCPU: { total: 8 }, DISK_GB: { total: 50 } });
});

const server = { id: 's', flavor: 'f', host: 'cn1', availability_zone: 'a' };
const warned = [
  [
    'lists that disagree',
    { csv: 'name,enabled\ncn1,no', hypervisors },
    /host cn1: the files differ on its enabled/,
  ],
  [
    'a host with and without its domain',
    { csv: 'name,vcpus\ncn1,1\nCN1.example.org,1' },
    /host CN1.example.org: "cn1" is listed too/,
  ],
  ['a host in two letter cases', { csv: 'name,vcpus\na.b,1\nA.b,1' }, /host A.b: "a.b" is listed too/],
  [
    'two common confs',
    { hypervisors, a: ratioOf(2), b: ratioOf(3) },
    /b: it overrides an earlier nova.conf for every host/,
  ],
  [
    "a conf in a folder that is no host's",
    { 'cloud/list': hypervisors, 'cloud/nova.conf': ratioOf(2) },
    /not used, since no host is called "cloud"/,
  ],
  [
    'a misspelt option',
    { lscpu, conf: '[compute]\ncpu_dedicate_set = 2' },
    /conf:2: .* did you mean \[compute\] cpu_dedicated_set/,
  ],
  ['files that are taken for one machine', { one: lscpu, two: numactl }, /two: .* taken to be of "one"/],
  ['a guess at the hypervisor', { summary: 'Architecture: x86_64\nCPU(s): 2' }, /taken to run KVM/],
  ["a guess at a server's zone", { servers: [server] }, /each must stay in its own/],
];
for (const [name, files, message] of warned) {
  test(`warns of ${name}`, async () => assertWarns(await imported(files), message));
}

test('a folder of folders is refused, with what to give instead', () =>
  assertRefused({ 'cloud/cn1/lscpu': lscpu }, {}, /has folders in it; give .*cloud\/\*$/));
