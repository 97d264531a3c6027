// Finding another place for a guest that has one: the part that moves, retries and plans share.
import { isDeepStrictEqual } from 'node:util';
import type { Guest } from '../filters/request.js';
import { GIVE_BACK, hasHardware, TAKE } from '../fleet/charge.js';
import { shareOfHost } from '../fleet/footprint.js';
import { NO_ROW } from '../fleet/claims/host-lists.js';
import { BilletError, conflict, quote } from '../model/errors.js';
import { datasetKey } from '../model/fleet.js';
import type { MoveKind } from '../model/placement.js';
import { compact, own, pick } from '../model/values.js';
import { remainder, type Allocations } from '../model/provider.js';
import type { Claim, GuestSpec, OpenMove } from '../model/records.js';
import { fieldsWhere, type Constraints, type Directions, type RequestSpec } from '../model/request.js';
import { allocationsOf } from '../model/views.js';
import { devicesNeeded } from '../numa/devices.js';
import type { Candidates } from './candidates.js';
import { choose, type Choice } from './choose.js';
import type { ResolvedConstraints } from './compile/constraints.js';
import type { GuestFields } from './compile/guests.js';
import { refusal } from './diagnosis/refusal.js';
import type { Scheduler } from './scheduler.js';

export type Change = Partial<Pick<RequestSpec, 'flavor' | 'image'>>;

const KEPT_ON_MOVE = fieldsWhere('keptOnMove');

/** The guest as it was placed, but for the change: later edits to its named flavor do not reach it. */
export function guestAfter({ spec }: Claim, { flavor, image }: Change = {}): GuestFields {
  return { flavor: flavor ?? spec.flavor, image: image ?? spec.image, boot_from_volume: spec.bootFromVolume };
}

export function specAfter({ spec }: Claim, { flavor, image }: Change, fresh: GuestSpec): GuestSpec {
  if (flavor === undefined && image === undefined) return spec;
  return {
    ...fresh,
    ...(flavor === undefined && { flavor: spec.flavor, flavorByName: spec.flavorByName }),
    ...(image === undefined && { image: spec.image, imageByName: spec.imageByName }),
  };
}

/** The guest's constraints, less a preferred dataset that has since been removed and peers that have gone. */
export function constraintsNow({ state }: Scheduler, { details }: Claim): Constraints | undefined {
  if (details?.constraints === undefined) return undefined;
  const { datasets, hints } = details.constraints;
  const peers = hints?.same_host && [hints.same_host].flat().filter((id) => state.ledger.claims.has(id));
  return compact({
    ...details.constraints,
    datasets: datasets?.filter((use) => use.required || state.get('datasets', datasetKey(use))),
    hints: hints && compact({ ...hints, same_host: peers }),
  });
}

/** A move keeps the guest's zone, group, hints and selectors, but not the hosts that it first asked for. */
export function constraintsOnMove(
  scheduler: Scheduler,
  claim: Claim,
  kind: MoveKind,
  directions: Directions,
): ResolvedConstraints {
  if (claim.row === NO_ROW) throw conflict('no_host', `${quote(claim.instance)} is on no host`, 'instance');
  const { cell } = scheduler.hosts.table.identity(claim.row);
  const stayInCell = cell !== undefined && directions.destination?.cell === undefined;
  // Nova lets only resizes and cold migrations cross cells, and a `migrate` may be a cold one.
  const mayCross = kind !== 'evacuate' || scheduler.policy.allow_cross_cell_evacuation !== false;
  const constraints = compact({
    ...pick(constraintsNow(scheduler, claim) ?? {}, KEPT_ON_MOVE),
    ...directions,
    destination: stayInCell
      ? { cell, allow_cross_cell_move: mayCross, ...directions.destination }
      : directions.destination,
  });
  const { project, zone, group } = claim;
  return { project, zone, group, constraints: Object.keys(constraints).length > 0 ? constraints : undefined };
}

export function checkIsSettled({ instance, details }: Claim): void {
  if (details?.move)
    throw conflict('move_open', `${quote(instance)} has an open ${details.move.kind}`, 'instance');
  if (details?.expiresAt !== undefined)
    throw conflict('held', `${quote(instance)} is only held; confirm it first`, 'instance');
}

/** What a guest has and need not be given twice: its part of sharing providers and, by policy, of its host. */
function reusableBy({ state, policy }: Scheduler, { host, spec, seat }: Claim): Allocations | undefined {
  const reusable = state.providers.sharedPartOf(seat?.providers);
  // A guest's old and new pins and pages are both held, so its amounts must be too.
  if (policy.resize_claims_larger_size && !hasHardware(seat)) reusable.push([host, shareOfHost(spec, seat)]);
  return reusable.length > 0 ? Object.fromEntries(reusable) : undefined;
}

/** Asks about a guest's next place as if it had given up what it need not be given twice. */
export function reusing<T>(scheduler: Scheduler, claim: Claim | undefined, ask: () => T): T {
  const { ledger } = scheduler.state;
  const reusable = claim && reusableBy(scheduler, claim);
  if (reusable) ledger.draw(reusable, GIVE_BACK);
  try {
    return ask();
  } finally {
    if (reusable) ledger.draw(reusable, TAKE);
  }
}

export function chooseOrRefuse(scheduler: Scheduler, candidates: Candidates, alternates = 0): Choice {
  scheduler.lap();
  return reusing(scheduler, candidates.cycle.own[0], () => {
    const choice = choose(scheduler, candidates, alternates);
    if (choice === undefined) throw new BilletError(refusal(scheduler, candidates, 1, 0));
    return choice;
  });
}

/** The claim with a move open to the chosen host. */
export function moving(
  scheduler: Scheduler,
  claim: Claim,
  kind: MoveKind,
  given: GuestSpec,
  choice: Choice,
): Claim {
  const { host, seat, weight, alternates, resources } = choice;
  // An adopted guest may hold other amounts than its flavor asks for.
  const spec = isDeepStrictEqual(resources, given.resources) ? given : { ...given, resources };
  const reusable = reusableBy(scheduler, claim);
  const reused = reusable && overlapOf(reusable, allocationsOf({ host, spec, seat }));
  const openedAt = scheduler.now();
  const move: OpenMove = compact({ kind, host, spec, seat, weight, alternates, openedAt, reused });
  return claim.with({
    details: compact({
      ...claim.details,
      move,
      moveRevision: scheduler.transaction.nextRevision,
      ended: undefined,
      hasRun: true as const,
    }),
  });
}

/** The lesser of each amount. */
export function overlapOf(these: Allocations, those: Allocations): Allocations | undefined {
  const common = Object.entries(these)
    .map(
      ([name, amounts]) =>
        [name, remainder(amounts, [remainder(amounts, [own(those, name) ?? {}])])] as const,
    )
    .filter(([, amounts]) => Object.keys(amounts).length > 0);
  return common.length > 0 ? Object.fromEntries(common) : undefined;
}

/** The claim once its open move has ended on the destination. */
export function arrived(claim: Claim): Claim {
  const { host, weight, spec, seat, alternates } = claim.details!.move!;
  const details = compact({ ...claim.details, move: undefined, ended: 'confirmed' as const, alternates });
  return claim.with({ host, weight, spec, seat, details });
}

/** A warning about what an adopted guest holds beyond its flavor, since a move claims by the flavor alone. */
export function unaskedFor({ seat: held, spec: { resources } }: Claim, { hardware, spec }: Guest): string[] {
  const asked = devicesNeeded(hardware?.devices);
  const extras = [
    ...(held && held.devices.length > asked ? ['devices'] : []),
    ...(held?.cells.some(({ pins }) => pins.length > 0) && !hardware?.topology?.pins ? ['pins'] : []),
    ...Object.keys(resources).filter((name) => resources[name]! > 0 && !own(spec.resources, name)),
  ];
  return extras.map(
    (what) => `the guest holds ${what} that its flavor does not ask for; a move claims none for it`,
  );
}
