import { Type, type Static } from '@sinclair/typebox';
import { Cpuset } from './cpuset.js';
import { InlineFlavor, InlineImage } from './fleet.js';
import { LIMITS } from './limits.js';
import { Amount, Count, MapOf, Name, Names, OneOf, optional, PositiveAmount, Strict } from './primitives.js';
import { Allocations } from './provider.js';
import { Constraints, RequestSpec } from './request.js';

const Cpu = Type.Integer({ minimum: 0, maximum: LIMITS.cpus_per_host - 1 });
const Pinning = Type.Array(Type.Tuple([Cpu, Cpu]), { description: '[vCPU, host CPU] pairs' });

/** One NUMA cell of a guest, and the host node that it lives on. */
export const PlacedCell = Strict({
  id: Count,
  host_node: Amount,
  vcpus: Type.String(),
  memory_mb: Amount,
  ...optional({ page_size_kb: PositiveAmount, pinning: Pinning, host_cpus: Type.String() }),
});
export type PlacedCell = Static<typeof PlacedCell>;

const PlacedDevice = Strict({ address: Name });

export const Placement = Strict({
  instance: Name,
  host: Name,
  weight: Type.Number(),
  resources: MapOf(Amount),
  ...optional({
    allocations: Allocations,
    numa: Type.Array(PlacedCell),
    devices: Type.Array(PlacedDevice),
    emulator_cpus: Type.String(),
    idle_cpus: Type.String({ description: 'Sibling threads that `isolate` keeps unused.' }),
    alternates: Names,
    expires_at: Type.Number({ description: 'When the hold lapses, in milliseconds since 1970.' }),
  }),
});
export type Placement = Static<typeof Placement>;

export const MoveKind = OneOf(['migrate', 'resize', 'evacuate', 'rebuild']);
export type MoveKind = Static<typeof MoveKind>;

export const ClaimState = OneOf(['active', 'held', 'moving']);
export type ClaimState = Static<typeof ClaimState>;

/** A placement with all that a control plane needs to reconcile it. */
export const Allocation = Strict({
  ...Placement.properties,
  state: ClaimState,
  revision: Count,
  flavor: InlineFlavor,
  ...optional({
    image: InlineImage,
    project: Name,
    owner: Name,
    availability_zone: Name,
    group: Name,
    boot_from_volume: Type.Boolean(),
    flags: Type.Array(Type.String()),
    move: Strict({
      kind: MoveKind,
      opened_at: Type.Number(),
      placement: Placement,
      flavor: InlineFlavor,
      ...optional({ image: InlineImage, reused: Allocations }),
    }),
  }),
  ...Constraints.properties,
});
export type Allocation = Static<typeof Allocation>;

/** A cell of a running guest. What is left out is taken from the flavor's topology. */
export const AdoptedCell = Strict({
  host_node: Amount,
  ...optional({
    id: Count,
    vcpus: Cpuset,
    memory_mb: Amount,
    page_size_kb: PositiveAmount,
    pinning: Pinning,
    host_cpus: Cpuset,
  }),
});
export type AdoptedCell = Static<typeof AdoptedCell>;

/** A guest that already runs. */
export const Adoption = Strict({
  instance: Name,
  host: Name,
  ...optional({
    allocations: Allocations,
    numa: Type.Array(AdoptedCell, { maxItems: LIMITS.numa_nodes }),
    devices: Type.Array(PlacedDevice, { maxItems: LIMITS.devices_per_host }),
    emulator_cpus: Cpuset,
    idle_cpus: Cpuset,
  }),
  ...RequestSpec.properties,
});
export type Adoption = Static<typeof Adoption>;
