import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readLocalMachine } from '../../../src/formats/import/local.js';
import { assertRefused, assertWarns, example, fixture, hostFrom, imported, pathsOf } from './support.js';

// One machine, as each tool shows it: two nodes of two cores, where CPU n shares a core with n + 4.
const SUMMARY = fixture('lscpu.txt');
const PARSABLE = fixture('lscpu-p.txt');
const NUMACTL = fixture('numactl.txt');
const CAPABILITIES = example('cloud/cn2/capabilities.xml');
const ROWS = [0, 1, 2, 3, 4, 5, 6, 7].map((cpu) => ({
  cpu,
  node: (cpu >> 1) & 1,
  core: cpu % 4,
  online: true,
}));
const EXTENDED = [
  'CPU NODE CORE ONLINE',
  ...ROWS.map(({ cpu, node, core }) => `  ${cpu}  ${node}  ${core}  yes`),
  '',
].join('\n');
const field = (title, data, children = undefined) => ({ field: `${title}:`, data, children });
const SUMMARY_JSON = {
  lscpu: [
    field('CPU(s)', '8', [field('On-line CPU(s) list', '0-7'), field('Thread(s) per core', '2')]),
    field('NUMA', null, [field('NUMA node0 CPU(s)', '0,1,4,5'), field('NUMA node1 CPU(s)', '2,3,6,7')]),
  ],
};

const layoutOf = ({ numa }) => numa.map(({ id, shared_cpus, siblings }) => [id, shared_cpus, siblings]);
const LAYOUT = [
  [0, '0-1,4-5', ['0,4', '1,5']],
  [1, '2-3,6-7', ['2,6', '3,7']],
];

const tools = [
  ['lscpu', SUMMARY, { siblings: 'apart' }],
  ['lscpu -J', JSON.stringify(SUMMARY_JSON, undefined, 1), { siblings: 'apart' }],
  ['lscpu -e', EXTENDED],
  ['lscpu -e -J', JSON.stringify({ cpus: ROWS }, undefined, 1)],
  ['lscpu -p', PARSABLE],
  ['numactl -H', NUMACTL, { siblings: 'apart', threads: 2 }],
  ['virsh capabilities', CAPABILITIES],
];
const savings = {
  'as printed': (text) => text,
  'from Windows': (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  'between prompts': (text, command) => `[root@cn1 ~]# ${command}\n${text}\n[root@cn1 ~]# `,
  "under a guide's prompt": (text, command) => `# ${command}\n${text}`,
  'in a code fence, in colour': (text) => `\`\`\`console\n\u001b[32mme@cn1:~$\u001b[0m cat\n${text}\n\`\`\``,
  'with empty lines': (text) => `\n\n${text}\n\n`,
};
for (const [command, text, options] of tools) {
  for (const [how, save] of Object.entries(savings)) {
    test(`${command}, ${how}, gives the nodes, cores and SMT trait`, async () => {
      const host = await hostFrom({ file: save(text, command) }, options);
      assert.deepEqual([layoutOf(host), host.inventory.VCPU.total], [LAYOUT, 8]);
      assert.deepEqual(host.traits, ['HW_CPU_HYPERTHREADING']);
    });
  }
}

const layouts = [
  ['another letter case', SUMMARY.toUpperCase(), { siblings: 'apart' }, LAYOUT],
  ['a title above a table', `Rack 7, second machine\n${EXTENDED}`, {}, LAYOUT],
  ['semicolons', PARSABLE.replaceAll(',', ';'), {}, LAYOUT],
  [
    'core numbers that repeat in each socket',
    '# CPU,Socket,Core\n0,0,0\n1,1,0\n2,0,0\n3,1,0',
    {},
    [[0, '0-3', ['0,2', '1,3']]],
  ],
  [
    'adjacent threads',
    'CPU(s): 4\nThread(s) per core: 2',
    { siblings: 'adjacent' },
    [[0, '0-3', ['0,1', '2,3']]],
  ],
  [
    'core numbers that repeat for each kind of core, told by their caches',
    '# CPU,Core,Node,,L1d,L1i\n0,0,0,,0,0\n1,1,0,,1,1\n2,0,0,,2,2\n3,1,0,,3,3',
    {},
    [[0, '0-3', undefined]],
  ],
  [
    'core numbers that repeat for each kind of core, told by their speeds',
    'CPU NODE CORE MAXMHZ\n0 0 0 1700,0\n1 0 1 1700,0\n2 0 0 2500,0',
    {},
    [[0, '0-2', undefined]],
  ],
  [
    'a POWER core that has two sets of caches',
    'CPU NODE CORE L1d:L1i\n0 0 0 0:0\n1 0 0 1:1\n2 0 0 0:0\n3 0 0 1:1',
    {},
    [[0, '0-3', ['0,1,2,3']]],
  ],
  [
    'a translated ONLINE column',
    'CPU NODE CORE ONLINE\n0 0 0 ja\n1 - - nein\n2 0 0 ja',
    {},
    [[0, '0,2', ['0,2']]],
  ],
  ['two kinds of core', 'CPU NODE CORE\n0 0 0\n1 0 0\n2 0 1', {}, [[0, '0-2', ['0,1']]]],
  [
    'offline CPUs, sparse ids and a node without CPUs',
    'CPU(s): 32\nOn-line CPU(s) list: 0,8,16\nNUMA node0 CPU(s): 0-15\nNUMA node16 CPU(s): 16-31\nNUMA node255 CPU(s):',
    {},
    [
      [0, '0,8', undefined],
      [16, '16', undefined],
      [255, undefined, undefined],
    ],
  ],
  [
    'offline rows, and a CPU with no node',
    'CPU NODE CORE ONLINE\n0 - - no\n1 1 0 yes\n2 - 1 yes',
    {},
    [
      [0, '2', undefined],
      [1, '1', undefined],
    ],
  ],
  [
    'an offline CPU in virsh',
    CAPABILITIES.replace(/<cpu id='7'.*/, "<cpu id='7'/>").replace("'3,7'", "'3'"),
    {},
    [LAYOUT[0], [1, '2-3,6', ['2,6']]],
  ],
];
for (const [name, text, options, layout] of layouts) {
  test(`a machine with ${name}`, async () => {
    assert.deepEqual(layoutOf(await hostFrom({ file: text }, options)), layout);
  });
}

test('what a summary does not say is warned of, and not made up', async () => {
  const host = await hostFrom({ file: SUMMARY });
  assert.deepEqual(host.numa, [
    { id: 0, shared_cpus: '0-1,4-5' },
    { id: 1, shared_cpus: '2-3,6-7' },
  ]);
  assert.deepEqual([host.inventory, host.traits], [{ VCPU: { total: 8 } }, ['HW_CPU_HYPERTHREADING']]);
  assertWarns(host, /--siblings/, /--memory-mb/, /--disk-gb/, /allocation ratios/);
});

test('flags that a terminal wrapped are joined again', async () => {
  const { cpu_info } = await hostFrom({ file: SUMMARY });
  assert.equal(cpu_info.features.join(' '), 'fpu sse sse2 ssse3 aes avx vmx avx2 bmi1 abm rdrand');
});

test('memory from a flag is divided among the nodes, and gives way to a file', async () => {
  const divided = await hostFrom({ file: PARSABLE }, { memoryMb: 1000 });
  assert.deepEqual(
    divided.numa.map(({ memory_mb }) => memory_mb),
    [500, 500],
  );
  assertWarns(divided, /divided evenly/);
  const stated = await hostFrom({ file: NUMACTL }, { memoryMb: 1000 });
  assert.equal(stated.inventory.MEMORY_MB.total, 32_384);
  assertWarns(stated, /--memory-mb is not used/);
});

test('several tools make one host, as files in any order or as one paste', async () => {
  const host = await hostFrom({ a: SUMMARY, b: PARSABLE, c: NUMACTL });
  assert.deepEqual(layoutOf(host), LAYOUT);
  assert.deepEqual(
    host.numa.map(({ memory_mb, socket }) => [memory_mb, socket]),
    [
      [16_000, 0],
      [16_384, 1],
    ],
  );
  assert.deepEqual(await hostFrom({ c: NUMACTL, b: PARSABLE, a: SUMMARY }), host);
  const paste = await hostFrom({
    all: `$ lscpu\n${SUMMARY}$ uptime\n3 days\n$ lscpu -p\n${PARSABLE}$ numactl -H\n${NUMACTL}`,
  });
  assert.deepEqual(paste.numa, host.numa);
  assertWarns(paste, /all:20: this output is not read/);
});

test('page pools leave the small pages implied, unless another size could pass for them', async () => {
  const sizesOf = async (text) =>
    (await hostFrom({ file: text })).numa[0].pages.map(({ size_kb }) => size_kb);
  assert.deepEqual(await sizesOf(CAPABILITIES), [2048]);
  assert.deepEqual(await sizesOf(CAPABILITIES.replaceAll("size='2048'", "size='64'")), [4, 64]);
});

test('hosts are named by folder, or else after their files, with a warning', async () => {
  const namesOf = ({ fleet }) => fleet.hosts.map(({ name }) => name);
  assert.deepEqual(namesOf(await imported({ 'x/a': PARSABLE, 'x/b': NUMACTL, 'y/a': PARSABLE })), ['x', 'y']);
  const loose = await imported({ 'cn1.xml': CAPABILITIES, 'cn2.xml': CAPABILITIES });
  assert.deepEqual(namesOf(loose), ['cn1', 'cn2']);
  assertWarns(loose, /named after the file/, /host cn1, host cn2: no file gives the disk/);
});

test('the local machine is read from sysfs', async () => {
  const topology = (cpu) => ({
    [`system/cpu/cpu${cpu}/topology/thread_siblings_list`]: '0,2\n',
    [`system/cpu/cpu${cpu}/topology/physical_package_id`]: '1\n',
  });
  const [system] = pathsOf({
    'system/cpu/online': '0,2\n',
    ...topology(0),
    ...topology(2),
    'system/node/node4/cpulist': '0,2\n',
    'system/node/node4/meminfo': 'Node 4 MemTotal:  4194816 kB\nNode 4 MemFree:  1 kB\n',
    'system/node/node4/hugepages/hugepages-2048kB/nr_hugepages': '16\n',
  });
  const { nodes, cores, socketOf } = (await readLocalMachine(system)).machine;
  assert.deepEqual(
    [...nodes],
    [[4, { cpus: [0, 2], memoryMb: 4096, pages: [{ size_kb: 2048, total: 16 }] }]],
  );
  assert.deepEqual([cores, socketOf.get(2)], [[[0, 2]], 1]);
});

test('a cell that libvirt prints without memory has none', async () => {
  const text = CAPABILITIES.replace(/(<cell id='1'>)[^]*?(<cpus)/, '$1$2');
  const { inventory, numa } = await hostFrom({ text }, { memoryMb: 99 });
  assert.deepEqual(
    [inventory.MEMORY_MB.total, numa.map(({ memory_mb }) => memory_mb)],
    [16_384, [16_384, 0]],
  );
});

const SINGLE_THREADED = SUMMARY.replace('core:  2', 'core:  1');
const disagreements = [
  [
    'memory',
    { a: NUMACTL, b: CAPABILITIES },
    /numactl and virsh .* node 0, 16000 or 16384 MiB; the last counts/,
  ],
  [
    'cores',
    { a: EXTENDED.replace('4  0  0', '4  0  9'), b: CAPABILITIES },
    /differ on which CPUs share a core/,
  ],
  ['threads', { a: SINGLE_THREADED, b: EXTENDED }, /threads of a core, 1 or 2; each CPU counts as a core/],
  ['the architecture', { a: SUMMARY.replace('x86_64', 'aarch64'), b: CAPABILITIES }, /on the architecture/],
  [
    "a host's memory",
    { a: NUMACTL, csv: 'name,memory_mb\nh,65536' },
    /list of hosts and the machine differ on the total of MEMORY_MB, 65536 or 32384; the first counts/,
  ],
  [
    'a ratio',
    {
      a: { inventories: { VCPU: { total: 8, allocation_ratio: 16 } } },
      b: '[DEFAULT]\ncpu_allocation_ratio = 2',
    },
    /Placement and nova.conf differ on the allocation ratio of VCPU, 16 or 2/,
  ],
];
for (const [name, files, message] of disagreements) {
  test(`warns of files that differ on ${name}`, async () => assertWarns(await hostFrom(files), message));
}

test('files that agree are not said to differ', async () => {
  const numactl = NUMACTL.replace('16000', '16383');
  const { warnings } = await hostFrom({ a: SUMMARY, b: PARSABLE, c: numactl, d: CAPABILITIES });
  assert.doesNotMatch(warnings.join(), /differ/);
});

test("a summary's single thread overrules core numbers that repeat", async () => {
  const host = await hostFrom({ a: SINGLE_THREADED, b: EXTENDED });
  assert.deepEqual([host.numa[0].siblings, host.traits], [undefined, undefined]);
});

const refusals = [
  ['an empty file', { a: '' }, /it is empty/],
  ['a translated lscpu', { a: 'Architektur: x86_64\nNUMA-Knoten: 2' }, /LC_ALL=C/],
  [
    'a summary cut short',
    { a: SUMMARY.replace(/ +NUMA node1.*/, '') },
    /a:15: there are 2 nodes, but the file lists 1/,
  ],
  ['two summaries in one file', { a: SUMMARY + SUMMARY }, /a:20: a second machine/],
  ['numactl cut short', { a: NUMACTL.split('node 1 size')[0] }, /there are 2 nodes/],
  ['a wrapped list of CPUs', { a: NUMACTL.replace('1 4 5', '1\n4 5') }, /a:3: .* wrapped/],
  [
    'XML of another kind',
    { a: '<domainCapabilities><domain>kvm</domain></domainCapabilities>' },
    /format is not known/,
  ],
  ['XML cut short', { a: CAPABILITIES.slice(0, 500) }, /not valid XML/],
  ['a word that may mean online or not', { a: 'CPU NODE ONLINE\n0 0 ja' }, /a:2: ONLINE .* LC_ALL=C/],
  ['a CPU twice', { a: `${EXTENDED}7 1 3 yes` }, /a:10: CPU 7 is listed twice/],
  ['a row cut short', { a: `${EXTENDED}8 1` }, /a:10: the row has 2 values/],
  ['a CPU on two nodes', { a: SUMMARY.replace('2,3,6,7', '1-3,6,7') }, /CPU 1 is on both/],
  ['two different machines', { a: NUMACTL, b: 'CPU(s): 4' }, /it has the CPUs "0-3"/],
  ['nodes that disagree', { a: NUMACTL, b: 'CPU(s): 8\nNUMA node0 CPU(s): 0-7' }, /CPU 2 on node 0/],
  ['two machines under one name', { a: NUMACTL, b: NUMACTL }, /is from numactl too/],
  [
    'a pattern for unequal cores',
    { a: SUMMARY.replace('socket:  2', 'socket:  3') },
    /no pattern fits/,
    { siblings: 'apart' },
  ],
  ['a pattern without a count', { a: NUMACTL }, /give --threads/, { siblings: 'apart' }],
];
for (const [name, files, message, options] of refusals) {
  test(`refuses ${name}`, () => assertRefused(files, { name: 'h', ...options }, message));
}
