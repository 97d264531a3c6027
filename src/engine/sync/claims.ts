// A guest's claim once a reading has been laid over it. What the reading leaves out stays as billet has it: the
// scheduler knew the guest's hints, and an import may have known its devices.
import { isDeepStrictEqual } from 'node:util';
import { hasHardware, withProviders } from '../../fleet/charge.js';
import { notFound } from '../../model/errors.js';
import type { InlineFlavor, InlineImage } from '../../model/fleet.js';
import { compact } from '../../model/values.js';
import { Claim, type GuestSpec, type HardwareAssignment, type OpenMove } from '../../model/records.js';
import type { GuestState, Site } from '../../model/sync.js';
import { allocationsOf } from '../../model/views.js';
import { resolveConstraints } from '../../scheduler/compile/constraints.js';
import { overlapOf } from '../../scheduler/relocation.js';
import { withAllocations } from '../adopted-allocations.js';
import { adoptedHardware } from '../adopted-hardware.js';
import type { Core } from '../core.js';
import { checkRoomForNames } from '../edits/checks.js';
import { rowCalled } from '../host-choice.js';
import { isSameFlavor, isSameImage } from '../resend.js';

/** A claim on one host. */
type Holding = Pick<OpenMove, 'host' | 'spec' | 'seat' | 'weight' | 'alternates'>;

/** `knowsGroups` says that the reading has every group, so a guest for which it names none is in none. */
export function claimAfter(
  core: Core,
  given: GuestState,
  old: Claim | undefined,
  knowsGroups: boolean,
): Claim {
  const open = old?.details?.move;
  const source = old && { ...old, alternates: old.details?.alternates };
  const known = [source, open].filter((each) => each !== undefined);
  const bootFromVolume = given.boot_from_volume ?? old?.spec.bootFromVolume ?? false;
  const { host, spec, seat, weight, alternates } = holdingOf(core, given, bootFromVolume, known);
  const group = given.group ?? (knowsGroups ? undefined : old?.group);
  if (group !== undefined && !core.state.get('server_groups', group)) throw notFound('group', 'group', group);

  let move: OpenMove | undefined;
  const hasStayed = old?.host === host && hasFlavor(old.spec, spec.flavor);
  if (given.move) {
    const { kind, opened_at: openedAt = open?.openedAt ?? core.now(), reused: stated, ...site } = given.move;
    const arrival = holdingOf(core, { image: given.image, ...site }, bootFromVolume, known.toReversed());
    const ofSource = stated && overlapOf(stated, allocationsOf({ host, spec, seat }));
    const reused = ofSource && overlapOf(ofSource, allocationsOf({ seat: undefined, ...arrival }));
    move = compact({ kind, ...arrival, openedAt, reused });
  } else if (given.move === undefined && hasStayed) {
    move = open;
  }

  const zone = (given.availability_zone ?? old?.zone) || undefined;
  const { constraints } = resolveConstraints({ ...given, availability_zone: zone }, core.policy);
  const expiresAt = given.expires_at;
  const hasEnded = open ? !move : old?.details?.expiresAt !== undefined && expiresAt === undefined;
  const ending = open && hasStayed ? ('reverted' as const) : ('confirmed' as const);
  const details = compact({
    ...old?.details,
    constraints: constraints ? { ...old?.details?.constraints, ...constraints } : old?.details?.constraints,
    owner: given.owner ?? old?.details?.owner,
    alternates,
    expiresAt,
    move,
    ...(move && !open && { moveRevision: core.transaction.nextRevision, ended: undefined }),
    ...(hasEnded && { ended: ending }),
    hasRun: expiresAt === undefined ? (true as const) : undefined,
  });
  const revision = old?.revision ?? core.transaction.nextRevision;
  const project = given.project ?? old?.project;
  const claim = new Claim(given.instance, host, revision, weight, spec, project, zone, group, seat, details);
  claim.row = core.hosts.rows.get(host)!;
  return claim;
}

/** That a guest is now known to have run is not worth a write of its own. */
export function isSameClaim(a: Claim, b: Claim): boolean {
  const essence = (claim: Claim) => ({ ...claim, details: { ...claim.details, hasRun: true } });
  return isDeepStrictEqual(essence(a), essence(b));
}

/** A guest keeps the flavor that it was booted with, whatever has become of that name since. */
export function hasFlavor(spec: GuestSpec, given: string | InlineFlavor): boolean {
  return typeof given === 'string' ? given === spec.flavor.name : isSameFlavor(spec, given);
}

function hasImage(spec: GuestSpec, given: string | InlineImage | undefined): boolean {
  if (given === undefined) return true;
  const { name, ...described } = typeof given === 'string' ? { name: given } : given;
  return Object.keys(described).length === 0 ? name === spec.image?.name : isSameImage(spec, given);
}

/** `known` are the guest's present holdings, the likelier first. */
function holdingOf(core: Core, site: Site, bootFromVolume: boolean, known: readonly Holding[]): Holding {
  const row = rowCalled(core, site.host, 'host');
  const host = core.hosts.names[row]!;
  const alike = known.filter(({ spec }) => hasFlavor(spec, site.flavor));
  const here = alike.find((each) => each.host === host);
  const sized = (here ?? alike[0])?.spec;
  const imaged = [here, ...known].find((each) => each && hasImage(each.spec, site.image))?.spec;
  const guest = core.guest({
    flavor: sized?.flavor ?? site.flavor,
    image: imaged ? imaged.image : site.image,
    boot_from_volume: bootFromVolume,
  });
  const isKept = sized?.bootFromVolume === bootFromVolume && hasImage(sized, site.image);
  const stated = adoptedHardware(site, guest, core.hosts.table, row);
  const { providers, ...held } = { ...here?.seat } as HardwareAssignment;
  const hardware = hasHardware(here?.seat) && agrees(site, stated, held) ? held : stated;
  const { spec, seat } =
    here && isKept && !site.allocations
      ? { spec: here.spec, seat: withProviders(hardware, providers) }
      : withAllocations(core, site, guest, row, hardware);
  checkRoomForNames(core, Object.keys(spec.resources), [], 0);
  return {
    host,
    spec: isKept ? { ...sized, resources: spec.resources } : spec,
    seat,
    weight: site.weight ?? here?.weight ?? 0,
    alternates: site.alternates ?? here?.alternates,
  };
}

/** Whether each part of the hardware that the reading speaks of is as billet has it. */
function agrees(site: Site, stated: HardwareAssignment | undefined, held: HardwareAssignment): boolean {
  const { cells = [], emulatorCpus = [], idleCpus = [], devices = [] } = stated ?? {};
  const gist = (all: HardwareAssignment['cells']) =>
    all.map((cell) => [cell.hostNode, cell.memoryMb, cell.pins]);
  const parts = [
    [site.numa, gist(cells), gist(held.cells)],
    [site.emulator_cpus, emulatorCpus, held.emulatorCpus],
    [site.idle_cpus, idleCpus, held.idleCpus],
    [site.devices, devices.toSorted(), held.devices.toSorted()],
  ];
  return parts.every(([given, a, b]) => given === undefined || isDeepStrictEqual(a, b));
}
