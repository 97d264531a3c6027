// Recording guests that already run. What they hold is true whether or not it fits, so no filter is asked.
import { isDeepStrictEqual } from 'node:util';
import { hasHardware, withProviders } from '../../fleet/charge.js';
import { Flag } from '../../fleet/layout.js';
import type { Guest } from '../../filters/request.js';
import { conflict, notFound, quote } from '../../model/errors.js';
import { Adoption } from '../../model/placement.js';
import type { Checked } from '../../model/ops.js';
import { compact } from '../../model/values.js';
import { Claim, type HardwareAssignment } from '../../model/records.js';
import type { Outcome } from '../../model/results.js';
import { validator } from '../../model/validate.js';
import { allocationsOf, placementOf } from '../../model/views.js';
import { devicesNeeded } from '../../numa/devices.js';
import type { Core } from '../core.js';
import type { Work } from '../../scheduler/work.js';
import { adoptedHardware, besideNeighbour } from '../adopted-hardware.js';
import { withAllocations } from '../adopted-allocations.js';
import { eachAlone } from '../batches.js';
import { checkRoomForNames } from '../edits/checks.js';
import { settled } from '../claims.js';
import { rowCalled, zoneOf } from '../host-choice.js';
import { unaskedFor } from '../../scheduler/relocation.js';
import { checkId } from '../ids.js';
import { wasAskedFor } from '../resend.js';
import { resolveConstraints } from '../../scheduler/compile/constraints.js';

const validAdoption = validator(Adoption);

const HAS_RUN = { hasRun: true } as const;

export function adopt(core: Core, { allocations }: Checked<'adopt'>): Work<Outcome[]> {
  return eachAlone('allocations', allocations, (given) => adoptOne(core, validAdoption(given)));
}

function adoptOne(core: Core, adoption: Adoption): Outcome {
  const { instance, owner } = adoption;
  const { ledger, hosts } = core.state;
  checkId(instance, 'instance');
  const row = rowCalled(core, adoption.host, 'host');
  const host = hosts.names[row]!;
  const where = { ...resolveConstraints(adoption, core.policy), zone: adoption.availability_zone };
  const earlier = ledger.get(instance);
  const differs = () =>
    conflict('different_request', `${quote(instance)} already has a different claim`, 'instance');
  if (
    earlier &&
    (earlier.host !== host || !wasAskedFor(earlier, adoption, { ...where, zone: where.zone ?? earlier.zone }))
  )
    throw differs();

  const guest = core.guest(
    earlier ? { ...adoption, flavor: earlier.spec.flavor, image: earlier.spec.image } : adoption,
  );
  const seat = adoptedHardware(adoption, guest, hosts.table, row);
  if (earlier) {
    const addsHardware = seat !== undefined && !hasHardware(earlier.seat) && !earlier.details?.move;
    if (seat && !addsHardware && !isDeepStrictEqual(heldBy(seat), earlier.seat && heldBy(earlier.seat)))
      throw differs();
    if (adoption.allocations) {
      const stated = withAllocations(
        core,
        adoption,
        guest,
        row,
        earlier.seat && { ...earlier.seat, providers: undefined },
      );
      if (!isDeepStrictEqual(allocationsOf({ host, ...stated }), allocationsOf(earlier))) throw differs();
    }
    // It runs, so its hold must not lapse.
    const isHeld = earlier.details?.expiresAt !== undefined;
    if (addsHardware || !earlier.details?.hasRun) {
      const details = { ...(isHeld ? settled(earlier, 'confirmed') : earlier.details), ...HAS_RUN };
      if (addsHardware) shareEmulatorCores(core, row, seat);
      core.transaction.put(
        earlier.with({
          seat: addsHardware ? withProviders(seat, earlier.seat?.providers) : earlier.seat,
          details,
        }),
      );
      ledger.suspect(row);
    }
    return outcomeOf(core, ledger.get(instance)!, guest);
  }

  core.tombstones.check([instance], 'instance');
  const { project, zone, group, constraints } = where;
  if (group !== undefined && !core.state.get('server_groups', group)) throw notFound('group', 'group', group);
  const held = withAllocations(core, adoption, guest, row, seat);
  checkRoomForNames(core, Object.keys(held.spec.resources), [], 0);
  const details =
    (constraints ?? owner) === undefined ? HAS_RUN : compact({ constraints, owner, ...HAS_RUN });
  const claim = new Claim(
    instance,
    host,
    core.transaction.nextRevision,
    0,
    held.spec,
    project,
    zone,
    group,
    held.seat,
    details,
  );
  claim.row = row;
  if (seat) shareEmulatorCores(core, row, seat);
  core.transaction.put(claim);
  ledger.suspect(row);
  return outcomeOf(core, claim, guest);
}

/** Guests are adopted in any order, so one may run on a thread that seemed free beside another's emulator. */
export function shareEmulatorCores(
  { state: { ledger, hosts }, transaction }: Core,
  row: number,
  seat: HardwareAssignment,
): void {
  if (!hosts.table.has(row, Flag.IsolatesCores)) return;
  for (const other of ledger.residentsOn(row)) {
    const kept = other.seat && other.details?.hasRun && besideNeighbour(other.seat, seat, hosts.table, row);
    if (kept) transaction.put(other.with({ seat: kept }));
  }
}

function outcomeOf(core: Core, claim: Claim, guest: Guest): Outcome {
  const warnings = [...gapsIn(claim.seat, guest), ...unaskedFor(claim, guest)];
  const violations = core.state.ledger.violationsOn(claim.row);
  const zone = zoneOf(core, claim.row);
  if (violations) warnings.push(`the host is flagged: ${violations.ofHost.join(', ')}`);
  if ((claim.zone ?? zone) !== zone)
    warnings.push(`the host is in zone ${quote(zone)}, which a move will leave`);
  return { placements: [placementOf(claim)], ...(warnings.length > 0 && { warnings }) };
}

/** What a guest holds, without what merely follows from the host's description, which may have changed since. */
function heldBy({ cells, emulatorCpus, devices }: HardwareAssignment): unknown {
  return [
    cells.map(({ hostNode, memoryMb, pins }) => [hostNode, memoryMb, pins]),
    emulatorCpus,
    devices.toSorted(),
  ];
}

function gapsIn(seat: HardwareAssignment | undefined, { hardware }: Guest): string[] {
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
  return gaps;
}
