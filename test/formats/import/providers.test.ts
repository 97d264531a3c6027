import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SHARING, uuid } from '../../placement/support.js';
import { assertRefused, assertWarns, imported, loaded } from './support.js';

const [CN1, GPU, CEPH, GROUP] = [1, 2, 3, 4].map(uuid);
const rows = [
  { uuid: CN1, name: 'cn1.example', generation: 3, parent_provider_uuid: null },
  { uuid: GPU, name: 'cn1.example_gpu', generation: 1, parent_provider_uuid: CN1 },
  { uuid: CEPH, name: 'ceph', generation: 9, parent_provider_uuid: null },
];
const inventories = (totals) =>
  Object.entries(totals).map(([resource_class, total]) => ({ resource_class, total }));
const ofHost = inventories({ VCPU: 8, MEMORY_MB: 4096 });

const LISTINGS = {
  'providers.json': rows,
  'cn1.example/inventory': ofHost,
  'cn1.example/aggregates': [{ uuid: GROUP }],
  [`${GPU}/inventory`]: inventories({ VGPU: 2 }),
  'ceph/inventory': inventories({ DISK_GB: 100 }),
  'ceph/traits': [{ name: SHARING }],
  'ceph/aggregates': [{ uuid: GROUP }],
};

const titles = (list) => Object.keys(list[0]);
const csv = (list) =>
  [titles(list), ...list.map(Object.values)]
    .map((cells) => cells.map((cell) => `"${cell ?? ''}"`).join())
    .join('\r\n');
function table(list) {
  const line = (cells) => `| ${cells.map((cell) => `${cell ?? 'None'}`.padEnd(40)).join(' | ')} |`;
  const rule = `+${titles(list)
    .map(() => '-'.repeat(42))
    .join('+')}+`;
  return [rule, line(titles(list)), rule, ...list.map((row) => line(Object.values(row))), rule].join('\n');
}
const each = (change) => Object.fromEntries(Object.entries(LISTINGS).map(change));

const forms = {
  JSON: LISTINGS,
  CSV: each(([path, list]) => [path, csv(list)]),
  'CSV with a column of notes': {
    ...LISTINGS,
    'providers.json': csv(rows.map((row) => ({ ...row, notes: 'x' }))),
  },
  tables: each(([path, list]) => [path, table(list)]),
  "the API's replies": {
    ...LISTINGS,
    'providers.json': { resource_providers: rows },
    'ceph/aggregates': { aggregates: [GROUP], resource_provider_generation: 9 },
  },
  'files named after their providers': each(([path, list]) => [path.replace(/^(ceph|0.*)\//, '$1.'), list]),
};

for (const [name, files] of Object.entries(forms)) {
  test(`children and pools are read from ${name}`, async () => {
    const result = await imported(files, { standsAlone: true });
    assert.deepEqual(
      result.fleet.hosts.map(({ name, uuid }) => [name, uuid]),
      [['cn1.example', CN1]],
    );
    const flavor = { vcpus: 1, ram: 1, disk: 30, extra_specs: { 'resources:VGPU': '1' } };
    const [{ placements }] = loaded(result).call('schedule', { requests: [{ instances: ['vm'], flavor }] });
    assert.deepEqual(placements[0].allocations, {
      'cn1.example': { VCPU: 1, MEMORY_MB: 1 },
      'cn1.example_gpu': { VGPU: 1 },
      ceph: { DISK_GB: 30 },
    });
  });
}

const without = (pattern) =>
  Object.fromEntries(Object.entries(LISTINGS).filter(([path]) => !pattern.test(path)));

const gaps = [
  ["a pool's aggregates", /^ceph.aggregates/, /ceph.*serves no host/],
  ["a child's files", /^0/, /gpu.*nothing to give/],
  ["a child's host", /^cn1/, /gpu.*parent "cn1.example", so it is left out/],
];

for (const [name, pattern, warning] of gaps) {
  test(`an import without ${name} says so`, async () =>
    assertWarns(await imported(without(pattern), { standsAlone: true }), warning));
}

test('a pool whose list of aggregates is empty is warned of', async () =>
  assertWarns(await imported({ ...LISTINGS, 'ceph/aggregates': '"uuid"\n' }), /ceph.*serves no host/));

test('a host of a pool is not said to lack a disk, and one that is given its own too is warned of', async () => {
  assert.deepEqual((await imported(LISTINGS)).warnings, []);
  assertWarns(await imported(without(/^cn1.*aggregates/)), /cn1.example: no file gives the disk/);
  assertWarns(
    await imported(LISTINGS, { diskGb: 100 }),
    /cn1.example: its disk is counted beside the pool "ceph"/,
  );
});

test('two inventories of one pool are refused', () =>
  assertRefused({ ...LISTINGS, 'ceph/more': inventories({ DISK_GB: 5 }) }, {}, /inventories of "ceph" too/));
