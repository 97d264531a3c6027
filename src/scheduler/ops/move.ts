import { isDeepStrictEqual } from 'node:util';
import { ignoredHosts, requestedHosts } from '../../filters/named-hosts.js';
import type { Arguments } from '../../model/calls.js';
import { BilletError, conflict, invalid, quote } from '../../model/errors.js';
import { compact } from '../../model/primitives.js';
import type { Claim } from '../../model/records.js';
import type { Result } from '../../model/results.js';
import { arrivalOf, placementOf } from '../../model/views.js';
import type { Core } from '../core.js';
import type { Scanner } from '../scans/scanner.js';
import type { Shortlist } from '../shortlist.js';
import type { Work } from '../work.js';
import { claimOf, settled } from './endings.js';
import {
  checkIsSettled,
  chooseOrRefuse,
  constraintsNow,
  guestAfter,
  moving,
  specAfter,
  wishOnMove,
} from './relocation.js';
import { warningsFor } from './place.js';
import { scanAhead } from './scan-ahead.js';
import { isSameFlavor, isSameImage } from './terms.js';

type Move = Arguments<'move'>;

export function* move(core: Core, args: Move, scanner: Scanner | undefined): Work<Result<'move'>> {
  checkArguments(args);
  yield* scanAhead(scanner, 'placement', () => {
    const claim = claimOf(core, args.instance, 'instance');
    return claim.details?.move ? [] : shortlistFor(core, claim, args).plan.surveys();
  });

  const claim = claimOf(core, args.instance, 'instance');
  const { kind, flavor, image, dry_run: isDry } = args;
  const open = claim.details?.move;
  if (
    open?.kind === kind &&
    (!flavor || isSameFlavor(open.spec, flavor)) &&
    (!image || isSameImage(open.spec, image))
  ) {
    const arrival = core.state.ledger.arrivals.get(claim.instance)!;
    const again = shortlistFor(core, arrival, { ...args, flavor: undefined, image: undefined }, []);
    if (goesAsDirected(again, arrival.row, args)) return answer(arrival, again);
  }
  checkIsSettled(claim);
  if (kind === 'rebuild' && keepsItsSeat(core, claim, args)) return rebuildInPlace(core, claim, args);

  const shortlist = shortlistFor(core, claim, args);
  const spec = specAfter(claim, args, shortlist.plan.guest.spec);
  if (kind === 'resize' && isSameFlavor(claim.spec, spec.flavor)) {
    throw conflict('same_flavor', `${quote(claim.instance)} already has this flavor`, 'flavor');
  }
  const next = moving(core, claim, kind, spec, chooseOrRefuse(core, shortlist, args.alternates));
  if (!isDry) core.replaceClaim(claim, next);
  return answer(arrivalOf(next, next.details!.move!), shortlist);
}

function checkArguments({ kind, flavor, image, among, force_hosts, ignore_hosts, destination }: Move): void {
  if (kind === 'resize' && flavor === undefined)
    throw invalid('flavor', 'a resize needs a flavor', 'missing_field');
  if (kind !== 'resize' && flavor !== undefined) throw invalid('flavor', 'only a resize changes the flavor');
  if (kind !== 'rebuild' && image !== undefined) throw invalid('image', 'only a rebuild changes the image');
  const [directed] = Object.keys(compact({ among, force_hosts, ignore_hosts, destination }));
  if (kind === 'rebuild' && directed) throw invalid(directed, 'a rebuild stays on its host');
}

function shortlistFor(core: Core, claim: Claim, args: Move, own = [claim]): Shortlist {
  const { kind, among, force_hosts, ignore_hosts, destination } = args;
  const planner = core.planner();
  const directions =
    kind === 'rebuild'
      ? { destination: { node: claim.host } }
      : { among, force_hosts, ignore_hosts, destination };
  const mayStay = kind === 'rebuild' || (kind === 'resize' && core.policy.allow_resize_to_same_host);
  const wish = wishOnMove(core, claim, directions);
  return core.shortlist(planner, guestAfter(planner, claim, args), wish, own, mayStay ? [] : [claim.host]);
}

/** An open move answers a call only if its host is one that the call allows. */
function goesAsDirected({ locals, situation }: Shortlist, row: number, { destination }: Move): boolean {
  const { cell } = situation.state.hosts.table.identity(row);
  const isInCell = destination?.allow_cross_cell_move || (destination?.cell ?? cell) === cell;
  return (
    isInCell &&
    locals.every(
      ({ filter, check }) => (filter !== requestedHosts && filter !== ignoredHosts) || check.passes(row),
    )
  );
}

function keepsItsSeat(core: Core, claim: Claim, args: Move): boolean {
  const planner = core.planner();
  const [before, after] = [{}, args].map((change) => guestAfter(planner, claim, change));
  return isDeepStrictEqual(
    [before!.hardware, before!.spec.resources],
    [after!.hardware, after!.spec.resources],
  );
}

/** The guest needs nothing more, so only the filters that look at the image are asked, and no move opens. */
function rebuildInPlace(core: Core, claim: Claim, args: Move): Result<'move'> {
  const planner = core.planner();
  const guest = guestAfter(planner, claim, args);
  const { project, zone } = claim;
  const { sieve } = planner.plan(
    guest,
    { project, zone, group: undefined, constraints: undefined },
    'rebuild',
  );
  sieve.catchUp();
  const failed = args.image !== undefined && sieve.described.find((step) => !step.passes(claim.row));
  if (failed) {
    const message = `the image does not suit ${quote(claim.host)}, which ${failed.explain(claim.row)}`;
    const filters = [{ name: failed.name, start: 1, end: 0 }];
    throw new BilletError({ code: 'no_valid_host', reason: 'never_fits', message, filters });
  }
  const next = claim.with({ spec: specAfter(claim, args, guest.spec), details: settled(claim, 'confirmed') });
  const isNew = !isDeepStrictEqual([next.spec, next.details], [claim.spec, claim.details]);
  if (isNew && !args.dry_run) core.replaceClaim(claim, next);
  return { placement: placementOf(next) };
}

function answer(claim: Claim, shortlist: Shortlist): Result<'move'> {
  return { placement: placementOf(claim), ...warningsFor([claim], shortlist) };
}

/** `attempt` only tells a resend from a new retry; the attempts are counted by the hosts tried. */
export function* retry(
  core: Core,
  { instance, attempt }: Arguments<'retry'>,
  scanner?: Scanner,
): Work<Result<'retry'>> {
  const triedBy = (claim: Claim) => [...(claim.details?.retried?.hosts ?? []), claim.host];
  const elsewhere = (claim: Claim) => {
    const planner = core.planner();
    const { project, zone, group } = claim;
    const wish = { project, zone, group, constraints: constraintsNow(core, claim) };
    return core.shortlist(planner, guestAfter(planner, claim, {}), wish, [claim], triedBy(claim));
  };
  yield* scanAhead(scanner, 'placement', () => elsewhere(claimOf(core, instance, 'instance')).plan.surveys());

  const claim = claimOf(core, instance, 'instance');
  const last = claim.details?.retried?.attempt ?? -1;
  if (attempt === last) return answer(claim, elsewhere(claim));
  if (attempt < last)
    throw conflict('stale_attempt', `attempt ${last} of ${quote(instance)} has already been made`, 'attempt');
  if (claim.details?.move) checkIsSettled(claim);
  const hosts = triedBy(claim);
  if (hosts.length >= core.policy.max_attempts) {
    const message = `${quote(instance)} has been tried on ${hosts.length} hosts, which is max_attempts`;
    throw new BilletError({ code: 'no_valid_host', reason: 'max_attempts', message });
  }
  const shortlist = elsewhere(claim);
  const { host, weight, seat, alternates } = chooseOrRefuse(
    core,
    shortlist,
    claim.details?.alternates?.length,
  );
  const next = claim.with({
    host,
    weight,
    seat,
    details: compact({ ...claim.details, alternates, retried: { attempt, hosts } }),
  });
  core.replaceClaim(claim, next);
  return answer(next, shortlist);
}
