// `virsh dumpxml`: what a guest really holds.
import { unlessEmpty } from '../../fleet/host-form.js';
import type { InlineImage } from '../../model/fleet.js';
import { LIMITS } from '../../model/limits.js';
import { compact } from '../../model/values.js';
import type { DomainCell, Recognised } from './findings.js';
import { pciAddressOf } from './pci.js';
import { rising, upTo } from './values.js';
import type { Warn } from './warnings.js';
import type { Element } from './xml.js';

const USUAL_HUGE_PAGE_KB = 2048;
/** Other memory devices are backed by a file or by an enclave, though <memory> counts them too. */
const RAM_DEVICES = ['dimm', 'virtio-mem'];

/** Gives billet's numbers for some of libvirt's vCPUs, leaving out those that are not plugged in. */
type Renumber = (vcpus: number[]) => number[];

export function importDomain(root: Element, warn: Warn): Recognised {
  const id = root.first('uuid')?.text() ?? root.first('name')?.text();
  if (id === undefined) throw root.fault('has neither <uuid> nor <name>');
  const numbers = new Map(pluggedVcpus(root, warn).map((vcpu, at) => [vcpu, at]));
  const renumber: Renumber = (vcpus) => vcpus.flatMap((vcpu) => numbers.get(vcpu) ?? []);
  const cells = cellsOf(root, numbers.size, renumber, warn);
  const nova = root.first('metadata/instance');
  const noted = nova?.first('flavor');
  const devices = (tag: string, type: string) =>
    root.all(`devices/${tag}`).filter((device) => device.text('type') === type);
  if (devices('hostdev', 'mdev').length > 0) {
    warn('a mediated device is not recorded, unless the flavor asks for its resource class');
  }
  const cpuset = root.required('vcpu').cpuset('cpuset');
  const helpers = [...root.all('cputune/emulatorpin'), ...root.all('cputune/iothreadpin')];
  const realtime = root
    .all('cputune/vcpusched')
    .filter((each) => /^(fifo|rr)$/.test(each.text('scheduler') ?? ''));
  const domain = {
    id,
    flavor: compact({
      name: noted?.text('name'),
      vcpus: numbers.size,
      ram: cells.reduce((sum, { memoryMb }) => sum + memoryMb, 0),
      disk: noted?.first('disk')?.count(),
      ephemeral: noted?.first('ephemeral')?.count() || undefined,
      swap: noted?.first('swap')?.count() || undefined,
      extra_specs: noted?.first('extraSpecs') && namedValues(noted.all('extraSpecs/extraSpec')),
    }),
    image: imageOf(nova?.first('image')),
    project: nova?.first('owner/project')?.text('uuid'),
    // Nova notes the root image, and a guest on a volume has none.
    bootsFromVolume: noted && !nova!.first('root')?.text('uuid'),
    cpuset,
    affinity: new Map(
      root
        .all('cputune/vcpupin')
        .flatMap((pin) => renumber([pin.count('vcpu')]).map((vcpu) => [vcpu, pin.cpuset('cpuset')] as const)),
    ),
    emulatorCpus: rising(helpers.flatMap((pin) => pin.cpuset('cpuset'))),
    realtimeVcpus: renumber(rising(realtime.flatMap((each) => each.cpuset('vcpus')))),
    cells,
    devices: [...devices('hostdev', 'pci'), ...devices('interface', 'hostdev')].map((device) =>
      pciAddressOf(device.required('source/address')),
    ),
  };
  return { format: 'virsh dumpxml', domain };
}

const namedValues = (elements: Element[]) =>
  Object.fromEntries(elements.map((each) => [each.text('name') ?? '', each.text() ?? '']));

function imageOf(noted: Element | undefined): InlineImage | undefined {
  const { traits_required = '', ...properties } = namedValues(noted?.all('properties/property') ?? []);
  // Nova has gathered the image's `trait:` properties into a list.
  for (const trait of traits_required.match(/[A-Z][A-Z\d_]+/g) ?? [])
    properties[`trait:${trait}`] = 'required';
  return unlessEmpty(
    compact({ disk_format: noted?.first('diskFormat')?.text(), properties: unlessEmpty(properties) }),
  );
}

/** <vcpu> holds the most that the guest may ever have. */
function pluggedVcpus(root: Element, warn: Warn): number[] {
  const vcpu = root.required('vcpu');
  const [most, current] = [vcpu.count(), vcpu.count(vcpu.text('current') && 'current')];
  if (most > LIMITS.cpus_per_host) throw vcpu.fault(`may be at most ${LIMITS.cpus_per_host}`);
  if (current < 1 || current > most) throw vcpu.fault(`must have from 1 to ${most} current vCPUs`);
  const enabled = root.all('vcpus/vcpu').filter((each) => each.text('enabled') === 'yes');
  const plugged = enabled.length > 0 ? rising(enabled.map((each) => each.count('id'))) : upTo(current);
  if (plugged.length < most) warn('vCPUs that are not plugged in are not counted, and nor are their pins');
  return plugged;
}

/** In order of their ids, without those that hold nothing, and with each vCPU in one. */
function cellsOf(root: Element, vcpus: number, renumber: Renumber, warn: Warn): DomainCell[] {
  const memoryDevices = root.all('devices/memory').map((device) => ({
    isRam: RAM_DEVICES.includes(device.text('model') ?? ''),
    cell: device.first('target/node')?.count() ?? 0,
    kib: device.required('target/size').kib(),
  }));
  const sizeOf = (devices: typeof memoryDevices) => devices.reduce((sum, { kib }) => sum + kib, 0);
  const stated = root
    .all('cpu/numa/cell')
    .map((cell, at) => {
      const id = cell.text('id') ? cell.count('id') : at;
      const plugged = sizeOf(memoryDevices.filter((device) => device.isRam && device.cell === id));
      return { id, vcpus: renumber(cell.cpuset('cpus')), kib: cell.kib('memory') + plugged };
    })
    .sort((a, b) => a.id - b.id);
  if (stated.length === 0) {
    const kib = root.required('memory').kib() - sizeOf(memoryDevices.filter(({ isRam }) => !isRam));
    stated.push({ id: 0, vcpus: [], kib });
  }
  const listed = new Set(stated.flatMap((cell) => cell.vcpus));
  stated[0]!.vcpus = rising([...stated[0]!.vcpus, ...upTo(vcpus).filter((vcpu) => !listed.has(vcpu))]);

  const hugePages = root.first('memoryBacking/hugepages');
  const pages = hugePages?.all('page') ?? [];
  const usualPageKb = hugePages && pages.length === 0 ? USUAL_HUGE_PAGE_KB : undefined;
  if (usualPageKb) warn(`<hugepages> names no size, so ${usualPageKb} KiB is taken`);
  return stated
    .filter((cell) => cell.vcpus.length > 0 || cell.kib > 0)
    .map(({ id, vcpus, kib }) => {
      const binding = root.all('numatune/memnode').find((each) => each.count('cellid') === id);
      const page =
        pages.find((each) => each.cpuset('nodeset').includes(id)) ??
        pages.find((each) => !each.text('nodeset'));
      return {
        vcpus,
        memoryMb: Math.ceil(kib / 1024),
        hostNodes: (binding ?? root.first('numatune/memory'))?.cpuset('nodeset') ?? [],
        pageKb: page?.kib('size') ?? usualPageKb,
      };
    });
}
