// A question pauses many times on a large fleet, and still answers for the state at its end.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { forSeeds } from '../../properties/dice.js';
import {
  engineOf,
  flavorOf,
  hostOf,
  hurryClock,
  numaHostOf,
  pinnedFlavorOf,
} from '../../support/fixtures.js';

const HOSTS = 700;

for (const op of ['capacity', 'explain']) {
  test(`${op} that is paused while hosts change equals one asked afterwards`, (t) => {
    hurryClock(t);
    return forSeeds(2, (dice) => {
      const hostOf = (at) => numaHostOf(`h${at}`, [{ dedicated_cpus: `0-${dice.between(1, 5)}` }]);
      const fleet = { hosts: Array.from({ length: HOSTS }, (_, at) => hostOf(at)) };
      const [paused, plain] = [engineOf(fleet), engineOf(fleet)];
      const request = { flavor: pinnedFlavorOf(2, { 'hw:cpu_thread_policy': 'prefer' }) };
      let pauses = 0;
      const work = paused.start(op, { request });
      let step;
      while (!(step = work.next()).done) {
        pauses++;
        const requests = Array.from({ length: 20 }, (_, at) => ({
          instances: [`vm-${pauses}-${at}`],
          flavor: pinnedFlavorOf(1),
          among: [`h${dice.between(0, HOSTS - 1)}`],
        }));
        const hosts = [hostOf(dice.between(0, HOSTS + 20))];
        for (const engine of [paused, plain]) {
          engine.call('schedule', { requests });
          engine.call('apply', { fleet: { hosts } });
        }
      }
      assert.ok(pauses > HOSTS / 64, `it paused only ${pauses} times`);
      assert.deepEqual(step.value, plain.call(op, { request }));
    });
  });
}

test('many different questions at once take no more steps each than one alone', (t) => {
  hurryClock(t);
  const engine = engineOf({ hosts: Array.from({ length: HOSTS }, (_, at) => hostOf(`h${at}`)) });
  let ram = 1;
  const stepsEach = (count) => {
    const ask = () => engine.start('capacity', { request: { flavor: flavorOf(1, ram++) } });
    let steps = 0;
    for (let open = Array.from({ length: count }, ask); open.length > 0; steps++)
      open = open.filter((work) => !work.next().done);
    return steps;
  };
  const alone = stepsEach(1);
  assert.ok(stepsEach(100) <= alone);
});
