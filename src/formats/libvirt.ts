import { create } from 'xmlbuilder2';
import { cpuTopology, type CpuTopology } from '../model/cpu-topology.js';
import { formatCpuset, parseCpuset } from '../model/cpuset.js';
import { invalid, quote } from '../model/errors.js';
import { IS_UUID } from '../model/primitives.js';
import type { InlineFlavor, InlineImage } from '../model/fleet.js';
import { LARGEST_BASE_PAGE_KB } from '../model/host.js';
import type { Allocation, PlacedCell, Placement } from '../model/placement.js';
import { textMap } from '../model/primitives.js';
import { realtimeVcpus } from '../numa/cpu-policy.js';
import { currentProperties, currentValue } from '../numa/image-names.js';
import { Settings } from '../numa/settings.js';

/** An Allocation, or a Placement with the flavor and image that it was made for. */
export type Guest = Placement & { flavor: InlineFlavor; image?: InlineImage; move?: Allocation['move'] };

export interface DomainOptions {
  /** Which claim of a moving guest to render; by default its source. */
  side?: 'source' | 'destination';
  /** The domain's name; by default the instance's id. */
  name?: string;
  /** The host's shared CPUs, which a placement does not name. They keep unpinned threads off dedicated CPUs. */
  sharedCpus?: string;
  /** The host's architecture; by default the image's, or else x86_64. */
  arch?: string;
}

const PCI_ADDRESS = /^(?:([\da-f]{4,8}):)?([\da-f]{2}):([01][\da-f])\.([0-7])$/i;
/** libvirt bars slashes and line breaks, and XML cannot hold the rest. */
const UNFIT_FOR_NAME = /[/\p{Cc}\p{Cs}\uFFFE\uFFFF]/u;
/** An x86 interrupt has eight bits for its CPU, and all ones means every CPU. */
const HIGHEST_PLAIN_APIC_ID = 254;
/** Nova's default. */
const REALTIME_PRIORITY = 1;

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
  const settings = new Settings(textMap(flavor.extra_specs), currentProperties(image?.properties));
  const topology = cpuTopology(flavor, image);
  const realtime = realtimeVcpus(settings, [...Array(flavor.vcpus).keys()]) ?? [];
  const { os, features, iommu } = machineOf(settings, topology, options.arch);
  const backing = {
    ...(numa.some(hasHugePages) && { hugepages: { page: hugePages(numa) } }),
    // A real-time guest cannot wait for a page to be swapped in, or copied from one that it shares.
    ...(realtime.length > 0 && { nosharepages: {} }),
    ...((realtime.length > 0 || settings.agreed('hw:locked_memory')?.isTrue()) && { locked: {} }),
  };
  const attached = {
    ...(devices.length > 0 && { hostdev: devices.map(hostDevice) }),
    ...(iommu && { iommu }),
  };
  const domain = create().ele('domain', { type: 'kvm' });
  domain.ele('name').txt(asText(name));
  domain.ele({
    ...(IS_UUID.test(guest.instance) && { uuid: guest.instance }),
    memory: { '@unit': 'MiB', '#': flavor.ram },
    ...(Object.keys(backing).length > 0 && { memoryBacking: backing }),
    vcpu: {
      '@placement': 'static',
      ...(!hasCells && sharedCpus && { '@cpuset': sharedCpus }),
      '#': flavor.vcpus,
    },
    ...(hasCells && { cputune: cputune(claim, settings, realtime, sharedCpus), numatune: numatune(numa) }),
    os,
    ...(features && { features }),
    cpu: {
      topology: attributes(topology),
      ...(hasCells && { numa: { cell: numa.map(guestCell) } }),
    },
    ...(Object.keys(attached).length > 0 && { devices: attached }),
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

/** What the guest needs in order to see its cells and all its vCPUs. Other architectures have that built in. */
function machineOf(settings: Settings, topology: CpuTopology, hostArch: string | undefined) {
  const arch = currentValue(
    'hw_architecture',
    hostArch ?? settings.ofImage('hw_architecture')?.text ?? 'x86_64',
  );
  const isX86 = ['x86_64', 'i686'].includes(arch);
  const needsIommu = isX86 && highestApicId(topology) > HIGHEST_PLAIN_APIC_ID;
  const wanted = settings.ofImage('hw_machine_type');
  if (wanted && !/^[\w.-]+$/.test(wanted.text)) throw wanted.invalid('is not the name of a machine type');
  if (wanted && needsIommu && !wanted.text.includes('q35'))
    throw wanted.invalid('must be q35 for so many vCPUs');
  const machine = wanted?.text ?? (needsIommu ? 'q35' : undefined);
  return {
    os: { type: { ...(machine && { '@machine': machine }), '#': 'hvm' } },
    features: isX86 && { acpi: {}, apic: {}, ...(needsIommu && { ioapic: { '@driver': 'qemu' } }) },
    iommu: needsIommu && { '@model': 'intel', driver: attributes({ intremap: 'on', eim: 'on' }) },
  };
}

/** Each level takes whole bits, so counts that are no powers of two leave gaps. */
function highestApicId({ sockets, cores, threads }: CpuTopology): number {
  const span = (count: number) => 2 ** Math.ceil(Math.log2(count));
  return ((sockets - 1) * span(cores) + cores - 1) * span(threads) + threads - 1;
}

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
  return attributes({ id, ...(vcpus && { cpus: vcpus }), memory: memory_mb, unit: 'MiB', ...access });
}

function cputune(
  { numa = [], emulator_cpus }: Guest,
  settings: Settings,
  realtime: readonly number[],
  sharedCpus: string,
) {
  const pins = numa
    .flatMap(({ vcpus, pinning, host_cpus = '' }) => {
      const pinned = new Map(pinning);
      return parseCpuset(vcpus).map((vcpu) => ({ vcpu, cpuset: String(pinned.get(vcpu) ?? host_cpus) }));
    })
    .filter(({ cpuset }) => cpuset !== '')
    .sort((a, b) => a.vcpu - b.vcpu);
  const ordinary = pins.filter(({ vcpu }) => !realtime.includes(vcpu));
  const besideVcpus = formatCpuset(ordinary.flatMap(({ cpuset }) => parseCpuset(cpuset)));
  const wantsShared = settings.ofFlavor('hw:emulator_threads_policy')?.text === 'share';
  const emulator = emulator_cpus || (wantsShared && sharedCpus) || besideVcpus;
  if (!emulator && wantsShared && realtime.length > 0)
    throw invalid('sharedCpus', 'every vCPU is real-time, so the emulator needs shared CPUs on the host');
  const scheduling = { vcpus: formatCpuset(realtime), scheduler: 'fifo', priority: REALTIME_PRIORITY };
  return {
    vcpupin: pins.map(attributes),
    ...(emulator && { emulatorpin: { '@cpuset': emulator } }),
    ...(realtime.length > 0 && { vcpusched: attributes(scheduling) }),
  };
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
