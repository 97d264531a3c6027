import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { readTrace } from '../../src/formats/trace.js';
import { fileOf, refusal } from './support.js';

const HEADER = 'id,vcpus,ram_gb,arrival,lifetime';
const CLEAN = `${HEADER}\n007,2,0.5,0.0,10\nb,1,4,5,\n`;
const guests = [
  { id: '007', vcpus: 2, ram: 512, disk: 0, arrival: 0, departure: 10 },
  { id: 'b', vcpus: 1, ram: 4096, disk: 0, arrival: 5, departure: Infinity },
];

const forms = [
  { name: 'a clean file', text: CLEAN },
  { name: 'gzip', file: 't.CSV.GZ', text: gzipSync(CLEAN) },
  {
    name: 'semicolons, a mark and CRLF',
    text: `\ufeff${CLEAN.replaceAll(',', ';').replaceAll('\n', '\r\n')}`,
  },
  { name: 'decimal commas', text: CLEAN.replaceAll(',', ';').replaceAll('.', ',') },
  { name: 'units', text: CLEAN.replace('0.5', '512 MiB') },
  {
    name: 'a column that is turned off',
    text: `${HEADER},zone\n007,2,0.5,0,10,z\nb,1,4,5,,z`,
    columns: 'zone=',
  },
  { name: 'tabs', text: CLEAN.replaceAll(',', '\t') },
  {
    name: 'tabs around an empty value',
    text: 'id\tlifetime\tvcpus\tram_gb\tarrival\n007\t10\t2\t.5\t0\nb\t\t1\t4\t5',
  },
  { name: 'a title and empty rows', text: `Guests, May\n\n${CLEAN},,,,\n\n` },
  { name: 'other case and spaces', text: CLEAN.replace(HEADER, 'ID, VCPUs, RAM GB , "Arrival",Lifetime') },
  {
    name: 'rows out of order, in other units',
    text: 'departure,ram_mb,id,vcpus,arrival\n,4096,b,1,5\n10,512,007,2,0',
  },
  {
    name: 'chosen columns',
    text: CLEAN.replace(HEADER, 'vmid,cpu,ram_mb,arrival,lt'),
    columns: 'id=vmid, vcpus=cpu,ram_gb=ram_mb,lifetime=lt',
  },
];

for (const { name, file = 't.csv', text, columns } of forms) {
  test(`trace: ${name}`, async () => assert.deepEqual(await readTrace(fileOf(file, text), columns), guests));
}

test('trace: sizes are rounded up, and a row without an id is named by its line', async () => {
  const path = fileOf('t.csv', 'vcpus,ram_gb,disk_gb,arrival,lifetime\n1,0.1,2.5,3,0');
  assert.deepEqual(await readTrace(path), [
    { id: 'line-2', vcpus: 1, ram: 103, disk: 3, arrival: 3, departure: 3 },
  ]);
});

test('trace: an id may be used again after its guest has left, and may start with #', async () => {
  const trace = await readTrace(fileOf('t.csv', `${HEADER}\n#1,1,1,6,\n#1,1,1,0,5`));
  assert.deepEqual(
    trace.map(({ arrival }) => arrival),
    [0, 6],
  );
});

const refused = [
  [`${HEADER}\n\na,1.5,1,0,1`, '', /^t.csv:3: column "vcpus" must be a whole number above 0, not "1.5"$/],
  [`${HEADER}\na,1,1,,1`, '', /^t.csv:2: column "arrival" must be a number, not ""$/],
  [`${HEADER}\na,1,1,0,-1`, '', /^t.csv:2: column "lifetime" must be .* not "-1"$/],
  ['vcpus,ram_gb,arrival,departure\n1,1,5,4', '', /^t.csv:2: column "departure" must be .* not "4"$/],
  [`${HEADER}\na;1;2,5;7`, '', /^t.csv:2: the row has 2 values, .* one separator/],
  ['flavor,arrival,lifetime\n,0,1', '', /^t.csv:2: column "flavor" must be a flavor's name/],
  [
    'vcpus;ram_mb;arrival;lifetime\n1;512;0;9\n1;512;1.500;9',
    '',
    /^t.csv:3: the point of 1.500 in column "arrival" may mark thousands; write 1500, or 1.5000/,
  ],
  [`${HEADER}\nvm.1,1,2.048,0,1`, '', /the point of 2.048/],
  [`${HEADER}\na,1,1,0`, '', /^t.csv:2: the row has 4 values/],
  [`${HEADER}\na,1,1,0,9\na,1,1,5,1`, '', /^t.csv:3: the id "a" is still in use by line 2$/],
  [`${HEADER}\n"a,1,1,0,9`, '', /^t.csv: not valid CSV: .*line 2/],
  [HEADER, '', /^t.csv:1: no row follows/],
  ['', '', /^t.csv: there is no trace/],
  ['Title\nvmid,cpu\n1,1', '', /^t.csv:2: no column is chosen for vcpus; the columns are "vmid", "cpu"$/],
  [`${HEADER},ID\na,1,1,0,1,b`, '', /two columns are called "id"/],
  [CLEAN, 'id=vmid', /^t.csv:1: there is no column "vmid"/],
  [CLEAN, 'vcpu=a', /did you mean "vcpus"/],
  [CLEAN, 'ram_mb=a,ram_gb=b', /one column for ram_mb or ram_gb/],
  [CLEAN, 'vcpus', /is not field=column/],
];

for (const [text, columns, expected] of refused) {
  test(`trace: refuses with ${expected.source}`, async () => {
    assert.match(await refusal(readTrace(fileOf('t.csv', text), columns)), expected);
  });
}

test('a row of totals is not taken for a guest', async () => {
  const path = fileOf('totals.csv', 'id,vcpus,ram_mb,arrival,lifetime\na,1,1,0,1\nTotal,1,1,0,1\n');
  assert.equal(await refusal(readTrace(path)), `totals.csv:3: column "id" must be a guest's id, not "Total"`);
});

test('trace: 1.500 is a fraction beside a number that must be one', async () => {
  const [guest] = await readTrace(fileOf('t.csv', `${HEADER}\na,1,1,1.500,0.250`));
  assert.deepEqual([guest.arrival, guest.departure], [1.5, 1.75]);
});
