import { Type, type Static } from '@sinclair/typebox';
import { Policy } from '../model/policy.js';
import { Count, Name, optional, Strict } from '../model/primitives.js';
import type { Place } from './ini.js';

/** What a configuration file says: the keys of Policy and of Config, side by side. */
export const Options = Strict(
  optional({
    ...Policy.properties,
    plugins: Type.Array(Type.String({ minLength: 1 })),
    plugin_timeout_ms: Type.Integer({ minimum: 1, maximum: 3_600_000 }),
    pool_min_hosts: Count,
    snapshot_after_bytes: Count,
    history_days: Type.Number({ minimum: 0, maximum: 36_500 }),
    history_bytes: Type.Integer({ minimum: 65_536, maximum: 2 ** 34 }),
    capacity_flavors: Type.Array(Name, { maxItems: 100 }),
    survive_each: Type.Array(Name, { maxItems: 10 }),
    survive_interval_s: Type.Integer({ minimum: 1, maximum: 604_800 }),
  }),
);
export type Options = Static<typeof Options>;
export type OptionName = keyof Options;

export const BILLET_SECTION = 'billet';

const under =
  (...sections: string[]) =>
  (name: string) =>
    sections.map((section): Place => `${section}.${name}`);
const ours = under(BILLET_SECTION);
const general = under('DEFAULT');
const scheduler = under('scheduler');
const filterScheduler = under('filter_scheduler', 'DEFAULT');

/** Where a nova.conf sets each option: today's place first, then the older ones, over which it wins. */
const PLACES: Record<OptionName, Place[] | ((name: string) => Place[])> = {
  enabled_filters: ['filter_scheduler.enabled_filters', 'DEFAULT.scheduler_default_filters'],
  weight_classes: ['filter_scheduler.weight_classes', 'DEFAULT.scheduler_weight_classes'],
  ram_weight_multiplier: filterScheduler,
  cpu_weight_multiplier: filterScheduler,
  disk_weight_multiplier: filterScheduler,
  io_ops_weight_multiplier: filterScheduler,
  pci_weight_multiplier: filterScheduler,
  soft_affinity_weight_multiplier: filterScheduler,
  soft_anti_affinity_weight_multiplier: filterScheduler,
  build_failure_weight_multiplier: filterScheduler,
  cross_cell_move_weight_multiplier: filterScheduler,
  hypervisor_version_weight_multiplier: filterScheduler,
  num_instances_weight_multiplier: filterScheduler,
  image_props_weight_multiplier: filterScheduler,
  metrics_weight_multiplier: ['metrics.weight_multiplier'],
  node_affinity_weight_multiplier: ours,
  taint_toleration_weight_multiplier: ours,
  data_locality_weight_multiplier: ours,
  image_props_weight_setting: under('filter_scheduler'),
  metrics_weight_setting: ['metrics.weight_setting'],
  metrics_required: ['metrics.required'],
  metrics_weight_of_unavailable: ['metrics.weight_of_unavailable'],
  least_cost_functions: general,
  locality_tiers: ours,
  host_subset_size: ['filter_scheduler.host_subset_size', 'DEFAULT.scheduler_host_subset_size'],
  shuffle_best_same_weighed_hosts: under('filter_scheduler'),
  max_attempts: ['scheduler.max_attempts', 'DEFAULT.scheduler_max_attempts'],
  max_io_ops_per_host: filterScheduler,
  max_instances_per_host: filterScheduler,
  isolated_hosts: filterScheduler,
  isolated_images: filterScheduler,
  restrict_isolated_hosts_to_isolated_images: filterScheduler,
  aggregate_image_properties_isolation_namespace: filterScheduler,
  aggregate_image_properties_isolation_separator: filterScheduler,
  image_properties_default_architecture: under('filter_scheduler'),
  limit_tenants_to_placement_aggregate: scheduler,
  placement_aggregate_required_for_tenants: scheduler,
  query_placement_for_image_type_support: scheduler,
  enable_isolated_aggregate_filtering: scheduler,
  image_metadata_prefilter: scheduler,
  default_availability_zone: general,
  default_schedule_zone: general,
  packing_host_numa_cells_allocation_strategy: under('compute'),
  isolate_cores: ours,
  allow_resize_to_same_host: general,
  allow_cross_cell_evacuation: ours,
  resize_claims_larger_size: ours,
  service_down_time: general,
  pci_aliases: ['pci.alias', 'DEFAULT.pci_alias'],
  cpu_allocation_ratio: general,
  ram_allocation_ratio: general,
  disk_allocation_ratio: general,
  plugins: ours,
  plugin_timeout_ms: ours,
  pool_min_hosts: ours,
  snapshot_after_bytes: ours,
  history_days: ours,
  history_bytes: ours,
  capacity_flavors: ours,
  survive_each: ours,
  survive_interval_s: ours,
};

export const OPTION_NAMES = Object.keys(PLACES) as OptionName[];

export function placesOf(name: OptionName): Place[] {
  const places = PLACES[name];
  return Array.isArray(places) ? places : places(name);
}

/** Each allocation ratio, and the one retired filter (with its aggregate form) that reads it. */
export const RATIO_FILTERS = {
  cpu_allocation_ratio: 'CoreFilter',
  ram_allocation_ratio: 'RamFilter',
  disk_allocation_ratio: 'DiskFilter',
} as const;

/** The last part of a Python path, such as `nova.scheduler.weights.ram.RAMWeigher`. */
export function bareName(path: string): string {
  return /^[\w.]+\.(\w+)$/.exec(path)?.[1] ?? path;
}
