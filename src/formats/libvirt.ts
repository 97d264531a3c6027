import { create } from 'xmlbuilder2';
import { cpuTopology } from '../model/cpu-topology.js';
import { formatCpuset, parseCpuset } from '../model/cpuset.js';
import { invalid, quote } from '../model/errors.js';
import type { InlineFlavor, InlineImage } from '../model/fleet.js';
import type { Allocation, PlacedCell, Placement } from '../model/placement.js';
import { own } from '../model/primitives.js';

/** An Allocation, or a Placement with the flavor and image that it was made for. */
export type Guest = Placement & { flavor: InlineFlavor; image?: InlineImage; move?: Allocation['move'] };

export interface DomainOptions {
  /** Which claim of a moving guest to render; by default its source. */
  side?: 'source' | 'destination';
  /** The domain's name; by default the instance's id. */
  name?: string;
  /** The host's shared CPUs, which a placement does not name. They keep unpinned threads off dedicated CPUs. */
  sharedCpus?: string;
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const PCI_ADDRESS = /^(?:([\da-f]{4,8}):)?([\da-f]{2}):([01][\da-f])\.([0-7])$/i;
/** libvirt bars slashes and line breaks, and XML cannot hold the rest. */
const UNFIT_FOR_NAME = /[/\p{Cc}\p{Cs}\uFFFE\uFFFF]/u;
/** Ordinary pages are 4 KiB on x86, and up to this on POWER and Arm. */
const LARGEST_BASE_PAGE_KB = 64;

/** The part of a libvirt domain that placement decides. Disks and networks are the caller's to add. */
export function renderDomain(guest: Guest, options: DomainOptions = {}): string {
  const { side = 'source', name = guest.instance } = options;
  if (name === '' || UNFIT_FOR_NAME.test(name)) {
    throw invalid('name', `${quote(name)} cannot name a domain: libvirt takes no "/" or control character`);
  }
  const claim = side === 'source' ? guest : destinationOf(guest);
  const { flavor, image, numa = [], devices = [] } = claim;
  const sharedCpus = formatCpuset(parseCpuset(options.sharedCpus ?? '', 'sharedCpus'));
  const hasCells = numa.length > 0;
  const domain = create().ele('domain', { type: 'kvm' });
  domain.ele('name').txt(asText(name));
  domain.ele({
    ...(UUID.test(guest.instance) && { uuid: guest.instance }),
    memory: { '@unit': 'MiB', '#': flavor.ram },
    ...(numa.some(hasHugePages) && { memoryBacking: { hugepages: { page: hugePages(numa) } } }),
    vcpu: {
      '@placement': 'static',
      ...(!hasCells && sharedCpus && { '@cpuset': sharedCpus }),
      '#': flavor.vcpus,
    },
    ...(hasCells && { cputune: cputune(claim, numa, sharedCpus), numatune: numatune(numa) }),
    os: { type: 'hvm' },
    cpu: {
      topology: attributes(cpuTopology(flavor, image)),
      ...(hasCells && { numa: { cell: numa.map(guestCell) } }),
    },
    ...(devices.length > 0 && { devices: { hostdev: devices.map(hostDevice) } }),
  });
  return `${domain.end({ prettyPrint: true, headless: true })}\n`;
}

function destinationOf({ instance, move }: Guest): Guest {
  if (!move) throw invalid('side', `${quote(instance)} is not moving, so it has no destination`);
  return { ...move.placement, flavor: move.flavor, image: move.image };
}

/**
 * xmlbuilder2 does not escape what looks like an entity, so the text "&lt;" would be read back as "<".
 * This works only with `txt`: the object notation decodes entities first.
 */
const asText = (text: string) => text.replaceAll('&', '&amp;');

const attributes = (values: object) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [`@${name}`, value as unknown]));

const hasHugePages = (cell: PlacedCell) => (cell.page_size_kb ?? 0) > LARGEST_BASE_PAGE_KB;

function hugePages(cells: PlacedCell[]) {
  return cells
    .filter(hasHugePages)
    .map((cell) => attributes({ size: cell.page_size_kb, unit: 'KiB', nodeset: cell.id }));
}

function guestCell(cell: PlacedCell) {
  const { id, vcpus, memory_mb } = cell;
  // vhost-user switches map a guest's huge pages, and cannot if they are private.
  const access = hasHugePages(cell) && { memAccess: 'shared' };
  return attributes({ id, cpus: vcpus, memory: memory_mb, unit: 'MiB', ...access });
}

function cputune({ flavor, emulator_cpus }: Guest, cells: PlacedCell[], sharedCpus: string) {
  const pins = cells
    .flatMap(({ vcpus, pinning, host_cpus = '' }) => {
      const pinned = new Map(pinning);
      return parseCpuset(vcpus).map((vcpu) => ({ vcpu, cpuset: String(pinned.get(vcpu) ?? host_cpus) }));
    })
    .filter(({ cpuset }) => cpuset !== '')
    .sort((a, b) => a.vcpu - b.vcpu);
  const besideVcpus = formatCpuset(parseCpuset(pins.map(({ cpuset }) => cpuset).join(',')));
  const wantsShared = own(flavor.extra_specs, 'hw:emulator_threads_policy') === 'share';
  const emulator = emulator_cpus || (wantsShared && sharedCpus) || besideVcpus;
  return { vcpupin: pins.map(attributes), ...(emulator && { emulatorpin: { '@cpuset': emulator } }) };
}

function numatune(cells: PlacedCell[]) {
  return {
    memory: attributes({ mode: 'strict', nodeset: formatCpuset(cells.map((cell) => cell.host_node)) }),
    memnode: cells.map((cell) => attributes({ cellid: cell.id, mode: 'strict', nodeset: cell.host_node })),
  };
}

function hostDevice({ address }: { address: string }, at: number) {
  const match = PCI_ADDRESS.exec(address);
  if (!match) {
    throw invalid(`devices[${at}].address`, `${quote(address)} is not a PCI address such as 0000:3b:00.0`);
  }
  const [domain, bus, slot, func] = match.slice(1).map((digits = '0000') => `0x${digits.toLowerCase()}`);
  return {
    ...attributes({ mode: 'subsystem', type: 'pci', managed: 'yes' }),
    source: { address: attributes({ domain, bus, slot, function: func }) },
  };
}
