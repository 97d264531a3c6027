import { isDeepStrictEqual } from 'node:util';
import { ignoredHosts, requestedHosts } from '../../filters/named-hosts.js';
import type { Arguments, Result } from '../../model/ops.js';
import { BilletError, conflict, invalid, quote } from '../../model/errors.js';
import { pick } from '../../model/values.js';
import { fieldsWhere, type Directions } from '../../model/request.js';
import type { Claim } from '../../model/records.js';
import { arrivalOf, placementOf } from '../../model/views.js';
import type { Core, Workers } from '../core.js';
import type { Candidates } from '../../scheduler/candidates.js';
import type { CachedGuest } from '../../scheduler/compile/guests.js';
import type { Work } from '../../scheduler/work.js';
import { claimOf, settled } from '../claims.js';
import {
  checkIsSettled,
  chooseOrRefuse,
  guestAfter,
  moving,
  specAfter,
  unaskedFor,
  constraintsOnMove,
} from '../../scheduler/relocation.js';
import { warningsAgain, isSameFlavor, isSameImage } from '../resend.js';
import { warningsFor } from '../../scheduler/choose.js';
import { scanAhead, scansFor } from '../../scheduler/scan-ahead.js';

type Move = Arguments<'move'>;

export function* move(core: Core, args: Move, { scanner }: Workers): Work<Result<'move'>> {
  checkArguments(args);
  yield* scanAhead(scanner, 'placement', () =>
    scansFor([args.instance], (id) => candidatesFor(core, claimOf(core, id, ''), args, [])),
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
      const where = constraintsOnMove(core, claim, kind, directionsOf(claim, args));
      return { placement: placementOf(arrival), ...warningsAgain(core, [arrival], where) };
    }
  }
  checkIsSettled(claim);
  if (kind === 'rebuild' && keepsItsHardware(core, claim, args)) return rebuildInPlace(core, claim, args);

  const candidates = candidatesFor(core, claim, args);
  const spec = specAfter(claim, args, candidates.compiled.guest.spec);
  if (kind === 'resize' && isSameFlavor(claim.spec, spec.flavor)) {
    throw conflict('same_flavor', `${quote(claim.instance)} already has this flavor`, 'flavor');
  }
  const next = moving(core, claim, kind, spec, chooseOrRefuse(core, candidates, args.alternates));
  if (!isDry) core.transaction.put(next);
  const arrival = arrivalOf(next, next.details!.move!);
  const dropped = unaskedFor(claim, core.guest(guestAfter(claim)));
  const warnings = [...(warningsFor([arrival], candidates)?.warnings ?? []), ...dropped];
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

function directionsIn(args: Move): Directions {
  return pick(args, fieldsWhere('keptOnMove', false));
}

function directionsOf({ host }: Claim, args: Move): Directions {
  return args.kind === 'rebuild' ? { destination: { node: host } } : directionsIn(args);
}

function candidatesFor(core: Core, claim: Claim, args: Move, own = [claim]): Candidates {
  const { kind } = args;
  const mayStay = kind === 'rebuild' || (kind === 'resize' && core.policy.allow_resize_to_same_host);
  const where = constraintsOnMove(core, claim, kind, directionsOf(claim, args));
  return core.candidates(guestAfter(claim, args), where, own, mayStay ? [] : [claim.host]);
}

/** An open move answers a call only if its host is one that the call allows. */
function goesAsDirected({ state }: Core, row: number, constraints: Directions): boolean {
  const { cell } = state.hosts.table.identity(row);
  const { destination } = constraints;
  const isInCell = destination?.allow_cross_cell_move || (destination?.cell ?? cell) === cell;
  const checks = [requestedHosts, ignoredHosts].map((filter) => filter.compile({ state, constraints }));
  return isInCell && checks.every((check) => check?.passes(row) ?? true);
}

function keepsItsHardware(core: Core, claim: Claim, args: Move): boolean {
  const [before, after] = [{}, args].map((change) => core.guest(guestAfter(claim, change)));
  return isDeepStrictEqual(
    [before!.hardware, before!.spec.resources],
    [after!.hardware, after!.spec.resources],
  );
}

/** The guest needs nothing more, so no move opens. */
function rebuildInPlace(core: Core, claim: Claim, args: Move): Result<'move'> {
  const guest = core.compiler.guests.of(guestAfter(claim, args));
  // An adopted guest may hold other amounts than its flavor asks for.
  const spec = { ...specAfter(claim, args, guest.spec), resources: claim.spec.resources };
  // The image that it already has is not judged again, so a resend passes whatever has changed since.
  if (!isDeepStrictEqual(spec.image, claim.spec.image)) checkImage(core, claim, guest);
  const next = claim.with({ spec, details: settled(claim, 'confirmed') });
  const isNew = !isDeepStrictEqual([next.spec, next.details], [claim.spec, claim.details]);
  const moveRevision = core.transaction.nextRevision;
  if (isNew && !args.dry_run) core.transaction.put(next.with({ details: { ...next.details, moveRevision } }));
  return { placement: placementOf(next) };
}

/** Only the filters that look at the image are asked. */
function checkImage({ compiler }: Core, { project, zone, host, row }: Claim, guest: CachedGuest): void {
  const { requestClass } = compiler.compile(
    guest,
    { project, zone, group: undefined, constraints: undefined },
    'rebuild',
  );
  requestClass.catchUp();
  const failed = requestClass.described.find((step) => !step.passes(row));
  if (!failed) return;
  const message = `the image does not suit ${quote(host)}, which ${failed.explain(row)}`;
  const filters = [{ name: failed.name, start: 1, end: 0 }];
  throw new BilletError({ code: 'no_valid_host', reason: 'never_fits', message, filters });
}
