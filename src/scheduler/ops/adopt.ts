// Recording guests that already run. What they hold is true whether or not it fits, so no filter is asked.
import { isDeepStrictEqual } from 'node:util';
import type { HostTable } from '../../fleet/host-table.js';
import { Flag } from '../../fleet/layout.js';
import type { Guest } from '../../filters/demand.js';
import { formatCpuset, parseCpuset } from '../../model/cpuset.js';
import { conflict, invalid, notFound, quote, within } from '../../model/errors.js';
import { Adoption, type AdoptedCell } from '../../model/placement.js';
import { compact, Strict } from '../../model/primitives.js';
import { Claim, type Seat, type SeatedCell } from '../../model/records.js';
import type { Outcome } from '../../model/results.js';
import { validator } from '../../model/validate.js';
import { placementOf } from '../../model/views.js';
import type { Core } from '../core.js';
import type { Work } from '../work.js';
import { eachAlone, UncheckedBatch } from './batches.js';
import { checkRoomForNames } from './edit-checks.js';
import { settled } from './endings.js';
import { zoneOf } from './list.js';
import { unaskedFor } from './relocation.js';
import { checkId, hasSameTerms, wishOf } from './terms.js';

const validCall = validator(Strict({ allocations: UncheckedBatch }));
const validAdoption = validator(Adoption);

const HAS_RUN = { hasRun: true } as const;

/** Of one core. */
const MOST_THREADS = 8;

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
  if ((seat?.devices.length ?? 0) < devices.reduce((sum, { count }) => sum + count, 0)) {
    gaps.push('the guest has devices, but not all their addresses were given: those are not protected');
  }
  if (devices.some(({ kinds }) => kinds.length === 0))
    gaps.push('the flavor names an unknown alias, so the guest cannot move');
  return [...gaps, ...unaskedFor(seat, hardware)];
}

function seatOf(adoption: Adoption, guest: Guest, hosts: HostTable, row: number): Seat | undefined {
  const { numa = [], devices = [], emulator_cpus = '', idle_cpus } = adoption;
  const cells: SeatedCell[] = [];
  for (const [at, given] of numa.entries()) {
    const { id = at } = given;
    if (id >= numa.length || cells[id])
      throw invalid(`numa[${at}].id`, `cells must be numbered 0 to ${numa.length - 1}`);
    cells[id] = within(`numa[${at}]`, () => cellOf(given, id, numa.length, guest, hosts, row));
  }
  const emulatorCpus = parseCpuset(emulator_cpus, 'emulator_cpus');
  const pinned = [...cells.flatMap(({ pins }) => pins.filter((_, at) => at % 2 === 1)), ...emulatorCpus];
  const isolates = guest.hardware?.topology?.threads === 'isolate' && hosts.has(row, Flag.IsolatesCores);
  const idleCpus =
    idle_cpus === undefined
      ? isolates
        ? siblingsOf(pinned, hosts, row)
        : []
      : parseCpuset(idle_cpus, 'idle_cpus');
  if (emulatorCpus.length > MOST_THREADS)
    throw invalid('emulator_cpus', 'name only CPUs that the emulator has to itself');
  if (idleCpus.length > pinned.length * MOST_THREADS)
    throw invalid('idle_cpus', 'name only siblings of pinned CPUs');
  if (cells.length + devices.length + emulatorCpus.length + idleCpus.length === 0) return undefined;
  return { cells, emulatorCpus, idleCpus, devices: devices.map(({ address }) => address) };
}

function siblingsOf(cpus: readonly number[], hosts: HostTable, row: number): number[] {
  const cores = (hosts.topology(row)?.nodes ?? []).flatMap((node) => node.cores);
  const touched = cores.filter(({ threads }) => threads.some((cpu) => cpus.includes(cpu)));
  return touched.flatMap(({ threads }) => threads.filter((cpu) => !cpus.includes(cpu)));
}

function cellOf(
  given: AdoptedCell,
  id: number,
  count: number,
  guest: Guest,
  hosts: HostTable,
  row: number,
): SeatedCell {
  const { flavor } = guest.spec;
  const { cells, pageSize } = guest.hardware?.topology ?? {};
  const whole = count === 1 ? { vcpus: `0-${flavor.vcpus - 1}`, memoryMb: flavor.ram } : undefined;
  const expected = cells?.length === count ? cells[id] : whole;
  const missing = (field: string) => {
    throw invalid(
      field,
      `${field} is required, since the flavor does not describe ${count} cells`,
      'missing_field',
    );
  };
  const vcpus = parseCpuset(given.vcpus ?? expected?.vcpus ?? missing('vcpus'), 'vcpus');
  const pinning = (given.pinning ?? []).toSorted(([a], [b]) => a - b);
  for (const [at, [vcpu]] of pinning.entries()) {
    if (!vcpus.includes(vcpu))
      throw invalid('pinning', `vCPU ${vcpu} is not in this cell, which has ${formatCpuset(vcpus)}`);
    if (pinning[at - 1]?.[0] === vcpu) throw invalid('pinning', `vCPU ${vcpu} is pinned twice`);
  }
  if (given.page_size_kb === undefined && (pageSize === 'large' || pageSize === 'any')) {
    throw invalid(
      'page_size_kb',
      `page_size_kb is required, since the flavor says only "${pageSize}"`,
      'missing_field',
    );
  }
  const node = hosts.topology(row)?.nodes.find((each) => each.id === given.host_node);
  const floatingVcpus = guest.blueprint.cpu.kind === 'dedicated' ? 0 : vcpus.length - pinning.length;
  const floatsOn =
    given.host_cpus === undefined
      ? node?.sharedCpus
      : formatCpuset(parseCpuset(given.host_cpus, 'host_cpus'));
  return {
    hostNode: given.host_node,
    vcpus: formatCpuset(vcpus),
    memoryMb: given.memory_mb ?? expected?.memoryMb ?? missing('memory_mb'),
    pageKb: given.page_size_kb ?? (typeof pageSize === 'number' ? pageSize : 0),
    pins: pinning.flat(),
    floatingVcpus,
    hostCpus: floatingVcpus > 0 ? (floatsOn ?? '') : '',
  };
}
