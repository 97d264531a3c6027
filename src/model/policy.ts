import { Type, type Static } from '@sinclair/typebox';
import { MapOf, Name, Names, OneOf, optional, Positive, Real, Strict, TextMap } from './primitives.js';

export const DevicePolicy = OneOf(['required', 'socket', 'legacy', 'preferred']);
export type DevicePolicy = Static<typeof DevicePolicy>;

/** A name that flavors use for a kind of device. Several aliases of one name are alternatives. */
export const PciAlias = Strict({
  name: Name,
  ...optional({
    vendor_id: Name,
    product_id: Name,
    device_type: Name,
    numa_policy: DevicePolicy,
    tags: TextMap,
  }),
});
export type PciAlias = Static<typeof PciAlias>;

export const LocalityTier = Strict({ key: Name, weight: Type.Integer({ minimum: 1, maximum: 100 }) });
export type LocalityTier = Static<typeof LocalityTier>;

/** The tier of the very hosts that hold a cache. Any other tier's key is a label. */
export const NODE_TIER = 'fluid.io/node';

const Ratio = Type.Number({ minimum: 0, maximum: 1_000_000 });

/** How hosts are chosen. An option that Nova has goes by Nova's name. */
export const Policy = Strict({
  enabled_filters: Names,
  weight_classes: Names,
  ram_weight_multiplier: Real,
  cpu_weight_multiplier: Real,
  disk_weight_multiplier: Real,
  io_ops_weight_multiplier: Real,
  pci_weight_multiplier: Real,
  soft_affinity_weight_multiplier: Real,
  soft_anti_affinity_weight_multiplier: Real,
  build_failure_weight_multiplier: Real,
  cross_cell_move_weight_multiplier: Real,
  hypervisor_version_weight_multiplier: Real,
  num_instances_weight_multiplier: Real,
  image_props_weight_multiplier: Real,
  metrics_weight_multiplier: Real,
  node_affinity_weight_multiplier: Real,
  taint_toleration_weight_multiplier: Real,
  data_locality_weight_multiplier: Real,
  image_props_weight_setting: MapOf(Real),
  metrics_weight_setting: MapOf(Real),
  metrics_required: Type.Boolean(),
  metrics_weight_of_unavailable: Real,
  /** Folsom's cost functions and their weights. If there are any, they replace `weight_classes`. */
  least_cost_functions: MapOf(Real),
  locality_tiers: Type.Array(LocalityTier),

  host_subset_size: Positive,
  shuffle_best_same_weighed_hosts: Type.Boolean(),
  max_attempts: Positive,
  max_io_ops_per_host: Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER }),
  max_instances_per_host: Positive,
  isolated_hosts: Names,
  isolated_images: Names,
  restrict_isolated_hosts_to_isolated_images: Type.Boolean(),
  aggregate_image_properties_isolation_separator: Type.String(),
  limit_tenants_to_placement_aggregate: Type.Boolean(),
  placement_aggregate_required_for_tenants: Type.Boolean(),
  query_placement_for_image_type_support: Type.Boolean(),
  enable_isolated_aggregate_filtering: Type.Boolean(),
  image_metadata_prefilter: Type.Boolean(),
  default_availability_zone: Name,
  packing_host_numa_cells_allocation_strategy: Type.Boolean(),
  /** For hosts that do not say. */
  isolate_cores: Type.Boolean(),
  allow_resize_to_same_host: Type.Boolean(),
  /** Seconds without a heartbeat. */
  service_down_time: Type.Number({ minimum: 0.001, maximum: 1e9 }),
  pci_aliases: Type.Array(PciAlias),
  ...optional({
    aggregate_image_properties_isolation_namespace: Name,
    image_properties_default_architecture: Name,
    default_schedule_zone: Name,
    /** Whether an evacuation may leave the guest's cell when that has no room. It may, unless this is false. */
    allow_cross_cell_evacuation: Type.Boolean(),
    /** A guest that is resized on its own host needs the larger of its two sizes there, and not their sum. */
    resize_claims_larger_size: Type.Boolean(),
    /** These count only where CoreFilter, RamFilter or DiskFilter is on. */
    cpu_allocation_ratio: Ratio,
    ram_allocation_ratio: Ratio,
    disk_allocation_ratio: Ratio,
  }),
});
export type Policy = Static<typeof Policy>;

export const ALL_WEIGHERS = 'all_weighers';

/** What a nova.conf means by saying nothing. */
export const NOVA_POLICY: Readonly<Policy> = {
  enabled_filters: [
    'AvailabilityZoneFilter',
    'ComputeFilter',
    'ComputeCapabilitiesFilter',
    'ImagePropertiesFilter',
    'ServerGroupAntiAffinityFilter',
    'ServerGroupAffinityFilter',
  ],
  weight_classes: [ALL_WEIGHERS],
  ram_weight_multiplier: 1,
  cpu_weight_multiplier: 1,
  disk_weight_multiplier: 1,
  io_ops_weight_multiplier: -1,
  pci_weight_multiplier: 1,
  soft_affinity_weight_multiplier: 1,
  soft_anti_affinity_weight_multiplier: 1,
  build_failure_weight_multiplier: 1_000_000,
  cross_cell_move_weight_multiplier: 1_000_000,
  hypervisor_version_weight_multiplier: 1,
  num_instances_weight_multiplier: 0,
  image_props_weight_multiplier: 0,
  metrics_weight_multiplier: 1,
  node_affinity_weight_multiplier: 2,
  taint_toleration_weight_multiplier: 3,
  data_locality_weight_multiplier: 100,
  image_props_weight_setting: {},
  metrics_weight_setting: {},
  metrics_required: true,
  metrics_weight_of_unavailable: -10_000,
  least_cost_functions: {},
  locality_tiers: [
    { key: NODE_TIER, weight: 100 },
    { key: 'rack', weight: 70 },
    { key: 'topology.kubernetes.io/zone', weight: 50 },
    { key: 'topology.kubernetes.io/region', weight: 20 },
  ],
  host_subset_size: 1,
  shuffle_best_same_weighed_hosts: false,
  max_attempts: 3,
  max_io_ops_per_host: 8,
  max_instances_per_host: 50,
  isolated_hosts: [],
  isolated_images: [],
  restrict_isolated_hosts_to_isolated_images: true,
  aggregate_image_properties_isolation_separator: '.',
  limit_tenants_to_placement_aggregate: false,
  placement_aggregate_required_for_tenants: false,
  query_placement_for_image_type_support: false,
  enable_isolated_aggregate_filtering: false,
  image_metadata_prefilter: false,
  default_availability_zone: 'nova',
  packing_host_numa_cells_allocation_strategy: false,
  isolate_cores: false,
  allow_resize_to_same_host: false,
  allow_cross_cell_evacuation: false,
  resize_claims_larger_size: false,
  service_down_time: 60,
  pci_aliases: [],
};

/** billet's own defaults: Nova's, with every filter on that acts only when a request asks for it. */
export const DEFAULT_POLICY: Readonly<Policy> = {
  ...NOVA_POLICY,
  enabled_filters: [
    ...NOVA_POLICY.enabled_filters,
    'AggregateInstanceExtraSpecsFilter',
    'SameHostFilter',
    'DifferentHostFilter',
    'SimpleCIDRAffinityFilter',
    'JsonFilter',
    'PciPassthroughFilter',
    'NUMATopologyFilter',
  ],
  isolate_cores: true,
  allow_resize_to_same_host: true,
  allow_cross_cell_evacuation: true,
};
