import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Engine, SavedState } from '../../src/engine/index.js';
import { flavorOf, hostOf } from '../support/fixtures.js';

/** A leader of hosts a, b and c, and a follower that starts from its snapshot once `before` has run. */
function pairOf(before) {
  const clock = { ms: 1 };
  const now = () => clock.ms;
  const pair = { clock, leader: new Engine({ now, onEntry: (entry) => pair.follower?.follow(entry) }) };
  pair.leader.call('apply', { fleet: { hosts: [...'abc'].map((name) => hostOf(name)) } });
  before(pair.leader);
  const saved = new SavedState(pair.leader.revision);
  for (const part of pair.leader.snapshot()) saved.add(part);
  pair.follower = new Engine({ now, saved, following: true });
  return pair;
}

const hostsOf = (engine) => engine.call('list', { kind: 'hosts' }).items;

test('a new leader awaits the hosts that report now, not those that did when it began to follow', () => {
  const { leader, follower, clock } = pairOf((engine) =>
    engine.call('heartbeat', { hosts: [{ name: 'a' }] }),
  );
  leader.call('remove', { hosts: ['a'] });
  leader.call('heartbeat', { hosts: [{ name: 'b' }] });
  follower.lead();
  clock.ms += 1e6;
  follower.tick();
  assert.deepEqual(
    hostsOf(follower).map(({ name, up }) => [name, up]),
    [
      ['b', false],
      ['c', true],
    ],
  );
});

test("a follower that shares its leader's claims, on other rows, does not disturb it", () => {
  const { leader, follower, clock } = pairOf((engine) => engine.call('remove', { hosts: ['a'] }));
  const empty = hostsOf(leader);
  leader.call('schedule', {
    requests: [{ instances: ['x'], flavor: flavorOf(), among: ['c'], hold_ms: 10 }],
  });
  assert.notDeepEqual(hostsOf(follower), empty);
  clock.ms += 100;
  leader.tick();
  assert.deepEqual([hostsOf(leader), hostsOf(follower)], [empty, empty]);
});

test('a follower refuses to write', () => {
  const { leader, follower } = pairOf(() => {});
  assert.throws(() => follower.call('remove', { hosts: ['a'] }), { code: 'conflict', reason: 'following' });
  assert.equal(follower.revision, leader.revision);
});

test('a follower takes entries that were cloned or sent as JSON, an open move among them', () => {
  for (const copy of [structuredClone, (entry) => JSON.parse(JSON.stringify(entry))]) {
    const follower = new Engine({ following: true });
    const leader = new Engine({ onEntry: (entry) => follower.follow(copy(entry)) });
    leader.call('apply', { fleet: { hosts: [hostOf('a'), hostOf('b')] } });
    leader.call('schedule', { requests: [{ instances: ['x'], flavor: flavorOf() }] });
    leader.call('move', { instance: 'x', kind: 'migrate' });
    const state = (engine) => [hostsOf(engine), engine.call('allocations', {})];
    assert.equal(state(follower)[1].allocations[0].state, 'moving');
    assert.deepEqual(state(follower), state(leader));
  }
});
