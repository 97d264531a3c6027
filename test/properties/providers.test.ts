// The ledger's promise, where guests span providers and both APIs write.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Engine, SavedState } from '../../src/engine/index.js';
import { Api, performOn } from '../placement/support.js';
import { allocationsIn, attempt, hostsIn } from './calls.js';
import { forSeeds } from './dice.js';
import { Auditor, fleetWithProviders, KINDS_OF_WORK, Operator } from './providers.js';

async function stateOf(engine) {
  const books = await new Api(performOn(engine)).books();
  return { books, hosts: hostsIn(engine), allocations: allocationsIn(engine) };
}

test('nothing is promised twice through both APIs, and a follower and a restart agree', async () => {
  const succeeded = new Set();
  await forSeeds(8, async (dice) => {
    let clock = 0;
    const now = () => clock;
    const [auditor, saved, follower] = [
      new Auditor(),
      new SavedState(),
      new Engine({ now, following: true }),
    ];
    const onEntry = (entry) => {
      auditor.take(entry);
      saved.replay(entry);
      follower.follow(entry);
    };
    const engine = new Engine({ now, onEntry });
    engine.call('apply', { fleet: fleetWithProviders(dice) });
    const api = new Api(performOn(engine));
    const operator = new Operator(
      dice,
      api,
      (op, args) => attempt(engine, op, args),
      (what) => succeeded.add(what),
    );
    for (; clock < 3000; clock += 50) {
      // Three at once, so that some write from what they read before another's write.
      await Promise.all([operator.step(), operator.step(), operator.step()]);
      if (clock % 500 === 0) auditor.assertAgrees(await api.books());
    }
    const state = await stateOf(engine);
    follower.lead();
    assert.deepEqual(await stateOf(follower), state);
    assert.deepEqual(await stateOf(new Engine({ now, saved })), state);
  });
  assert.deepEqual(
    KINDS_OF_WORK.filter((what) => !succeeded.has(what)),
    [],
  );
});
