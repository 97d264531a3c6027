// Who did what, and when.
import { Type, type Static } from '@sinclair/typebox';
import { ErrorBody } from './errors.js';
import { KINDS } from './fleet.js';
import { LIMITS } from './limits.js';
import { Count, Name, OneOf, optional, Strict } from './primitives.js';

export const DAY_MS = 86_400_000;

/** The `op` of what the daemon does when a time runs out: a hold's, or a silent host's. */
export const EXPIRE = 'expire';

const OF_GUESTS = [
  'placed',
  'confirmed',
  'moving',
  'moved',
  'reverted',
  'released',
  'lapsed',
  'refused',
] as const;
const OF_OBJECTS = [
  'added',
  'changed',
  'removed',
  'disabled',
  'enabled',
  'down',
  'up',
  'joined',
  'left',
] as const;

export const HistoryEvent = Strict({
  revision: Count,
  at: Type.Number(),
  ...optional({ by: Type.String() }),
  op: Type.String(),
  type: OneOf([...OF_GUESTS, ...OF_OBJECTS]),
  ...optional({
    instance: Name,
    host: Name,
    from: Name,
    to: Name,
    kind: OneOf(KINDS),
    name: Type.String(),
    fields: Type.Array(Type.String()),
    error: ErrorBody,
  }),
});
export type HistoryEvent = Static<typeof HistoryEvent>;

export const HistoryQuery = Strict(
  optional({
    instance: Name,
    host: Name,
    since: Count,
    newest_first: Type.Boolean(),
    after: Type.Union([Type.String(), Count]),
    limit: Type.Integer({ minimum: 1, maximum: LIMITS.page_items }),
  }),
);
