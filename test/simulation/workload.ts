// What callers ask for: the property tests' random calls, and those that put one promise or another to the test.
import { maybeTombstones, randomCall } from '../properties/life.js';
import { randomFlavor } from '../properties/requests.js';

const FLAVORS = ['standard', 'special'];
const FEWEST_HOSTS = 4;

export const namedFlavors = (world) => FLAVORS.map((name) => ({ name, ...randomFlavor(world) }));

const reversed = (map) => Object.fromEntries(Object.entries(map).reverse());

export class Workload {
  private plan;
  private readonly requests = [];
  private readonly others = [];
  private readonly world;
  private readonly dice;

  constructor(private readonly sim) {
    this.world = sim.world;
    this.dice = sim.dice;
  }

  planned({ hosts, moves }) {
    this.plan = { hosts, moves };
  }

  /** As [op, arguments]. */
  next() {
    const { dice, requests, others } = this;
    const { hosts, allocations } = this.sim.history.last;
    const someRequests = (change) => dice.several(requests.slice(-12), 3).map(change);
    const roll = dice.random();
    if (roll < 0.1 || requests.length === 0) return this.schedule();
    if (roll < 0.18) return ['schedule', { requests: someRequests((each) => this.restated(each)) }];
    if (roll < 0.22) return ['schedule', { requests: someRequests((each) => this.altered(each)) }];
    if (roll < 0.26)
      return [
        'release',
        { instances: someRequests(({ instances }) => instances[0]), ...maybeTombstones(dice) },
      ];
    if (roll < 0.33 && others.length > 0) return dice.pick(others.slice(-3));
    if (roll < 0.41) return this.question();
    if (roll < 0.47) return this.report(hosts);
    if (roll < 0.5) return this.edit(hosts);

    const call = randomCall(this.world, { hosts, allocations, plan: this.plan });
    const [op, args] = call;
    if (op === 'remove' && hosts.length <= FEWEST_HOSTS) return this.next();
    if (op === 'schedule') requests.push(...args.requests);
    if (['move', 'adopt', 'retry', 'confirm', 'revert', 'extend'].includes(op)) others.push(call);
    return call;
  }

  question() {
    const { dice, world } = this;
    return dice.pick([
      () => ['allocations', {}],
      () => ['list', { kind: 'hosts' }],
      () => [dice.pick(['capacity', 'explain']), { request: world.request() }],
    ])();
  }

  private schedule() {
    const { dice, world } = this;
    const requests = Array.from({ length: dice.between(1, 4) }, () => ({
      ...world.request(),
      ...dice.maybe(0.4, () => ({ flavor: dice.pick(FLAVORS) })),
      ...dice.maybe(0.3, () => ({ hold_ms: dice.between(1, 1500) })),
    }));
    this.requests.push(...requests);
    return ['schedule', { requests }];
  }

  /** The same request, in all that counts. */
  private restated(request) {
    const { dice } = this;
    const { flavor } = request;
    return reversed({
      ...request,
      flavor: typeof flavor === 'string' ? flavor : reversed(flavor),
      alternates: dice.pick([undefined, 1, 2]),
      hold_ms: dice.pick([undefined, 700]),
    });
  }

  private altered(request) {
    const { dice, world } = this;
    const changes = [
      () => ({ project: 'another' }),
      () => ({ flavor: { vcpus: 1, ram: 77 } }),
      () => ({ instances: [...request.instances, world.request().instances[0]] }),
    ];
    return { ...request, ...dice.pick(changes)() };
  }

  private report(hosts) {
    return ['heartbeat', { hosts: this.dice.several(hosts.slice(0, 3), 3).map(({ name }) => ({ name })) }];
  }

  private edit(hosts) {
    const { dice, world } = this;
    if (dice.chance(0.5)) return ['apply', { fleet: { flavors: namedFlavors(world) } }];
    const field = dice.pick(['add_hosts', 'remove_hosts']);
    return ['patch', { kind: 'aggregates', name: 'east', [field]: [dice.pick(hosts).name] }];
  }
}
