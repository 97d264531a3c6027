import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, assertWarns, imported } from './support.js';

const CSV = `name,vcpus,memory_gb,disk_gb,cpu_allocation_ratio,zone,aggregates,resources:VGPU,enabled,label:rack
a,64,0.5,2000,4,east,ssd|fast,2,no,r1
b,8,16,,,east,,,,
`;
const FLEET = {
  hosts: [
    {
      name: 'a',
      enabled: false,
      inventory: {
        VCPU: { total: 64, allocation_ratio: 4 },
        MEMORY_MB: { total: 512 },
        DISK_GB: { total: 2000 },
        VGPU: { total: 2 },
      },
      labels: { rack: 'r1' },
    },
    { name: 'b', inventory: { VCPU: { total: 8 }, MEMORY_MB: { total: 16_384 } } },
  ],
  aggregates: [
    { name: 'east', availability_zone: 'east', hosts: ['a', 'b'] },
    { name: 'ssd', hosts: ['a'] },
    { name: 'fast', hosts: ['a'] },
  ],
};

const savings = {
  'a clean file': CSV,
  "Excel's semicolons, mark and line ends": `\ufeff${CSV.replaceAll(',', ';').replaceAll('\n', '\r\n')}`,
  tabs: CSV.replaceAll(',', '\t'),
  'a title and empty rows': `Hosts, May\n,,,\n${CSV.replace('\nb', '\n\n,,,\nb')}`,
  'other titles': CSV.replace('name,vcpus,memory_gb', 'Host Name,CPUs,RAM (GiB)'),
  'quotes and spaces': CSV.replace('ssd|fast', ' "ssd, fast" ').replace('name,', '"name", '),
};
for (const [name, text] of Object.entries(savings)) {
  test(`hosts in CSV: ${name}`, async () => assert.deepEqual((await imported({ text })).fleet, FLEET));
}

test('an unknown column becomes a label, with a warning that suggests the field', async () => {
  const result = await imported({ text: 'name,vcpus,memroy_mb,constructor\na,1,512,x' });
  assert.deepEqual(result.fleet.hosts[0].labels, { memroy_mb: '512', constructor: 'x' });
  assertWarns(result, /"memroy_mb"; did you mean "memory_mb"/);
});

test('aggregates that differ only in how they are typed are warned of', async () => {
  assertWarns(await imported({ text: 'name,aggregates\na,ssd\nb,SSD' }), /aggregate ssd: .*"SSD"/);
});

const refusals = [
  ['a size with no unit', 'name,vcpus,Memory\na,1,64', /text:1: the column "Memory" needs a unit/],
  ['two columns of memory', 'name,ram_mb,memory_gb\na,1,1', /"ram_mb" and "memory_gb" say one thing/],
  ['a decimal comma', 'name;memory_gb\na;0,5', /text:2: .*write 0\.5 for 0,5/],
  ['a point that may mark thousands', 'name;disk_gb\na;2.000', /2\.000 .* may mark thousands; write 2000/],
  ['a ratio of 0', 'name,vcpus,cpu_allocation_ratio\na,1,0', /must be empty or above 0, not "0"/],
  ['an open quote', 'name,vcpus\n"a,1', /not valid CSV/],
  ['a unit in a cell', 'name,memory_gb\na,64 GB', /column "memory_gb" must be a number/],
  ['a row of totals', 'name,vcpus\na,1\nTotal,1', /text:3: .* a host's name, not "Total"/],
  ['a host twice', 'name,vcpus\na,1\na,2', /text:3: "a" is listed twice, first on line 2/],
  ['a value under no title', 'name,vcpus,\na,1,x', /column 3 has no title/],
  ['a bad address', 'name,ip\na,10.0.0', /10\.0\.0/],
];
for (const [name, text, message] of refusals)
  test(`refuses ${name}`, () => assertRefused({ text }, {}, message));
