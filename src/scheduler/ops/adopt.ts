// Recording guests that already run. What they hold is true whether or not it fits, so no filter is asked.
import { isDeepStrictEqual } from 'node:util';
import type { Guest } from '../../filters/demand.js';
import { conflict, notFound, quote } from '../../model/errors.js';
import { Adoption } from '../../model/placement.js';
import { compact, Strict } from '../../model/primitives.js';
import { Claim, type Seat } from '../../model/records.js';
import type { Outcome } from '../../model/results.js';
import { validator } from '../../model/validate.js';
import { placementOf } from '../../model/views.js';
import { devicesNeeded } from '../../numa/devices.js';
import type { Core } from '../core.js';
import type { Work } from '../work.js';
import { seatOf } from './adopted-seat.js';
import { eachAlone, UncheckedBatch } from './batches.js';
import { checkRoomForNames } from './edit-checks.js';
import { settled } from './endings.js';
import { zoneOf } from './list.js';
import { unaskedFor } from './relocation.js';
import { checkId, hasSameTerms, wishOf } from './terms.js';

const validCall = validator(Strict({ allocations: UncheckedBatch }));
const validAdoption = validator(Adoption);

const HAS_RUN = { hasRun: true } as const;

export function adopt(core: Core, args: unknown): Work<Outcome[]> {
  return eachAlone('allocations', validCall(args).allocations, (given) =>
    adoptOne(core, validAdoption(given)),
  );
}

function adoptOne(core: Core, adoption: Adoption): Outcome {
  const { instance, host, owner } = adoption;
  const { ledger, hosts } = core.state;
  checkId(instance, 'instance');
  const row = hosts.rows.get(host);
  if (row === undefined) throw notFound('host', 'host', host);
  const wish = { ...wishOf(adoption, core.policy), zone: adoption.availability_zone };
  const earlier = ledger.claims.get(instance);
  const differs = () =>
    conflict('different_request', `${quote(instance)} already has a different claim`, 'instance');
  if (
    earlier &&
    (earlier.host !== host || !hasSameTerms(earlier, adoption, { ...wish, zone: wish.zone ?? earlier.zone }))
  )
    throw differs();

  const guest = core
    .planner()
    .guests.of(earlier ? { ...adoption, flavor: earlier.spec.flavor, image: earlier.spec.image } : adoption);
  const seat = seatOf(adoption, guest, hosts.table, row);
  if (earlier) {
    const addsSeat = seat !== undefined && earlier.seat === undefined && !earlier.details?.move;
    if (seat && !addsSeat && !isDeepStrictEqual(heldBy(seat), earlier.seat && heldBy(earlier.seat)))
      throw differs();
    // It runs, so its hold must not lapse.
    const isHeld = earlier.details?.expiresAt !== undefined;
    if (addsSeat || !earlier.details?.hasRun) {
      const details = { ...(isHeld ? settled(earlier, 'confirmed') : earlier.details), ...HAS_RUN };
      core.replaceClaim(earlier, earlier.with({ seat: earlier.seat ?? seat, details }));
      ledger.suspect(row);
    }
    return outcomeOf(core, ledger.claims.get(instance)!, guest);
  }

  const { project, zone, group, constraints } = wish;
  if (group !== undefined && !core.state.get('server_groups', group)) throw notFound('group', 'group', group);
  const classes = Object.keys(guest.spec.resources);
  checkRoomForNames(core, classes, [], 0);
  hosts.memory.addClasses(classes);
  const details =
    (constraints ?? owner) === undefined ? HAS_RUN : compact({ constraints, owner, ...HAS_RUN });
  const claim = new Claim(
    instance,
    hosts.names[row]!,
    core.nextRevision,
    0,
    guest.spec,
    project,
    zone,
    group,
    seat,
    details,
  );
  ledger.add(claim);
  ledger.suspect(row);
  core.recordClaim(claim);
  return outcomeOf(core, claim, guest);
}

function outcomeOf(core: Core, claim: Claim, guest: Guest): Outcome {
  const warnings = gapsIn(claim.seat, guest);
  const troubles = core.state.ledger.troublesOn(claim.row);
  const zone = zoneOf(core, claim.row);
  if (troubles) warnings.push(`the host is flagged: ${troubles.ofHost.join(', ')}`);
  if ((claim.zone ?? zone) !== zone)
    warnings.push(`the host is in zone ${quote(zone)}, which a move will leave`);
  return { placements: [placementOf(claim)], ...(warnings.length > 0 && { warnings }) };
}

/** A seat without what merely follows from the host's description, which may have changed since. */
function heldBy({ cells, emulatorCpus, devices }: Seat): unknown {
  return [
    cells.map(({ hostNode, memoryMb, pins }) => [hostNode, memoryMb, pins]),
    emulatorCpus,
    devices.toSorted(),
  ];
}

function gapsIn(seat: Seat | undefined, { hardware }: Guest): string[] {
  const gaps: string[] = [];
  const { topology, devices = [] } = hardware ?? {};
  if (topology && !seat?.cells.length) {
    gaps.push('the guest has a NUMA topology, but no `numa` was given: its nodes and pins are not protected');
  } else if (
    topology?.cells.some(({ pinned }, at) => (seat!.cells[at]?.pins.length ?? 0) < 2 * pinned.length)
  ) {
    gaps.push('the guest is pinned, but not all its pins were given: those CPUs are not protected');
  }
  if ((seat?.devices.length ?? 0) < devicesNeeded(devices)) {
    gaps.push('the guest has devices, but not all their addresses were given: those are not protected');
  }
  if (devices.some(({ kinds }) => kinds.length === 0))
    gaps.push('the flavor names an unknown alias, so the guest cannot move');
  return [...gaps, ...unaskedFor(seat, hardware)];
}
