// Calls that arrive after what they were meant for, and holds that need more time.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LIMITS } from '../../../src/model/limits.js';
import { Changes } from '../../../src/service/changes.js';
import { flavorOf } from '../../support/fixtures.js';
import { Cloud, gist, hostsOf, START_MS } from './support.js';

const newCloud = () => new Cloud({ hosts: hostsOf(2) });
const migrate = (cloud) => cloud.call('move', { instance: 'a', kind: 'migrate' });
const create = (cloud, ...instances) => cloud.schedule({ instances, flavor: flavorOf() })[0];
const bury = (cloud, instances, tombstone_ms = 1000) => cloud.call('release', { instances, tombstone_ms });

test('extend: a hold lapses at its latest deadline, also after a restart', () => {
  const cloud = newCloud();
  const extend = (hold_ms) => cloud.call('extend', { instances: ['a'], hold_ms });
  cloud.boot('a', { hold_ms: 1000 });
  cloud.pass(900);
  assert.deepEqual(extend(2000), [{ expires_at: START_MS + 2900 }]);
  assert.deepEqual(
    cloud.unchangedBy(() => extend(10)),
    [{ expires_at: START_MS + 2900 }],
  );
  cloud.pass(999);
  cloud.restart();
  cloud.pass(1000);
  assert.equal(cloud.allocation('a').state, 'held');
  cloud.pass(1);
  assert.equal(gist(extend(2000)[0].error), 'not_found unknown_instance instances[0]');
});

test('extend: a guest that is not held fails alone', () => {
  const cloud = newCloud();
  for (const id of ['a', 'active']) cloud.boot(id);
  cloud.boot('held', { hold_ms: 1 });
  migrate(cloud);
  const entries = cloud.call('extend', { instances: ['a', 'active', 'held'], hold_ms: 5 });
  assert.deepEqual(
    entries.map(({ error, expires_at }) => error?.reason ?? expires_at),
    ['not_held', 'not_held', START_MS + 5],
  );
});

/** What may have become of a held guest by the time that a call for its hold arrives. */
const sequels = {
  'a new hold under its id'(cloud) {
    cloud.call('revert', { instances: ['a'] });
    cloud.boot('a', { hold_ms: 1000 });
  },
  'a move'(cloud) {
    cloud.call('confirm', { instances: ['a'] });
    migrate(cloud);
  },
  'a move that was reverted'(cloud) {
    sequels['a move'](cloud);
    cloud.call('revert', { instances: ['a'] });
  },
  'a move of a plan'(cloud) {
    cloud.call('confirm', { instances: ['a'] });
    cloud.call('start_plan', { hosts: ['h1'], moves: [{ instance: 'a', from: 'h1', to: 'h2' }] });
  },
};
for (const [op, more] of [['confirm'], ['revert'], ['extend', { hold_ms: 5000 }]]) {
  for (const [name, follow] of Object.entries(sequels)) {
    test(`${op}: one that names a hold leaves ${name} alone`, () => {
      const cloud = newCloud();
      cloud.boot('a', { hold_ms: 1000 });
      const args = { instances: ['a'], up_to_revision: cloud.revision, ...more };
      follow(cloud);
      cloud.restart();
      const [{ error }] = cloud.unchangedBy(() => cloud.call(op, args));
      assert.equal(gist(error), 'conflict superseded instances[0]');
    });
  }

  test(`${op}: a hold is the same one after an extension and a retry`, () => {
    const cloud = newCloud();
    cloud.boot('a', { hold_ms: 1000 });
    const up_to_revision = cloud.revision;
    cloud.call('extend', { instances: ['a'], hold_ms: 2000 });
    cloud.call('retry', { instance: 'a', attempt: 1 });
    assert.equal(cloud.call(op, { instances: ['a'], up_to_revision, ...more })[0].error, undefined);
    assert.equal(cloud.revision, up_to_revision + 3);
  });
}

for (const op of ['confirm', 'revert']) {
  test(`${op}: one that names a move ends it, may be resent, and spares the next`, () => {
    const cloud = newCloud();
    cloud.boot('a');
    migrate(cloud);
    const args = { instances: ['a'], up_to_revision: cloud.revision };
    assert.deepEqual([cloud.call(op, args), cloud.allocation('a').state], [[{}], 'active']);
    assert.deepEqual(
      cloud.unchangedBy(() => cloud.call(op, args)),
      [{}],
    );
    migrate(cloud);
    assert.equal(cloud.unchangedBy(() => cloud.call(op, args))[0].error.reason, 'superseded');
  });
}

test('tombstone: a late schedule or adoption claims nothing, through a restart, until it expires', () => {
  const cloud = newCloud();
  cloud.boot('placed');
  assert.deepEqual(bury(cloud, ['placed', 'late']), { released: 1 });
  bury(cloud, ['late'], 1);
  cloud.restart();
  cloud.pass(999);
  const outcomes = cloud.unchangedBy(() => [
    create(cloud, 'placed'),
    create(cloud, 'other', 'late'),
    cloud.adopt('late', 'h1'),
  ]);
  assert.deepEqual(
    outcomes.map(({ error }) => gist(error)),
    [
      ...Array(2).fill('conflict released requests[0].instances'),
      'conflict released allocations[0].instance',
    ],
  );
  cloud.nowMs++; // Before any sweep.
  assert.ok(create(cloud, 'late', 'placed').placements);
});

test('tombstone: a plain release leaves none, and watchers are told of none', () => {
  const cloud = newCloud();
  cloud.boot('a');
  cloud.call('release', { instances: ['a'] });
  cloud.boot('a');
  bury(cloud, ['a', 'b']);
  cloud.pass(1000);
  const events = cloud.entries
    .slice(-2)
    .map((entry) => new Changes(entry))
    .flatMap((changes) => changes.select({}).map((number) => changes.eventAt(number)));
  assert.deepEqual(
    events.map(({ kind, type, name }) => [kind, type, name]),
    [['allocations', 'delete', 'a']],
  );
});

test('tombstone: past the limit a release does nothing, until others have expired', () => {
  const cloud = newCloud();
  const most = LIMITS.instances_per_request;
  const ids = (prefix, length = most) => Array.from({ length }, (_, at) => `${prefix}-${at}`);
  const refusal = (instances) => gist(cloud.error('release', { instances, tombstone_ms: 1000 }));
  cloud.boot('a');
  assert.equal(refusal(ids('many', most + 1)), 'too_large over_limit instances');
  for (let batch = 0; batch < LIMITS.tombstones / most; batch++)
    bury(cloud, ids(batch), batch === 0 ? 5000 : 1000);
  assert.equal(refusal(['a']), 'too_large over_limit tombstone_ms');
  bury(cloud, ['1-0']); // A resend needs no room.

  for (let ticks = 0; ticks < 100; ticks++) cloud.pass(20);
  assert.equal([...cloud.engine.snapshot()].flatMap(({ objects }) => objects).length, 2 + most);
  assert.deepEqual(bury(cloud, ['a']), { released: 1 });
});
