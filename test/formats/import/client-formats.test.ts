// The fixtures are what python-openstackclient 6.0 prints of a small cloud, and `wrapped` of another at 80 columns.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertRefused, assertWarns, imported } from './support.js';

function captured(folder, keeps = /./) {
  const url = new URL(`../../fixtures/openstack/${folder}/`, import.meta.url);
  const names = readdirSync(url).filter((name) => keeps.test(name));
  return Object.fromEntries(names.sort().map((name) => [name, readFileSync(new URL(name, url), 'utf8')]));
}
const cloudOf = async (files) => {
  const { fleet, guests } = await imported(files, { diskGb: 1000 });
  return { fleet, guests };
};
/** The client has no CSV for `show`. */
const LISTS = /^(?!aggregate-|hypervisor-)/;

test('the listings give the cloud as it is', async () => {
  const { fleet, guests } = await cloudOf(captured('json', LISTS));
  assert.deepEqual(
    fleet.hosts.map(({ name, service, enabled, inventory: { VCPU, PCPU, MEMORY_MB } }) =>
      [name, service, enabled, VCPU.total, PCPU?.total, MEMORY_MB.total].join(),
    ),
    [
      'cn1.cloud.test,cn1,true,32,,131072',
      'cn2.cloud.test,cn2,false,48,,196608',
      'cn3.cloud.test,cn3,true,64,,262144',
      'numa1.cloud.test,numa1,true,12,16,131072',
      'numa2.cloud.test,numa2,true,12,,196608',
    ],
  );
  assert.deepEqual(fleet.aggregates.slice(2), [
    { name: 'az3', availability_zone: 'az3', hosts: [] },
    { name: 'ssd', hosts: ['cn1', 'cn3'], metadata: { ssd: 'true' } },
    { name: 'nfv', hosts: ['numa1', 'numa2'], metadata: { owner: 'net, ops', pinned: 'true' } },
  ]);
  assert.equal(fleet.flavors.length, 7);
  assert.deepEqual(
    guests.map(({ host, flavor, group, boot_from_volume }) => [host, flavor, group, boot_from_volume].join()),
    [
      'cn1.cloud.test,m1.ssd,,true',
      'numa2.cloud.test,p1.huge,,',
      'cn2.cloud.test,m1.medium,web,',
      'cn3.cloud.test,m1.medium,web,',
    ],
  );
});

for (const [format, keeps] of [['yaml'], ['table'], ['csv', LISTS]]) {
  test(`${format} gives what JSON does`, async () =>
    assert.deepEqual(await cloudOf(captured(format, keeps)), await cloudOf(captured('json', keeps))));
}

const tables = Object.values(captured('table', /s\.txt/));
const savings = {
  'tables in one file': { all: tables.join('') },
  'an indented paste with prompts and CRLF': {
    all: tables
      .map((table) => `op@a:~$ openstack\n${table.replace(/^/gm, '  ').trimEnd()}\n`)
      .join('')
      .replaceAll('\n', '\r\n'),
  },
  'a paste that lost its alignment': { all: tables.join('').replace(/ +/g, ' ') },
  'CSV under a title, with semicolons': Object.fromEntries(
    Object.entries(captured('csv', /s\.csv/)).map(([name, text]) => [
      name,
      `May\n\n${text.replace(/,(?! )/g, ';')}`,
    ]),
  ),
};
for (const [name, files] of Object.entries(savings)) {
  test(`listings as ${name}`, async () =>
    assert.deepEqual(await cloudOf(files), await cloudOf(captured('json', /s\.json/))));
}

test('tables that a terminal has wrapped', async () => {
  const cloud = await cloudOf(captured('wrapped', /txt/));
  assert.deepEqual(cloud, await cloudOf(captured('wrapped', /json/)));
  assert.equal(cloud.fleet.aggregates[3].metadata.note, "it's a | b, c=d");
});

const cells = [
  [`{u'a': u'1', 'b': "it's", 'c': None}`, { a: '1', b: "it's" }],
  [String.raw`{'a': 'x\\y \'z\' \xe9'}`, { a: "x\\y 'z' é" }],
  ["a=, , b='None', c=''", { b: 'None', c: '' }],
];
for (const [cell, metadata] of cells) {
  test(`a map in a cell: ${cell}`, async () => {
    const csv = `ID,Name,Availability Zone,Properties,Hosts\n1,g,,"${cell.replaceAll('"', '""')}",[]`;
    assert.deepEqual((await imported({ csv })).fleet.aggregates[0].metadata, metadata);
  });
}

for (const text of ['\n', '"ID","Name","Policy"\n']) {
  test(`an empty list: ${JSON.stringify(text)}`, async () =>
    assertWarns(await imported({ text }), /list is empty/));
}

test("a user's own sheet is not taken for a listing, but keeps its states", async () => {
  const { fleet } = await imported({
    a: 'ID,Name,Availability Zone,vCPUs\n1,a,east,8',
    b: 'Hypervisor Hostname,State,vCPUs,Rack\nb,down,8,r1',
  });
  assert.deepEqual(
    fleet.hosts.map(({ name, up, labels }) => [name, up, labels.rack]),
    [
      ['a', undefined, undefined],
      ['b', false, 'r1'],
    ],
  );
});

test('a listing whose columns were moved and added to', async () => {
  const { fleet } = await imported({
    csv: 'Properties,ID,Name,RAM,VCPUs,Is Public,Notes\n{},1,f,512,2,True,x',
  });
  assert.deepEqual(fleet, { flavors: [{ name: 'f', vcpus: 2, ram: 512, disk: 0, ephemeral: 0, swap: 0 }] });
});

const server = (ID, more) => ({ ID, Flavor: 'm1.small', Host: 'cn1', 'Availability Zone': 'z', ...more });
const pins = [
  ['an empty column of pinned zones says nothing', [null, null], ['z', 'z']],
  ['a column of pinned zones that Nova has filled counts', ['z', null], ['z', undefined]],
];
for (const [name, pinned, zones] of pins) {
  test(name, async () => {
    const servers = pinned.map((zone, at) => server(`s${at}`, { 'Pinned Availability Zone': zone }));
    const { guests } = await imported({ ...captured('json', /flavors/), servers });
    assert.deepEqual(
      guests.map(({ availability_zone }) => availability_zone),
      zones,
    );
  });
}

test('a server with no project is warned of, and a second list may give it one', async () => {
  const files = { servers: [server('a'), server('b')], projects: '"ID","Project ID"\n"b","p"' };
  const result = await imported({ ...captured('json', /flavors/), ...files });
  assert.deepEqual(
    result.guests.map(({ project }) => project),
    [undefined, 'p'],
  );
  assertWarns(result, /^guest a: it has no project/m);
});

const [table] = Object.values(captured('table', /hypervisors/));
const refusals = [
  ['a table that is cut short', table.split('\n').slice(0, 5).join('\n'), /text:5: the table is cut short/],
  ['a row that is cut short', table.replace(' 196608 |', ''), /text:5: the row has 8 values/],
  ['a line that is no row', table.replace('|  3', '...\n|  3'), /text:6: .* no row/],
  ['a table of something else', '+----+\n| ID |\n+----+\n| 1  |\n+----+', /a table must be of hypervisors/],
  [
    'a list that is cut short',
    `ID,Name,Policy,Members\n1,g,affinity,"['a', 'b"`,
    /text:2: members must be a list/,
  ],
];
for (const [name, text, message] of refusals)
  test(`refuses ${name}`, () => assertRefused({ text }, {}, message));
