import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fits, refusalOf } from '../../support/fixtures.js';
import { Cloud, gist, hostsOf, START_MS } from './support.js';

const onlyOneFits = () => new Cloud({ hosts: hostsOf(1, { inventory: { VCPU: 1 } }) });
const answers = (cloud, op, instances) =>
  cloud.call(op, { instances }).map(({ error }) => (error ? gist(error) : 'ok'));

test('release: frees what is placed, and passes over unknown ids', () => {
  const cloud = onlyOneFits();
  cloud.boot('a');
  assert.deepEqual(cloud.call('release', { instances: ['nobody', 'a'] }), { released: 1 });
  cloud.unchangedBy(() => assert.deepEqual(cloud.call('release', { instances: ['a'] }), { released: 0 }));
  cloud.restart();
  assert.equal(fits(cloud), 1);
});

test('release: with up_to_revision, a resend cannot free a reused id', () => {
  const cloud = onlyOneFits();
  cloud.boot('a', { hold_ms: 1000 });
  const call = { instances: ['a'], up_to_revision: cloud.revision };
  cloud.call('confirm', { instances: ['a'] });
  assert.deepEqual(cloud.call('release', call), { released: 1 });
  cloud.restart();
  cloud.boot('a');
  cloud.unchangedBy(() => assert.deepEqual(cloud.call('release', call), { released: 0 }));
});

for (const op of ['release', 'confirm', 'revert']) {
  test(`${op}: an empty or repeating list fails as a whole`, () => {
    const cloud = onlyOneFits();
    cloud.boot('a', { hold_ms: 1000 });
    assert.equal(gist(cloud.error(op, { instances: [] })), 'invalid bad_value instances');
    assert.equal(gist(cloud.error(op, { instances: ['a', 'a'] })), 'invalid repeated_id instances[1]');
  });
}

test('hold: it keeps its room until its deadline, and its lapse is journalled', () => {
  const cloud = onlyOneFits();
  assert.equal(cloud.boot('a', { hold_ms: 1000 }).expires_at, START_MS + 1000);
  cloud.pass(999);
  assert.equal(refusalOf(cloud).reason, 'full');
  cloud.pass(1);
  assert.deepEqual(cloud.entries.at(-1), {
    revision: 3,
    objects: [],
    released: [],
    lapsed: ['a'],
    claims: [],
  });
  assert.equal(fits(cloud), 1);
});

test('hold: one that is due cannot be confirmed, even before the next tick', () => {
  const cloud = onlyOneFits();
  cloud.boot('a', { hold_ms: 1000 });
  cloud.nowMs += 1000;
  assert.deepEqual(answers(cloud, 'confirm', ['a']), ['not_found unknown_instance instances[0]']);
});

test('hold: neither a restart nor a resend moves its deadline', () => {
  const cloud = onlyOneFits();
  cloud.boot('a', { hold_ms: 1000 });
  cloud.pass(600);
  cloud.restart();
  cloud.boot('a', { hold_ms: 1000 });
  cloud.pass(400);
  assert.deepEqual(cloud.ids(), []);
});

test("hold: an old deadline does not end a reused id's claim", () => {
  const cloud = onlyOneFits();
  cloud.boot('a', { hold_ms: 1000 });
  cloud.call('release', { instances: ['a'] });
  cloud.boot('a');
  cloud.unchangedBy(() => cloud.pass(1000));
});

test('hold: it lapses on time behind thousands that were confirmed', () => {
  const cloud = new Cloud({ hosts: hostsOf(1, { inventory: { VCPU: 1e4, MEMORY_MB: 1e8 } }) });
  cloud.boot('forgotten', { hold_ms: 2000 });
  for (let at = 0; at < 2000; at++) {
    cloud.boot(`i${at}`, { hold_ms: 1000 });
    cloud.call('confirm', { instances: [`i${at}`] });
  }
  cloud.pass(2000);
  assert.deepEqual(cloud.entries.at(-1).lapsed, ['forgotten']);
});

test('confirm: makes a hold last, answers each id alone, and may be resent', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  cloud.boot('held', { hold_ms: 1000 });
  cloud.boot('active');
  const confirm = () => answers(cloud, 'confirm', ['nobody', 'held', 'active']);
  const expected = ['not_found unknown_instance instances[0]', 'ok', 'ok'];
  assert.deepEqual(confirm(), expected);
  cloud.restart();
  cloud.unchangedBy(() => cloud.pass(1000));
  assert.deepEqual(cloud.unchangedBy(confirm), expected);
  const { state, expires_at } = cloud.allocation('held');
  assert.deepEqual([state, expires_at], ['active', undefined]);
});

test('revert: frees a hold, and never a running guest', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  for (const id of ['held', 'confirmed']) cloud.boot(id, { hold_ms: 1000 });
  cloud.call('confirm', { instances: ['confirmed'] });
  const expected = ['ok', 'conflict nothing_to_revert instances[1]'];
  assert.deepEqual(answers(cloud, 'revert', ['held', 'confirmed']), expected);
  assert.deepEqual(cloud.ids(), ['confirmed']);
});

for (const [first, second, reason] of [
  ['confirm', 'revert', 'nothing_to_revert'],
  ['revert', 'confirm', 'already_reverted'],
]) {
  test(`${first} of a move may be resent, and a ${second} after it is a conflict`, () => {
    const cloud = new Cloud({ hosts: hostsOf(2) });
    cloud.boot('a');
    cloud.call('move', { instance: 'a', kind: 'migrate' });
    cloud.call(first, { instances: ['a'] });
    cloud.restart();
    cloud.unchangedBy(() => {
      assert.deepEqual(answers(cloud, first, ['a']), ['ok']);
      assert.deepEqual(answers(cloud, second, ['a']), [`conflict ${reason} instances[0]`]);
    });
  });
}

test('confirm: a malformed id fails alone', () => {
  const cloud = new Cloud({ hosts: hostsOf(1) });
  cloud.boot('a', { hold_ms: 1000 });
  const [bad, good] = cloud.call('confirm', { instances: ['', 'a'] });
  assert.deepEqual([bad.error.path, good, cloud.allocation('a').state], ['instances[0]', {}, 'active']);
});
