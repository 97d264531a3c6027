// A random fleet and policy, and the edits and requests that follow. A world has only some features, so that
// no weigher always drowns the others or always breaks their ties.
import { DEFAULT_POLICY } from '../../src/engine/index.js';
import { randomHost, randomModel } from './hosts.js';
import { GROUPS, randomRequest } from './requests.js';

const FEATURES = [
  ...['numa', 'devices', 'uneven', 'outages', 'failures', 'busy', 'versions', 'metrics', 'taints'],
  ...['datasets', 'overrides', 'signs', 'limits', 'groups', 'selectors'],
];
const WEIGHERS = [
  ...['ram', 'cpu', 'disk', 'io_ops', 'num_instances', 'pci', 'build_failure', 'hypervisor_version'],
  ...['metrics', 'soft_affinity', 'soft_anti_affinity', 'node_affinity', 'data_locality', 'taint_toleration'],
];
const MULTIPLIERS = [-1000, -2, -1, -0.3, 0, 0.5, 1, 3];

export class World {
  private hostsMade = 0;
  private guestsMade = 0;
  /** Every host name and instance id that has been used. */
  names = [];
  ids = [];

  /** It has the features `always`, and each of the others by the `chance` given. */
  constructor(
    readonly dice,
    { hosts, always = [], chance = 0.3, policy = {} },
  ) {
    this.features = new Set([...always, ...dice.share(FEATURES, chance)]);
    this.models = Array.from({ length: this.has('alike') ? 1 : dice.between(2, 5) }, () => randomModel(this));
    this.policy = { ...this.randomPolicy(), ...policy };
    this.fleet = { hosts: Array.from({ length: hosts }, () => this.newHost()), server_groups: GROUPS };
    const [east, west] = [0, 1].map((side) => this.names.filter((_, at) => at % 3 === side));
    this.fleet.aggregates = [
      { name: 'east', availability_zone: 'east', hosts: east },
      { name: 'west', availability_zone: 'west', hosts: west },
      ...['a', 'b', 'c'].map((name) => this.aggregate(name, this.names)),
    ];
    this.fleet.datasets = ['logs', 'models'].map((name) => this.dataset(name, this.names));
  }

  has(feature) {
    return this.features.has(feature);
  }

  /** Some fields, sometimes, in a world that has the feature. */
  with(feature, share, make) {
    return this.has(feature) ? this.dice.maybe(share, make) : {};
  }

  newHost() {
    // Names are not in the order of registration, which alone must settle ties.
    this.names.push(`host-${this.dice.between(0, 9)}-${this.hostsMade++}`);
    return randomHost(this, this.names.at(-1));
  }

  request() {
    const request = randomRequest(this);
    const count = this.dice.chance(0.2) && !this.has('single') ? this.dice.between(2, 5) : 1;
    const instances = Array.from({ length: count }, () => `vm-${this.guestsMade++}`);
    this.ids.push(...instances);
    return { instances, ...request };
  }

  /** A call that changes the fleet, as [op, arguments]. It may be one that the engine refuses. */
  edit(present) {
    const { dice } = this;
    const apply = (fleet) => ['apply', { fleet }];
    const edits = [
      () => apply({ hosts: dice.several(this.names, 6).map((name) => randomHost(this, name)) }),
      () => apply({ hosts: Array.from({ length: dice.between(1, 4) }, () => this.newHost()) }),
      () => apply({ aggregates: [this.aggregate(dice.pick(['a', 'b', 'c']), present)] }),
      () => apply({ datasets: [this.dataset(dice.pick(['logs', 'models']), present)] }),
      () => ['remove', { hosts: dice.several(present.slice(0, dice.pick([5, Infinity])), 2) }],
    ];
    return dice.pick(edits)();
  }

  private multipliers(share) {
    const chosen = this.dice.share(WEIGHERS, share);
    return chosen.map((weigher) => [`${weigher}_weight_multiplier`, this.dice.pick(MULTIPLIERS)]);
  }

  private aggregate(name, hosts) {
    const overrides = this.has('overrides') ? this.multipliers(0.25) : [];
    const metadata = Object.fromEntries(overrides.map(([option, value]) => [option, String(value)]));
    const tier = this.dice.pick(['gold', 'silver']);
    return {
      name,
      hosts: this.dice.share(hosts, this.dice.pick([0.05, 0.4])),
      metadata: { ...metadata, tier },
    };
  }

  private dataset(name, hosts) {
    const share = this.has('datasets') ? this.dice.pick([0.02, 0.1, 0.6]) : 0;
    return { name, cached_on: this.dice.share(hosts, share) };
  }

  private randomPolicy() {
    const { dice } = this;
    return {
      ...DEFAULT_POLICY,
      pci_aliases: [{ name: 'gpu', vendor_id: '10de' }],
      packing_host_numa_cells_allocation_strategy: dice.chance(0.3),
      isolate_cores: dice.chance(0.7),
      ...this.with('signs', 1, () => Object.fromEntries(this.multipliers(0.5))),
      ...this.with('metrics', 1, () => ({
        metrics_weight_setting: { load: -1.5, speed: dice.pick([0, 2]) },
        metrics_required: dice.chance(0.5),
      })),
      ...this.with('limits', 1, () => ({
        enabled_filters: [...DEFAULT_POLICY.enabled_filters, 'NumInstancesFilter', 'IoOpsFilter'],
        max_instances_per_host: dice.between(2, 6),
        max_io_ops_per_host: dice.between(2, 4),
      })),
    };
  }
}
