// What the journal keeps: decisions, as puts and deletes by key. Usage is derived from them.
import {
  KIND_DESCRIPTORS,
  KINDS,
  type FleetObject,
  type InlineFlavor,
  type InlineImage,
  type Kind,
} from './fleet.js';
import type { MoveKind } from './placement.js';
import type { Allocations } from './provider.js';
import type { Constraints } from './request.js';

/** A flavor and image as they were when a guest was placed. Like guests share one such object. */
export interface GuestSpec {
  readonly flavor: InlineFlavor;
  readonly image: InlineImage | undefined;
  /** Whether the request gave a name instead of the object, which is how a resend is compared. */
  readonly flavorByName: boolean;
  readonly imageByName: boolean;
  readonly bootFromVolume: boolean;
  readonly resources: Readonly<Record<string, number>>;
}

export interface AssignedCell {
  readonly hostNode: number;
  readonly vcpus: string;
  readonly memoryMb: number;
  /** 0 if the guest named no page size: it is then charged to the node's smallest. */
  readonly pageKb: number;
  /** vCPU, host CPU, vCPU, host CPU and so on. */
  readonly pins: readonly number[];
  readonly floatingVcpus: number;
  /** Where the vCPUs that are not pinned may run; empty if all are pinned. */
  readonly hostCpus: string;
}

/** The parts of a host, and the other providers, that a guest holds by name. */
export interface HardwareAssignment {
  readonly cells: readonly AssignedCell[];
  readonly emulatorCpus: readonly number[];
  readonly idleCpus: readonly number[];
  readonly devices: readonly string[];
  /** The part of the spec's resources that is not the host's. */
  readonly providers?: Allocations;
}

/** The second claim of a guest that is moving. */
export interface OpenMove {
  readonly kind: MoveKind;
  readonly host: string;
  readonly spec: GuestSpec;
  /** As in `Claim`. */
  readonly seat?: HardwareAssignment;
  readonly weight: number;
  readonly alternates?: readonly string[];
  readonly openedAt: number;
  /** What both claims have of one provider and is charged once, such as a disk in a pool that both hosts share. */
  readonly reused?: Allocations;
}

/** What only some claims have. Plain data. */
export interface ClaimDetails {
  readonly constraints?: Constraints;
  readonly owner?: string;
  /** Its request named no zone, and was given the default one of that time. */
  readonly zoneByDefault?: true;
  /** For one of several instances in a request: the lowest of its ids, and how many it had. */
  readonly cohort?: readonly [string, number];
  readonly alternates?: readonly string[];
  readonly expiresAt?: number;
  readonly move?: OpenMove;
  /** The revision that opened its latest move, which may have ended since. */
  readonly moveRevision?: number;
  /** How the last hold or move ended, so that a resent `confirm` or `revert` gets the same answer. */
  readonly ended?: 'confirmed' | 'reverted';
  /** It was adopted or has begun a move, so it is past the boot that `retry` is for. */
  readonly hasRun?: true;
  readonly retried?: { readonly attempt: number; readonly hosts: readonly string[] };
  /** Only if Placement's API has written it, which it has done so many times. */
  readonly consumer?: { readonly writes: number; readonly user: string; readonly type?: string };
}

/** One guest's claim on a host. It never changes: a new state is a new claim under the same id. */
export class Claim {
  /** The ledger's note of the host's row. Not stored. */
  row = -1;

  constructor(
    readonly instance: string,
    readonly host: string,
    /** The revision that first placed this guest. */
    readonly revision: number,
    readonly weight: number,
    readonly spec: GuestSpec,
    readonly project: string | undefined,
    readonly zone: string | undefined,
    readonly group: string | undefined,
    /** The hardware that it holds. Entries are public, so the field keeps its name. */
    readonly seat: HardwareAssignment | undefined,
    readonly details: ClaimDetails | undefined,
  ) {}

  with(changes: Partial<Pick<Claim, 'host' | 'weight' | 'spec' | 'seat' | 'details'>>): Claim {
    const { instance, revision, project, zone, group } = this;
    const { host = this.host, weight = this.weight, spec = this.spec } = changes;
    const seat = 'seat' in changes ? changes.seat : this.seat;
    const details = 'details' in changes ? changes.details : this.details;
    return new Claim(instance, host, revision, weight, spec, project, zone, group, seat, details);
  }
}

/** Keeps a released id from being claimed again until a wall-clock time. */
export interface Tombstone {
  readonly expiresAt: number;
}

/** These are stored as fleet objects are, but are no part of a fleet. The last three are Placement's. */
interface Private {
  tombstones: Tombstone;
  /** By the name of a host or provider. */
  provider_generations: { readonly generation: number };
  custom_classes: Record<string, never>;
  custom_traits: Record<string, never>;
}

export type RecordKind = Kind | keyof Private;
export const RECORD_KINDS: readonly RecordKind[] = [
  ...KINDS,
  ...(['tombstones', 'provider_generations', 'custom_classes', 'custom_traits'] as const),
];
export const isOfFleet = (kind: RecordKind): kind is Kind => Object.hasOwn(KIND_DESCRIPTORS, kind);
type Stored = { [K in Kind]: FleetObject<K> } & Private;

/** An object put or, without a `value`, deleted. Plain data. */
export type ObjectRecord<K extends RecordKind = RecordKind> = {
  [Each in K]: {
    readonly kind: Each;
    /** Its name; for a dataset, `namespace/name`. */
    readonly key: string;
    readonly generation: number;
    readonly value?: Stored[Each];
    /** A host's place in the order of registration, which settles ties. */
    readonly rank?: number;
    /** Whether a host has ever sent a heartbeat. */
    readonly reporting?: boolean;
  };
}[K];

/** Records, applied in this order. A snapshot is a series of these. */
export interface Records {
  readonly objects: readonly ObjectRecord[];
  readonly released: readonly string[];
  /** Holds that ran out; deleted like the released. */
  readonly lapsed: readonly string[];
  readonly claims: readonly Claim[];
}

/** A host on which a guest no longer has a claim. */
export type Departure = readonly [instance: string, host: string];

/** All that one revision changed. Revisions count up from 1 without a gap. */
export interface Entry extends Records {
  readonly revision: number;
  /** Only in an entry that was read from a store, and not from format 1. */
  readonly departures?: readonly Departure[];
}

/** A provider's generation in Placement's API: the last one recorded, and more if `editedAt` is a later revision. */
export function providerGeneration(
  record: ObjectRecord<'provider_generations'> | undefined,
  editedAt: number,
): number {
  return (record?.value!.generation ?? 0) + Math.max(0, editedAt - (record?.generation ?? 0));
}
