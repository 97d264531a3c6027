// Why not this host, and which hosts are named when none will do.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { explain, flavorOf, hostOf } from '../../support/fixtures.js';
import { Cloud, gist, hostsOf } from './support.js';

const small = hostOf('small', { inventory: { VCPU: 2 }, traits: ['CUSTOM_OLD'], cell: 'c' });
const aggregates = [{ name: 'z', availability_zone: 'z', hosts: ['small'] }];
const cloud = new Cloud({ hosts: [...hostsOf(2), small], aggregates });
const picky = (vcpus) => flavorOf(vcpus, 512, { 'trait:CUSTOM_OLD': 'forbidden' });

const misses = [
  ['anywhere', {}, ['h1', 'h2', 'small']],
  ['by name', { among: ['small'] }, ['small']],
  ['by force', { force_hosts: ['SMALL'] }, ['small']],
  ['by zone', { availability_zone: 'z' }, ['small']],
  ['by cell', { destination: { cell: 'c' } }, ['small']],
  ['all but one', { ignore_hosts: ['h1'] }, ['h2', 'small']],
  ['by a name outside the zone', { among: ['h2'], availability_zone: 'z' }, ['h2']],
  ['by a zone that has no hosts', { availability_zone: 'y' }, ['h1', 'h2', 'small']],
];
for (const [name, fields, expected] of misses) {
  test(`nearest misses: of hosts asked for ${name}`, () => {
    const { nearest_misses } = explain(cloud, { flavor: picky(65), ...fields });
    assert.deepEqual(
      nearest_misses.map(({ host }) => host),
      expected,
    );
  });
}

const about = (host, request, on = cloud) => on.call('explain', { request, host, limit: 0 }).host;

test('explain: gives every step that stops a host, though others pass', () => {
  const { verdict, lacks } = about('small', { flavor: picky(4), ignore_hosts: ['small'] });
  assert.equal(verdict, 'stopped');
  assert.deepEqual(lacks.map(({ filter }) => filter).sort(), ['ignore_hosts', 'resources:VCPU', 'traits']);
  assert.equal(
    gist(cloud.error('explain', { request: { flavor: picky(1) }, host: 'x' })),
    'not_found unknown_host host',
  );
});

for (const [host, verdict] of Object.entries({ h1: 'best', h2: 'tied', small: 'outweighed' })) {
  test(`explain: ${host} is ${verdict}`, () => {
    const { hosts } = explain(cloud, {});
    const weighed = hosts.find((each) => each.host === host);
    assert.deepEqual(about(host, { flavor: flavorOf() }), { ...weighed, verdict, winner: hosts[0] });
  });
}

test('explain: a host far down a large fleet weighs what it does in the full ranking', () => {
  const hosts = Array.from({ length: 300 }, (_, at) =>
    hostOf(`h${at}`, { inventory: { VCPU: 8 + ((at * 37) % 101) }, labels: { rack: `r${at % 7}` } }),
  );
  const large = new Cloud({ hosts });
  const preference = { matchExpressions: [{ key: 'rack', operator: 'In', values: ['r3'] }] };
  const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 10, preference }] };
  const request = { flavor: flavorOf(), affinity: { nodeAffinity } };
  const ranked = explain(large, request).hosts;
  for (const each of [ranked[20], ranked[150], ranked.at(-1)])
    assert.deepEqual(about(each.host, request, large), { ...each, verdict: 'outweighed', winner: ranked[0] });
});
