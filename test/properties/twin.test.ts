// The engine, with its kernel and caches, against the plain scan.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf } from '../support/fixtures.js';
import { ReferenceScheduler } from '../support/reference/scheduler.js';
import { attempt } from './calls.js';
import { forSeeds } from './dice.js';
import { randomHost } from './hosts.js';
import { World } from './world.js';

const STEPS = 80;

class Pair {
  clock = 0;
  placed = 0;
  moved = 0;

  constructor(readonly world) {
    const now = () => this.clock;
    // A low threshold makes the costly filters switch between their two ways.
    const options = { now, random: world.dice.random, poolMinHosts: world.dice.pick([0, 4096]) };
    this.engine = engineOf(world.fleet, world.policy, options);
    this.twin = new ReferenceScheduler(world.policy, now);
    this.twin.apply({ fleet: world.fleet });
  }

  /** The twin checks no edits, so it is given those that the engine takes. */
  change(op, args) {
    const { error } = attempt(this.engine, op, args);
    if (error) assert.equal(error.code, 'conflict', error.message);
    else this.twin[op](args);
  }

  schedule(request) {
    const [outcome] = this.engine.call('schedule', { requests: [request] });
    this.compare(request, outcome, this.twin.schedule(request, outcome.placements));
  }

  move() {
    const { world, twin } = this;
    const { dice } = world;
    const settled = [...twin.claims].filter(([id, { isBuilding }]) => !isBuilding && !twin.arrivals.has(id));
    if (settled.length === 0) return;
    const { flavor, among, ignore_hosts, alternates, dry_run } = world.request();
    const [[instance], kind] = [dice.pick(settled), dice.pick(['migrate', 'evacuate', 'resize'])];
    const args = {
      instance,
      kind,
      among,
      ignore_hosts,
      alternates,
      dry_run,
      ...(kind === 'resize' && { flavor }),
    };
    const { result, error } = attempt(this.engine, 'move', args);
    if (error?.reason === 'same_flavor') return;
    const placements = result && [result.placement];
    this.compare(args, { placements, error }, twin.move(args, placements));
    if (placements) this.moved++;
  }

  compare(request, { placements, error }, expected) {
    assert.equal(error?.code ?? 'no_valid_host', 'no_valid_host', error?.message);
    const removed = error?.filters.flatMap(({ name, start, end }) =>
      end < start ? [[name, start - end]] : [],
    );
    const rounded = placements?.map((placement, at) => {
      const { weight } = expected.placements?.[at] ?? {};
      const isClose = Math.abs(placement.weight - weight) <= 1e-11 * Math.max(1, Math.abs(weight));
      return isClose ? { ...placement, weight } : placement;
    });
    assert.deepEqual(
      { request, ...(error ? { removed } : { placements: rounded }) },
      { request, ...expected },
    );
    if (placements) this.placed++;
  }

  step() {
    const { world, twin } = this;
    const { dice } = world;
    const roll = dice.random();
    this.clock += dice.between(0, 100);
    if (roll < 0.6 || twin.claims.size === 0) this.schedule(world.request());
    else if (roll < 0.75) this.move();
    else if (roll < 0.8 && twin.arrivals.size > 0)
      this.change(dice.pick(['confirm', 'revert']), {
        instances: dice.several([...twin.arrivals.keys()], 2),
      });
    else if (roll < 0.87) this.change('release', { instances: dice.several([...twin.claims.keys()], 6) });
    else if (roll < 0.89) this.change('confirm', { instances: dice.several(world.ids.slice(-20), 10) });
    else this.change(...world.edit([...twin.fleet.hosts.keys()]));
  }

  play(steps) {
    for (let left = steps; left > 0; left--) this.step();
    assert.ok(this.placed > 0);
  }
}

const multipliers = (ram, cpu, disk) => ({
  ram_weight_multiplier: ram,
  cpu_weight_multiplier: cpu,
  disk_weight_multiplier: disk,
});

const cases = [
  { name: 'identical hosts', always: ['alike'], chance: 0 },
  { name: 'near ties', always: ['alike', 'near ties'], chance: 0 },
  { name: 'near ties, packed', always: ['alike', 'near ties'], chance: 0, policy: multipliers(0, 0, -1) },
  {
    name: 'near ties under a multiplier of a million',
    always: ['alike', 'near ties', 'failures', 'all failing'],
    chance: 0,
    policy: { build_failure_weight_multiplier: -1e6 },
  },
  { name: 'packing', always: ['uneven'], policy: multipliers(-1, -1, -1) },
  { name: 'multipliers of mixed signs', always: ['uneven', 'signs', 'busy'] },
  { name: 'multipliers by aggregate', always: ['overrides', 'uneven'] },
  { name: 'failed builds, versions and metrics', always: ['failures', 'versions', 'metrics'] },
  { name: 'least cost, spreading', policy: { least_cost_functions: { compute_fill_first_cost_fn: -1 } } },
  {
    name: 'least cost, filling',
    policy: { least_cost_functions: { compute_fill_first_cost_fn: 0.01, noop_cost_fn: 2 } },
  },
  { name: 'server groups', always: ['groups'] },
  { name: 'node affinity, taints and datasets', always: ['selectors', 'taints', 'datasets'] },
  { name: 'NUMA, pins, pages and devices', always: ['numa', 'devices'], most: 100 },
  { name: 'NUMA hosts that fill up', always: ['numa'], most: 64, policy: multipliers(-1, -1, -1) },
  { name: 'most things at once', chance: 0.8, most: 100 },
  // The twin cannot follow chance through a request that ends up refused, so these have one instance each.
  { name: 'a subset of the best', always: ['single'], policy: { host_subset_size: 4 } },
  {
    name: 'shuffled ties',
    always: ['single', 'alike', 'near ties'],
    chance: 0.1,
    policy: { shuffle_best_same_weighed_hosts: true },
  },
];

for (const { name, most = 600, ...kind } of cases) {
  test(`the engine equals the plain scan: ${name}`, () =>
    forSeeds(2, (dice) => {
      const hosts = dice.between(60, dice.chance(0.2) ? most : Math.min(most, 100));
      const pair = new Pair(new World(dice, { hosts, ...kind }));
      pair.play(STEPS);
      assert.ok(pair.moved > 0);
    }));
}

test('the engine equals the plain scan when identical hosts begin to differ', () =>
  forSeeds(2, (dice) => {
    const pair = new Pair(new World(dice, { hosts: 130, always: ['alike', 'single'], chance: 0 }));
    for (const feature of ['versions', 'failures', 'busy', 'taints', 'overrides']) {
      pair.play(STEPS / 5);
      pair.world.features.add(feature);
      const hosts = dice
        .several([...pair.twin.fleet.hosts.keys()], 8)
        .map((name) => randomHost(pair.world, name));
      pair.change('apply', { fleet: { hosts } });
    }
    pair.play(STEPS / 5);
  }));

const preferring = (weight, key, operator, values) => ({
  weight,
  preference: { matchExpressions: [{ key, operator, values }] },
});
const LASTING_PREFERENCES = {
  'one dataset': { datasets: [{ name: 'logs' }], affinity: undefined },
  'the same labels': {
    datasets: undefined,
    affinity: {
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [
          preferring(30, 'rack', 'In', ['r1', 'r2']),
          preferring(100, 'rack', 'NotIn', ['r2', 'r3']),
        ],
      },
    },
  },
};

for (const [name, preference] of Object.entries(LASTING_PREFERENCES)) {
  test(`the engine equals the plain scan in a long run of requests that prefer ${name}`, () =>
    forSeeds(2, (dice) => {
      const multiplier = dice.pick([-1, 0.3, 5]);
      const policy = {
        data_locality_weight_multiplier: multiplier,
        node_affinity_weight_multiplier: multiplier,
      };
      const world = new World(dice, { hosts: 90, always: ['datasets', 'selectors', 'groups'], policy });
      const request = world.request.bind(world);
      world.request = () => ({ ...request(), ...preference });
      new Pair(world).play(2 * STEPS);
    }));
}

/** Changes that the engine's caches have not yet seen, and then `upheaval`, which changes nothing in the end. */
function playAround(pair, upheaval) {
  const { world, twin } = pair;
  pair.play(STEPS / 2);
  pair.change('release', { instances: world.dice.several([...twin.claims.keys()], 30) });
  for (let edits = 0; edits < 8; edits++) pair.change(...world.edit([...twin.fleet.hosts.keys()]));
  upheaval([...twin.fleet.hosts.keys()]);
  pair.play(STEPS / 2);
}

test('the engine equals the plain scan after more changes than its logs keep', () =>
  forSeeds(1, (dice) => {
    const pair = new Pair(new World(dice, { hosts: 140, always: ['groups', 'outages', 'selectors'] }));
    playAround(pair, (names) => {
      // Only some hosts, or the end of the log would list every host that had changed before.
      const hosts = names.slice(70);
      const { mainScans } = pair.engine.stats;
      for (let changes = 0; changes <= 65_536; changes += 2 * hosts.length) {
        pair.engine.call('apply', { fleet: { aggregates: [{ name: 'passing', hosts }] } });
        pair.engine.call('remove', { aggregates: ['passing'] });
      }
      pair.schedule({ instances: ['plain'], flavor: { vcpus: 1, ram: 1 } });
      assert.ok(pair.engine.stats.mainScans > mainScans);
    });
  }));

test('the engine equals the plain scan after its dictionary is rewritten', () =>
  forSeeds(2, (dice) => {
    const always = ['numa', 'taints', 'overrides', 'selectors', 'metrics'];
    const pair = new Pair(new World(dice, { hosts: 70, always }));
    playAround(pair, ([name]) => {
      for (const letter of 'abcdefgh') {
        pair.engine.call('patch', { kind: 'hosts', name, labels: { note: letter.repeat(100_000) } });
      }
      pair.engine.call('patch', { kind: 'hosts', name, unset: ['labels.note'] });
    });
  }));
