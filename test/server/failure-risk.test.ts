import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as settled } from 'node:timers/promises';
import { FailureRisk } from '../../src/server/metrics/failure-risk.js';

function counting(survive_each) {
  const world = { calls: 0, timer: undefined, now: 0 };
  const domains = [{ stranded: ['a', 'b'] }, { stranded: [] }];
  const service = {
    role: 'leader',
    durableRevision: 1,
    policyDigest: 'a',
    call: async (_, { each }) => (
      world.calls++,
      each === 'host' ? { result: { domains } } : { error: { reason: 'unknown_label' } }
    ),
  };
  const after = (ms, task) => ((world.timer = { ms, task }), () => (world.timer = undefined));
  const risk = new FailureRisk(
    service,
    { survive_each, survive_interval_s: 60 },
    { wallClock: () => world.now, after },
  );
  const wake = () => ((world.now += world.timer.ms), world.timer.task(), settled());
  return { world, service, risk, wake };
}

test('failure risk: nothing is counted unless it is asked for', () => {
  assert.equal(counting([]).world.timer, undefined);
});

test('failure risk: counts at its interval, only after a change, and only on the leader', async () => {
  const { world, service, risk, wake } = counting(['host']);
  await wake();
  await wake();
  assert.deepEqual(
    [world.calls, risk.counts.get('host')],
    [1, { atRisk: 1, checkedAt: 65_000, state: '1 a' }],
  );
  service.durableRevision++;
  await wake();
  service.policyDigest = 'b';
  await wake();
  service.role = 'follower';
  await wake();
  assert.deepEqual([world.calls, risk.counts.size], [3, 0]);
  risk.stop();
  assert.equal(world.timer, undefined);
});

test('failure risk: says why there is no count', async () => {
  const { risk, wake } = counting(['rcak']);
  await wake();
  assert.deepEqual([[...risk.errors], risk.counts.size], [[['rcak', 'unknown_label']], 0]);
});
