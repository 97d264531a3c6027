// The arguments of every op. Their results are in results.ts.
import { Type, type Static } from '@sinclair/typebox';
import { byKind, Fleet, KINDS, Namespace, type FleetObject, type Kind } from './fleet.js';
import { HostReport, Traits } from './host.js';
import { LIMITS } from './limits.js';
import { Adoption, ClaimState, MoveKind } from './placement.js';
import { Count, Name, Names, OneOf, optional, Strict, TextMap } from './primitives.js';
import { Alternates, Destination, FlavorReference, ImageReference, Question, Request } from './request.js';

export const PROTOCOL_VERSION = 1;

const batch = { maxItems: LIMITS.requests_per_batch };
const Ids = Type.Array(Name, { minItems: 1 });
// Each id is checked alone, so that a bad one does not leave the others' holds to lapse.
const IdBatch = Type.Array(Type.String(), { minItems: 1, ...batch });
const page = { after: Type.String(), limit: Type.Integer({ minimum: 1, maximum: LIMITS.page_items }) };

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

export const PlannedMove = Strict({ instance: Name, from: Name, to: Name });
export type PlannedMove = Static<typeof PlannedMove>;

const hostChoice = optional({ hosts: Names, selector: TextMap, availability_zone: Name });

/** Ops that the engine answers. */
export const ENGINE_CALLS = {
  apply: Strict({ fleet: Fleet }),
  patch: PatchControls,
  remove: Strict(optional(byKind(Type.Array(Type.String({ minLength: 1 }))))),
  list: Strict({
    kind: OneOf([...KINDS, 'zones']),
    ...optional({ names: Type.Array(Type.String()), selector: TextMap, ...page }),
  }),
  heartbeat: Strict({ hosts: Type.Array(HostReport, batch) }),
  schedule: Strict({ requests: Type.Array(Request, batch), atomic: Type.Optional(Type.Boolean()) }),
  release: Strict({ instances: Ids, up_to_revision: Type.Optional(Count) }),
  confirm: Strict({ instances: IdBatch }),
  revert: Strict({ instances: IdBatch }),
  allocations: Strict(
    optional({
      instances: Ids,
      host: Name,
      project: Name,
      group: Name,
      owner: Name,
      state: ClaimState,
      ...page,
    }),
  ),
  explain: Strict({ request: Question, limit: Type.Optional(Type.Integer({ minimum: 0, maximum: 1000 })) }),
  capacity: Strict({ request: Question }),
  adopt: Strict({ allocations: Type.Array(Adoption, batch) }),
  move: Strict({
    instance: Name,
    kind: MoveKind,
    ...optional({
      flavor: FlavorReference,
      image: ImageReference,
      among: Names,
      force_hosts: Names,
      force_nodes: Names,
      ignore_hosts: Names,
      destination: Destination,
      alternates: Alternates,
      dry_run: Type.Boolean(),
    }),
  }),
  retry: Strict({ instance: Name, attempt: Count }),
  plan: Strict(hostChoice),
  start_plan: Strict({
    hosts: Ids,
    moves: Type.Array(PlannedMove),
    kind: Type.Optional(OneOf(['migrate', 'evacuate'])),
  }),
};

/** Ops about a connection, which only a daemon has. */
export const SESSION_CALLS = {
  hello: Strict(optional({ client: Name })),
  watch: Strict(
    optional({
      after: Count,
      kinds: Type.Array(OneOf([...KINDS, 'allocations']), { minItems: 1 }),
      wait_ms: Type.Integer({ minimum: 0, maximum: 60_000 }),
    }),
  ),
  unwatch: Strict({ watch: Type.Union([Type.Integer(), Type.BigInt(), Type.String()]) }),
};

export const CALLS = { ...ENGINE_CALLS, ...SESSION_CALLS };

export type EngineOp = keyof typeof ENGINE_CALLS;
export type Op = keyof typeof CALLS;

/** Ops that change nothing. A follower answers them if the call is marked `stale`. */
export const READ_OPS: ReadonlySet<string> = new Set<Op>([
  'list',
  'allocations',
  'explain',
  'capacity',
  'plan',
  'watch',
]);

/** Beside its controls, a patch has the fields to change. Maps are merged key by key. */
export type Patch = {
  [K in Kind]: Static<typeof PatchControls> & { kind: K } & {
    [F in Exclude<keyof FleetObject<K>, 'name'>]?: F extends 'inventory'
      ? Record<string, Record<string, number>>
      : FleetObject<K>[F];
  };
}[Kind];

export type Arguments<O extends Op> = O extends 'patch' ? Patch : Static<(typeof CALLS)[O]>;

export type CallId = number | bigint | string;

/** A call as it travels. It fails, and changes nothing, if it has not started within `budget_ms`. */
export type Call<O extends Op = Op> = {
  id: CallId;
  op: O;
  budget_ms?: number;
  stale?: boolean;
} & Arguments<O>;
