// Where a request lets its guest go, in the one normal form that claims keep and resends are compared in.
import { Buffer } from 'node:buffer';
import { deepFreeze } from '../../fleet/dictionary.js';
import { unlessEmpty } from '../../fleet/host-form.js';
import { tooLarge } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import type { Policy } from '../../model/policy.js';
import { CONSTRAINT_FIELDS, type Constraints, type RequestSpec } from '../../model/request.js';
import type { Affinity } from '../../model/selectors.js';
import { withoutNil } from '../../model/validate.js';
import { ValueMap } from '../../model/value-map.js';

/** All of a request that is not about the guest itself, with the default zone filled in. */
export interface ResolvedConstraints {
  readonly project: string | undefined;
  readonly zone: string | undefined;
  readonly group: string | undefined;
  /** Undefined for the usual request, which has none of these fields. */
  readonly constraints: Constraints | undefined;
}

const FIELDS = Object.keys(CONSTRAINT_FIELDS) as (keyof Constraints)[];
const IS_FIELD: ReadonlySet<string> = new Set(FIELDS);

export function resolveConstraints(request: RequestSpec, policy: Policy): ResolvedConstraints {
  const { project, group, availability_zone: zone = policy.default_schedule_zone } = request;
  let given: Record<string, unknown> | undefined;
  for (const field in request)
    if (IS_FIELD.has(field)) (given ??= {})[field] = request[field as keyof Constraints];
  return { project, zone, group, constraints: given && (recent.get(given) ?? sharedConstraints(given)) };
}

/** Like requests get one frozen object, so that what is derived from it can be kept. */
const recent = new ValueMap<Constraints>();
/** How long one key, and all of them, may be as JSON. In memory they take up to 60 times that. */
const LONGEST_JSON = 4096;
const MOST_JSON = 256 * 1024;
let recentJson = 0;

function sharedConstraints(given: Constraints): Constraints | undefined {
  const constraints = normalConstraints(given);
  if (constraints === undefined) return undefined;
  const { length } = JSON.stringify(given);
  if (length > LONGEST_JSON) return constraints;
  if ((recentJson += length) > MOST_JSON) {
    recent.clear();
    recentJson = length;
  }
  return recent.add(given, deepFreeze(constraints));
}

function normalConstraints(request: Constraints): Constraints | undefined {
  let stated: Record<string, object> | undefined;
  for (const field of FIELDS) {
    const kept = request[field] && unlessEmpty(normalConstraint(field, request[field]));
    if (kept) (stated ??= {})[field] = kept;
  }
  return stated;
}

/** A copy, since the claim keeps it. */
function normalConstraint(field: keyof Constraints, given: object): object | undefined {
  if (CONSTRAINT_FIELDS[field].inClass && Buffer.byteLength(JSON.stringify(given)) > LIMITS.selector_bytes)
    throw tooLarge(field, `${field} may take at most ${LIMITS.selector_bytes} bytes as JSON`);
  const copy = withoutNil(given, field, 1) as object;
  if (field === 'hints') return withoutEmpties(copy);
  if (field !== 'affinity') return copy;
  return withoutEmpties({ nodeAffinity: withoutEmpties((copy as Affinity).nodeAffinity) });
}

/** An empty list or map says nothing, so a resend may have it or not. */
function withoutEmpties<T extends object>(fields: T | undefined): T | undefined {
  const stated = Object.entries<object | string | undefined>({ ...fields }).filter(
    ([, value]) => (typeof value === 'object' ? unlessEmpty(value) : value) !== undefined,
  );
  return unlessEmpty(Object.fromEntries(stated) as T);
}
