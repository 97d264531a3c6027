// The kernel that scans flags and traits, held equal to the filters' own checks.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { HostTable } from '../../../src/fleet/host-table.js';
import { Answerer } from '../../../src/scheduler/feasibility/answers.js';
import { JobCompiler } from '../../../src/scheduler/feasibility/jobs.js';
import { Kernel } from '../../../src/scheduler/ranking/kernel.js';
import { Workspaces } from '../../../src/scheduler/ranking/word-kernel.js';
import { finish } from '../../../src/model/steps.js';
import { pooledEngine } from '../../pool/support.js';
import { forSeeds } from '../../properties/dice.js';
import { engineOf, flavorOf, hostOf } from '../../support/fixtures.js';

const TRAITS = Array.from({ length: 70 }, (_, at) => `CUSTOM_T${at}`);

function randomHosts(dice, length) {
  return Array.from({ length }, (_, at) =>
    hostOf(`h${at}`, {
      traits: [...TRAITS, 'COMPUTE_STATUS_DISABLED'].filter((_, bit) => dice.chance(bit < 70 ? 0.5 : 0.1)),
      enabled: dice.chance(0.9),
      up: dice.chance(0.9),
      forced_down: dice.chance(0.1),
    }),
  );
}

test('the kernel gives the verdicts of the checks, over any range of hosts', () =>
  forSeeds(2, (dice) => {
    const hosts = randomHosts(dice, 4500);
    const engine = engineOf({ hosts });
    engine.call('remove', { hosts: hosts.filter(() => dice.chance(0.1)).map(({ name }) => name) });
    const table = new HostTable(finish(engine.fork()).image.hosts.layout);
    const kernel = new Workspaces(new Kernel(32, () => false)).here;
    const some = () =>
      Array.from({ length: dice.between(0, 3) }, () =>
        dice.chance(0.05) ? 'CUSTOM_NONE' : dice.pick(TRAITS),
      );
    for (let round = 0; round < 100; round++) {
      const name = dice.pick(['traits', 'traits', 'traits', 'enabled', 'ComputeFilter']);
      const job = { kind: 'filter', name, args: { required: some(), forbidden: some(), isolates: false } };
      const answerer = new Answerer(job, table, new JobCompiler([]));
      const from = dice.pick([0, dice.between(0, 100), dice.between(0, hosts.length)]);
      const to = dice.pick([hosts.length, from + dice.between(0, 70)]);
      const [quick, plain] = [0, 1].map(() => new Int32Array(table.layout.rows / 32).fill(0x5a5a5a5a));
      assert.ok(answerer.words);
      answerer.scan(quick, from, to, kernel);
      answerer.fill(plain, from, to);
      assert.deepEqual(quick, plain, JSON.stringify([job, from, to]));
    }
  }));

test("the pool's threads run it, and place as the main thread does", (t) =>
  forSeeds(1, async (dice) => {
    const fleet = { hosts: randomHosts(dice, 700) };
    const pooled = await pooledEngine(t, { fleet, poolMinHosts: 1 });
    const alone = await pooledEngine(t, { fleet, workers: 0 });
    const run = t.mock.method(pooled.runner, 'run');
    for (let round = 0; round < 3; round++) {
      const requests = TRAITS.slice(3).map((trait) => ({
        instances: [`${round}-${trait}`],
        flavor: flavorOf(1, 1, { [`trait:${trait}`]: 'required', [`trait:${TRAITS[round]}`]: 'forbidden' }),
      }));
      assert.deepEqual(
        await pooled.call('schedule', { requests }),
        await alone.call('schedule', { requests }),
      );
    }
    assert.ok(run.mock.calls.some(({ arguments: [task] }) => task.workspace));
    assert.deepEqual(pooled.errors, []);
  }));
