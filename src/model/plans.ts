// The arguments and results of the searches: `plan`, `survive` and `purchase`.
import { Type, type Static } from '@sinclair/typebox';
import { ErrorBody } from './errors.js';
import { Host } from './host.js';
import { Count, Name, Names, OneOf, optional, Positive, Strict, TextMap } from './primitives.js';
import { Question } from './request.js';

export const DEFAULT_TIME_LIMIT_MS = 60_000;

/** What every search takes. */
const searchControls = optional({
  time_limit_ms: Type.Integer({ minimum: 1, maximum: 3_600_000 }),
  tag: Name,
});
const timed_out = Type.Optional(Type.Boolean());

/** A host is in the scope if it meets every term. */
export const Scope = Strict(
  optional({ hosts: Names, selector: TextMap, availability_zone: Name, aggregate: Name }),
);
export type Scope = Static<typeof Scope>;

export const GOALS = ['drain', 'rolling', 'balance', 'consolidate', 'make_room'] as const;
export type Goal = (typeof GOALS)[number];

export const PlanRequest = Strict({
  goal: Type.Optional(OneOf(GOALS)),
  ...Scope.properties,
  ...optional({
    max_moves: Count,
    max_per_host: Positive,
    keep: Names,
    request: Question,
    count: Positive,
    at_once: Positive,
  }),
  ...searchControls,
});
export type PlanRequest = Static<typeof PlanRequest>;

const Purpose = OneOf(['drain', 'balance', 'consolidate', 'make_room', 'keep_group']);
export type Purpose = Static<typeof Purpose>;

export const PlannedMove = Strict({
  instance: Name,
  from: Name,
  to: Name,
  wave: Positive,
  purpose: Purpose,
  for: Type.Optional(Name),
});
export type PlannedMove = Static<typeof PlannedMove>;

/** A move as `start_plan` takes it. */
export const MoveToStart = Strict({
  ...PlannedMove.properties,
  ...optional({ wave: Positive, purpose: Purpose }),
});
export type MoveToStart = Static<typeof MoveToStart>;

const Stranded = Strict({ instance: Name, host: Name, error: ErrorBody });
export type Stranded = Static<typeof Stranded>;

/** Hosts that are out together in a rolling plan, and the waves that empty them. */
const Batch = Strict({ hosts: Names, waves: Type.Array(Positive) });
export type Batch = Static<typeof Batch>;

export const Plan = Strict({
  goal: OneOf(GOALS),
  hosts: Names,
  moves: Type.Array(PlannedMove),
  stranded: Type.Array(Stranded),
  measure: Strict({
    name: OneOf(['guests_left', 'peak_use', 'empty_hosts', 'fits']),
    before: Type.Number(),
    after: Type.Number(),
  }),
  moved_mb: Count,
  batches: Type.Optional(Type.Array(Batch)),
  timed_out,
});
export type Plan = Static<typeof Plan>;

export const SurvivalRequest = Strict({ each: Name, ...Scope.properties, ...searchControls });
export type SurvivalRequest = Static<typeof SurvivalRequest>;

export const Survival = Strict({
  domains: Type.Array(Strict({ name: Type.String(), stranded: Names })),
  timed_out,
});
export type Survival = Static<typeof Survival>;

const Demand = Strict({ request: Question, count: Type.Integer({ minimum: 1, maximum: 1_000_000 }) });

export const PurchaseRequest = Strict({
  demand: Type.Array(Demand, { maxItems: 100 }),
  model: Type.Union([Name, Host]),
  ...optional({ aggregates: Names, survive: Name, per_domain: Positive }),
  ...searchControls,
});
export type PurchaseRequest = Static<typeof PurchaseRequest>;

export const Purchase = Strict({
  hosts: Count,
  runs_out: Type.Optional(Strict({ name: Type.String(), demand: Count, after: Count, error: ErrorBody })),
  unplaced: Type.Array(Count),
  at_risk: Type.Array(Type.String()),
  timed_out,
});
export type Purchase = Static<typeof Purchase>;

export const Progress = Strict({
  search: Type.Optional(
    Strict({ op: OneOf(['plan', 'survive', 'purchase']), tag: Type.Optional(Name), done: Type.Number() }),
  ),
});
