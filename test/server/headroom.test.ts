import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as settled } from 'node:timers/promises';
import { Headroom } from '../../src/server/metrics/headroom.js';

/** A headroom on a clock that moves only while a call is answered, by `callMs`. */
function counting(flavors, callMs = 0) {
  const world = { now: 0, asked: [], timer: undefined, reply: { result: { fits: 3 } } };
  const service = {
    durableRevision: 1,
    async call(_, { request }) {
      world.asked.push(request.flavor);
      world.now += callMs;
      return world.reply;
    },
  };
  const headroom = new Headroom(service, flavors, {
    now: () => world.now,
    after(ms, task) {
      world.timer = { ms, task };
      return () => (world.timer = undefined);
    },
  });
  function wake() {
    const { task } = world.timer;
    world.timer = undefined;
    task();
    return settled();
  }
  return { world, service, headroom, wake };
}

const paces = [
  { name: 'a quick round rests a second', callMs: 1, restMs: 1000 },
  { name: 'a longer one rests fifty times its length', callMs: 100, restMs: 10_000 },
  { name: 'a very long one rests a minute', callMs: 5000, restMs: 60_000 },
];

for (const { name, callMs, restMs } of paces) {
  test(`headroom: ${name}`, async () => {
    const { world, wake } = counting(['a', 'b'], callMs);
    await wake();
    assert.deepEqual([world.asked, world.timer.ms], [['a', 'b'], restMs]);
  });
}

test('with no flavors chosen, no timer runs', () => {
  assert.equal(counting([]).world.timer, undefined);
});

test('a fleet is counted again only once it has changed', async () => {
  const { world, service, headroom, wake } = counting(['a']);
  await wake();
  world.reply = { result: { fits: 2 } };
  await wake();
  assert.deepEqual([...headroom.fits], [['a', 3]]);
  service.durableRevision++;
  await wake();
  assert.deepEqual([...headroom.fits], [['a', 2]]);
});

const failures = [
  { code: 'not_found', reason: 'unknown_flavor', isRetried: false },
  { code: 'overloaded', reason: 'queue_full', isRetried: true },
  { code: 'unavailable', reason: 'plugin_failed', isRetried: true },
];

for (const { code, reason, isRetried } of failures) {
  test(`${reason} replaces a count, and is ${isRetried ? '' : 'not '}retried on a quiet fleet`, async () => {
    const { world, service, headroom, wake } = counting(['a']);
    await wake();
    service.durableRevision++;
    world.reply = { error: { code, reason } };
    await wake();
    assert.deepEqual([[...headroom.fits], [...headroom.errors]], [[], [['a', reason]]]);
    world.reply = { result: { fits: 1 } };
    await wake();
    assert.deepEqual([headroom.fits.has('a'), headroom.errors.has('a')], [isRetried, !isRetried]);
  });
}

test('stopping leaves no timer, at rest or in the middle of a round', async () => {
  const resting = counting(['a']);
  resting.headroom.stop();
  const working = counting(['a', 'b']);
  const round = working.wake();
  working.headroom.stop();
  await round;
  assert.deepEqual([resting.world.timer, working.world.timer], [undefined, undefined]);
});
