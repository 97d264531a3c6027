import assert from 'node:assert/strict';
import { test } from 'node:test';
import { attempt, hostsIn } from '../properties/calls.js';
import { forSeeds } from '../properties/dice.js';
import { randomRequest } from '../properties/requests.js';
import { World } from '../properties/world.js';
import { finish } from '../scheduler/feasibility/runners.js';
import { engineOf, flavorOf, hostOf } from '../support/fixtures.js';
import { pooledEngine, UNRULY } from './support.js';

const now = () => 0;
const FAST = flavorOf(1, 1024, { 'trait:CUSTOM_FAST': 'required' });

/** Only the last host is fast. */
const fleetOf = (count) => ({
  hosts: Array.from({ length: count }, (_, at) =>
    hostOf(`h${at + 1}`, { traits: at === count - 1 ? ['CUSTOM_FAST'] : [] }),
  ),
});

test('two workers give the answers of none, also when hosts change under them', (t) =>
  forSeeds(1, async (dice) => {
    const world = new World(dice, { hosts: 120, always: ['numa', 'devices'], chance: 0.7 });
    const { fleet, policy } = world;
    const plain = engineOf(fleet, policy, { now });
    const { engine, runner, call } = await pooledEngine(t, { fleet, policy, now, poolMinHosts: 0 });
    const edit = () => {
      const change = world.edit(hostsIn(plain).map(({ name }) => name));
      assert.deepEqual(attempt(engine, ...change), attempt(plain, ...change));
    };
    for (let round = 0; round < 8; round++) {
      const requests = Array.from({ length: 20 }, () => world.request());
      assert.deepEqual(await call('schedule', { requests }), plain.call('schedule', { requests }));
      for (const op of ['explain', 'capacity']) {
        const args = { request: randomRequest(world) };
        assert.deepEqual(await finish(engine.start(op, args), edit), plain.call(op, args));
      }
    }
    assert.ok(engine.stats.poolScans > 0);
    assert.equal(runner.depth, 0);
    await runner.close();
  }));

const sizes = [
  {
    name: 'a fleet of 10,000 hosts is scanned in the pool',
    hosts: 10_000,
    idle: 'mainScans',
    busy: 'poolScans',
  },
  {
    name: 'a fleet of 100 hosts is scanned on the main thread',
    hosts: 100,
    idle: 'poolScans',
    busy: 'mainScans',
  },
];

for (const { name, hosts, idle, busy } of sizes) {
  test(`by default, ${name}`, async (t) => {
    const { engine, errors, schedule } = await pooledEngine(t, { fleet: fleetOf(hosts) });
    const [{ placements }] = await schedule({ flavor: FAST });
    assert.equal(placements[0].host, `h${hosts}`);
    assert.ok(engine.stats[busy] > 0);
    assert.equal(engine.stats[idle], 0);
    assert.deepEqual(errors, []);
  });
}

test('workers that die lose no request, and are replaced', async (t) => {
  const { errors, schedule } = await pooledEngine(t, {
    fleet: fleetOf(100),
    plugins: [UNRULY],
    poolMinHosts: 0,
  });
  const [first] = await schedule({ flavor: FAST, project: 'filter ends its worker' });
  assert.equal(first.placements[0].host, 'h100');
  assert.match(errors[0].message, /exited/);

  const [second] = await schedule({ project: 'filter needs a worker' });
  assert.equal(second.placements?.[0].host, 'h1', second.error?.message);
});

test('a pool that is closed under a request leaves it to the main thread', async (t) => {
  const { engine, runner, errors, schedule } = await pooledEngine(t, {
    fleet: fleetOf(100),
    poolMinHosts: 0,
  });
  const [[{ placements }]] = await Promise.all([schedule({ flavor: FAST }), runner.close()]);
  assert.equal(placements[0].host, 'h100');
  assert.equal(engine.stats.poolScans, 0);
  assert.deepEqual(errors, []);
});
