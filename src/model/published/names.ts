// What the published schemas call things. Generated clients take their type names from these, so they are public.
import { Type, type TObject, type TProperties, type TSchema } from '@sinclair/typebox';
import { OP_NAMES, OPS, PatchControls, type Op } from '../ops.js';
import {
  AdoptedCell,
  Adoption,
  Allocation,
  ClaimState,
  MoveKind,
  PlacedCell,
  Placement,
} from '../placement.js';
import { Cpuset } from '../cpuset.js';
import { ErrorBody, ErrorCode, FilterCount } from '../errors.js';
import * as fleet from '../fleet.js';
import { HistoryEvent } from '../history.js';
import { Device, Host, HostReport, Inventory, NumaNode, PagePool } from '../host.js';
import { LIMITS } from '../limits.js';
import { Amount, Count, MapOf, Name, optional, Strict, SYMBOL, TextMap } from '../primitives.js';
import { Provider } from '../provider.js';
import { PlannedMove } from '../plans.js';
import { DatasetUse, Destination, Hints, Question, Request } from '../request.js';
import * as results from '../results.js';
import { Affinity, PreferredTerm, Requirement, SelectorTerm, Taint, Toleration } from '../selectors.js';
import { AuditReport, Drift, Finding, GuestState } from '../sync.js';

const { Aggregate, Dataset, Flavor, Fleet, Image, InlineFlavor, InlineImage, ServerGroup } = fleet;
const { Acknowledgement, Explanation, LISTED, Outcome, ResourceUse, WatchEvent, WeigherScore } = results;

/** `start_plan` as `StartPlan`. */
export const titled = (name: string) =>
  name.replace(/(?:^|_)(.)/g, (_, first: string) => first.toUpperCase());

const singular = (kind: string) => titled(kind.slice(0, -1));

const CallId = Type.Union([Type.Integer(), Type.String({ minLength: 1, maxLength: LIMITS.id_bytes })]);

/** The fields that any call may have beside its op's own. */
const ENVELOPE = optional({
  budget_ms: Count,
  stale: Type.Boolean({ description: 'A follower may answer, if the op only reads.' }),
});

/** The daemon checks a patch once it is merged. Beforehand, any field of its kind may be there. */
function patchOf(kind: fleet.Kind): TProperties {
  return {
    ...optional(fleet.KIND_DESCRIPTORS[kind].schema.properties),
    ...(kind === 'hosts' && optional({ inventory: MapOf(Type.Partial(Inventory), SYMBOL) })),
    ...PatchControls.properties,
    kind: Type.Literal(kind),
  };
}

function argumentsOf(op: Op, head: TProperties = {}): TSchema {
  const call = (fields: TProperties) => Strict({ ...head, ...fields, ...ENVELOPE });
  if (op === 'patch') return Type.Union(fleet.KINDS.map((kind) => call(patchOf(kind))));
  return call((OPS[op].args as TObject).properties);
}

const callOf = (op: Op) => argumentsOf(op, { id: CallId, op: Type.Literal(op) });

function forEachOp(suffix: string, schemaOf: (op: Op) => TSchema): Record<string, TSchema> {
  return Object.fromEntries(OP_NAMES.map((op) => [titled(op) + suffix, schemaOf(op)]));
}

/** The shapes that several ops share. */
export const PARTS: Record<string, TSchema> = {
  ...{ Fleet, Host, HostReport, Inventory, NumaNode, PagePool, Device, Taint },
  ...{ Aggregate, Flavor, InlineFlavor, Image, InlineImage, ServerGroup, Dataset, Provider },
  ...{ Request, Question, Hints, Destination, DatasetUse },
  ...{ Affinity, PreferredTerm, SelectorTerm, Requirement, Toleration },
  ...{ GuestState, Drift, Finding, AuditReport },
  ...{ Placement, PlacedCell, Allocation, ClaimState, MoveKind, PlannedMove, Adoption, AdoptedCell },
  ...{
    Outcome,
    Acknowledgement,
    Explanation,
    WeigherScore,
    FilterCount,
    ResourceUse,
    WatchEvent,
    HistoryEvent,
  },
  ...Object.fromEntries(Object.entries(LISTED).map(([kind, item]) => [`Listed${singular(kind)}`, item])),
  ...{ ErrorBody, ErrorCode, CallId, Name, Count, Amount, Cpuset, TextMap },
};

/** The bodies of HTTP requests and responses. */
export const BODIES: Record<string, TSchema> = {
  ...forEachOp('Arguments', argumentsOf),
  ...forEachOp('Reply', (op) => Strict({ revision: Count, result: OPS[op].result })),
  ErrorReply: Strict({ error: ErrorBody }),
};

/** The frames of a WebSocket. A reply does not say its op, so each op's result has a name too. */
export const FRAMES: Record<string, TSchema> = {
  Call: Type.Union(OP_NAMES.map(callOf)),
  Reply: Type.Union([
    Strict({ id: CallId, revision: Count, result: Type.Unknown({ description: "As its call's op gives." }) }),
    Strict({ id: Type.Union([CallId, Type.Null()]), error: ErrorBody }),
  ]),
  Push: Type.Union([
    Strict({
      watch: CallId,
      revision: Count,
      next: Type.Optional(Type.Number()),
      events: Type.Array(WatchEvent),
    }),
    Strict({ watch: CallId, error: ErrorBody }),
  ]),
  ...forEachOp('Call', callOf),
  ...forEachOp('Result', (op) => OPS[op].result),
};
