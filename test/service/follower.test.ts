// An engine that is fed another's journal has the same state, and decides alike once it leads.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Engine } from '../../src/engine/index.js';
import { entriesOf } from '../../src/store/record-reader.js';
import { encodeRecord } from '../store/fixtures.js';
import { allocationsIn, attempt, hostsIn } from '../properties/calls.js';
import { forSeeds } from '../properties/dice.js';
import { randomCall } from '../properties/life.js';
import { World } from '../properties/world.js';
import { engineOf } from '../support/fixtures.js';

const KINDS = ['hosts', 'aggregates', 'zones', 'server_groups', 'datasets'];

const stateOf = (engine) => ({
  revision: engine.revision,
  objects: KINDS.map((kind) => engine.call('list', { kind })),
  allocations: allocationsIn(engine),
  census: engine.census(),
});

for (const hosts of [6, 20]) {
  test(`a follower ends equal to its leader, and then decides alike: ${hosts} hosts`, () =>
    forSeeds(2, (dice) => {
      const world = new World(dice, { hosts, always: ['numa', 'devices'], policy: { service_down_time: 4 } });
      const { policy } = world;
      let clock = 1;
      const now = () => clock;
      const unread = [];
      const reporting = new Set();
      const leader = engineOf(world.fleet, policy, { now, onEntry: (entry) => unread.push(entry) });
      const follower = new Engine({ policy, now, following: true });
      let plan;

      const catchUp = () => {
        if (unread.length === 0) return;
        for (const entry of entriesOf(encodeRecord(unread.splice(0)))) follower.follow(entry);
      };
      const step = (...engines) => {
        if (dice.chance(0.15)) {
          clock += dice.between(1, 1500);
          for (const engine of [leader, follower]) engine.tick();
        }
        const [op, args] = randomCall(world, {
          hosts: hostsIn(leader),
          allocations: allocationsIn(leader),
          plan,
        });
        const answers = engines.map((engine) => attempt(engine, op, args));
        const { result } = answers[0];
        if (result && op === 'plan') plan = { hosts: result.hosts, moves: result.moves };
        if (op === 'heartbeat') reporting.add(args.hosts[0].name);
        return answers;
      };

      for (let calls = 0; calls < 70; calls++) {
        step(leader);
        if (dice.chance(0.7)) continue;
        // Questions fill the follower's caches, which later entries must outdate.
        const question = [dice.pick(['explain', 'capacity']), { request: world.request() }];
        const answer = attempt(leader, ...question);
        catchUp();
        assert.deepEqual(attempt(follower, ...question), answer);
        assert.deepEqual(stateOf(follower), stateOf(leader));
      }

      // A takeover gives every host a whole timeout, so the old leader must have just heard them too.
      const heard = hostsIn(leader).filter(({ name, up }) => up && reporting.has(name));
      leader.call('heartbeat', { hosts: heard.map(({ name }) => ({ name })) });
      catchUp();
      follower.lead();
      for (let calls = 0; calls < 40; calls++) assert.deepEqual(...step(leader, follower));
      assert.deepEqual(stateOf(follower), stateOf(leader));
    }));
}
