import { Type, type Static } from '@sinclair/typebox';
import { Cpuset } from './cpuset.js';
import { LIMITS } from './limits.js';
import {
  Amount,
  MapOf,
  Name,
  optional,
  PositiveAmount,
  Real,
  Strict,
  SYMBOL,
  TextMap,
} from './primitives.js';
import { Taint } from './selectors.js';

export const Inventory = Strict({
  total: Amount,
  ...optional({
    reserved: Amount,
    allocation_ratio: Type.Number({ minimum: 0, maximum: 1_000_000 }),
    min_unit: PositiveAmount,
    max_unit: Amount,
    step_size: PositiveAmount,
  }),
});
export type Inventory = Static<typeof Inventory>;

export const SMALL_PAGE_KB = 4;
/** POWER and some ARM kernels have base pages of this size, and list them. Any larger page is a huge one. */
export const LARGEST_BASE_PAGE_KB = 64;

export const PagePool = Strict({ size_kb: PositiveAmount, total: Amount, reserved: Type.Optional(Amount) });
export type PagePool = Static<typeof PagePool>;

export const NumaNode = Strict({
  id: Amount,
  ...optional({
    memory_mb: Amount,
    socket: Amount,
    shared_cpus: Cpuset,
    dedicated_cpus: Cpuset,
    siblings: Type.Array(Cpuset, { maxItems: LIMITS.cpus_per_host }),
    pages: Type.Array(PagePool, { maxItems: 16 }),
  }),
});
export type NumaNode = Static<typeof NumaNode>;

export const Device = Strict({
  address: Name,
  ...optional({ vendor_id: Name, product_id: Name, device_type: Name, numa_node: Amount, tags: TextMap }),
});
export type Device = Static<typeof Device>;

export const Traits = Type.Array(Type.String({ pattern: SYMBOL }));

/** What a machine can say of itself. The rest of a host is the operator's. */
const reported = {
  uuid: Name,
  host_ip: Name,
  inventory: MapOf(Inventory, SYMBOL),
  traits: Traits,
  numa: Type.Array(NumaNode, { maxItems: LIMITS.numa_nodes }),
  devices: Type.Array(Device, { maxItems: LIMITS.devices_per_host }),
  hypervisor_type: Type.String({ maxLength: 255 }),
  hypervisor_version: Amount,
  supported_instances: Type.Array(Type.Tuple([Name, Name, Name])),
  cpu_info: MapOf(Type.Unknown()),
  stats: TextMap,
  metrics: MapOf(Real),
};

export const Host = Strict({
  name: Name,
  ...optional({
    service: Name,
    cell: Name,
    enabled: Type.Boolean(),
    disabled_reason: Type.String({ maxLength: 255 }),
    up: Type.Boolean(),
    forced_down: Type.Boolean(),
    labels: TextMap,
    taints: Type.Array(Taint),
    isolate_cores: Type.Boolean(),
    ...reported,
  }),
});
export type Host = Static<typeof Host>;

export const HostReport = Strict({ name: Name, ...optional(reported) });
export type HostReport = Static<typeof HostReport>;
