import { remainder, type Amounts } from '../model/provider.js';
import type { GuestSpec, HardwareAssignment } from '../model/records.js';
import { isStandardClass } from './layout.js';

/** What one guest adds to its host's usage, with the names resolved. */
export class Footprint {
  constructor(
    // Its flavor's sizes, whatever `resources:*` made of the claim.
    readonly vcpus: number,
    readonly ramMb: number,
    readonly diskMb: number,
    // Its resources.
    readonly vcpu: number,
    readonly pcpu: number,
    readonly memory: number,
    readonly disk: number,
    readonly otherClasses: Amounts | undefined,
  ) {}
}

export function footprintOf(spec: GuestSpec, hardware?: HardwareAssignment): Footprint {
  const share = shareOfHost(spec, hardware);
  const { VCPU = 0, PCPU = 0, MEMORY_MB = 0, DISK_GB = 0 } = share;
  let others: Record<string, number> | undefined;
  for (const name in share) if (!isStandardClass(name)) (others ??= {})[name] = share[name]!;
  return new Footprint(
    spec.flavor.vcpus,
    spec.flavor.ram,
    diskMbOf(spec),
    VCPU,
    PCPU,
    MEMORY_MB,
    DISK_GB,
    others,
  );
}

/** The local disk that a guest's flavor asks for. */
export function diskMbOf({ flavor, bootFromVolume }: GuestSpec): number {
  const rootGb = bootFromVolume ? 0 : (flavor.disk ?? 0);
  return (rootGb + (flavor.ephemeral ?? 0)) * 1024 + (flavor.swap ?? 0);
}

/** The resources that the host itself gives. */
export function shareOfHost({ resources }: GuestSpec, hardware: HardwareAssignment | undefined): Amounts {
  return hardware?.providers ? remainder(resources, Object.values(hardware.providers)) : resources;
}
