// What ops read from a request in the same way: its ids, its wishes, and whether it repeats an earlier one.
import { Buffer } from 'node:buffer';
import { isDeepStrictEqual } from 'node:util';
import { unlessEmpty } from '../../fleet/host-form.js';
import { invalid, quote } from '../../model/errors.js';
import type { InlineFlavor, InlineImage } from '../../model/fleet.js';
import { LIMITS } from '../../model/limits.js';
import type { Policy } from '../../model/policy.js';
import { textMap } from '../../model/primitives.js';
import type { Claim, GuestSpec } from '../../model/records.js';
import { Constraints, type Terms } from '../../model/request.js';
import type { Affinity } from '../../model/selectors.js';
import { withoutNil } from '../../model/validate.js';
import { haveSameSizes } from '../classes/guests.js';
import type { Wish } from '../classes/profile.js';

/** No character takes more than three bytes of UTF-8 for each of its code units. */
const SURELY_SHORT = LIMITS.id_bytes / 3;

export function checkId(id: string, path: string): void {
  if (id === '' || (id.length > SURELY_SHORT && Buffer.byteLength(id) > LIMITS.id_bytes)) {
    throw invalid(path, `an id must have 1 to ${LIMITS.id_bytes} bytes`);
  }
}

export function checkIds(ids: readonly string[]): void {
  for (let at = 0; at < ids.length; at++)
    if (ids[at]!.length > SURELY_SHORT) checkId(ids[at]!, `instances[${at}]`);
  checkDistinct(ids);
}

export function checkDistinct(ids: readonly string[]): void {
  if (ids.length === 1 || new Set(ids).size === ids.length) return;
  const seen = new Set<string>();
  const at = ids.findIndex((id) => seen.size === seen.add(id).size);
  throw invalid(`instances[${at}]`, `${quote(ids[at]!)} is listed twice`, 'repeated_id');
}

export function wishOf(terms: Terms, policy: Policy): Wish {
  const { project, group, availability_zone: zone = policy.default_schedule_zone } = terms;
  return { project, zone, group, constraints: constraintsOf(terms) };
}

const CONSTRAINT_FIELDS = Object.keys(Constraints.properties) as (keyof Constraints)[];

function constraintsOf(terms: Constraints): Constraints | undefined {
  const { hints, among, force_hosts, force_nodes, ignore_hosts, destination } = terms;
  const { node_selector, affinity, tolerations, datasets } = terms;
  const named = hints ?? among ?? force_hosts ?? force_nodes ?? ignore_hosts ?? destination;
  if ((named ?? node_selector ?? affinity ?? tolerations ?? datasets) === undefined) return undefined;
  const stated: Record<string, object> = {};
  for (const field of CONSTRAINT_FIELDS) {
    const kept = terms[field] && unlessEmpty(normalConstraint(field, terms[field]));
    if (kept) stated[field] = kept;
  }
  return unlessEmpty(stated);
}

/** A copy, since the claim keeps it. */
function normalConstraint(field: keyof Constraints, given: object): object | undefined {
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

/** A name matches a name, whatever has become of the flavor since. */
export function isSameFlavor({ flavor, flavorByName }: GuestSpec, given: string | InlineFlavor): boolean {
  if (typeof given === 'string') return flavorByName && given === flavor.name;
  return (
    haveSameSizes(flavor, given) && isDeepStrictEqual(textMap(flavor.extra_specs), textMap(given.extra_specs))
  );
}

export function isSameImage(
  { image, imageByName }: GuestSpec,
  given: string | InlineImage | undefined,
): boolean {
  if (typeof given === 'string') return imageByName && given === image!.name;
  const essence = (each: InlineImage = {}) => [each.name, each.disk_format, textMap(each.properties)];
  return isDeepStrictEqual(essence(image), essence(given));
}

export function hasSameTerms(claim: Claim, terms: Terms, wish: Wish): boolean {
  const { spec, details } = claim;
  return (
    isSameFlavor(spec, terms.flavor) &&
    isSameImage(spec, terms.image) &&
    spec.bootFromVolume === (terms.boot_from_volume ?? false) &&
    details?.owner === terms.owner &&
    claim.project === wish.project &&
    claim.zone === wish.zone &&
    claim.group === wish.group &&
    isDeepStrictEqual(details?.constraints, wish.constraints)
  );
}
