// Every op, described once. The engine, the service, the routes, the client and the published schemas all read this.
import { Type, type Static, type TSchema } from '@sinclair/typebox';
import { ErrorBody } from './errors.js';
import { byKind, Fleet, KINDS, Namespace, type FleetObject, type Kind } from './fleet.js';
import { HistoryEvent, HistoryQuery } from './history.js';
import { HostReport, Traits } from './host.js';
import { LIMITS } from './limits.js';
import { Adoption, Allocation, ClaimState, MoveKind, Placement } from './placement.js';
import {
  MoveToStart,
  Plan,
  PlanRequest,
  Progress,
  Purchase,
  PurchaseRequest,
  Survival,
  SurvivalRequest,
} from './plans.js';
import { Policy } from './policy.js';
import { Count, MapOf, Name, Names, OneOf, optional, Strict, TextMap } from './primitives.js';
import {
  Alternates,
  Directions,
  FlavorReference,
  HoldMs,
  ImageReference,
  Question,
  Request,
} from './request.js';
import {
  Acknowledgement,
  DaemonStatus,
  Explanation,
  ListedItem,
  Outcome,
  Texts,
  WatchEvent,
} from './results.js';
import type { Role } from './roles.js';
import { AuditReport, Drift, Finding, SyncArguments } from './sync.js';

export const PROTOCOL_VERSION = 1;

export interface OpDescriptor {
  readonly summary: string;
  readonly args: TSchema;
  readonly result: TSchema;
  /** Who may call it, beside `admin`. docs/reference/security.md gives the reasons. */
  readonly roles: readonly Exclude<Role, 'admin'>[];
  /** It changes nothing, so a follower answers it if the call is marked `stale`. */
  readonly readOnly?: true;
  /** It looks at every host, so it gives way to placements. */
  readonly scans?: true;
  /** The list whose entries are checked one by one, so that a bad one fails alone. */
  readonly entries?: string;
  /** A second sending would not do the same: a move that has ended by then would be opened again. */
  readonly neverResent?: true;
}

const batch = { maxItems: LIMITS.requests_per_batch };
const named = { maxItems: LIMITS.names_per_list };
// Each id is checked alone, so that a bad one does not leave the others' holds to lapse.
const IdBatch = Type.Array(Type.String(), { minItems: 1, ...batch });
/** The guests whose hold or move is meant. The revision names it, since any that began later is another. */
const holdsOrMoves = { instances: IdBatch, up_to_revision: Type.Optional(Count) };
const page = { after: Type.String(), limit: Type.Integer({ minimum: 1, maximum: LIMITS.page_items }) };

/** A revision or, with a fraction, a place inside the next one. */
const Place = Type.Number({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });

const Counts = Strict(byKind(Count));
const next = Type.Optional(Type.String());
const warnings = Type.Optional(Texts);
const Moved = Strict({ placement: Placement, warnings });
const Fits = Type.Array(Strict({ name: Name, fits: Count }));

export const PatchControls = Type.Object({
  kind: OneOf(KINDS),
  name: Type.String({ minLength: 1 }),
  ...optional({
    namespace: Namespace,
    if_generation: Count,
    unset: Type.Array(Type.String(), { description: 'Fields, or keys of maps as `labels.rack`.' }),
    add_hosts: Names,
    remove_hosts: Names,
    add_traits: Traits,
    remove_traits: Traits,
  }),
});

/** Ops that the engine answers. Each has a file in engine/ops. */
export const ENGINE_OPS = {
  apply: {
    summary: 'Add or replace hosts, aggregates, flavors, images, server groups, datasets and providers',
    args: Strict({ fleet: Fleet }),
    result: Strict({ ...Counts.properties, warnings }),
    roles: ['groups'],
  },
  patch: {
    summary: 'Change some fields of one object',
    args: PatchControls,
    result: ListedItem,
    roles: ['groups'],
  },
  remove: {
    summary: 'Remove objects by name',
    args: Strict(optional(byKind(Type.Array(Type.String({ minLength: 1 }))))),
    result: Counts,
    roles: ['groups'],
  },
  list: {
    summary: 'A page of the objects of one kind, with their use',
    args: Strict({
      kind: OneOf([...KINDS, 'zones']),
      ...optional({ names: Type.Array(Type.String(), named), selector: TextMap, ...page }),
    }),
    result: Strict({ items: Type.Array(ListedItem), next }),
    roles: ['read', 'groups', 'sync'],
    readOnly: true,
  },
  heartbeat: {
    summary: 'Report that hosts are alive, and what they have',
    args: Strict({ hosts: Type.Array(HostReport, batch), register: Type.Optional(Type.Boolean()) }),
    result: Type.Array(Acknowledgement),
    roles: ['host'],
    entries: 'hosts',
  },
  schedule: {
    summary: 'Choose and claim hosts for a batch of requests',
    args: Strict({ requests: Type.Array(Request, batch), atomic: Type.Optional(Type.Boolean()) }),
    result: Type.Array(Outcome),
    roles: ['schedule'],
    entries: 'requests',
  },
  release: {
    summary: "Give up guests' claims",
    args: Strict({
      instances: Type.Array(Name, { minItems: 1, maxItems: LIMITS.instances_per_release }),
      ...optional({
        up_to_revision: Count,
        tombstone_ms: Type.Integer({ minimum: 1, maximum: LIMITS.tombstone_ms }),
      }),
    }),
    result: Strict({ released: Count }),
    roles: ['schedule'],
  },
  confirm: {
    summary: 'Keep holds, and end moves on their destination',
    args: Strict(holdsOrMoves),
    result: Type.Array(Acknowledgement),
    roles: ['schedule'],
  },
  revert: {
    summary: 'Drop holds, and end moves on their source',
    args: Strict(holdsOrMoves),
    result: Type.Array(Acknowledgement),
    roles: ['schedule'],
  },
  extend: {
    summary: 'Give holds more time',
    args: Strict({ ...holdsOrMoves, hold_ms: HoldMs }),
    result: Type.Array(Strict(optional({ expires_at: Type.Number(), error: ErrorBody }))),
    roles: ['schedule'],
  },
  allocations: {
    summary: "A page of guests' claims",
    args: Strict(
      optional({
        instances: Type.Array(Name, { minItems: 1, ...named }),
        host: Name,
        project: Name,
        group: Name,
        owner: Name,
        state: ClaimState,
        ...page,
      }),
    ),
    result: Strict({ allocations: Type.Array(Allocation), next }),
    roles: ['read', 'schedule'],
    readOnly: true,
  },
  explain: {
    summary: "Each filter's count and each weigher's score for a request",
    args: Strict({
      request: Question,
      ...optional({ limit: Type.Integer({ minimum: 0, maximum: 1000 }), host: Name }),
    }),
    result: Explanation,
    roles: ['read'],
    readOnly: true,
    scans: true,
  },
  capacity: {
    summary: 'How many more such guests fit',
    args: Strict({ request: Question }),
    result: Strict({ fits: Count, zones: Fits, aggregates: Fits, warnings }),
    roles: ['read'],
    readOnly: true,
    scans: true,
  },
  adopt: {
    summary: 'Record guests that already run',
    args: Strict({ allocations: Type.Array(Adoption, batch) }),
    result: Type.Array(Outcome),
    roles: ['adopt'],
    entries: 'allocations',
  },
  sync: {
    summary: 'Make the fleet and its guests equal to a reading of what is true',
    args: SyncArguments,
    result: Drift,
    roles: ['sync'],
    entries: 'allocations',
    // The guests that the first sending added would be newer than the reading, and its drift would be lost.
    neverResent: true,
  },
  audit: {
    summary: 'Look for what is amiss after a sync, and keep the report',
    args: Strict({
      source: Name,
      ...optional({ findings: Type.Array(Finding, batch), counts: MapOf(Count) }),
    }),
    result: AuditReport,
    roles: ['sync'],
  },
  findings: {
    summary: 'The report of the last audit',
    args: Strict({}),
    result: Strict({ report: Type.Optional(AuditReport) }),
    roles: ['read'],
    readOnly: true,
  },
  move: {
    summary: 'Claim a destination for a guest',
    args: Strict({
      instance: Name,
      kind: MoveKind,
      ...optional({ flavor: FlavorReference, image: ImageReference }),
      ...Directions.properties,
      ...optional({ alternates: Alternates, dry_run: Type.Boolean() }),
    }),
    result: Moved,
    roles: ['schedule'],
    neverResent: true,
  },
  retry: {
    summary: 'Move a guest that failed to build to another host',
    args: Strict({ instance: Name, attempt: Count }),
    result: Moved,
    roles: ['schedule'],
  },
  plan: {
    summary: 'The moves that would drain, balance or consolidate hosts, or make room',
    args: PlanRequest,
    result: Plan,
    roles: ['read'],
    readOnly: true,
    scans: true,
  },
  start_plan: {
    summary: "Disable a plan's hosts and open one wave of its moves",
    args: Strict({
      hosts: Type.Optional(Names),
      moves: Type.Array(MoveToStart),
      kind: Type.Optional(OneOf(['migrate', 'evacuate'])),
    }),
    result: Strict({ placements: Type.Array(Placement), remaining: Names, later: Type.Optional(Count) }),
    roles: [],
    neverResent: true,
  },
  survive: {
    summary: 'Who would have nowhere to go if one host, rack or zone failed',
    args: SurvivalRequest,
    result: Survival,
    roles: ['read'],
    readOnly: true,
    scans: true,
  },
  purchase: {
    summary: 'How many more hosts of one model a demand needs',
    args: PurchaseRequest,
    result: Purchase,
    roles: ['read'],
    readOnly: true,
    scans: true,
  },
  progress: {
    summary: 'How far the running search has come',
    args: Strict({}),
    result: Progress,
    roles: ['read'],
    readOnly: true,
  },
} as const satisfies Record<string, OpDescriptor>;

/** Ops about a connection or the store, which only a daemon has. */
export const SESSION_OPS = {
  hello: {
    summary: "The daemon's version, role and limits",
    args: Strict(optional({ client: Name })),
    result: Strict({
      version: Type.String(),
      protocol: Count,
      role: OneOf(['leader', 'follower']),
      leader: Type.Optional(Type.String()),
      features: Texts,
      limits: MapOf(Count),
      policy: Type.Optional(
        Type.Pick(Policy, ['default_schedule_zone', 'host_subset_size', 'shuffle_best_same_weighed_hosts']),
      ),
    }),
    roles: ['read', 'schedule', 'groups', 'adopt', 'sync', 'host'],
  },
  status: {
    summary: "The daemon's policy, and whether the daemons of its store agree on it",
    args: Strict({}),
    result: Strict({
      policy: Policy,
      policy_digest: Type.String(),
      ...optional({
        reload_error: Type.String(),
        daemons: Type.Array(DaemonStatus),
        daemons_agree: Type.Boolean(),
      }),
    }),
    roles: ['read'],
    readOnly: true,
  },
  watch: {
    summary: 'The changes after a revision, waiting for some if asked to',
    args: Strict(
      optional({
        after: Place,
        kinds: Type.Array(OneOf([...KINDS, 'allocations']), { minItems: 1 }),
        host: Name,
        wait_ms: Type.Integer({ minimum: 0, maximum: 60_000 }),
      }),
    ),
    result: Strict({ events: Type.Array(WatchEvent), next: Place }),
    roles: ['read', 'schedule'],
    readOnly: true,
  },
  history: {
    summary: 'A page of who did what to guests and hosts, and when',
    args: HistoryQuery,
    result: Strict({ events: Type.Array(HistoryEvent), next, warnings }),
    roles: ['read'],
    readOnly: true,
    scans: true,
  },
  unwatch: {
    summary: 'End a watch',
    args: Strict({ watch: Type.Union([Type.Integer(), Type.BigInt(), Type.String()]) }),
    result: Strict({}),
    roles: ['read', 'schedule'],
  },
} as const satisfies Record<string, OpDescriptor>;

type Ops = typeof ENGINE_OPS & typeof SESSION_OPS;
export type EngineOp = keyof typeof ENGINE_OPS;
export type Op = keyof Ops;

export const OPS: Readonly<Record<Op, OpDescriptor>> = { ...ENGINE_OPS, ...SESSION_OPS };
export const OP_NAMES = Object.keys(OPS) as Op[];

/** Beside its controls, a patch has the fields to change. Maps are merged key by key. */
export type Patch = {
  [K in Kind]: Static<typeof PatchControls> & { kind: K } & {
    [F in Exclude<keyof FleetObject<K>, 'name'>]?: F extends 'inventory'
      ? Record<string, Record<string, number>>
      : FleetObject<K>[F];
  };
}[Kind];

export type Arguments<O extends Op> = O extends 'patch' ? Patch : Static<Ops[O]['args']>;
export type Result<O extends Op> = Static<Ops[O]['result']>;

/** The arguments as an op's handler gets them: all checked but its `entries`. */
export type Checked<O extends Op> = Ops[O] extends { entries: infer Field extends string }
  ? Omit<Arguments<O>, Field> & Record<Field, unknown[]>
  : Arguments<O>;

export type CallId = number | bigint | string;

/** A reply as HTTP carries it. Over WebSocket it also has the call's `id`. */
export type Reply<O extends Op = Op> = { revision: number; result: Result<O> } | { error: ErrorBody };

/** What a WebSocket `watch` sends after its reply. It has no `id`, so it is never taken for a reply. */
export type Push =
  | { watch: CallId; revision: number; next?: number; events: WatchEvent[] }
  | { watch: CallId; error: ErrorBody };
