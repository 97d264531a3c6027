import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { firstMatching } from '../../src/numa/matching.js';
import {
  engineOf,
  fits,
  flavorOf,
  hostOf,
  listed,
  numaHostOf,
  pinnedFlavorOf,
  place,
  verdictOn,
} from '../support/fixtures.js';

const floating = (vcpus, ram = 1024, specs = {}) => ({
  flavor: flavorOf(vcpus, ram, { 'hw:numa_nodes': 1, ...specs }),
});
const pinned = (vcpus, ram = 1024, specs = {}) => ({ flavor: pinnedFlavorOf(vcpus, specs, ram) });
const paged = (size, ram, specs = {}) => floating(1, ram, { 'hw:mem_page_size': size, ...specs });
const TWO_CELLS = { 'hw:numa_nodes': 2 };
const packing = { packing_host_numa_cells_allocation_strategy: true };

function engineAfter(guests, nodes, inventory = {}, policy = {}) {
  const engine = engineOf({ hosts: [numaHostOf('h1', nodes, { inventory })] }, policy);
  for (const guest of guests) place(engine, guest);
  return engine;
}

const twins = [
  { shared_cpus: '0-3', dedicated_cpus: '4-7' },
  { shared_cpus: '8-11', dedicated_cpus: '12-15' },
];
const orders = [
  ['equal nodes go as listed', [], floating(1), {}, [0]],
  [
    'spreading takes the node with fewer vCPUs in use',
    [floating(2, 512), floating(1, 4096)],
    floating(1),
    {},
    [1],
  ],
  ['then the one with more free memory', [floating(1, 4096), floating(1, 512)], floating(1), {}, [1]],
  ['a pinned guest goes by free dedicated CPUs', [pinned(2, 512), pinned(1, 4096)], pinned(1), {}, [1]],
  ['packing takes the fuller node', [floating(1)], floating(1), packing, [0]],
  ['until it is full', [pinned(4)], pinned(1), packing, [1]],
  [
    'nodes are not sorted for a guest that takes all',
    [floating(1)],
    floating(2, 1024, TWO_CELLS),
    {},
    [0, 1],
  ],
  [
    'a small cell gives way to a large one',
    [pinned(1), pinned(3)],
    pinned(4, 1024, {
      ...TWO_CELLS,
      'hw:numa_cpus.0': '0',
      'hw:numa_cpus.1': '1-3',
      'hw:numa_mem.0': 512,
      'hw:numa_mem.1': 512,
    }),
    {},
    [1, 0],
  ],
];
for (const [name, guests, request, policy, expected] of orders) {
  test(`node order: ${name}`, () => {
    const { numa } = place(engineAfter(guests, twins, {}, policy), request);
    assert.deepEqual(
      numa.map(({ host_node }) => host_node),
      expected,
    );
  });
}

const node = (fields) => [{ shared_cpus: '0-1', dedicated_cpus: '2-5', memory_mb: 4096, ...fields }];
const ample = (VCPU, MEMORY_MB) => ({
  VCPU: { total: 64, allocation_ratio: VCPU },
  MEMORY_MB: { total: 65_536, allocation_ratio: MEMORY_MB },
  PCPU: 64,
});
const huge = (total) => node({ pages: [{ size_kb: 2048, total }] });
const refused = (why) => `no node takes guest cell 0: node 0 ${why}`;
const short = (what) => refused(`is short of ${what}`);

const verdicts = [
  ['shared CPUs overcommit by the ratio', node(), ample(2, 1), [floating(2)], floating(2), 'passes'],
  ['and no further', node(), ample(2, 1), [floating(2), floating(1)], floating(2), short('shared CPUs')],
  ['a cell is never wider than its node', node(), ample(16, 1), [], floating(3), short('shared CPUs')],
  [
    'guests with no topology use no node',
    node(),
    ample(1, 1),
    [{ flavor: flavorOf(8, 8192) }],
    floating(2, 4096),
    'passes',
  ],
  [
    'shared memory overcommits by the ratio',
    node(),
    ample(4, 1.5),
    [floating(1, 4096)],
    floating(1, 2048),
    'passes',
  ],
  ['and stops there', node(), ample(4, 1.5), [floating(1, 4096)], floating(1, 2049), short('memory')],
  ['pinned memory has no ratio', node(), ample(4, 1.5), [floating(1, 4096)], pinned(1, 1), short('memory')],
  ['pins are never shared', node(), ample(4, 1), [pinned(3)], pinned(2), short('dedicated CPUs')],
  [
    'a mixed cell needs shared CPUs too',
    node(),
    ample(1, 1),
    [floating(2)],
    pinned(2, 512, { 'hw:cpu_policy': 'mixed', 'hw:cpu_dedicated_mask': '0' }),
    short('shared CPUs'),
  ],
  [
    'two cells need two nodes',
    node(),
    ample(4, 1),
    [],
    floating(2, 1024, TWO_CELLS),
    'has 1 NUMA nodes, the guest needs 2',
  ],
  [
    'each with room',
    twins,
    ample(1, 1),
    [pinned(4)],
    pinned(2, 1024, TWO_CELLS),
    "has too few nodes with room for the guest's 2 cells",
  ],
  [
    'huge pages are not there for other guests',
    huge(1024),
    ample(4, 2),
    [],
    floating(1, 2049),
    short('256 pages of 4 KiB (524544 needed)'),
  ],
  [
    'a floating guest may overcommit small pages',
    huge(1024),
    ample(4, 1),
    [floating(1, 2048)],
    floating(1, 2048),
    'passes',
  ],
  [
    'a pinned one may not',
    huge(1024),
    ample(4, 1),
    [floating(1, 2048)],
    pinned(1, 1),
    short('256 pages of 4 KiB (256 needed)'),
  ],
  [
    'nor one that names them',
    huge(1024),
    ample(4, 1),
    [floating(1, 2048)],
    paged('small', 1),
    short('256 pages of 4 KiB (256 needed)'),
  ],
  ['huge pages fit exactly', huge(1024), ample(4, 2), [paged('2MB', 1024)], paged('2MB', 1024), 'passes'],
  [
    'and never overcommit',
    huge(1024),
    ample(4, 2),
    [paged('2MB', 1024)],
    paged('2MB', 1026),
    short('1 page of 2 MiB (513 needed)'),
  ],
  [
    'pages are counted even where memory is short too',
    huge(1024),
    ample(4, 1),
    [],
    pinned(1, 8192, { 'hw:mem_page_size': '2MB' }),
    short('3072 pages of 2 MiB (4096 needed)'),
  ],
  [
    'each size that would do is named',
    node({
      pages: [
        { size_kb: 2048, total: 500 },
        { size_kb: 1_048_576, total: 1 },
      ],
    }),
    ample(4, 1),
    [],
    paged('large', 2048),
    short('524 pages of 2 MiB (1024 needed) or 1 page of 1 GiB (2 needed)'),
  ],
  [
    'memory must be whole pages',
    huge(1024),
    ample(4, 1),
    [],
    paged('2MB', 1023),
    refused('cannot make 1023 MiB from whole pages of 2 MiB'),
  ],
  [
    'the size must be there',
    huge(1024),
    ample(4, 1),
    [],
    paged('1GB', 1024),
    short('1 page of 1 GiB (1 needed)'),
  ],
  [
    'large is never the smallest size',
    node(),
    ample(4, 1),
    [],
    paged('large', 1024),
    refused('has no huge pages for 1024 MiB'),
  ],
];
for (const [name, nodes, inventory, guests, request, expected] of verdicts) {
  test(`NUMATopologyFilter: ${name}`, () => {
    const verdict = verdictOn(engineAfter(guests, nodes, inventory), 'h1', request);
    assert.equal(verdict.replace('NUMATopologyFilter: ', ''), expected);
  });
}

test('NUMATopologyFilter: a host must report its nodes', () => {
  assert.equal(
    verdictOn(engineOf({ hosts: [hostOf('h1')] }), 'h1', floating(1)),
    'NUMATopologyFilter: reports no NUMA topology',
  );
});

const GIB = 1_048_576;
const pools = [
  {
    shared_cpus: '0-3',
    pages: [
      { size_kb: 2048, total: 1024 },
      { size_kb: GIB, total: 1 },
    ],
  },
  { shared_cpus: '4-7', pages: [{ size_kb: 2048, total: 512 }] },
];
const sizes = [
  ['large takes the largest size', paged('large', 1024), [GIB]],
  ['or the next that has room', paged('large', 2048), [2048]],
  ['or the next that divides the memory', paged('any', 512), [2048]],
  ['any falls back to small pages', paged('any', 4096), [4]],
  [
    'each cell chooses for itself',
    floating(2, 2048, { ...TWO_CELLS, 'hw:mem_page_size': 'large' }),
    [GIB, 2048],
  ],
];
for (const [name, request, expected] of sizes) {
  test(`pages: ${name}`, () => {
    assert.deepEqual(
      place(engineAfter([], pools), request).numa.map((cell) => cell.page_size_kb),
      expected,
    );
  });
}

test('a host of 1,024 CPUs with sparse node ids gives each CPU once, and takes all back', () => {
  const ids = [0, 8, 252, 253, 254, 255, 1000, 70_000];
  const nodes = ids.map((id, at) => ({
    id,
    dedicated_cpus: `${at * 64}-${at * 64 + 63},${512 + at * 64}-${512 + at * 64 + 63}`,
    siblings: Array.from({ length: 64 }, (_, core) => `${at * 64 + core},${512 + at * 64 + core}`),
  }));
  const engine = engineAfter([], nodes);
  const request = pinned(64, 1024, TWO_CELLS);
  assert.equal(fits(engine, request), 16);

  const placements = Array.from({ length: 16 }, () => place(engine, request));
  const cells = placements.flatMap(({ numa }) => numa);
  for (const { host_node, pinning } of cells) {
    for (const [, cpu] of pinning) assert.equal(ids[Math.floor((cpu % 512) / 64)], host_node);
  }
  assert.equal(new Set(cells.flatMap(({ pinning }) => pinning.map(([, cpu]) => cpu))).size, 1024);
  assert.equal(fits(engine, pinned(1)), 0);
  assert.equal(listed(engine, 'hosts', 'h1').use.numa.at(-1).pinned_cpus, '448-511,960-1023');

  engine.call('release', { instances: placements.map(({ instance }) => instance) });
  assert.equal(fits(engine, pinned(1024, 1024, { 'hw:numa_nodes': 8 })), 1);
});

function firstPermutation(table, chosen = []) {
  if (chosen.length === table.length) return chosen;
  for (const [option, isAllowed] of table[chosen.length].entries()) {
    const found = isAllowed && !chosen.includes(option) && firstPermutation(table, [...chosen, option]);
    if (found) return found;
  }
  return undefined;
}

test('matching finds what a walk through the permutations finds first', () => {
  const tables = fc.integer({ min: 1, max: 7 }).chain((length) =>
    fc.array(fc.array(fc.boolean(), { minLength: length, maxLength: length }), {
      minLength: 1,
      maxLength: 6,
    }),
  );
  const agrees = (table) =>
    assert.deepEqual(
      firstMatching(table.length, table[0].length, (asker, option) => table[asker][option]),
      firstPermutation(table),
    );
  fc.assert(fc.property(tables, agrees), { seed: 1, numRuns: 3000 });
});
