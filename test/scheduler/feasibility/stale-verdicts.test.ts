// The pool's verdicts are of the past by the time that they arrive.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  engineOf,
  flavorOf,
  hostOf,
  numaHostOf,
  pinnedFlavorOf,
  place,
  requestOf,
} from '../../support/fixtures.js';
import { finish, HeldRunner } from './runners.js';

const FAST = flavorOf(1, 1024, { 'trait:CUSTOM_FAST': 'required' });
const PINNED = pinnedFlavorOf(2);
const OTHERS = Array.from({ length: 60 }, (_, at) => `other-${at}`);

/** `best` has the most memory and `second` the next most, so the answer shows the verdict on `best`. */
function fleetOf(hostNamed) {
  const memory = { best: 16_384, second: 8192 };
  return {
    hosts: [...OTHERS, 'second', 'best'].map((name) => hostNamed(name, { MEMORY_MB: memory[name] ?? 4096 })),
  };
}

const withTraits = (traitsOfBest) =>
  fleetOf((name, inventory) =>
    hostOf(name, { inventory, traits: name === 'best' ? traitsOfBest : ['CUSTOM_FAST'] }),
  );

/** With one CPU taken on each node, a host has PCPU enough for PINNED, and only the NUMA filter stops it. */
const withNodes = () =>
  fleetOf((name, inventory) =>
    numaHostOf(name, [{ dedicated_cpus: '0-1' }, { dedicated_cpus: '2-3' }], {
      inventory: { ...inventory, VCPU: 1 },
    }),
  );

const occupyBest = (engine) =>
  ['left', 'right'].map((id) =>
    place(engine, { instances: [id], flavor: pinnedFlavorOf(1, {}, 4), among: ['best'] }),
  );

const patchBest = (fields) => (engine) => engine.call('patch', { kind: 'hosts', name: 'best', ...fields });

function heldEngine(fleet) {
  const runner = new HeldRunner();
  return { runner, engine: engineOf(fleet, { weight_classes: ['RAMWeigher'] }, { runner, poolMinHosts: 0 }) };
}

/** The host that a request gets if `meanwhile` runs while it waits for the pool, as it must exactly once. */
async function hostAfter(engine, flavor, meanwhile) {
  let waits = 0;
  const work = engine.start('schedule', { requests: [requestOf({ flavor })] });
  const [{ placements }] = await finish(work, () => (waits++, meanwhile()));
  assert.equal(waits, 1);
  return placements[0].host;
}

/** The NUMA filter goes to the pool only after it has proved costly, here by being asked about every host. */
function makeNumaCostly(engine) {
  // Twice, since nothing is kept of an inline flavor that has come only once.
  for (let times = 0; times < 2; times++) {
    const { alternates } = place(engine, { flavor: PINNED, alternates: 100, dry_run: true });
    assert.ok(alternates.length >= OTHERS.length);
  }
}

const cases = [
  {
    name: 'a host loses a trait after it passed',
    fleet: withTraits(['CUSTOM_FAST']),
    flavor: FAST,
    filter: 'traits',
    change: patchBest({ remove_traits: ['CUSTOM_FAST'] }),
    before: 'best',
    after: 'second',
  },
  {
    name: 'a host gains a trait after it failed',
    fleet: withTraits([]),
    flavor: FAST,
    filter: 'traits',
    change: patchBest({ add_traits: ['CUSTOM_FAST'] }),
    before: 'second',
    after: 'best',
  },
  {
    name: 'the row of a host that passed goes to one that fails',
    fleet: withTraits(['CUSTOM_FAST']),
    flavor: FAST,
    filter: 'traits',
    change(engine) {
      engine.call('remove', { hosts: ['best'] });
      engine.call('apply', { fleet: { hosts: [hostOf('newcomer')] } });
    },
    before: 'best',
    after: 'second',
  },
  {
    name: "a host's CPUs are claimed after it passed",
    fleet: withNodes(),
    flavor: PINNED,
    filter: 'NUMATopologyFilter',
    prepare: makeNumaCostly,
    change: occupyBest,
    before: 'best',
    after: 'second',
  },
  {
    name: "a host's CPUs are released after it failed",
    fleet: withNodes(),
    flavor: PINNED,
    filter: 'NUMATopologyFilter',
    prepare: (engine) => (occupyBest(engine), makeNumaCostly(engine)),
    change: (engine) => engine.call('release', { instances: ['left'] }),
    before: 'second',
    after: 'best',
  },
];

for (const { name, fleet, flavor, filter, prepare, change, before, after } of cases) {
  async function run(whileHeld) {
    const { engine, runner } = heldEngine(fleet);
    prepare?.(engine);
    let stats;
    const host = await hostAfter(engine, flavor, () => {
      assert.ok(runner.jobs.includes(filter));
      runner.perform();
      whileHeld(engine);
      stats = { ...engine.stats };
      runner.deliver();
    });
    const rise = (counter) => engine.stats[counter] - stats[counter];
    assert.ok(rise('poolScans') > 0);
    assert.equal(rise('mainScans'), 0);
    return { host, caught: rise('staleVerdicts') > 0 };
  }

  test(`a stale verdict is caught: ${name}`, async () => {
    assert.deepEqual(await run(() => {}), { host: before, caught: false });
    assert.deepEqual(await run(change), { host: after, caught: true });
  });
}

test('verdicts of an old layout are dropped', async () => {
  const { engine, runner } = heldEngine(withTraits(['CUSTOM_FAST']));
  const host = await hostAfter(engine, FAST, () => {
    runner.perform();
    const hosts = Array.from({ length: 200 }, (_, at) =>
      hostOf(`late-${at}`, { traits: at === 150 ? ['CUSTOM_FAST'] : [] }),
    );
    engine.call('apply', { fleet: { hosts } });
    runner.deliver();
  });
  assert.equal(host, 'late-150');
  assert.equal(engine.stats.poolScans, 0);
});

test('verdicts that arrive after the main thread has worked out newer ones are dropped', async () => {
  const { engine, runner } = heldEngine(withTraits(['CUSTOM_FAST']));
  const host = await hostAfter(engine, FAST, () => {
    runner.perform();
    patchBest({ remove_traits: ['CUSTOM_FAST'] })(engine);
    assert.equal(place(engine, { flavor: FAST, dry_run: true }).host, 'second');
    runner.deliver();
  });
  assert.equal(host, 'second');
  assert.equal(engine.stats.poolScans, 0);
});

test('a lost task is done on the main thread, and whatever it writes later is never read', async () => {
  const { engine, runner } = heldEngine(withTraits([]));
  let lost;
  const first = await hostAfter(engine, FAST, () => {
    lost = runner.held.pop();
    runner.perform();
    runner.deliver();
    lost.reject(new Error('the worker died'));
  });
  assert.equal(first, 'second');
  assert.equal(engine.stats.poolScans, 0);

  const slow = flavorOf(1, 1024, { 'trait:CUSTOM_FAST': 'forbidden' });
  const second = await hostAfter(engine, slow, () => {
    runner.perform();
    new Uint8Array(lost.task.output).fill(0);
    runner.deliver();
  });
  assert.equal(second, 'best');
  assert.ok(engine.stats.poolScans > 0);
});

test('requests that wait for the same verdicts share one scan', async () => {
  const { engine, runner } = heldEngine(withTraits(['CUSTOM_FAST']));
  const start = () => finish(engine.start('schedule', { requests: [requestOf({ flavor: FAST })] }));
  const both = Promise.all([start(), start()]);
  assert.equal(runner.held.length, runner.workers);
  runner.perform();
  runner.deliver();
  assert.deepEqual(
    (await both).flat().map(({ placements }) => placements[0].host),
    ['best', 'best'],
  );
});
