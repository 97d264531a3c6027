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
  'thousands and units in cells': CSV.replace('0.5,2000', '512 MB,"2,000"').replace(',16,', ',16 GiB,'),
  'units only in cells': CSV.replace('memory_gb', 'Memory').replace('0.5', '512M').replace(',16,', ',16GB,'),
  'decimal commas, and points for thousands': CSV.replaceAll(',', ';').replace('0.5;2000', '0,5;2.000'),
  'spaces for thousands': CSV.replace('2000', '2\u202f000'),
  'an empty first column': CSV.replace(/^(?=.)/gm, ','),
  'the same with tabs': CSV.replace(/^(?=.)/gm, ',').replaceAll(',', '\t'),
  'numbered rows': `,${CSV.replace('\na', '\n0,a').replace('\nb', '\n1,b')}`,
  'a row of units': CSV.replace('memory_gb,disk_gb', 'RAM,Disk').replace(
    '\na',
    '\n,threads,(GiB),GB,,,,,,\na',
  ),
  'rows of totals': `${CSV.replace('\nb', '\neast Total,64\nb')}Total (2 hosts),72,16.5,2000,,,,,,`,
  'sums with no name': `${CSV},72,16.5,2000,,,,,,`,
  'sums under other words': `${CSV}All hosts,72,16.5,2000,,,,,,`,
  'sums in another script': `${CSV}Итого,72,16.5,2000,,,,,,`,
  'sums with no name, after a subtotal': `${CSV.replace('\nb', '\nSubtotal,64\nb')},72,16.5,2000,,,,,,`,
  'a header that comes again': CSV.replace('\nb', `\n${CSV.split('\n')[0]}\nb`),
  'quotes and spaces': CSV.replace('ssd|fast', ' "ssd, fast" ').replace('name,', '"name", '),
};
for (const [name, text] of Object.entries(savings)) {
  test(`hosts in CSV: ${name}`, async () => assert.deepEqual((await imported({ text })).fleet, FLEET));
}

for (const prefix of ['cn', 'Server ']) {
  test(`a last host as large as all the others is kept: ${prefix}3`, async () => {
    const text = `name,vcpus\n${prefix}1,32\n${prefix}2,32\n${prefix}3,64`;
    assert.equal((await imported({ text })).fleet.hosts.length, 3);
  });
}

test('an unknown column becomes a label, with a warning that suggests the field', async () => {
  const result = await imported({ text: 'name,vcpus,memroy_mb,constructor\na,1,512,x' });
  assert.deepEqual(result.fleet.hosts[0].labels, { memroy_mb: '512', constructor: 'x' });
  assertWarns(result, /"memroy_mb"; did you mean "memory_mb"/);
});

test('aggregates that differ only in how they are typed are warned of', async () => {
  assertWarns(await imported({ text: 'name,aggregates\na,ssd\nb,SSD' }), /aggregate ssd: .*"SSD"/);
});

test('labels that differ only by case are warned of', async () => {
  const files = { a: 'name,LABEL:RACK\na,r1', b: 'name,label:rack\nb,r2' };
  assertWarns(await imported(files), /label RACK: it differs from "rack" only by case/);
});

const refusals = [
  ['a size with no unit', 'name,vcpus,Memory\na,1,64', /text:1: the column "Memory" needs a unit/],
  ['two columns of memory', 'name,ram_mb,memory_gb\na,1,1', /"ram_mb" and "memory_gb" say one thing/],
  [
    'a comma that may be decimal',
    'name;memory_gb\na;255,996',
    /text:2: the comma .* write 255996, or 255,9960/,
  ],
  ['a ratio that reads as thousands', 'name,vcpus,cpu_allocation_ratio\na,1,"1,500"', /written with a point/],
  ['a bare comma in a number', 'name,disk_gb\na,2,000', /text:2: .*put quotes around/],
  ['a point that may mark thousands', 'name;disk_gb\na;2.000', /2\.000 .* may mark thousands; write 2000/],
  ['a ratio of 0', 'name,vcpus,cpu_allocation_ratio\na,1,0', /must be empty or above 0, not "0"/],
  ['an open quote', 'name,vcpus\n"a,1', /not valid CSV/],
  ['an unknown unit', 'name,memory_gb\na,64 GHz', /column "memory_gb" must be a number/],
  ['two units for a column', 'name,memory_mb\n,GB\na,64', /"memory_mb" has the unit "GB" under it/],
  ['a row with no name that is no sum', 'name,vcpus\na,1\nb,1\n,3', /text:4: .* a host's name/],
  ['a host twice', 'name,vcpus\na,1\na,2', /text:3: "a" is listed twice, first on line 2/],
  ['a value under no title', 'name,vcpus,\na,1,x', /column 3 has no title/],
  ['a bad address', 'name,ip\na,10.0.0', /10\.0\.0/],
];
for (const [name, text, message] of refusals)
  test(`refuses ${name}`, () => assertRefused({ text }, {}, message));
