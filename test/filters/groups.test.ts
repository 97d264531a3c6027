// The filters that look at other guests.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  engineOf,
  fits,
  flavorOf,
  hostOf,
  place,
  placeAll,
  refusalOf,
  verdictOn,
} from '../support/fixtures.js';

const hosts = [
  hostOf('h1', { labels: { rack: 'r1' } }),
  hostOf('h2', { labels: { rack: 'r1' } }),
  hostOf('h3', { labels: { rack: 'r2' } }),
  hostOf('bare'),
];
const nodes = [hostOf('n1', { service: 's' }), hostOf('n2', { service: 's' }), hostOf('n3')];

function engineWith(group, members, fleetHosts = hosts) {
  const engine = engineOf({ hosts: fleetHosts, server_groups: [{ name: 'g', ...group }] });
  members.forEach((host, at) => place(engine, { instances: [`m${at}`], group: 'g', force_hosts: [host] }));
  return engine;
}

const apart = { policy: 'anti-affinity' };
const together = { policy: 'affinity' };
const twoEach = { ...apart, rules: { max_server_per_host: 2 } };
const APART = 'ServerGroupAntiAffinityFilter';
const TOGETHER = 'ServerGroupAffinityFilter';

const groups = [
  ['anti-affinity bars a host with a member', apart, ['h1'], 'h1', `${APART}: already has 1 of the group`],
  ['anti-affinity is the default policy', {}, ['h1'], 'h1', `${APART}: already has 1 of the group`],
  ['anti-affinity allows its neighbour', apart, ['h1'], 'h2', 'passes'],
  ['max_server_per_host allows a second', twoEach, ['h1'], 'h1', 'passes'],
  ['max_server_per_host bars a third', twoEach, ['h1', 'h1'], 'h1', `${APART}: already has 2 of the group`],
  [
    'a scope bars the whole rack',
    { ...apart, scope: 'rack' },
    ['h1'],
    'h2',
    `${APART}: already has 1 of the group in its rack`,
  ],
  ['a scope allows another rack', { ...apart, scope: 'rack' }, ['h1'], 'h3', 'passes'],
  [
    'a scope counts the limit by rack',
    { ...twoEach, scope: 'rack' },
    ['h1', 'h2'],
    'h2',
    `${APART}: already has 2 of the group in its rack`,
  ],
  [
    'a scope bars a host without the label',
    { ...apart, scope: 'rack' },
    [],
    'bare',
    `${APART}: lacks the label "rack"`,
  ],
  ['affinity starts anywhere', together, [], 'h3', 'passes'],
  ['affinity joins its member', together, ['h1'], 'h1', 'passes'],
  ['affinity bars other hosts', together, ['h1'], 'h2', `${TOGETHER}: has none of the group`],
  ['affinity over racks allows the neighbour', { ...together, scope: 'rack' }, ['h1'], 'h2', 'passes'],
  [
    'affinity over racks bars another rack',
    { ...together, scope: 'rack' },
    ['h1'],
    'h3',
    `${TOGETHER}: has none of the group in its rack`,
  ],
  [
    'affinity cannot start without the label',
    { ...together, scope: 'constructor' },
    [],
    'h1',
    `${TOGETHER}: lacks the label "constructor"`,
  ],
  ['a soft group bars nobody', { policy: 'soft-anti-affinity' }, ['h1'], 'h1', 'passes'],
];
for (const [name, group, members, host, expected] of groups) {
  test(`groups: ${name}`, () =>
    assert.equal(verdictOn(engineWith(group, members), host, { group: 'g' }), expected));
}

test('groups: the nodes of one service are one host', () => {
  const engine = engineWith(apart, ['n1'], nodes);
  assert.equal(verdictOn(engine, 'n2', { group: 'g' }), `${APART}: already has 1 of the group`);
  assert.equal(verdictOn(engine, 'n2', { hints: { same_host: 'm0' } }), 'passes');
  assert.equal(place(engine, { group: 'g' }).host, 'n3');
});

const several = [
  ['anti-affinity', apart, ['h1', 'h2', 'h3']],
  ['affinity', together, ['h1', 'h1', 'h1']],
  ['affinity over racks', { ...together, scope: 'rack' }, ['h1', 'h2', 'h1']],
];
for (const [name, group, expected] of several) {
  test(`groups: ${name} holds between the instances of one request`, () => {
    const placements = placeAll(engineWith(group, []), { instances: ['a', 'b', 'c'], group: 'g' });
    assert.deepEqual(
      placements.map(({ host }) => host),
      expected,
    );
  });
}

test('groups: capacity counts domains, and a release frees one', () => {
  const engine = engineWith({ ...apart, scope: 'rack' }, ['h1']);
  assert.equal(fits(engine, { group: 'g' }), 1);
  engine.call('release', { instances: ['m0'] });
  assert.equal(fits(engine, { group: 'g' }), 2);
});

test('groups: a relabelled host joins its new rack', () => {
  const engine = engineWith({ ...apart, scope: 'rack' }, ['h1']);
  assert.equal(verdictOn(engine, 'h3', { group: 'g' }), 'passes');
  engine.call('patch', { kind: 'hosts', name: 'h3', labels: { rack: 'r1' } });
  assert.equal(verdictOn(engine, 'h3', { group: 'g' }), `${APART}: already has 1 of the group in its rack`);
});

test('groups: a member that is resized in place counts once', () => {
  const engine = engineWith(twoEach, ['h1']);
  engine.call('move', { instance: 'm0', kind: 'resize', flavor: flavorOf(2), among: ['h1'] });
  assert.equal(verdictOn(engine, 'h1', { group: 'g' }), 'passes');
});

test('groups: a member that moves within its rack counts once there', () => {
  const engine = engineWith({ ...twoEach, scope: 'rack' }, ['h1']);
  engine.call('move', { instance: 'm0', kind: 'migrate', among: ['h2'] });
  assert.equal(verdictOn(engine, 'h1', { group: 'g' }), 'passes');
});

test("groups: nobody joins an affinity group while its only member's host is in doubt", () => {
  const engine = engineWith(together, ['h1']);
  engine.call('move', { instance: 'm0', kind: 'migrate', among: ['h3'] });
  assert.equal(
    verdictOn(engine, 'h1', { group: 'g' }),
    `${TOGETHER}: cannot join the group until its member's move has ended`,
  );
  engine.call('confirm', { instances: ['m0'] });
  assert.equal(place(engine, { group: 'g' }).host, 'h3');
});

test('groups: an unknown group is not found', () => {
  const { code, path } = refusalOf(engineWith(apart, []), { group: 'constructor' });
  assert.deepEqual([code, path], ['not_found', 'requests[0].group']);
});

const NONE_OF = 'SameHostFilter: runs none of the instances in same_host';
const ONE_OF = 'DifferentHostFilter: runs an instance in different_host';
const hints = [
  ['same_host takes the host of its id', { same_host: 'm0' }, 'h1', 'passes'],
  ['same_host needs only one of its ids', { same_host: ['m0', 'm1'] }, 'h2', 'passes'],
  ['same_host bars the others', { same_host: ['m0', 'm1'] }, 'h3', NONE_OF],
  ['same_host with an unknown id bars all', { same_host: ['gone'] }, 'h1', NONE_OF],
  ['an empty same_host asks nothing', { same_host: [] }, 'h3', 'passes'],
  ['different_host bars the host of each id', { different_host: ['m0', 'm1'] }, 'h2', ONE_OF],
  ['different_host allows the others', { different_host: ['m0', 'gone'] }, 'h2', 'passes'],
];
for (const [name, given, host, expected] of hints) {
  test(`hints: ${name}`, () =>
    assert.equal(verdictOn(engineWith(apart, ['h1', 'h2']), host, { hints: given }), expected));
}
