// Random calls over the whole life of guests. Many are ones that the engine must refuse.
import { cpusIn } from '../support/reference/cpus.js';
import { randomHost } from './hosts.js';
import { randomFlavor } from './requests.js';

function move({ dice, world, guest }) {
  const kind = dice.pick(['migrate', 'resize', 'resize', 'evacuate', 'rebuild']);
  const images = [{ os_distro: 'debian' }, { hw_numa_nodes: '1' }, { hw_cpu_policy: 'dedicated' }];
  return {
    instance: guest().instance,
    kind,
    ...(kind === 'resize' && { flavor: randomFlavor(world) }),
    ...(kind === 'rebuild' && { image: { properties: dice.pick(images) } }),
    ...dice.maybe(0.1, () => ({ dry_run: true })),
  };
}

/** A guest on CPUs and devices picked blindly, so that it often clashes with another. */
function adoption({ dice, world, hosts }) {
  const { name, numa, devices } = dice.pick(hosts);
  const node = numa && dice.pick(numa);
  const cpus = node ? dice.several(cpusIn(node.dedicated_cpus), 2) : [];
  const extra_specs = node && { 'hw:cpu_policy': 'dedicated' };
  return {
    instance: world.request().instances[0],
    host: name,
    flavor: { vcpus: cpus.length || 4, ram: dice.pick([1024, 8192]), extra_specs },
    numa: node && [{ host_node: node.id, pinning: cpus.map((cpu, vcpu) => [vcpu, cpu]) }],
    ...dice.maybe(devices ? 0.5 : 0, () => ({ devices: [{ address: dice.pick(devices).address }] })),
  };
}

function report({ dice, world, hosts }) {
  const { name, inventory, numa = [], devices = [], stats } = randomHost(world, dice.pick(hosts).name);
  return dice.pick([{ name }, { name, stats }, { name, inventory, numa, devices }]);
}

function ids({ dice, guest }, state) {
  return { instances: [...new Set(Array.from({ length: dice.between(1, 3) }, () => guest(state).instance))] };
}

/** A hold or move may be named, by a revision that is often too early for it. */
function holdsOrMoves(scene, state) {
  const { dice, guest } = scene;
  const named = () => ({ up_to_revision: (guest(state).revision ?? 0) + dice.pick([0, 0, 5, 50]) });
  return { ...ids(scene, state), ...dice.maybe(0.4, named) };
}

export const maybeTombstones = (dice) => dice.maybe(0.4, () => ({ tombstone_ms: dice.between(1, 3000) }));

/** From a host that may never have been applied, or may have been removed. */
function firstReport({ dice, world }) {
  const { name, inventory, numa, devices } = randomHost(world, `joiner-${dice.between(1, 2)}`);
  return {
    hosts: [dice.chance(0.8) ? { name, inventory, numa, devices } : { name }],
    register: dice.chance(0.8),
  };
}

const times = (count, make) => Array(count).fill(make);

const CALLS = [
  ...times(7, ({ dice, world }) => [
    'schedule',
    {
      requests: Array.from({ length: dice.between(1, 5) }, () => world.request()),
      atomic: dice.chance(0.25),
    },
  ]),
  ...times(5, (scene) => ['move', move(scene)]),
  ...times(2, (scene) => ['release', { ...ids(scene), ...maybeTombstones(scene.dice) }]),
  ...times(2, (scene) => ['adopt', { allocations: [adoption(scene), adoption(scene)] }]),
  ...['moving', 'moving', 'held'].map((state) => (scene) => ['confirm', holdsOrMoves(scene, state)]),
  ...['moving', 'held'].map((state) => (scene) => ['revert', holdsOrMoves(scene, state)]),
  (scene) => ['extend', { ...holdsOrMoves(scene, 'held'), hold_ms: scene.dice.between(1, 3000) }],
  ({ dice, guest }) => ['retry', { instance: guest().instance, attempt: dice.between(1, 3) }],
  ({ guest, hosts }) => ['plan', { hosts: [guest().host ?? hosts[0].name] }],
  ({ dice, plan }) => plan && ['start_plan', { ...plan, kind: dice.pick(['migrate', 'evacuate']) }],
  (scene) => ['heartbeat', { hosts: [report(scene)] }],
  (scene) => scene.dice.chance(0.5) && ['heartbeat', firstReport(scene)],
  ({ world, hosts }) => world.edit(hosts.map(({ name }) => name)),
  ({ dice, hosts }) => ['patch', { kind: 'hosts', name: dice.pick(hosts).name, enabled: true, up: true }],
];

/** The next call as [op, arguments], given what the engine lists and the last plan that it made. */
export function randomCall(world, { hosts, allocations, plan }) {
  const { dice } = world;
  const guest = (state) =>
    dice.pick(allocations.filter((each) => !state || each.state === state)) ?? { instance: 'unknown' };
  for (;;) {
    const call = dice.pick(CALLS)({ dice, world, hosts, guest, plan });
    if (call) return call;
  }
}
