// A request as filters and weighers see it, in parts that are shared as widely as they can be.
import type { Spread } from '../fleet/spread.js';
import type { FleetState } from '../fleet/state.js';
import type { DataAffinity } from '../model/data-affinity.js';
import type { InlineFlavor, InlineImage, ServerGroup } from '../model/fleet.js';
import type { Policy } from '../model/policy.js';
import type { Claim, GuestSpec } from '../model/records.js';
import type { Constraints, FieldWhere, Hints } from '../model/request.js';
import type { CpuPolicy } from '../numa/cpu-policy.js';
import type { DeviceNeed } from '../numa/devices.js';
import type { Hardware } from '../numa/fit.js';
import type { TopologyRules } from '../numa/guest-topology.js';
import type { PlacementSpecs } from '../numa/placement-specs.js';
import type { Settings } from '../numa/settings.js';
import type { Traits } from '../providers/flavor-groups.js';
import type { ProviderRequest } from '../providers/search.js';

/** A flavor's extra specs and an image, read and checked. Flavors that differ only in size share one. */
export interface ParsedSpecs {
  readonly settings: Settings;
  readonly image: InlineImage | undefined;
  readonly placement: PlacementSpecs;
  readonly cpu: CpuPolicy;
  readonly topology: TopologyRules | undefined;
  readonly devices: readonly DeviceNeed[];
  /** With the traits that are stated, and those that other settings imply. */
  readonly groups: ProviderRequest;
  /** Those that the host itself must have and lack. */
  readonly traitsOfHost: Traits;
  /** The required traits that admit a guest to an isolated aggregate. */
  readonly admittingTraits: readonly string[];
  readonly extraResources: Readonly<Record<string, number>>;
  readonly warnings: readonly string[];
}

/** A flavor's parsed extra specs, together with its vCPUs, memory and disk. */
export interface Guest {
  readonly parsed: ParsedSpecs;
  readonly spec: GuestSpec;
  /** Undefined if it needs neither NUMA nodes nor devices. */
  readonly hardware: Hardware | undefined;
}

/** These would split requests into many classes, so a class has them only if an enabled rule needs them. */
export interface OptionalFields {
  readonly project?: string;
  /** Whether any aggregate is kept for this project. */
  readonly projectHasAggregates?: boolean;
  readonly flavorName?: string;
  readonly flavor?: InlineFlavor;
  readonly bootFromVolume?: boolean;
  readonly allHints?: Hints;
}

/** A class of requests: all that they have in common, and nothing else. */
export interface ClassFields extends OptionalFields, Pick<Constraints, FieldWhere<'inClass'>> {
  readonly parsed: ParsedSpecs;
  readonly zone?: string;
  readonly hints?: Pick<Hints, 'query' | 'build_near_host_ip' | 'cidr'>;
  readonly requiredCell?: string;
  readonly preferredCell?: string;
  /** Undefined if the request uses no dataset. */
  readonly data?: DataAffinity;
}

/** What only the main thread knows about one request: other claims, and hosts by name. */
export interface CycleState {
  readonly state: FleetState;
  readonly policy: Policy;
  readonly guest: Guest;
  readonly constraints: Constraints | undefined;
  readonly group: ServerGroup | undefined;
  /** Where the group's other members are. It follows the request's own instances. */
  readonly spread: Spread | undefined;
  /** The guest's own claim, if it is being placed again. */
  readonly own: readonly Claim[];
  /** Hosts that it is leaving or has tried. */
  readonly avoided: readonly string[];
}
