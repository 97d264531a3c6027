// Nothing is promised twice and nothing leaks, whatever is called and whenever the engine restarts.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { Engine, SavedState } from '../../src/engine/index.js';
import { engineOf } from '../support/fixtures.js';
import { assertAddsUp, assertWasFree, placementsOn } from './audit.js';
import { allocationsIn, attempt, hostsIn } from './calls.js';
import { forSeeds } from './dice.js';
import { randomCall } from './life.js';
import { World } from './world.js';

const KINDS = ['hosts', 'aggregates', 'zones', 'server_groups', 'datasets'];

/** Where a batch pauses, and so how many revisions it makes, depends on how fast the machine is. */
const timeless = (value) =>
  JSON.parse(
    JSON.stringify(value, (key, each) => (key === 'revision' || key === 'generation' ? undefined : each)),
  );

/** One engine that keeps restarting, beside one that never does. */
class Cloud {
  clock = 1;
  journal = [];
  /** When each guest that a reply told of must be gone. */
  guests = new Map();
  /** Until when each released id may not be claimed. */
  tombstones = new Map();
  reporting = new Set();
  succeeded = new Set();
  /** Each host as it was last found in order. */
  audited = new Map();

  constructor(readonly world) {
    const now = () => this.clock;
    this.options = { policy: world.policy, now, onEntry: (entry) => this.journal.push(entry) };
    this.engine = engineOf(world.fleet, world.policy, this.options);
    this.steady = engineOf(world.fleet, world.policy, { now });
    this.look();
  }

  look() {
    this.hosts = hostsIn(this.engine);
    this.allocations = allocationsIn(this.engine);
  }

  call(op, args) {
    const answer = attempt(this.engine, op, args);
    assert.deepEqual(
      ...[answer, attempt(this.steady, op, args)].map((each) => timeless({ op, args, ...each })),
    );
    const before = this.allocations;
    this.look();
    if (answer.error) return assert.deepEqual(this.allocations, before);
    this.succeeded.add(op);
    this.note(op, args, answer.result, before);

    const live = [...this.guests].filter(([, until]) => until > this.clock).map(([id]) => id);
    assert.deepEqual(this.allocations.map(({ instance }) => instance).sort(), live.sort());
    for (const host of this.hosts) {
      const placements = placementsOn(host, this.allocations);
      const state = JSON.stringify([host, placements]);
      if (this.audited.get(host.name) === state) continue;
      this.audited.set(host.name, state);
      assertAddsUp(host, placements);
      const earlier = placementsOn(host, before).map(holdings);
      for (const each of op === 'adopt' ? [] : placements) {
        const isNew = !earlier.some((held) => isDeepStrictEqual(held, holdings(each)));
        if (isNew) assertWasFree(each, host, placements);
      }
    }
  }

  note(op, args, result, before) {
    const { guests } = this;
    const held = before.filter(
      ({ instance, state, revision }) =>
        state === 'held' &&
        args.instances?.includes(instance) &&
        revision <= (args.up_to_revision ?? Infinity),
    );
    const isBlocked = (id) => this.tombstones.get(id) > this.clock;
    if (op === 'schedule' || op === 'adopt') {
      const kept = result.flatMap(({ placements = [] }, at) =>
        args.requests?.[at].dry_run ? [] : placements,
      );
      for (const { instance, expires_at = Infinity } of kept) {
        assert.ok(!isBlocked(instance), `${instance} was claimed over its tombstone`);
        guests.set(instance, expires_at);
      }
      for (const [at, { error }] of result.entries()) {
        if (error?.reason !== 'released') continue;
        assert.ok(args.requests[at].instances.some(isBlocked), error.message);
        this.succeeded.add('a tombstone');
      }
    }
    for (const id of args.tombstone_ms ? args.instances : [])
      prolong(this.tombstones, id, this.clock + args.tombstone_ms);
    if (op === 'extend')
      for (const { instance } of held) prolong(guests, instance, this.clock + args.hold_ms);
    if (op === 'release') for (const id of args.instances) guests.delete(id);
    if (op === 'revert') for (const { instance } of held) guests.delete(instance);
    if (op === 'confirm') for (const { instance } of held) guests.set(instance, Infinity);
    if (op === 'heartbeat' && !result[0].error) this.reporting.add(args.hosts[0].name);
    if (op === 'plan') {
      assert.deepEqual(this.allocations, before);
      this.plan = { hosts: result.hosts, moves: result.moves };
    }
  }

  step() {
    const { dice } = this.world;
    if (dice.chance(0.15)) {
      this.clock += dice.between(1, 1500);
      for (const engine of [this.engine, this.steady]) engine.tick();
      this.look();
    }
    this.call(...randomCall(this.world, this));
    const late = dice.chance(0.2) && dice.pick([...this.tombstones.keys()].slice(-3));
    if (late && late !== 'unknown')
      this.call('schedule', { requests: [{ ...this.world.request(), instances: [late] }] });
  }

  /** The engine goes on working between the parts of its snapshot. */
  takeSnapshot() {
    const saved = new SavedState(this.engine.revision);
    for (const part of this.engine.snapshot()) {
      saved.add(structuredClone(part));
      for (let calls = 0; calls < 3; calls++) this.step();
    }
    return saved;
  }

  restartFrom(saved) {
    // A restart gives every host a whole timeout, so the steady engine must have just heard them too.
    const heard = this.hosts.filter(({ name, up }) => up && this.reporting.has(name));
    if (heard.length > 0) this.call('heartbeat', { hosts: heard.map(({ name }) => ({ name })) });
    for (const entry of this.journal.slice(saved.revision)) saved.replay(structuredClone(entry));
    const stopped = this.engine;
    this.engine = new Engine({ ...this.options, saved });

    const state = (engine) => ({
      revision: engine.revision,
      objects: KINDS.map((kind) => engine.call('list', { kind })),
      allocations: allocationsIn(engine),
      census: engine.census(),
    });
    assert.deepEqual(state(this.engine), state(stopped));
  }
}

const prolong = (deadlines, id, until) => deadlines.set(id, Math.max(deadlines.get(id) ?? 0, until));

function holdings({ instance, resources, numa, devices, emulator_cpus, idle_cpus }) {
  return [instance, resources, numa, devices, emulator_cpus, idle_cpus];
}

const cases = [
  { name: 'a few crowded hosts', seeds: 6, hosts: 6, rounds: 3 },
  { name: 'enough hosts for the index', seeds: 2, hosts: 20, rounds: 3 },
];

for (const { name, seeds, hosts, rounds } of cases) {
  test(`nothing is promised twice or leaked, across restarts: ${name}`, async () => {
    const succeeded = new Set();
    await forSeeds(seeds, (dice) => {
      const policy = { service_down_time: 4 };
      const cloud = new Cloud(new World(dice, { hosts, always: ['numa', 'devices'], policy }));
      for (let round = 0; round < rounds; round++) {
        for (let calls = 0; calls < 30; calls++) cloud.step();
        cloud.restartFrom(round % 2 === 0 ? cloud.takeSnapshot() : new SavedState());
      }
      cloud.call('release', { instances: cloud.world.ids });
      assert.deepEqual(cloud.allocations, []);
      for (const { flags } of cloud.hosts)
        assert.deepEqual(
          flags.filter((flag) => !/disabled|down/.test(flag)),
          [],
        );
      for (const op of cloud.succeeded) succeeded.add(op);
    });
    for (const op of ['move', 'retry', 'start_plan', 'adopt', 'apply', 'extend', 'a tombstone'])
      assert.ok(succeeded.has(op), op);
  });
}

test('a snapshot of many parts, taken during churn, restores the same state', () =>
  forSeeds(1, (dice) => {
    const world = new World(dice, { hosts: 300, chance: 0 });
    const journal = [];
    const engine = engineOf(world.fleet, world.policy, { onEntry: (entry) => journal.push(entry) });
    const schedule = (instances) =>
      engine.call('schedule', {
        requests: [
          {
            instances,
            flavor: { vcpus: 1, ram: 64, extra_specs: { 'resources:VCPU': 0 } },
            availability_zone: 'east',
          },
        ],
      });
    const ids = Array.from({ length: 2500 }, (_, at) => `small-${at}`);
    schedule(ids);

    const saved = new SavedState(engine.revision);
    let parts = 0;
    for (const part of engine.snapshot()) {
      saved.add(structuredClone(part));
      parts += part.claims.length > 0 ? 1 : 0;
      const gone = dice.share(ids, 0.05);
      engine.call('release', { instances: gone });
      schedule(dice.share(gone, 0.5));
      for (const instance of dice.several(ids, 20)) attempt(engine, 'move', { instance, kind: 'migrate' });
      for (let edits = 0; edits < 10; edits++) attempt(engine, ...world.edit(world.names));
    }
    for (const entry of journal.slice(saved.revision)) saved.replay(structuredClone(entry));
    const restarted = new Engine({ policy: world.policy, saved });
    assert.ok(parts > 1);
    assert.deepEqual(hostsIn(restarted), hostsIn(engine));
    assert.deepEqual(allocationsIn(restarted), allocationsIn(engine));
  }));
