import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flavorOf, hostOf } from '../../support/fixtures.js';
import { Cloud, gist } from './support.js';

/** Rack r1 has three guests, and r2 has just enough room for them if the largest goes first. */
function twoRacks() {
  const sizes = { h1: 8192, h2: 8192, h3: 4096, h4: 3072 };
  const cloud = new Cloud({
    hosts: Object.entries(sizes).map(([name, MEMORY_MB], at) =>
      hostOf(name, { inventory: { MEMORY_MB }, labels: { rack: at < 2 ? 'r1' : 'r2' } }),
    ),
    aggregates: [{ name: 'east', availability_zone: 'east', hosts: ['h1', 'h2'] }],
  });
  cloud.boot('a', { among: ['h1'], flavor: flavorOf(1, 1024) });
  cloud.boot('b', { among: ['h1'], flavor: flavorOf(1, 2048) });
  cloud.boot('c', { among: ['h2'], flavor: flavorOf(1, 4096) });
  return cloud;
}

const hosts = ['h1', 'h2'];
const moves = [
  { instance: 'c', from: 'h2', to: 'h3' },
  { instance: 'b', from: 'h1', to: 'h4' },
  { instance: 'a', from: 'h1', to: 'h4' },
];
const planned = (list) => list.map((move) => ({ ...move, wave: 1, purpose: 'drain' }));

for (const choice of [
  { hosts },
  { selector: { rack: 'r1' } },
  { availability_zone: 'east' },
  { aggregate: 'east' },
]) {
  test(`plan: ${JSON.stringify(choice)} moves the largest first, and claims nothing`, () => {
    const cloud = twoRacks();
    assert.deepEqual(
      cloud.unchangedBy(() => cloud.call('plan', choice)),
      {
        ...{ goal: 'drain', hosts, moves: planned(moves), stranded: [], moved_mb: 7168 },
        measure: { name: 'guests_left', before: 3, after: 0 },
      },
    );
  });
}

test('plan: takes the hosts that meet all its terms, and needs at least one term', () => {
  const cloud = twoRacks();
  assert.deepEqual(cloud.call('plan', { hosts: ['h1', 'h3'], selector: { rack: 'r1' } }).hosts, ['h1']);
  assert.equal(gist(cloud.error('plan', { selector: { rack: 'r9' } })), 'not_found unknown_host selector');
  assert.equal(gist(cloud.error('plan', { hosts: [], selector: {} })), 'invalid missing_field hosts');
  assert.equal(gist(cloud.error('plan', { hosts: ['h1', 'nobody'] })), 'not_found unknown_host hosts[1]');
});

test('plan: says why each guest is stranded', () => {
  const cloud = twoRacks();
  const flavor = flavorOf(1, 512);
  cloud.boot('no-room', { among: ['h1'], flavor });
  cloud.boot('only-held', { among: ['h1'], flavor, hold_ms: 1000 });
  cloud.boot('zoned', { among: ['h2'], flavor, availability_zone: 'east' });
  const plan = cloud.unchangedBy(() => cloud.call('plan', { hosts }));
  assert.deepEqual(
    plan.stranded.map(({ instance, host, error }) => `${instance} ${host} ${error.reason}`),
    ['no-room h1 full', 'only-held h1 held', 'zoned h2 hosts_unavailable'],
  );
  assert.deepEqual(plan.moves, planned(moves));
});

test('plan: a guest that is already leaving is not stranded, and one that is arriving is', () => {
  const cloud = twoRacks();
  cloud.call('move', { instance: 'c', kind: 'migrate', among: ['h3'] });
  const stranded = (host) => cloud.call('plan', { hosts: [host] }).stranded.map(({ error }) => error.reason);
  assert.deepEqual([stranded('h2'), stranded('h3')], [[], ['move_open']]);
});

test('plan: keeps a group apart among its own moves', () => {
  const fleet = { hosts: ['h1', 'h2', 'h3'].map((name) => hostOf(name)), server_groups: [{ name: 'g' }] };
  const cloud = new Cloud(fleet);
  for (const id of 'ab') cloud.boot(id, { group: 'g' });
  const plan = cloud.call('plan', { hosts });
  assert.deepEqual(
    [plan.moves, plan.stranded[0].instance],
    [planned([{ instance: 'a', from: 'h1', to: 'h3' }]), 'b'],
  );
});

for (const kind of [undefined, 'evacuate']) {
  test(`start_plan: disables the hosts and opens every ${kind ?? 'migrate'} in one revision`, () => {
    const cloud = twoRacks();
    const before = cloud.revision;
    const started = cloud.call('start_plan', { hosts, moves, kind });
    assert.equal(cloud.revision, before + 1);
    assert.deepEqual(
      started.placements.map(({ instance, host }) => [instance, host]),
      moves.map(({ instance, to }) => [instance, to]),
    );
    cloud.restart();
    assert.deepEqual(
      [cloud.host('h1').flags, cloud.allocation('a').move.kind],
      [['disabled'], kind ?? 'migrate'],
    );
    cloud.unchangedBy(() => assert.deepEqual(cloud.call('start_plan', { hosts, moves, kind }), started));
    cloud.call('confirm', { instances: ['a', 'b', 'c'] });
    assert.equal(cloud.call('remove', { hosts }).hosts, 2);
  });
}

const outdating = {
  'its destination has filled': (cloud) => cloud.boot('late', { among: ['h4'], flavor: flavorOf(1, 1) }),
  'its guest is gone': (cloud) => cloud.call('release', { instances: ['a'] }),
  'its guest is elsewhere': (cloud) => {
    cloud.call('release', { instances: ['a'] });
    cloud.boot('a', { among: ['h2'] });
  },
  'its guest is moving': (cloud) => cloud.call('move', { instance: 'a', kind: 'migrate', among: ['h2'] }),
};
for (const [name, meanwhile] of Object.entries(outdating)) {
  test(`start_plan: does nothing if the last move is outdated because ${name}`, () => {
    const cloud = twoRacks();
    meanwhile(cloud);
    assert.equal(gist(cloud.error('start_plan', { hosts, moves })), 'conflict plan_outdated moves[2]');
  });
}

test('start_plan: refuses a move that stays, or that goes to a host being emptied', () => {
  const cloud = twoRacks();
  const failure = (to) =>
    gist(cloud.error('start_plan', { hosts, moves: [{ instance: 'a', from: 'h1', to }] }));
  assert.equal(failure('h1'), 'invalid bad_value moves[0].to');
  assert.equal(failure('h2'), 'conflict plan_outdated moves[0]');
});

test('start_plan: names a guest that landed after the plan was made', () => {
  const cloud = twoRacks();
  cloud.boot('late', { among: ['h1'] });
  assert.deepEqual(cloud.call('start_plan', { hosts, moves }).remaining, ['late']);
});
