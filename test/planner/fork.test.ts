// A fork is the state at one revision, whatever happens while it is made and before it is read.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Engine, SavedState } from '../../src/engine/index.js';
import { StoredState } from '../../src/fleet/stored-state.js';
import { finish as finishSteps } from '../../src/model/steps.js';
import { performPlan } from '../../src/planner/task.js';
import { performSnapshot } from '../../src/store/pieces.js';
import { fold } from '../../src/store/record-reader.js';
import { allocationsIn, attempt, hostsIn } from '../properties/calls.js';
import { forSeeds } from '../properties/dice.js';
import { randomCall } from '../properties/life.js';
import { World } from '../properties/world.js';
import { finish } from '../scheduler/feasibility/runners.js';
import { engineOf, flavorOf, hostOf, hurryClock, placeAll } from '../support/fixtures.js';

const now = () => 1;

/** A busy engine, and the engine that its entries up to a revision make. */
function busyEngine(dice, options = {}) {
  const world = new World(dice, { hosts: 150, always: ['numa', 'devices', 'groups'], chance: 0.4 });
  const { policy } = world;
  const entries = [];
  const engine = engineOf(world.fleet, policy, { now, onEntry: (entry) => entries.push(entry), ...options });
  const churn = (calls) => {
    const scene = { hosts: hostsIn(engine), allocations: allocationsIn(engine) };
    for (; calls > 0; calls--) {
      const [op, args] = randomCall(world, scene);
      attempt(engine, op, args);
    }
  };
  const engineAt = (revision) => {
    const saved = new SavedState();
    for (const entry of entries.slice(0, revision)) saved.replay(entry);
    return new Engine({ policy, now, saved });
  };
  for (let round = 0; round < 4; round++) churn(30);
  return { engine, policy, churn, engineAt };
}

/** An engine that starts from a snapshot of a fork. */
function restoredFrom(image) {
  const saved = new StoredState(image.revision);
  for (const piece of performSnapshot({ image, firstKey: 0 })) fold(saved, Buffer.from(piece), () => true);
  return new Engine({ saved });
}

test('a snapshot made from a fork restores the state of its revision', () =>
  forSeeds(3, (dice) => {
    const { engine, policy, churn, engineAt } = busyEngine(dice);
    const forking = engine.fork();
    let step;
    while (!(step = forking.next()).done) churn(8);
    const { image, transferable, release } = step.value;
    const sent = structuredClone(image, { transfer: transferable });
    churn(60);

    const saved = new StoredState(sent.revision);
    for (const piece of performSnapshot({ image: sent, firstKey: 0 }))
      fold(saved, Buffer.from(piece), () => true);
    release();
    const state = (of) => [hostsIn(of), allocationsIn(of), of.call('list', { kind: 'server_groups' })];
    assert.ok(sent.revision < engine.revision);
    assert.deepEqual(state(new Engine({ policy, now, saved })), state(engineAt(sent.revision)));
  }));

test('a plan made on a fork is the one that its revision would have given, and changes nothing', (t) => {
  hurryClock(t);
  return forSeeds(3, async (dice) => {
    let revision;
    const planRunner = {
      async plan(task, transfer) {
        const sent = structuredClone(task, { transfer });
        revision = sent.image.revision;
        busy.churn(60);
        const before = allocationsIn(busy.engine);
        const plan = performPlan(sent, { plugins: [] });
        assert.deepEqual(allocationsIn(busy.engine), before);
        return plan;
      },
    };
    const busy = busyEngine(dice, { planRunner });
    const hosts = [...new Set(allocationsIn(busy.engine).map(({ host }) => host))];
    const work = busy.engine.start('plan', { hosts: dice.share(hosts, 0.7) });
    const plan = await finish(work);
    assert.ok(plan.moves.length > 5);
    assert.deepEqual(plan, busy.engineAt(revision).call('plan', { hosts: plan.hosts }));
  });
});

test('hosts that change while they are copied, also by a new trait or a new layout, are forked as they end up', () => {
  const hosts = Array.from({ length: 1000 }, (_, at) => hostOf(`h${at}`));
  const edits = {
    'a label': (at) => ({ ...hosts[at], labels: { at } }),
    'a new trait': (at) => ({ ...hosts[at], traits: [`CUSTOM_${at}`] }),
    'a new host': (at) => hostOf(`new-${at}`),
  };
  for (const edit of Object.values(edits)) {
    const engine = engineOf({ hosts });
    const states = new Map([[engine.revision, hostsIn(engine)]]);
    const forking = engine.fork();
    let step;
    for (let at = 0; !(step = forking.next()).done; at++) {
      engine.call('apply', {
        fleet: { hosts: Array.from({ length: 10 }, (_, each) => edit(10 * at + each)) },
      });
      states.set(engine.revision, hostsIn(engine));
    }
    const { image } = step.value;
    assert.ok(image.revision > 2);
    assert.deepEqual(hostsIn(restoredFrom(image)), states.get(image.revision));
  }
});

test('a plan whose worker fails or whose caller leaves pins nothing, and the next one is served', async () => {
  const runs = [() => Promise.reject(new Error('it died')), (task) => performPlan(task, { plugins: [] })];
  const planRunner = { plan: async (task) => runs.shift()(task) };
  const engine = engineOf({ hosts: [hostOf('a'), hostOf('b')] }, {}, { planRunner });
  const instances = Array.from({ length: 64 }, (_, at) => `vm-${at}`);
  placeAll(engine, { instances, flavor: flavorOf(), among: ['a'] });

  const abandoned = engine.start('plan', { hosts: ['a'] });
  abandoned.next();
  abandoned.return(undefined);
  await assert.rejects(finish(engine.start('plan', { hosts: ['a'] })), { reason: 'worker_failed' });
  assert.equal((await finish(engine.start('plan', { hosts: ['a'] }))).moves.length, 64);
  engine.call('release', { instances });
  assert.equal(engine.core.state.ledger.claims.records.texts.size, 0);
});

test('a fork that reuses the copy of an earlier one has the hosts of its own revision', () => {
  const engine = engineOf({ hosts: Array.from({ length: 600 }, (_, at) => hostOf(`h${at}`)) });
  const forkAfter = (edits) => {
    const hosts = Array.from({ length: edits }, (_, at) =>
      hostOf(`h${at}`, { hypervisor_version: engine.revision }),
    );
    engine.call('apply', { fleet: { hosts } });
    return { ...finishSteps(engine.fork()), hosts: hostsIn(engine) };
  };
  const check = ({ image, hosts, release }) => {
    assert.deepEqual(hostsIn(restoredFrom(image)), hosts);
    release();
    return image.hosts.layout;
  };
  const first = check(forkAfter(1));
  for (const edits of [0, 3, 600]) assert.equal(check(forkAfter(edits)), first);
  // One that is still being read is left alone.
  assert.notEqual(...[forkAfter(2), forkAfter(5)].map(check));
});

test('a new trait or class costs the next fork no new copy of the hosts', () => {
  const engine = engineOf({ hosts: ['a', 'b', 'c'].map((name) => hostOf(name)) });
  const buffers = new Set();
  // Enough names for unused ones to be freed, which moves the others' columns.
  for (let at = 0; at < 80; at++) {
    const changes = { traits: [`CUSTOM_T${at}`], inventory: { VCPU: 8, [`CUSTOM_C${at}`]: at + 1 } };
    engine.call('apply', { fleet: { hosts: [hostOf('abc'[at % 3], changes)] } });
    const { image, release } = finishSteps(engine.fork());
    assert.deepEqual(hostsIn(restoredFrom(image)), hostsIn(engine));
    buffers.add(image.hosts.layout.facts);
    release();
  }
  assert.equal(buffers.size, 1);
});
