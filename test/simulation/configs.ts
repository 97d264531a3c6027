// The two kinds of configuration, each read from a file that sets nothing, beside what that should mean.
import { readConfig } from '../../src/formats/config-file.js';
import { DEFAULT_POLICY } from '../../src/engine/index.js';
import { scratchFile } from '../support/daemon.js';

const NOVA_FILTERS = [
  ...['AvailabilityZoneFilter', 'ComputeFilter', 'ComputeCapabilitiesFilter', 'ImagePropertiesFilter'],
  ...['ServerGroupAntiAffinityFilter', 'ServerGroupAffinityFilter'],
];
const FILTERS_ON_REQUEST = [
  ...['AggregateInstanceExtraSpecsFilter', 'SameHostFilter', 'DifferentHostFilter'],
  ...['SimpleCIDRAffinityFilter', 'JsonFilter', 'PciPassthroughFilter', 'NUMATopologyFilter'],
];
const IN_BOTH = {
  ram_weight_multiplier: 1,
  cpu_weight_multiplier: 1,
  disk_weight_multiplier: 1,
  io_ops_weight_multiplier: -1,
  build_failure_weight_multiplier: 1_000_000,
  host_subset_size: 1,
  max_attempts: 3,
};

const read = async (name, text) => (await readConfig(scratchFile(name, text))).config;

const NOVA = {
  config: await read('nova.conf', '[DEFAULT]\n'),
  defaults: { ...IN_BOTH, enabled_filters: NOVA_FILTERS, allow_resize_to_same_host: false },
};
const OWN = {
  config: await read('billet.yaml', '{}\n'),
  defaults: {
    ...IN_BOTH,
    enabled_filters: [...NOVA_FILTERS, ...FILTERS_ON_REQUEST],
    allow_resize_to_same_host: true,
  },
};

/** The daemon's `config`, and the `policy` that it should amount to. */
export function randomConfig({ dice, policy }) {
  const { config, defaults } = dice.chance(0.2) ? NOVA : OWN;
  const set = Object.fromEntries(Object.entries(policy).filter(([key, to]) => to !== DEFAULT_POLICY[key]));
  return {
    config: {
      ...config,
      policy: { ...config.policy, ...set },
      pool_min_hosts: dice.pick([0, 0, 4096]),
      snapshot_after_bytes: dice.pick([1, 1, 1e6]),
    },
    policy: { ...config.policy, ...defaults, ...set },
  };
}
