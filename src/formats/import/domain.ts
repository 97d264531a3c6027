// `virsh dumpxml`: what a guest really holds.
import type { InlineFlavor } from '../../model/fleet.js';
import { LIMITS } from '../../model/limits.js';
import { compact } from '../../model/primitives.js';
import type { DomainCell, Recognised } from './findings.js';
import { upTo } from './values.js';
import type { Warn } from './warnings.js';
import type { Element } from './xml.js';

const USUAL_HUGE_PAGE_KB = 2048;
const PCI_DIGITS = { domain: 4, bus: 2, slot: 2, function: 1 };

const mebibytes = (kib: number) => Math.ceil(kib / 1024);

export function importDomain(root: Element, warn: Warn): Recognised {
  const id = root.first('uuid')?.text() ?? root.first('name')?.text();
  if (id === undefined) throw root.fault('has neither <uuid> nor <name>');
  const nova = root.first('metadata/instance');
  const flavor = flavorOf(root, nova?.first('flavor'));
  const passedThrough = [
    ...root.all('devices/hostdev').filter((device) => device.text('type') === 'pci'),
    ...root.all('devices/interface').filter((device) => device.text('type') === 'hostdev'),
  ];
  if (root.all('devices/hostdev').some((device) => device.text('type') === 'mdev')) {
    warn('a mediated device is not recorded, unless the flavor asks for its resource class');
  }
  const domain = {
    id,
    flavor,
    project: nova?.first('owner/project')?.text('uuid'),
    // Nova notes the root image, and a guest on a volume has none.
    bootsFromVolume: nova?.first('flavor') && !nova.first('root')?.text('uuid'),
    affinity: new Map(root.all('cputune/vcpupin').map((pin) => [pin.count('vcpu'), pin.cpuset('cpuset')])),
    emulatorCpus: root.first('cputune/emulatorpin')?.cpuset('cpuset') ?? [],
    cells: cellsOf(root, flavor, warn),
    devices: passedThrough.map((device) => addressOf(device.required('source/address'))),
  };
  return { format: 'virsh dumpxml', domain };
}

function flavorOf(root: Element, noted: Element | undefined): InlineFlavor {
  const vcpu = root.required('vcpu');
  if (vcpu.count() > LIMITS.cpus_per_host) throw vcpu.fault(`may be at most ${LIMITS.cpus_per_host}`);
  return compact({
    name: noted?.text('name'),
    vcpus: vcpu.count(),
    ram: mebibytes(root.required('memory').kib()),
    disk: noted?.first('disk')?.count(),
    ephemeral: noted?.first('ephemeral')?.count() || undefined,
    swap: noted?.first('swap')?.count() || undefined,
  });
}

function cellsOf(root: Element, { vcpus, ram }: InlineFlavor, warn: Warn): DomainCell[] {
  const stated = root.all('cpu/numa/cell').map((cell, at) => ({
    id: cell.text('id') ? cell.count('id') : at,
    vcpus: cell.cpuset('cpus'),
    memoryMb: mebibytes(cell.kib('memory')),
  }));
  const hugePages = root.first('memoryBacking/hugepages');
  const pages = hugePages?.all('page') ?? [];
  const usualPageKb = hugePages && pages.length === 0 ? USUAL_HUGE_PAGE_KB : undefined;
  if (usualPageKb) warn(`<hugepages> names no size, so ${usualPageKb} KiB is taken`);
  return (stated.length > 0 ? stated : [{ id: 0, vcpus: upTo(vcpus), memoryMb: ram }]).map((cell) => {
    const binding = root.all('numatune/memnode').find((each) => each.count('cellid') === cell.id);
    const page =
      pages.find((each) => each.cpuset('nodeset').includes(cell.id)) ??
      pages.find((each) => !each.text('nodeset'));
    return {
      ...cell,
      hostNodes: (binding ?? root.first('numatune/memory'))?.cpuset('nodeset') ?? [],
      pageKb: page?.kib('size') ?? usualPageKb,
    };
  });
}

function addressOf(address: Element): string {
  const [domain, bus, slot, func] = Object.entries(PCI_DIGITS).map(([part, digits]) => {
    const value = Number(address.text(part) ?? 0);
    if (!Number.isSafeInteger(value) || value < 0) throw address.fault(`needs a number as its ${part}`);
    return value.toString(16).padStart(digits, '0');
  });
  return `${domain}:${bus}:${slot}.${func}`;
}
