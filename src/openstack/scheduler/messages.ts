// What billet_nova sends: Nova's own objects, with the fields that its fields.py lists.
import { Type, type Static } from '@sinclair/typebox';
import { LIMITS } from '../../model/limits.js';
import { FALLBACK_REASONS } from '../../model/nova.js';
import { Count, MapOf, Name, Names, OneOf, optional, Strict, TextMap } from '../../model/primitives.js';
import { Alternates, HoldMs } from '../../model/request.js';

const Text = Type.String();
const Cpus = Type.Array(Count);

const NovaSpec = Strict({
  flavor: Strict({
    vcpus: Count,
    memory_mb: Count,
    ...optional({ name: Name, root_gb: Count, ephemeral_gb: Count, swap: Count, extra_specs: TextMap }),
  }),
  ...optional({
    image: Strict(optional({ id: Text, disk_format: Text, properties: MapOf(Type.Unknown()) })),
    project_id: Name,
    availability_zone: Text,
    is_bfv: Type.Boolean(),
    instance_group: Strict({
      uuid: Name,
      policy: OneOf(['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity']),
      _rules: Type.Optional(TextMap),
    }),
    scheduler_hints: MapOf(Type.Array(Text)),
    ignore_hosts: Names,
    force_hosts: Names,
    force_nodes: Names,
    requested_destination: Strict(
      optional({
        host: Name,
        node: Name,
        cell: Strict({ uuid: Name }),
        allow_cross_cell_move: Type.Boolean(),
      }),
    ),
  }),
});
export type NovaSpec = Static<typeof NovaSpec>;

const NovaRequest = Strict({
  spec: NovaSpec,
  instances: Type.Array(Name, { minItems: 1, maxItems: LIMITS.instances_per_request }),
  hold_ms: HoldMs,
});
export type NovaRequest = Static<typeof NovaRequest>;

export const Select = Strict({ ...NovaRequest.properties, alternates: Alternates });
export type Select = Static<typeof Select>;

/** A cell of a guest that has been fitted to a host, so its id is the host's node. */
const FittedCell = Strict({
  id: Count,
  memory: Count,
  ...optional({ pagesize: Type.Integer(), cpu_pinning_raw: MapOf(Count), cpuset_reserved: Cpus }),
});

const Placed = Strict({
  instance: Name,
  node: Name,
  ...optional({ numa_topology: Strict({ cells: Type.Array(FittedCell) }), weights: MapOf(Type.Number()) }),
});
export type Placed = Static<typeof Placed>;

const Reason = OneOf(FALLBACK_REASONS);

/** How a request ended. Nothing is `placed` if Nova found no host. */
export const Report = Strict({
  ...NovaRequest.properties,
  mode: OneOf(['shadow', 'decide']),
  placed: Type.Array(Placed),
  /** Of the hosts that Nova looked at, by node. */
  loads: MapOf(Strict({ io_workload: Type.Integer(), failed_builds: Type.Integer() })),
  ...optional({
    fallback: Strict({ reason: Reason, why: Text }),
    earlier_fallbacks: Strict(optional(Object.fromEntries(FALLBACK_REASONS.map((each) => [each, Count])))),
  }),
});
export type Report = Static<typeof Report>;

const HostCell = Strict({
  id: Count,
  memory: Count,
  ...optional({
    socket: Count,
    cpuset: Cpus,
    pcpuset: Cpus,
    siblings: Type.Array(Cpus),
    mempages: Type.Array(Strict({ size_kb: Count, total: Count, reserved: Type.Optional(Count) })),
  }),
});

const PciDevice = Strict({
  address: Name,
  status: Text,
  ...optional({
    vendor_id: Name,
    product_id: Name,
    dev_type: Name,
    numa_node: Type.Integer(),
    instance_uuid: Name,
  }),
});

const ComputeNode = Strict({
  hypervisor_hostname: Name,
  ...optional({
    uuid: Name,
    host_ip: Name,
    hypervisor_type: Text,
    hypervisor_version: Count,
    cpu_info: Text,
    supported_hv_specs: Type.Array(Strict({ arch: Name, hv_type: Name, vm_mode: Name })),
    stats: TextMap,
    metrics: Type.Array(Strict({ name: Name, value: Type.Optional(Type.Number()) })),
    numa_topology: Strict({ cells: Type.Array(HostCell) }),
    devices: Type.Array(PciDevice),
  }),
});
export type ComputeNode = Static<typeof ComputeNode>;

export const Description = Strict({ cell: Name, nodes: Type.Array(ComputeNode) });
export type Description = Static<typeof Description>;
