// Stored claims as clients see them.
import { formatCpuset } from './cpuset.js';
import type { Kind } from './fleet.js';
import type { Allocation, ClaimState, PlacedCell, Placement } from './placement.js';
import { compact } from './values.js';
import { remainder, type Allocations, type Amounts } from './provider.js';
import type {
  Claim,
  GuestSpec,
  ObjectRecord,
  OpenMove,
  HardwareAssignment,
  AssignedCell,
} from './records.js';
import type { WatchEvent } from './results.js';

export function placementOf(claim: Claim): Placement {
  const { instance, host, weight, spec, seat, details } = claim;
  const placement: Placement = { instance, host, weight, resources: resourcesOf(spec, seat) };
  if (seat?.providers) placement.allocations = allocationsOf(claim);
  if (seat !== undefined) addHardware(placement, seat);
  if (details?.alternates) placement.alternates = [...details.alternates];
  if (details?.expiresAt !== undefined) placement.expires_at = details.expiresAt;
  return placement;
}

/** What a guest is charged: its request, and the sibling threads that it keeps idle. */
export function resourcesOf(
  { resources }: GuestSpec,
  seat: HardwareAssignment | undefined,
): GuestSpec['resources'] {
  if (seat === undefined || seat.idleCpus.length === 0) return resources;
  return { ...resources, PCPU: (resources.PCPU ?? 0) + seat.idleCpus.length };
}

/** The same by provider, the host among them. */
export function allocationsOf({ host, spec, seat }: Pick<Claim, 'host' | 'spec' | 'seat'>): Allocations {
  const others = seat?.providers ?? {};
  const ofHost = remainder(resourcesOf(spec, seat), Object.values(others));
  // Hosts' names would each give a plain object a shape of its own, so this starts as a hash table.
  const allocations = Object.create(null) as Record<string, Amounts>;
  if (Object.keys(ofHost).length > 0) allocations[host] = ofHost;
  for (const name in others) allocations[name] = { ...others[name] };
  Object.setPrototypeOf(allocations, Object.prototype);
  return allocations;
}

function addHardware(
  placement: Placement,
  { cells, devices, emulatorCpus, idleCpus }: HardwareAssignment,
): void {
  if (cells.length > 0) placement.numa = cells.map(placedCell);
  if (devices.length > 0) placement.devices = devices.map((address) => ({ address }));
  if (emulatorCpus.length > 0) placement.emulator_cpus = formatCpuset(emulatorCpus);
  if (idleCpus.length > 0) placement.idle_cpus = formatCpuset(idleCpus);
}

function placedCell(
  { hostNode, vcpus, memoryMb, pageKb, pins, hostCpus }: AssignedCell,
  id: number,
): PlacedCell {
  const cell: PlacedCell = { id, host_node: hostNode, vcpus, memory_mb: memoryMb };
  if (pageKb > 0) cell.page_size_kb = pageKb;
  if (pins.length > 0) {
    cell.pinning = [];
    for (let at = 0; at < pins.length; at += 2) cell.pinning.push([pins[at]!, pins[at + 1]!]);
  }
  if (hostCpus !== '') cell.host_cpus = hostCpus;
  return cell;
}

/** The claim that a moving guest has on its destination. */
export function arrivalOf(claim: Claim, { host, weight, spec, seat, alternates }: OpenMove): Claim {
  return claim.with({ host, weight, spec, seat, details: alternates && { alternates } });
}

export function stateOf({ details }: Claim): ClaimState {
  if (details?.move) return 'moving';
  return details?.expiresAt === undefined ? 'active' : 'held';
}

export function allocationOf(claim: Claim): Allocation {
  const { move, constraints } = claim.details ?? {};
  return compact({
    ...placementOf(claim),
    state: stateOf(claim),
    revision: claim.revision,
    flavor: { ...claim.spec.flavor },
    image: claim.spec.image,
    project: claim.project,
    owner: claim.details?.owner,
    availability_zone: claim.zone,
    group: claim.group,
    boot_from_volume: claim.spec.bootFromVolume || undefined,
    ...(constraints && structuredClone(constraints)),
    move:
      move &&
      compact({
        kind: move.kind,
        opened_at: move.openedAt,
        placement: placementOf(arrivalOf(claim, move)),
        flavor: { ...move.spec.flavor },
        image: move.spec.image,
        reused: move.reused,
      }),
  });
}

export function objectEvent(
  revision: number,
  { kind, key: name, value: object }: ObjectRecord<Kind>,
): WatchEvent {
  return object ? { revision, kind, type: 'put', name, object } : { revision, kind, type: 'delete', name };
}

export function claimEvent(revision: number, claim: Claim): WatchEvent {
  return { revision, kind: 'allocations', type: 'put', name: claim.instance, object: allocationOf(claim) };
}

export function deleteEvent(revision: number, instance: string): WatchEvent {
  return { revision, kind: 'allocations', type: 'delete', name: instance };
}
