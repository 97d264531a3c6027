// What `sync` takes and gives: a control plane's reading of what is true, and how far the books had drifted from it.
import { Type, type Static } from '@sinclair/typebox';
import { ErrorBody } from './errors.js';
import { byKind, Fleet, KINDS } from './fleet.js';
import { LIMITS } from './limits.js';
import { Adoption, MoveKind, Placement, type Allocation } from './placement.js';
import { Count, MapOf, Name, Names, OneOf, optional, Strict } from './primitives.js';
import { compact, pick } from './values.js';
import { Allocations } from './provider.js';
import { Constraints } from './request.js';

const HELD = ['allocations', 'numa', 'devices', 'emulator_cpus', 'idle_cpus'] as const;
const CHOICE = ['weight', 'alternates'] as const;
const adopted = pick(Adoption.properties, ['host', 'flavor', 'image', ...HELD]);
const choice = optional(pick(Placement.properties, CHOICE));

/** What a guest is, and holds, on one host. A moving guest has two. */
const Site = Strict({ ...adopted, ...choice });
export type Site = Static<typeof Site>;

/** An adoption that can also say that the guest is only held, or is moving. */
export const GuestState = Strict({
  ...Adoption.properties,
  ...choice,
  ...optional({
    availability_zone: Type.Union([Name, Type.Literal(false)]),
    expires_at: Type.Number(),
    move: Type.Union([
      Type.Literal(false),
      Strict({
        kind: MoveKind,
        ...optional({ opened_at: Type.Number(), reused: Allocations }),
        ...Site.properties,
      }),
    ]),
  }),
});
export type GuestState = Static<typeof GuestState>;

/** The lists that a reading may have. */
export const SYNCED = [...KINDS, 'allocations'] as const;
export type Synced = (typeof SYNCED)[number];

const Keys = Type.Array(Type.String({ minLength: 1 }));
const KeysByKind = Strict(optional(byKind(Keys)));

export const SyncArguments = Strict({
  fleet: Type.Optional(Fleet),
  allocations: Type.Array(GuestState, { maxItems: LIMITS.requests_per_batch }),
  ...optional({
    host: Name,
    partial: Type.Array(OneOf(SYNCED)),
    keep: Strict(optional({ ...byKind(Keys), allocations: Names })),
    gone: Names,
    up_to_revision: Count,
    kept_revision: Count,
    force: Type.Boolean(),
    dry_run: Type.Boolean(),
  }),
});
export type SyncArguments = Static<typeof SyncArguments>;

export const GUEST_CHANGES = ['added', 'removed', 'moved', 'resized', 'updated', 'spared'] as const;
export type GuestChange = (typeof GUEST_CHANGES)[number];
export const FLEET_CHANGES = ['added', 'updated', 'removed'] as const;

export const Drift = Strict({
  ...(Object.fromEntries(GUEST_CHANGES.map((change) => [change, Names])) as Record<
    GuestChange,
    typeof Names
  >),
  wanted: Names,
  fleet: Strict({ added: KeysByKind, updated: KeysByKind, removed: KeysByKind }),
  errors: Type.Array(Strict({ kind: OneOf(SYNCED), name: Type.String(), error: ErrorBody })),
  warnings: Type.Optional(Type.Array(Type.String())),
});
export type Drift = Static<typeof Drift>;

export function noDrift(): Drift {
  const guests = { added: [], removed: [], moved: [], resized: [], updated: [], spared: [], wanted: [] };
  return { ...guests, fleet: { added: {}, updated: {}, removed: {} }, errors: [] };
}

export const FINDING_KINDS = [
  'orphan_allocation',
  'missing_allocation',
  'pin_clash',
  'broken_group',
  'unknown_layout',
  'not_recorded',
] as const;

/** Something that is true of the cloud, and should not be. */
export const Finding = Strict({
  kind: OneOf(FINDING_KINDS),
  message: Type.String({ maxLength: 4096 }),
  ...optional({ host: Name, instance: Name, group: Name }),
});
export type Finding = Static<typeof Finding>;

/** More of one kind are counted, but not kept. */
export const FINDINGS_KEPT = 100;

export const AuditReport = Strict({
  source: Name,
  age_ms: Count,
  counts: MapOf(Count),
  findings: Type.Array(Finding),
});
export type AuditReport = Static<typeof AuditReport>;

/** A whole state in one document: what `billet export` prints, and `--fleet` reads. */
export const FleetFile = Strict({ ...Fleet.properties, allocations: Type.Optional(Type.Array(GuestState)) });
export type FleetFile = Static<typeof FleetFile>;

const TERMS = ['project', 'owner', 'availability_zone', 'group', 'boot_from_volume', 'expires_at'] as const;
const CONSTRAINTS = Object.keys(Constraints.properties) as (keyof Constraints)[];

/** What `sync` must be given to make this allocation again. */
export function guestStateOf(allocation: Allocation): GuestState {
  const { instance, move } = allocation;
  return compact({
    instance,
    ...siteOf(allocation, allocation),
    ...pick(allocation, [...TERMS, ...CONSTRAINTS]),
    move: move && { ...pick(move, ['kind', 'opened_at', 'reused']), ...siteOf(move.placement, move) },
  });
}

function siteOf(placement: Placement, { flavor, image }: Pick<Allocation, 'flavor' | 'image'>): Site {
  const isPinned = placement.numa?.some(({ pinning }) => pinning);
  return compact({
    host: placement.host,
    flavor,
    image,
    // Left out, these would be worked out again, from the flavor and from the host as it is now.
    allocations: { [placement.host]: placement.resources },
    idle_cpus: isPinned ? '' : undefined,
    ...pick(placement, [...HELD, ...CHOICE]),
  });
}
