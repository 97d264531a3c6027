// Carries every kind of plan out through the real ops, on random fleets. None may be refused or break a promise.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hardestFirst } from '../../src/planner/trial.js';
import { assertAddsUp, assertWasFree, placementsOn } from '../properties/audit.js';
import { allocationsIn, attempt, hostsIn } from '../properties/calls.js';
import { forSeeds } from '../properties/dice.js';
import { GROUPS, randomFlavor } from '../properties/requests.js';
import { World } from '../properties/world.js';
import { engineOf } from '../support/fixtures.js';
import { sum } from '../support/reference/usage.js';

/** A fleet with pins, pages, devices, pools, zones and groups, that has been filled and has lost some guests. */
function busyEngine(dice, policy = dice.maybe(0.3, () => ({ host_subset_size: 3 }))) {
  const world = new World(dice, { hosts: 18, always: ['numa', 'devices'], chance: 0.25, policy });
  const { fleet, names } = world;
  const pooled = fleet.hosts.filter((_, at) => at % 2 === 0);
  for (const { inventory } of pooled) delete inventory.DISK_GB;
  fleet.aggregates.push({ name: 'pooled', hosts: pooled.map(({ name }) => name) });
  fleet.providers = [
    { name: 'ceph', shared_with: ['pooled'], inventory: { DISK_GB: { total: dice.pick([700, 5000]) } } },
    ...dice
      .share(names, 0.5)
      .map((parent) => ({ name: `${parent}-gpu`, parent, inventory: { VGPU: { total: 2 } } })),
  ];
  fleet.server_groups = [0, 1].flatMap((at) =>
    GROUPS.map((group) => ({ ...group, name: `${group.name} ${at}` })),
  );
  const engine = engineOf(fleet, world.policy, { now: () => 1 });
  const requests = Array.from({ length: dice.pick([50, 140]) }, () => {
    const { group, force_hosts, ...request } = world.request();
    if (dice.chance(0.1)) request.flavor.extra_specs['resources:VGPU'] = '1';
    return { ...request, ...dice.maybe(0.35, () => ({ group: dice.pick(fleet.server_groups).name })) };
  });
  engine.call('schedule', { requests });
  engine.call('release', { instances: ['nobody', ...dice.share(world.ids, 0.25)] });
  engine.call('confirm', { instances: ['nobody', ...dice.share(world.ids, 0.8)] });
  for (const instance of dice.several(world.ids, 2)) attempt(engine, 'move', { instance, kind: 'migrate' });
  return { engine, world };
}

const QUESTIONS = {
  drain: ({ dice, names }) => ({ hosts: dice.several(names, 6) }),
  rolling: ({ dice }) => ({ at_once: dice.between(1, 4), ...dice.maybe(0.5, () => ({ aggregate: 'east' })) }),
  balance: ({ dice }) => dice.maybe(0.3, () => ({ aggregate: 'pooled' })),
  consolidate: ({ dice }) => dice.maybe(0.3, () => ({ count: 2 })),
  make_room: (world) => ({
    request: { flavor: randomFlavor(world), ...world.dice.maybe(0.2, () => ({ group: 'anti-affinity 0' })) },
    count: 1000,
  }),
};

function assertGroupsHold(engine, { fleet }) {
  const hosts = new Map(hostsIn(engine).map((host) => [host.name, host]));
  const all = allocationsIn(engine);
  for (const { name, policy, scope, rules } of fleet.server_groups) {
    const domains = all
      .filter(({ group }) => group === name)
      .map(({ host }) => hosts.get(host).labels?.[scope] ?? host);
    const most = Math.max(0, ...domains.map((domain) => domains.filter((each) => each === domain).length));
    if (policy === 'affinity') assert.equal(most, domains.length, `${name} is split`);
    if (policy === 'anti-affinity')
      assert.ok(most <= (rules?.max_server_per_host ?? 1), `${name} is crowded`);
  }
  for (const { instance, host, availability_zone: zone } of all)
    assert.ok(!zone || hosts.get(host).availability_zone === zone, `${instance} has left its zone`);
}

const ofHostAlone = (each) => ({
  ...each,
  resources: each.allocations ? (each.allocations[each.host] ?? {}) : each.resources,
});

/** What both places of a moving guest have of one provider counts once. */
function assertProvidersAddUp(engine, allocations) {
  for (const { name, inventory, use } of engine.call('list', { kind: 'providers' }).items) {
    const [[resource, { total }]] = Object.entries(inventory);
    const drawn = (placement) => placement?.allocations?.[name]?.[resource] ?? 0;
    const used = sum(allocations, (each) => Math.max(drawn(each), drawn(each.move?.placement)));
    assert.deepEqual([name, use.resources[resource].used, used <= total], [name, used, true]);
  }
}

/** Each move serves a host that the plan empties, or a guest that leaves one. */
function assertNoneIsIdle({ goal, hosts, moves, batches }) {
  if (goal === 'balance' || goal === 'make_room') return;
  for (const move of moves) {
    const emptied = batches?.find(({ waves }) => waves.includes(move.wave)).hosts ?? hosts;
    const leaves = ({ instance, from }) => instance === (move.for ?? move.instance) && emptied.includes(from);
    assert.ok(moves.some(leaves), `${move.instance} moves for nothing`);
  }
}

const FEATURES = {
  pins: ({ numa }) => numa?.some(({ pinning }) => pinning?.length),
  pages: ({ numa }) => numa?.some(({ page_size_kb }) => page_size_kb > 4),
  devices: ({ devices }) => devices?.length,
  pool: ({ allocations }) => allocations?.ceph,
  child: ({ resources }) => resources.VGPU,
  zone: ({ availability_zone }) => availability_zone,
  group: ({ group }) => group,
};
/** The guests that any plan below has moved. */
const movedGuests = [];

function runWave(engine, world, hosts, moves, mostPerHost) {
  const before = new Map(allocationsIn(engine).map((each) => [each.instance, each]));
  const { placements } = engine.call('start_plan', { hosts, moves });
  const all = allocationsIn(engine);
  for (const host of hostsIn(engine)) {
    const here = placementsOn(host, all).map(ofHostAlone);
    const { providers, ...use } = host.use;
    assertAddsUp({ ...host, use }, here);
    for (const each of placements) if (each.host === host.name) assertWasFree(ofHostAlone(each), host, here);
    assert.deepEqual(
      host.flags.filter((flag) => /overfilled|clash/.test(flag)),
      [],
    );
    const busy = moves.filter(({ from, to }) => from === host.name || to === host.name);
    const gangs = new Set(busy.map(({ instance }) => before.get(instance).group ?? instance));
    assert.ok(
      busy.length <= mostPerHost || gangs.size === 1,
      `${host.name} has ${busy.length} moves at once`,
    );
  }
  assertProvidersAddUp(engine, all);
  const instances = moves.map(({ instance }) => instance);
  assert.deepEqual(
    engine.call('confirm', { instances }),
    instances.map(() => ({})),
  );
  assertGroupsHold(engine, world);
}

const guestsOn = (engine, names) =>
  allocationsIn(engine).flatMap(({ instance, host, move }) =>
    names.includes(host) || names.includes(move?.placement.host) ? [instance] : [],
  );

/** The plan's measure, from what the engine lists. */
function measureOf(engine, { goal, request, aggregate }) {
  const hosts = hostsIn(engine).filter(
    (host) => host.up && (!aggregate || host.aggregates.includes(aggregate)),
  );
  if (goal === 'make_room') return engine.call('capacity', { request }).fits;
  if (goal === 'consolidate') return hosts.filter(({ use }) => use.instances === 0).length;
  const uses = hosts.flatMap(({ use }) =>
    ['VCPU', 'PCPU', 'MEMORY_MB', 'DISK_GB'].map((name) => use.resources[name]),
  );
  return Math.max(...uses.map((use) => (use?.capacity ? use.used / use.capacity : 0)));
}

for (const [goal, questionOf] of Object.entries(QUESTIONS)) {
  test(`a ${goal} plan can be carried out, and does what it says`, async () => {
    let moved = 0;
    await forSeeds(goal === 'drain' ? 6 : 3, (dice) => {
      const { engine, world } = busyEngine(dice);
      const guests = allocationsIn(engine);
      const args = {
        ...{ goal, ...questionOf(world), max_per_host: dice.pick([1, 2, 100]) },
        keep: dice.share(guests, 0.05).map(({ instance }) => instance),
        max_moves: dice.pick([5, 20, 1000]),
      };
      const plan = engine.call('plan', args);
      assert.deepEqual(allocationsIn(engine), guests);
      assert.deepEqual(engine.call('plan', args), plan);
      assert.ok(plan.moves.length <= args.max_moves);
      const isKept = ({ instance }) =>
        args.keep.includes(instance) && !guests.find((each) => each.instance === instance).move;
      assert.deepEqual(plan.moves.filter(isKept), []);
      assertNoneIsIdle(plan);
      moved += plan.moves.length;
      movedGuests.push(
        ...guests.filter((each) => plan.moves.some(({ instance }) => instance === each.instance)),
      );

      const isDrain = plan.measure.name === 'guests_left';
      if (!isDrain) assert.equal(measureOf(engine, args), plan.measure.before);
      const left = [];
      for (const { hosts, waves } of plan.batches ?? [
        { hosts: plan.hosts, waves: new Set(plan.moves.map(({ wave }) => wave)) },
      ]) {
        const enabled = hostsIn(engine).filter((host) => host.enabled && hosts.includes(host.name));
        for (const wave of waves)
          runWave(
            engine,
            world,
            hosts,
            plan.moves.filter((move) => move.wave === wave),
            args.max_per_host,
          );
        left.push(...guestsOn(engine, hosts));
        for (const { name } of enabled) engine.call('patch', { kind: 'hosts', name, enabled: true });
      }
      assert.deepEqual(left.sort(), plan.stranded.map(({ instance }) => instance).sort());
      assert.equal(isDrain ? left.length : measureOf(engine, args), plan.measure.after);
      const gain = plan.measure.after - plan.measure.before;
      if (goal === 'balance') assert.ok(gain <= 0);
      else if (!isDrain) assert.equal(gain > 0, plan.moves.length > 0);
    });
    assert.ok(moved > 0);
  });
}

test('those plans moved guests of every kind', () => {
  assert.deepEqual(
    Object.keys(FEATURES).filter((name) => !movedGuests.some(FEATURES[name])),
    [],
  );
});

test('survive names the guests that a real evacuation cannot place', async () => {
  const outcomes = new Set();
  await forSeeds(3, (dice) => {
    const { engine, world } = busyEngine(dice, {});
    engine.call('confirm', { instances: world.ids });
    const guests = allocationsIn(engine);
    const { domains } = engine.call('survive', { each: 'host' });
    assert.deepEqual(allocationsIn(engine), guests);
    assert.deepEqual(
      domains.map(({ name }) => name),
      world.names.toSorted(),
    );
    for (const { name, stranded } of domains) {
      // A drain begins in the same way, and tries harder only if that strands someone.
      assert.ok(engine.call('plan', { hosts: [name] }).stranded.length <= stranded.length);
      const here = guests.filter(({ host }) => host === name);
      // `move` cannot take a group as a whole.
      if (here.some(({ group }) => group?.startsWith('affinity'))) continue;
      const claims = here.map(({ instance }) => engine.core.state.ledger.get(instance)).sort(hardestFirst);
      const instances = claims.map(({ instance }) => instance);
      const refused = instances.filter(
        (instance) => attempt(engine, 'move', { instance, kind: 'evacuate' }).error,
      );
      assert.deepEqual(refused.sort(), stranded);
      engine.call('revert', { instances: ['nobody', ...instances] });
      outcomes.add(stranded.length > 0);
    }
  });
  assert.equal(outcomes.size, 2);
});
