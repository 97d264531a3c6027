// Pinning on two servers of 2 sockets, 10 cores and 2 threads: CPU sets, aggregates, policies and moves.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importFiles } from '../../src/formats/import/index.js';
import { formatCpuset, parseCpuset } from '../../src/model/cpuset.js';
import { fileOf } from '../formats/support.js';
import {
  engineOf,
  errorOf,
  fits,
  listed,
  numaHostOf,
  pinnedFlavorOf,
  place,
  refusalOf,
  verdictOn,
} from '../support/fixtures.js';
import { domainOf, policyOf } from './support.js';

const everyOther = (first) => Array.from({ length: 20 }, (_, at) => first + 2 * at);
const LSCPU = `$ lscpu
Architecture:          x86_64
CPU(s):                40
On-line CPU(s) list:   0-39
Thread(s) per core:    2
Core(s) per socket:    10
Socket(s):             2
NUMA node(s):          2
Vendor ID:             GenuineIntel
Model name:            Intel(R) Xeon(R) CPU E5-2650 v3 @ 2.30GHz
NUMA node0 CPU(s):     ${everyOther(0)}
NUMA node1 CPU(s):     ${everyOther(1)}
`;
const COMPUTE_CONF = `# /etc/nova/nova.conf
[DEFAULT]
vcpu_pin_set=^0,^1,^2,^3
reserved_host_memory_mb=512
...
`;
const policy = await policyOf(`
[DEFAULT]
scheduler_default_filters=NUMATopologyFilter,AggregateInstanceExtraSpecsFilter,ComputeFilter
`);

// The article's pins show that CPU 4 shares a core with CPU 24. It gives no memory or disk.
const imported = await importFiles([fileOf('lscpu.txt', LSCPU), fileOf('compute.conf', COMPUTE_CONF)], {
  name: 'server',
  pinSet: 'dedicated',
  siblings: 'apart',
  memoryMb: 131_072,
  diskGb: 2000,
});
const server = (name) => ({ ...imported.fleet.hosts[0], name });
const coreOf = (cpu) => cpu % 20;

const extra_specs = { 'hw:cpu_policy': 'dedicated', 'aggregate_instance_extra_specs:pinned': 'true' };
const PINNED = { flavor: 'm1.xlarge.pinned', image: 'centos' };
const servers = ['server-68', 'server-69'];
const fleet = {
  hosts: ['server-67', ...servers].map(server),
  aggregates: [
    { name: 'int32bit-hz', availability_zone: 'zone1', hosts: servers },
    { name: 'pinned-cpu', metadata: { pinned: 'true' }, hosts: servers },
  ],
  flavors: [
    { name: 'm1.xlarge.pinned', ram: 2048, disk: 20, vcpus: 8, extra_specs },
    { name: 'm1.2xlarge.pinned', ram: 4096, disk: 20, vcpus: 16, extra_specs },
  ],
  images: [{ name: 'centos' }, { name: 'debian' }],
};
const cloud = () => engineOf(fleet, policy);
const cpusOf = ({ numa }) => numa.flatMap(({ pinning }) => pinning.map(([, cpu]) => cpu));

test('the three forms of a CPU set: lists, ranges and exclusions', () => {
  const read = (text) => formatCpuset(parseCpuset(text));
  assert.deepEqual(['1,2,3', '2-15, 18-31', '0-39,^0,^1,^2,^3', '2-15,^3,20'].map(read), [
    '1-3',
    '2-15,18-31',
    '4-39',
    '2,4-15,20',
  ]);
});

test('its lscpu and nova.conf give a host of 36 dedicated CPUs, which isolates whole cores', () => {
  const { inventory, numa, traits, isolate_cores } = server('server-68');
  assert.deepEqual(inventory, {
    PCPU: { total: 36 },
    MEMORY_MB: { total: 131_072, reserved: 512 },
    DISK_GB: { total: 2000 },
  });
  assert.deepEqual(
    numa.map(({ dedicated_cpus }) => dedicated_cpus),
    [0, 1].map((node) => everyOther(node).slice(2).join()),
  );
  assert.deepEqual([traits.includes('HW_CPU_HYPERTHREADING'), isolate_cores], [true, true]);
});

test('a zone comes from its aggregates, and a host has many aggregates but one zone', () => {
  const engine = cloud();
  assert.deepEqual(listed(engine, 'zones', 'zone1').hosts, servers);
  assert.deepEqual(listed(engine, 'hosts', 'server-68').aggregates, ['int32bit-hz', 'pinned-cpu']);
  assert.equal(place(engine, { flavor: pinnedFlavorOf(), availability_zone: 'zone1' }).host, 'server-68');

  engine.call('apply', { fleet: { aggregates: [{ name: 'elsewhere', availability_zone: 'zone2' }] } });
  const { code, reason } = errorOf(() =>
    engine.call('patch', { kind: 'aggregates', name: 'elsewhere', add_hosts: ['server-69'] }),
  );
  assert.deepEqual([code, reason], ['conflict', 'two_zones']);
});

test("an aggregate's metadata is set and deleted key by key, and flavors follow it", () => {
  const engine = cloud();
  const edit = (change) =>
    engine.call('patch', { kind: 'aggregates', name: 'int32bit-hz', ...change }).metadata;
  const onSsd = { flavor: pinnedFlavorOf(1, { 'aggregate_instance_extra_specs:ssd': 'true' }) };
  assert.deepEqual(edit({ metadata: { pinning_cpu: 'true', ssd: 'true' } }), {
    pinning_cpu: 'true',
    ssd: 'true',
  });
  assert.equal(place(engine, onSsd).host, 'server-68');
  assert.deepEqual(edit({ unset: ['metadata.ssd'] }), { pinning_cpu: 'true' });
  assert.equal(refusalOf(engine, onSsd).reason, 'never_fits');
});

test('the pinned flavor keeps to its aggregate, which a host can join', () => {
  const engine = cloud();
  assert.equal(
    verdictOn(engine, 'server-67', PINNED),
    'AggregateInstanceExtraSpecsFilter: is in no aggregate whose "pinned" matches "true"',
  );
  engine.call('patch', { kind: 'aggregates', name: 'pinned-cpu', add_hosts: ['server-67'] });
  assert.equal(verdictOn(engine, 'server-67', PINNED), 'passes');
});

test('its XML pins 8 vCPUs to four pairs of siblings on one node, and the emulator beside them', () => {
  const engine = cloud();
  const elements = domainOf(engine, place(engine, PINNED).instance);
  assert.deepEqual(elements('vcpu'), [{ placement: 'static', text: '8' }]);
  assert.deepEqual(
    elements('vcpupin'),
    [4, 24, 6, 26, 8, 28, 10, 30].map((cpu, vcpu) => ({ vcpu: `${vcpu}`, cpuset: `${cpu}` })),
  );
  assert.deepEqual(elements('emulatorpin'), [{ cpuset: '4,6,8,10,24,26,28,30' }]);
});

test("guests never share a CPU, and never get the host's own", () => {
  const engine = cloud();
  const onOne = { ...PINNED, among: ['server-68'] };
  const cpus = [1, 2, 3, 4].flatMap(() => cpusOf(place(engine, onOne)));
  assert.equal(formatCpuset(cpus), '4-19,24-39');
  assert.equal(fits(engine, onOne), 0);
});

const shapes = [
  [
    { 'hw:cpu_sockets': 2, 'hw:cpu_threads': 2 },
    { sockets: '2', cores: '2', threads: '2' },
  ],
  [{ 'hw:cpu_cores': 4 }, { sockets: '2', cores: '4', threads: '1' }],
  [
    { 'hw:cpu_max_sockets': 1, 'hw:cpu_max_cores': 4, 'hw:cpu_max_threads': 2 },
    { sockets: '1', cores: '4', threads: '2' },
  ],
];
for (const [specs, topology] of shapes) {
  test(`the rest of a CPU topology follows from ${Object.keys(specs).join(' and ')}`, () => {
    const engine = cloud();
    const { instance } = place(engine, { flavor: pinnedFlavorOf(8, specs) });
    assert.deepEqual(domainOf(engine, instance)('topology'), [topology]);
  });
}

const threaded = server('threaded');
const unthreaded = numaHostOf('unthreaded', [{ dedicated_cpus: '4-19' }]);
const coresTaken = [
  ['prefer', threaded, 2],
  ['prefer', unthreaded, 4],
  ['isolate', threaded, 4],
  ['isolate', unthreaded, 4],
  ['require', threaded, 2],
];
const withThreads = (vcpus, threads) => ({
  flavor: pinnedFlavorOf(vcpus, { 'hw:cpu_thread_policy': threads }),
});
for (const [threads, host, cores] of coresTaken) {
  test(`${threads} puts 4 vCPUs on ${cores} cores of the ${host.name} host`, () => {
    const cpus = cpusOf(place(engineOf({ hosts: [host] }, policy), withThreads(4, threads)));
    assert.deepEqual([new Set(cpus).size, new Set(cpus.map(coreOf)).size], [4, cores]);
  });
}

test('require fails without threads, and without enough free siblings', () => {
  assert.equal(
    refusalOf(engineOf({ hosts: [unthreaded] }, policy), withThreads(4, 'require')).code,
    'no_valid_host',
  );
  // A node has 18 usable CPUs, but the siblings of two are the host's own.
  const engine = engineOf({ hosts: [threaded] }, policy);
  assert.deepEqual(
    [fits(engine, withThreads(18, 'require')), fits(engine, withThreads(18, 'prefer'))],
    [0, 2],
  );
});

const moves = [
  [{ kind: 'rebuild', image: 'debian' }, 'server-68', '4,6,8,10,24,26,28,30'],
  [
    { kind: 'resize', flavor: 'm1.2xlarge.pinned' },
    'server-69',
    '5,7,9,11,13,15,17,19,25,27,29,31,33,35,37,39',
  ],
  [{ kind: 'migrate' }, 'server-69', '5,7,9,11,25,27,29,31'],
  [{ kind: 'evacuate' }, 'server-69', '5,7,9,11,25,27,29,31'],
];
for (const [move, host, cpus] of moves) {
  test(`a pinned guest is still pinned, clear of its neighbours, after ${move.kind}`, () => {
    const engine = cloud();
    place(engine, { instances: ['vm'], ...PINNED });
    assert.equal(place(engine, PINNED).host, 'server-69');
    if (move.kind === 'evacuate') engine.call('patch', { kind: 'hosts', name: 'server-68', up: false });

    const { placement } = engine.call('move', { instance: 'vm', ...move });
    assert.deepEqual(engine.call('confirm', { instances: ['vm'] }), [{}]);
    assert.equal(placement.host, host);
    assert.deepEqual(domainOf(engine, 'vm')('emulatorpin'), [{ cpuset: cpus }]);
    assert.equal(listed(engine, 'hosts', 'server-68').use.resources.PCPU.used, host === 'server-68' ? 8 : 0);
  });
}
