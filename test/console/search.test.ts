import assert from 'node:assert/strict';
import { test } from 'node:test';
import { summarise } from '../../src/console/map/hosts.js';
import { HostSearch, unquoted } from '../../src/console/map/search.js';

const HOSTS = {
  'cn7.example.org': { zone: 'az1', host_ip: '10.0.1.1', labels: { rack: 'r7', room: 'Room B' } },
  'cn75.example.org': { zone: 'az10', host_ip: '10.0.1.100', labels: { rack: 'r70', room: 'Room B2' } },
  'download-1': { zone: 'az1', flags: ['disabled'], labels: { room: 'Room A', link: 'down' } },
  'kvm-17': { zone: 'az2', flags: ['down', 'pin_clash'], traits: ['HW_AVX2'], service: 'Nova-17' },
  'twin.east': { zone: 'az2', labels: { owner: "O'Neil", constructor: 'x' }, aggregates: ['fast disks'] },
  'twin.west': { zone: 'az2', labels: { spare: '', sockets: 2 }, uuid: 'ccafbbcb-b44f-4c19' },
};
const search = new HostSearch(
  Object.entries(HOSTS).map(([name, { zone, ...fields }]) =>
    summarise({
      name,
      availability_zone: zone,
      flags: [],
      aggregates: [],
      use: { resources: {} },
      ...fields,
    }),
  ),
);
const names = (hosts) => hosts.map(({ name }) => name.replace('.example.org', ''));

const exact = [
  ['az1', ['cn7', 'download-1']],
  [' AZ1 ', ['cn7', 'download-1']],
  ['zone=az1', ['cn7', 'download-1']],
  ['zone = az1', ['cn7', 'download-1']],
  ['zone=az', []],
  ['rack=r7', ['cn7']],
  ['r7', ['cn7']],
  ['rack', ['cn7', 'cn75']],
  ['rack=', ['cn7', 'cn75']],
  ['spare', ['twin.west']],
  ['sockets=2', ['twin.west']],
  ['constructor', ['twin.east']],
  ['Room B', ['cn7']],
  ['room=Room  B', ['cn7']],
  ['"Room B"', ['cn7']],
  ['“Room B”', ['cn7']],
  ["room='Room B' az1", ['cn7']],
  ['"room=Room B"', ['cn7']],
  ['"Room B', ['cn7']],
  ['az1 Room A disabled', ['download-1']],
  ['"Room C"', []],
  ['"cn"', []],
  ["O'Neil", ['twin.east']],
  ['fast disks', ['twin.east']],
  ['down', ['kvm-17']],
  ['link=down', ['download-1']],
  ['az1 down', []],
  ['flagged', ['kvm-17']],
  ['pin clash', ['kvm-17']],
  ['cn7', ['cn7']],
  ['10.0.1.1', ['cn7']],
  ['trait=hw_avx2', ['kvm-17']],
];

for (const [query, found] of exact) {
  test(`an exact search: ${query}`, () => {
    const { hosts, partial } = search.find(query);
    assert.deepEqual([names(hosts), partial], [found, []]);
  });
}

const inexact = [
  ['cn', ['cn7', 'cn75'], ['cn']],
  ['az2 AVX', ['kvm-17'], ['avx']],
  ['10.0.1.', ['cn7', 'cn75'], ['10.0.1.']],
  ['nam', [], ['nam']],
  ['.*', [], ['.*']],
];

for (const [query, found, words] of inexact) {
  test(`a search for part of a value says so: ${query}`, () => {
    const { hosts, partial } = search.find(query);
    assert.deepEqual([names(hosts), partial], [found, words]);
  });
}

test('an empty search keeps every host', () => assert.equal(search.find(' ').hosts.length, 6));

const named = [
  ['cn7', ['cn7']],
  ['"CN7.example.org"', ['cn7']],
  ['10.0.1.1', ['cn7']],
  ['nova-17', ['kvm-17']],
  ['CCAFBBCB-B44F-4C19', ['twin.west']],
  ['twin', ['twin.east', 'twin.west']],
  ['10.0.1.10', []],
  ['vm-1', []],
];

for (const [text, found] of named) {
  test(`the hosts named ${text}`, () => assert.deepEqual(names(search.named(unquoted(text))), found));
}
