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
  guestAfter,
  moving,
  specAfter,
  unaskedFor,
  wishOnMove,
  type Directions,
} from './relocation.js';
import { warningsAgain, warningsFor } from './place.js';
import { scanAhead, surveysFor } from './scan-ahead.js';
import { isSameFlavor, isSameImage } from './terms.js';

type Move = Arguments<'move'>;

export function* move(core: Core, args: Move, scanner: Scanner | undefined): Work<Result<'move'>> {
  checkArguments(args);
  yield* scanAhead(scanner, 'placement', () =>
    surveysFor([args.instance], (id) => shortlistFor(core, claimOf(core, id, ''), args, [])),
  );

  const claim = claimOf(core, args.instance, 'instance');
  const { kind, flavor, image, dry_run: isDry } = args;
  const open = claim.details?.move;
  if (
    open?.kind === kind &&
    (!flavor || isSameFlavor(open.spec, flavor)) &&
    (!image || isSameImage(open.spec, image))
  ) {
    const arrival = core.state.ledger.arrivals.get(claim.instance)!;
    if (goesAsDirected(core, arrival.row, args)) {
      const wish = wishOnMove(core, claim, directionsOf(claim, args));
      return { placement: placementOf(arrival), ...warningsAgain(core, [arrival], wish) };
    }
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
  const arrival = arrivalOf(next, next.details!.move!);
  const dropped = unaskedFor(claim.seat, guestAfter(shortlist.planner, claim, {}).hardware);
  const warnings = [...(warningsFor([arrival], shortlist)?.warnings ?? []), ...dropped];
  return { placement: placementOf(arrival), ...(warnings.length > 0 && { warnings }) };
}

function checkArguments(args: Move): void {
  const { kind, flavor, image } = args;
  if (kind === 'resize' && flavor === undefined)
    throw invalid('flavor', 'a resize needs a flavor', 'missing_field');
  if (kind !== 'resize' && flavor !== undefined) throw invalid('flavor', 'only a resize changes the flavor');
  if (kind !== 'rebuild' && image !== undefined) throw invalid('image', 'only a rebuild changes the image');
  const [directed] = Object.keys(directionsIn(args));
  if (kind === 'rebuild' && directed) throw invalid(directed, 'a rebuild stays on its host');
}

function directionsIn({ among, force_hosts, force_nodes, ignore_hosts, destination }: Move): Directions {
  return compact({ among, force_hosts, force_nodes, ignore_hosts, destination });
}

function directionsOf({ host }: Claim, args: Move): Directions {
  return args.kind === 'rebuild' ? { destination: { node: host } } : directionsIn(args);
}

function shortlistFor(core: Core, claim: Claim, args: Move, own = [claim]): Shortlist {
  const { kind } = args;
  const planner = core.planner();
  const mayStay = kind === 'rebuild' || (kind === 'resize' && core.policy.allow_resize_to_same_host);
  const wish = wishOnMove(core, claim, directionsOf(claim, args));
  return core.shortlist(planner, guestAfter(planner, claim, args), wish, own, mayStay ? [] : [claim.host]);
}

/** An open move answers a call only if its host is one that the call allows. */
function goesAsDirected({ state }: Core, row: number, constraints: Directions): boolean {
  const { cell } = state.hosts.table.identity(row);
  const { destination } = constraints;
  const isInCell = destination?.allow_cross_cell_move || (destination?.cell ?? cell) === cell;
  const checks = [requestedHosts, ignoredHosts].map((filter) => filter.compile({ state, constraints }));
  return isInCell && checks.every((check) => check?.passes(row) ?? true);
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
