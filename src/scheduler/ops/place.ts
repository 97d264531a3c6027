// One request: all its instances, or none.
import { isDeepStrictEqual } from 'node:util';
import { GIVE_BACK, TAKE } from '../../fleet/charge.js';
import { BilletError, conflict, quote } from '../../model/errors.js';
import { compact } from '../../model/primitives.js';
import { Claim, type ClaimDetails } from '../../model/records.js';
import type { Request, Terms } from '../../model/request.js';
import type { Outcome } from '../../model/results.js';
import { placementOf } from '../../model/views.js';
import { choose, UNSEATED } from '../choose.js';
import type { Wish } from '../classes/profile.js';
import type { Core } from '../core.js';
import { refusal } from '../refusal.js';
import type { Shortlist } from '../shortlist.js';
import { guestAfter } from './relocation.js';
import { hasSameTerms } from './terms.js';

export function shortlistOf(core: Core, terms: Terms, wish: Wish): Shortlist {
  const planner = core.planner();
  return core.shortlist(planner, planner.guests.of(terms), wish);
}

function cohortOf(instances: readonly string[]): ClaimDetails['cohort'] {
  return instances.length > 1 ? [instances.reduce((a, b) => (a < b ? a : b)), instances.length] : undefined;
}

/** The earlier answer, if this very request is already placed. Undefined if none of its ids is. */
export function answerToResend(core: Core, request: Request, wish: Wish): Outcome | undefined {
  const { claims } = core.state.ledger;
  const { instances } = request;
  let at = 0;
  while (at < instances.length && !claims.has(instances[at]!)) at++;
  if (at === instances.length) return undefined;

  const cohort = cohortOf(instances);
  let compared: Claim | undefined;
  const placed = instances.map((id) => {
    const claim = claims.get(id);
    const message = `${quote(claim ? id : instances[at]!)} is already placed`;
    if (claim === undefined)
      throw conflict('partly_placed', `${message}, but ${quote(id)} is not`, 'instances');
    // The claims of one request share its terms, until one of them is resized or rebuilt.
    const isLike = compared?.revision === claim.revision && compared.spec === claim.spec;
    if (isDeepStrictEqual(claim.details?.cohort, cohort) && (isLike || hasSameTerms(claim, request, wish))) {
      return (compared = claim);
    }
    throw conflict('different_request', `${message}, by a different request`, 'instances');
  });
  return { placements: placed.map(placementOf), ...warningsAgain(core, placed, wish) };
}

/** A resend must succeed even if its request no longer would, say because a dataset or alias has gone. */
export function warningsAgain(
  core: Core,
  claims: readonly Claim[],
  wish: Wish,
): ReturnType<typeof warningsFor> {
  try {
    const planner = core.planner();
    return warningsFor(claims, core.shortlist(planner, guestAfter(planner, claims[0]!, {}), wish));
  } catch (error) {
    if (error instanceof BilletError) return undefined;
    throw error;
  }
}

export function warningsFor(
  claims: readonly Claim[],
  { plan, warnings }: Shortlist,
): { warnings: string[] } | undefined {
  const isUnseated = plan.guest.hardware !== undefined && claims.some(({ seat }) => seat === undefined);
  if (isUnseated) return { warnings: [...warnings, UNSEATED] };
  return warnings.length > 0 ? { warnings: [...warnings] } : undefined;
}

/** Claims that are to stay are in the ledger and in `made` when it returns; journalling them is the caller's. */
export function place(
  core: Core,
  request: Request,
  wish: Wish,
  shortlist: Shortlist,
  made: Claim[],
): Outcome {
  const { ledger } = core.state;
  const { instances, alternates = 0 } = request;
  const { spec } = shortlist.plan.guest;
  const { project, zone } = wish;
  const group = shortlist.situation.group?.name;
  const common = detailsOf(core, request, wish);
  // A held claim is a build in flight of itself.
  const countsBuilds = instances.length > 1 && request.hold_ms === undefined;
  const first = made.length;
  let stays = false;
  try {
    for (const instance of instances) {
      const choice = choose(core, shortlist, alternates);
      if (choice === undefined)
        return { error: refusal(core, shortlist, instances.length, made.length - first) };
      const { host, weight, seat, row } = choice;
      const details = choice.alternates ? { ...common, alternates: choice.alternates } : common;
      const claim = new Claim(
        instance,
        host,
        core.nextRevision,
        weight,
        spec,
        project,
        zone,
        group,
        seat,
        details,
      );
      claim.row = row;
      ledger.add(claim);
      made.push(claim);
      if (countsBuilds) ledger.countBuild(row, TAKE);
      if (made.length - first < instances.length) shortlist.afterPlacingOn(row);
    }
    stays = !request.dry_run;
    const claims = made.slice(first);
    const placements = claims.map(placementOf);
    const warned = warningsFor(claims, shortlist);
    return warned ? { placements, ...warned } : { placements };
  } finally {
    if (countsBuilds) for (const { row } of made.slice(first)) ledger.countBuild(row, GIVE_BACK);
    if (!stays) for (const claim of made.splice(first)) ledger.remove(claim);
  }
}

function detailsOf(
  core: Core,
  { instances, owner, hold_ms }: Request,
  { constraints }: Wish,
): ClaimDetails | undefined {
  if (instances.length === 1 && (constraints ?? owner ?? hold_ms) === undefined) return undefined;
  const expiresAt = hold_ms === undefined ? undefined : core.now() + hold_ms;
  return compact({ constraints, owner, cohort: cohortOf(instances), expiresAt });
}
