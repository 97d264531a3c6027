# billet's configuration, with every option at its default. A file needs only the options that it changes.
#
#   billet serve --config config/billet.yaml
#
# A nova.conf works in its place; docs/reference/configuration.md lists each option's name there.

# ---- Filters: which hosts may take a guest ----

# Capacity, traits, node selectors and taints are checked whatever is listed here.
enabled_filters:
  - AvailabilityZoneFilter
  - ComputeFilter
  - ComputeCapabilitiesFilter
  - ImagePropertiesFilter
  - ServerGroupAntiAffinityFilter
  - ServerGroupAffinityFilter
  - AggregateInstanceExtraSpecsFilter
  - SameHostFilter
  - DifferentHostFilter
  - SimpleCIDRAffinityFilter
  - JsonFilter
  - PciPassthroughFilter
  - NUMATopologyFilter

max_io_ops_per_host: 8 # IoOpsFilter: builds in flight
max_instances_per_host: 50 # NumInstancesFilter

# IsolatedHostsFilter: these images run only on these hosts.
isolated_hosts: []
isolated_images: []
restrict_isolated_hosts_to_isolated_images: true

# AggregateImagePropertiesIsolation: with a namespace, only metadata keys under it count.
# aggregate_image_properties_isolation_namespace: isolation
aggregate_image_properties_isolation_separator: '.'

# ImagePropertiesFilter: the architecture of an image that names none.
# image_properties_default_architecture: x86_64

# These count only where CoreFilter, RamFilter or DiskFilter is on. Prefer each inventory's allocation_ratio.
# cpu_allocation_ratio: 16
# ram_allocation_ratio: 1.5
# disk_allocation_ratio: 1

limit_tenants_to_placement_aggregate: false # keep a project to aggregates whose filter_tenant_id names it
placement_aggregate_required_for_tenants: false # and refuse a project that none names
query_placement_for_image_type_support: false # require the trait for an image's disk_format
enable_isolated_aggregate_filtering: false # honour trait:NAME=required on aggregates
image_metadata_prefilter: false # require the traits for an image's device models

default_availability_zone: nova # the zone of hosts that are in none
# default_schedule_zone: zone-a # the zone of requests that name none

# ---- Weighers: which of those hosts is best ----

weight_classes: [all_weighers]

# Each weigher scores hosts from 0 to 1, times its multiplier. An aggregate's metadata can override these.
ram_weight_multiplier: 1 # free memory: above 0 spreads, below 0 packs
cpu_weight_multiplier: 1 # free vCPUs
disk_weight_multiplier: 1 # free disk
io_ops_weight_multiplier: -1 # builds in flight
pci_weight_multiplier: 1 # keeps hosts with devices for guests that need them
soft_affinity_weight_multiplier: 1
soft_anti_affinity_weight_multiplier: 1
build_failure_weight_multiplier: 1000000 # avoids hosts with failed builds
cross_cell_move_weight_multiplier: 1000000 # keeps a move in its cell
hypervisor_version_weight_multiplier: 1 # prefers newer hypervisors
num_instances_weight_multiplier: 0 # above 0 prefers hosts with more guests
image_props_weight_multiplier: 0 # above 0 prefers hosts whose guests have like images
metrics_weight_multiplier: 1
node_affinity_weight_multiplier: 2 # preferred node affinity terms
taint_toleration_weight_multiplier: 3 # avoids PreferNoSchedule taints
data_locality_weight_multiplier: 100 # nearness to a dataset's cache

image_props_weight_setting: {} # property: weight
metrics_weight_setting: {} # metric: weight, as in {cpu.percent: -1}
metrics_required: true
metrics_weight_of_unavailable: -10000 # the score of a host that lacks a metric, if they are not required

# Folsom's cost functions, as in {compute_fill_first_cost_fn: -1}. Any given replace the weighers.
least_cost_functions: {}

# What it is worth to be on a host that caches a dataset, or to share a label's value with one.
locality_tiers:
  - { key: fluid.io/node, weight: 100 }
  - { key: rack, weight: 70 }
  - { key: topology.kubernetes.io/zone, weight: 50 }
  - { key: topology.kubernetes.io/region, weight: 20 }

host_subset_size: 1 # above 1, the host is drawn at random from this many of the best
shuffle_best_same_weighed_hosts: false # false gives a tie to the host registered first

# ---- NUMA and devices ----

packing_host_numa_cells_allocation_strategy: false # true fills one host node before the next

# hw:cpu_thread_policy=isolate takes whole cores (true) or hosts without SMT (false). A host can override it.
isolate_cores: true

# Names for pci_passthrough:alias, as in {name: a100, vendor_id: 10de, product_id: 20b5, numa_policy: required}
pci_aliases: []

# ---- A guest's life ----

max_attempts: 3 # hosts that one guest may try, counting the first
allow_resize_to_same_host: true
allow_cross_cell_evacuation: true # false, as under a nova.conf, keeps an evacuation in its cell
resize_claims_larger_size: false # true: a resize on the guest's own host needs the larger size, not the sum
service_down_time: 60 # seconds without a heartbeat until a host counts as down

# ---- The daemon ----

plugins: [] # modules with your own filters and weighers, relative to this file
plugin_timeout_ms: 1000 # for one batch of hosts
pool_min_hosts: 4096 # smaller scans stay on the main thread
snapshot_after_bytes: 33554432 # the least growth of the journal between snapshots
history_days: 30 # how long events are kept; 0 keeps none
history_bytes: 268435456 # the most that their archive may take
capacity_flavors: [] # the metrics say how many more guests of each fit, as in [m1.large, m1.pinned]
survive_each: [] # the metrics count those whose failure would strand a guest, as in [host, rack]
survive_interval_s: 900 # the rest between two such counts
