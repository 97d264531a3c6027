// An indivisible change takes many slices. Here the clock races, so that every step of one ends a slice.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Engine } from '../../src/engine/index.js';
import { flavorOf, hostOf } from '../support/fixtures.js';

const ids = (prefix, length) => Array.from({ length }, (_, at) => prefix + at);
const flavor = flavorOf(1, 1);
const hosts = ids('h', 20).map((name) => hostOf(name));

function racing(t, options = {}) {
  const commits = [];
  const onEntry = (entry) => commits.push({ ...entry, by: engine.cause?.by });
  const engine = new Engine({ onEntry, ...options });
  engine.call('apply', { fleet: { hosts } });
  engine.call('schedule', { requests: [{ instances: ids('old', 1100), flavor, hold_ms: 1e6 }] });
  let ms = 0;
  performance.now = () => (ms += 100); // A mock would record every call.
  t.after(() => delete performance.now);
  commits.length = 0;
  return { engine, commits };
}

/** Its result, and how many slices it took. */
function run(work) {
  for (let slices = 1; ; slices++) {
    const { done, value } = work.next();
    if (done) return { value, slices };
  }
}

const stateOf = (engine) => [
  engine.call('list', { kind: 'hosts' }),
  engine.call('allocations', { limit: 2000 }),
];

const changes = [
  ['many instances', 'schedule', { requests: [{ instances: ids('vm', 100), flavor }] }],
  ['too many instances', 'schedule', { requests: [{ instances: ids('vm', 900), flavor }] }],
  [
    'an atomic batch',
    'schedule',
    { atomic: true, requests: ids('vm', 9).map((id) => ({ instances: [id], flavor })) },
  ],
  ['many hosts', 'apply', { fleet: { hosts: ids('new', 200).map((name) => hostOf(name)) } }],
  ['many releases', 'release', { instances: ids('old', 1100) }],
];

const meddlers = {
  'its caller alone': (_, work) => run(work),
  'a question in slices': (engine) => run(engine.start('allocations', {})),
  'a question at once': (engine) => engine.call('allocations', {}),
  'a snapshot': (engine) => [...engine.snapshot()],
  'a fork': (engine) => run(engine.fork()).value.release(),
  'ticks, after its caller has gone': (engine, work) => {
    work.return(undefined);
    for (let ticks = 0; ticks < 1500; ticks++) engine.tickFor(1);
  },
};

for (const [name, op, args] of changes) {
  for (const [meddler, meddle] of Object.entries(meddlers)) {
    test(`a change of ${name} is one revision of its own caller's, when ended by ${meddler}`, (t) => {
      const plain = racing(t, { now: () => 0 });
      const expected = plain.engine.call(op, args);
      const { engine, commits } = racing(t, { now: () => 0 });
      engine.cause = { op, by: 'owner' };
      const work = engine.start(op, args);
      const before = engine.census().claims;
      // Past the pauses in which it only scans.
      while (op !== 'apply' && engine.census().claims.active + engine.census().claims.held === before.held)
        assert.equal(work.next().done, false);
      assert.deepEqual([work.next().done, commits], [false, []]);
      engine.cause = { op: 'other', by: 'other' };
      const ended = meddle(engine, work);

      assert.deepEqual(
        commits,
        plain.commits.map((each) => ({ ...each, by: 'owner' })),
      );
      assert.deepEqual(stateOf(engine), stateOf(plain.engine));
      if (!meddler.startsWith('ticks'))
        assert.deepEqual((meddler.startsWith('its') ? ended : run(work)).value, expected);
    });
  }
}

test('a question that waits for a change sees all of it, and its failure goes to its own caller', (t) => {
  const { engine } = racing(t);
  const fleet = { hosts: [...ids('new', 50).map((name) => hostOf(name)), hostOf('new0')] };
  const [bad, good] = [fleet, { hosts: fleet.hosts.slice(1) }].map((each) =>
    engine.start('apply', { fleet: each }),
  );
  bad.next();
  assert.equal(run(engine.start('list', { kind: 'hosts' })).value.items.length, 20);
  assert.throws(() => bad.next(), { message: /listed twice/ });
  good.next();
  const { value, slices } = run(engine.start('list', { kind: 'hosts' }));
  assert.equal(value.items.length, 70);
  assert.ok(slices > 10);
});

test('many holds lapse as one revision, and a follower takes a large entry in slices', (t) => {
  let nowMs = 0;
  const entries = [];
  const { engine } = racing(t, { now: () => nowMs, onEntry: (entry) => entries.push(entry) });
  nowMs = 1e7;
  engine.tickFor(1);
  assert.equal(entries.length, 2);
  assert.deepEqual(engine.call('allocations', {}).allocations, []);
  assert.equal(entries[2].lapsed.length, 1100);

  const follower = new Engine({ following: true });
  for (const entry of entries) assert.ok(run(follower.startFollowing(entry)).slices > 1);
  assert.deepEqual(stateOf(follower), stateOf(engine));
});

test("a call's cause notes the revision that it saw, though another's step ended it", (t) => {
  const { engine } = racing(t);
  const cause = (engine.cause = { op: 'apply' });
  const work = engine.start('apply', { fleet: { hosts: ids('new', 200).map((name) => hostOf(name)) } });
  while (!engine.isMidway) work.next();
  engine.cause = { op: 'release' };
  engine.call('release', { instances: ['old0'] });
  run(work);
  assert.deepEqual([cause.revisionSeen, engine.revision], [3, 4]);
});
