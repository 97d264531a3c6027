import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { seal } from '../../src/store/checksum.js';
import { entriesOf } from '../../src/store/record-reader.js';
import { claimOf, encodeRecord, entryOf, SPEC } from './fixtures.js';

const seat = {
  cells: [
    {
      hostNode: 1,
      vcpus: '0-2',
      memoryMb: 1024,
      pageKb: 2048,
      pins: [0, 4, 1, 24],
      floatingVcpus: 1,
      hostCpus: '8-9',
    },
    { hostNode: 0, vcpus: '3', memoryMb: 512, pageKb: 0, pins: [3, 2], floatingVcpus: 0, hostCpus: '' },
  ],
  emulatorCpus: [5],
  idleCpus: [22],
  devices: ['0000:3b:00.0'],
};
const other = {
  ...SPEC,
  image: { name: 'centos' },
  flavorByName: false,
  imageByName: true,
  bootFromVolume: true,
};
const details = {
  constraints: { among: ['h1', 'h2'] },
  owner: 'me',
  cohort: ['a', 2],
  alternates: ['h2'],
  expiresAt: 1_700_000_000_123,
  ended: 'reverted',
  retried: { attempt: 2, hosts: ['h3'] },
  move: { kind: 'resize', host: 'h2', spec: other, seat, weight: -0.25, alternates: ['h3'], openedAt: 7 },
};
const everything = entryOf(9, {
  objects: [
    { kind: 'hosts', key: 'h1', generation: 9, value: { name: 'h1' }, rank: 0, reporting: false },
    { kind: 'flavors', key: 'old', generation: 9 },
  ],
  released: ['x'],
  lapsed: ['y'],
  claims: [claimOf('a', { revision: 4, project: 'p', zone: 'z', group: 'g', seat, details }), claimOf('b')],
});

const changesIn = (bytes) => entriesOf(bytes).map(({ departures: _, ...changes }) => changes);
const withClaim = (fields) => [entryOf(1, { claims: [claimOf('vm', fields)] })];
const awkward = ['line\nbreak', 'lone \ud800', '"\\\0', '日本語 🙂'];
const awkwardKeys = JSON.parse('{"constructor": "a", "toJSON": "b", "__proto__": {"c": 1}}');

const cases = [
  { name: 'an empty entry', entries: [entryOf(1)] },
  { name: 'every field', entries: [everything] },
  {
    name: 'several entries',
    entries: [...withClaim({}), entryOf(2, { claims: [claimOf('b', { weight: 7 })] })],
  },
  { name: 'the highest revision', entries: [entryOf(2 ** 53 - 1, { claims: [claimOf('a')] })] },
  ...[0.1 + 0.2, -0, 5e-324, -1e300].map((weight) => ({
    name: `the weight ${weight}`,
    entries: withClaim({ weight }),
  })),
  ...Object.entries(details).map(([key, value]) => ({
    name: `details with only ${key}`,
    entries: withClaim({ details: { [key]: value } }),
  })),
  { name: 'empty details', entries: withClaim({ details: {} }) },
  {
    name: 'a deadline of 0 and no alternates',
    entries: withClaim({ details: { expiresAt: 0, alternates: [] } }),
  },
  {
    name: 'a bare move',
    entries: withClaim({
      details: { move: { kind: 'migrate', host: 'h', spec: SPEC, weight: 0, openedAt: 1 } },
    }),
  },
  {
    name: 'awkward text',
    entries: [
      entryOf(1, {
        released: awkward,
        claims: awkward.map((text) =>
          claimOf(text, { project: text, details: { constraints: { among: [text] } } }),
        ),
      }),
    ],
  },
  { name: 'awkward keys', entries: withClaim({ spec: { ...SPEC, image: { properties: awkwardKeys } } }) },
];

for (const { name, entries } of cases) {
  test(`codec: ${name} comes back as it was`, () => {
    assert.deepEqual(changesIn(encodeRecord(entries)), entries);
  });
}

test('codec: a shared spec or constraint is written once a record, and is one object when read', () => {
  const shared = { details: { constraints: { among: ['only-here'] } } };
  const claims = [claimOf('a', shared), claimOf('b', shared)];
  const bytes = encodeRecord([entryOf(1, { claims }), entryOf(2, { claims })]);
  assert.deepEqual(
    bytes
      .toString()
      .match(/small|only-here/g)
      .sort(),
    ['only-here', 'small'],
  );

  const loaded = entriesOf(bytes).flatMap((entry) => entry.claims);
  assert.equal(loaded.length, 4);
  assert.equal(new Set(loaded.map((claim) => claim.spec)).size, 1);
  assert.equal(new Set(loaded.map((claim) => claim.details.constraints)).size, 1);
});

test('codec: a field that a later billet adds to the details needs no new format', () => {
  const entries = withClaim({ details: { user: 'u', allocations: { ceph: { DISK_GB: 80 } } } });
  assert.deepEqual(changesIn(encodeRecord(entries)), entries);
});

// Stores hold these bytes for ever. If this fails, the format has changed and needs a new version.
test('codec: format 2 is unchanged', () => {
  const stored = readFileSync(new URL('format-2/record.bin', import.meta.url));
  assert.deepEqual(changesIn(stored), [everything]);
  assert.deepEqual(entriesOf(stored)[0].departures, [
    ['x', 'h1'],
    ['y', 'h1'],
  ]);
  assert.deepEqual(seal({ key: 9, bytes: encodeRecord([everything]) }).bytes, stored);
});

test('codec: format 1 is still read', () => {
  const stored = Buffer.concat([
    Buffer.from('604fe88402000000000000000000f83f000000000000f83f', 'hex'),
    Buffer.from(
      [
        '{"among":["h1","h2"]}',
        '[{"name":"small","vcpus":1,"ram":512},{"name":"centos"},6,{"VCPU":1,"MEMORY_MB":512}]',
        '[{"name":"small","vcpus":1,"ram":512},null,1,{"VCPU":1,"MEMORY_MB":512}]',
        '[9,["0-2","8-9","3","","0000:3b:00.0","me","h2","a","h3","h1","p","z","g"],[[[["hosts","h1",9,{"' +
          'name":"h1"},0,false],["flavors","old",9,null,null,null]],["x"],["y"],["a","b"],[10,3,11,12,13,5,' +
          '10,3,0,0,0,8],[[0,[[[1,1,1024,2048,[0,4,1,24],1,2],[0,3,512,0,[3,2],0,4]],[5],[22],[5]],[6,1,[7]' +
          ',1700000000123,[8,2],"reverted",["resize",7,2,[[[1,1,1024,2048,[0,4,1,24],1,2],[0,3,512,0,[3,2],' +
          '0,4]],[5],[22],[5]],-0.25,[9],7],[2,[9]]]]]]]]',
      ].join('\n'),
    ),
  ]);
  assert.deepEqual(entriesOf(stored), [everything]);
});
