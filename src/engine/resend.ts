// Whether a call repeats the one that made a claim, and what it is then answered.
import { isDeepStrictEqual } from 'node:util';
import { BilletError, conflict, quote } from '../model/errors.js';
import type { InlineFlavor, InlineImage } from '../model/fleet.js';
import { textMap } from '../model/primitives.js';
import type { Claim, ClaimDetails, GuestSpec } from '../model/records.js';
import type { Request, RequestSpec } from '../model/request.js';
import type { Outcome } from '../model/results.js';
import { placementOf } from '../model/views.js';
import { warningsFor } from '../scheduler/choose.js';
import type { ResolvedConstraints } from '../scheduler/compile/constraints.js';
import { haveSameSizes } from '../scheduler/compile/guests.js';
import { guestAfter } from '../scheduler/relocation.js';
import type { Core } from './core.js';

export function cohortOf(instances: readonly string[]): ClaimDetails['cohort'] {
  return instances.length > 1 ? [instances.reduce((a, b) => (a < b ? a : b)), instances.length] : undefined;
}

/** The earlier answer, if this very request is already placed. Undefined if none of its ids is. */
export function answerToResend(
  core: Core,
  request: Request,
  where: ResolvedConstraints,
): Outcome | undefined {
  const { ledger } = core.state;
  const { instances } = request;
  let at = 0;
  while (at < instances.length && !ledger.claims.has(instances[at]!)) at++;
  if (at === instances.length) return undefined;

  const cohort = cohortOf(instances);
  let compared: Claim | undefined;
  const placed = instances.map((id) => {
    const claim = ledger.get(id);
    const message = `${quote(claim ? id : instances[at]!)} is already placed`;
    if (claim === undefined)
      throw conflict('partly_placed', `${message}, but ${quote(id)} is not`, 'instances');
    // The claims of one request share its spec, until one of them is resized or rebuilt.
    const isLike = compared?.revision === claim.revision && compared.spec === claim.spec;
    if (isDeepStrictEqual(claim.details?.cohort, cohort) && (isLike || wasAskedFor(claim, request, where))) {
      return (compared = claim);
    }
    throw conflict('different_request', `${message}, by a different request`, 'instances');
  });
  return {
    placements: placed.map(placementOf),
    ...warningsAgain(core, placed, { ...where, zone: placed[0]!.zone }),
  };
}

/** A resend must succeed even if its request no longer would, say because a dataset or alias has gone. */
export function warningsAgain(
  core: Core,
  claims: readonly Claim[],
  where: ResolvedConstraints,
): ReturnType<typeof warningsFor> {
  try {
    return warningsFor(claims, core.candidates(guestAfter(claims[0]!), where));
  } catch (error) {
    if (error instanceof BilletError) return undefined;
    throw error;
  }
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

/** No zone matches no zone, whatever has become of `default_schedule_zone` since. */
function isSameZone({ zone, details }: Claim, request: RequestSpec, where: ResolvedConstraints): boolean {
  const namedNone = zone === undefined || details?.zoneByDefault === true;
  return zone === where.zone || (namedNone && request.availability_zone === undefined);
}

export function wasAskedFor(claim: Claim, request: RequestSpec, where: ResolvedConstraints): boolean {
  const { spec, details } = claim;
  return (
    isSameFlavor(spec, request.flavor) &&
    isSameImage(spec, request.image) &&
    spec.bootFromVolume === (request.boot_from_volume ?? false) &&
    details?.owner === request.owner &&
    claim.project === where.project &&
    isSameZone(claim, request, where) &&
    claim.group === where.group &&
    isDeepStrictEqual(details?.constraints, where.constraints)
  );
}
