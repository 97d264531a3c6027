// Ways of asking that must give one answer.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { firstMatching } from '../../src/numa/matching.js';
import { finish, HeldRunner, promptRunner } from '../scheduler/feasibility/runners.js';
import { engineOf, fits, hostOf, outcomeOf } from '../support/fixtures.js';
import { permutations } from '../support/reference/numa.js';
import { attempt, hostsIn } from './calls.js';
import { forSeeds, runs } from './dice.js';
import { randomRequest } from './requests.js';
import { World } from './world.js';

const now = () => 0;
const requestsIn = (world, count) => Array.from({ length: count }, () => world.request());

function churnOf(world, engine) {
  const names = hostsIn(engine).map(({ name }) => name);
  return [
    ['release', { instances: world.dice.several(world.ids, 15) }],
    world.edit(names),
    world.edit(names),
  ];
}

test('neither the size of a batch nor a runner changes an answer', () =>
  forSeeds(3, async (dice) => {
    const world = new World(dice, { hosts: dice.between(60, 130), chance: 0.5 });
    const [singly, batched] = [0, 1].map(() => engineOf(world.fleet, world.policy, { now }));
    const options = { now, runner: promptRunner(dice.between(1, 5)), poolMinHosts: dice.pick([0, 100]) };
    const pooled = engineOf(world.fleet, world.policy, options);
    for (let round = 0; round < 4; round++) {
      const requests = requestsIn(world, dice.between(1, 60));
      const expected = requests.flatMap((request) => singly.call('schedule', { requests: [request] }));
      assert.deepEqual(batched.call('schedule', { requests }), expected);
      assert.deepEqual(await finish(pooled.start('schedule', { requests })), expected);
      for (const op of ['explain', 'capacity']) {
        const args = { request: randomRequest(world) };
        assert.deepEqual(await finish(pooled.start(op, args)), singly.call(op, args));
      }
      for (const call of churnOf(world, singly)) {
        for (const engine of [singly, batched, pooled]) attempt(engine, ...call);
      }
    }
    assert.ok(pooled.stats.poolScans > 0);
  }));

test('an answer is of the state in which it is given, whatever changed while the pool worked', () =>
  forSeeds(4, async (dice) => {
    const world = new World(dice, { hosts: dice.between(60, 130), always: ['outages'], chance: 0.5 });
    const runner = new HeldRunner();
    const plain = engineOf(world.fleet, world.policy, { now });
    const pooled = engineOf(world.fleet, world.policy, { now, runner, poolMinHosts: 0 });
    const churn = () => {
      const calls = [['schedule', { requests: requestsIn(world, 3) }], ...churnOf(world, plain)];
      for (const call of dice.share(calls, 0.5))
        assert.deepEqual(attempt(pooled, ...call), attempt(plain, ...call));
    };
    for (let round = 0; round < 25; round++) {
      const op = dice.pick(['schedule', 'schedule', 'explain', 'capacity']);
      const args = op === 'schedule' ? { requests: requestsIn(world, 1) } : { request: randomRequest(world) };
      const answer = await finish(pooled.start(op, args), () => {
        if (dice.chance(0.3)) churn();
        runner.perform();
        churn();
        runner.deliver();
      });
      assert.deepEqual(answer, plain.call(op, args));
    }
    assert.ok(pooled.stats.poolScans > 0);
  }));

test('capacity is the number of such requests that are placed before one is refused', async () => {
  let placedInAll = 0;
  await forSeeds(25, (dice) => {
    const world = new World(dice, {
      hosts: dice.between(5, 30),
      always: dice.share(['numa', 'groups'], 0.6),
    });
    const engine = engineOf(world.fleet, world.policy, { now });
    engine.call('schedule', { requests: requestsIn(world, 25) });
    for (let round = 0; round < 3; round++) {
      const request = { ...randomRequest(world), dry_run: false };
      const { fits: count, zones } = engine.call('capacity', { request });
      const instances = [];
      for (let outcome; (outcome = outcomeOf(engine, request)).placements;) {
        instances.push(outcome.placements[0].instance);
      }
      assert.deepEqual({ request, count }, { request, count: instances.length });
      // A group's limit binds each zone by itself, so only then may the zones add up to more.
      const inZones = zones.reduce((sum, zone) => sum + zone.fits, 0);
      assert.ok(request.group ? inZones >= count : inZones === count);
      if (count > 0) engine.call('release', { instances });
      placedInAll += count;
    }
  });
  assert.ok(placedInAll > 0);
});

test('capacity counts held claims as the builds that they would be', () => {
  const engine = engineOf(
    { hosts: [hostOf('a')] },
    { enabled_filters: ['IoOpsFilter'], max_io_ops_per_host: 2 },
  );
  assert.deepEqual([fits(engine), fits(engine, { hold_ms: 1000 })], [64, 2]);
});

test('firstMatching finds what a walk through every permutation finds', () => {
  const tables = fc.tuple(fc.nat(6), fc.nat(6)).chain(([askers, options]) => {
    const row = fc.array(fc.boolean(), { minLength: options, maxLength: options });
    return fc.tuple(fc.array(row, { minLength: askers, maxLength: askers }), fc.constant(options));
  });
  const agrees = ([table, options]) => {
    const all = [...permutations([...Array(options).keys()], table.length)];
    const expected = all.find((choice) => choice.every((option, asker) => table[asker][option]));
    assert.deepEqual(
      firstMatching(table.length, options, (asker, option) => table[asker][option]),
      expected,
    );
  };
  fc.assert(fc.property(tables, agrees), runs(1000));
});
