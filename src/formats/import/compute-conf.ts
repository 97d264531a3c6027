// The part of a nova.conf that describes a compute host. ../nova-conf.ts reads the scheduler's part.
import { Type } from '@sinclair/typebox';
import { unlessEmpty } from '../../fleet/host-form.js';
import { Inventory } from '../../model/host.js';
import { Amount } from '../../model/primitives.js';
import { misspellings, swallowed } from '../ini-slips.js';
import { readList, readValue } from '../ini-values.js';
import { Ini, placeOf, showPlace, type Place, type Setting } from '../ini.js';
import { OPTION_NAMES, placesOf, RATIO_FILTERS } from '../options.js';
import type { ComputeConf, ReservedPages } from './compute-options.js';
import { CpuChoice } from './cpu-choice.js';
import { readDeviceSpecs } from './device-spec.js';
import type { Importer } from './findings.js';
import type { Warnings } from './warnings.js';

const UNREAD: [because: string, ...places: Place[]][] = [
  [
    "import the host's inventory from Placement",
    'devices.enabled_mdev_types',
    'devices.enabled_vgpu_types',
    'libvirt.file_backed_memory',
    'libvirt.pmem_namespaces',
  ],
];

const DEVICE_SPEC_PLACES: Place[] = [
  'pci.device_spec',
  'pci.passthrough_whitelist',
  'DEFAULT.pci_passthrough_whitelist',
];

const SCHEDULER_PLACES = OPTION_NAMES.filter((name) => !(name in RATIO_FILTERS)).flatMap(placesOf);

export const importComputeConf: Importer = (source, warnings) => {
  if (!/^[ \t]*(\[[\w.:-]+\][ \t]*([#;].*)?$|(vcpu_pin|cpu_\w+)_set[ \t]*=)/m.test(source.text))
    return undefined;
  // Guides print excerpts, and mark what they leave out.
  const excerpt = source.text.replace(/^(\.\.\.|…)$/gm, '');
  if (excerpt !== source.text)
    warnings.add(source.name, 'it is an excerpt; what "..." hides has its default');
  const ini = new Ini({ ...source, text: excerpt });
  const homes = new Map<string, Place>();
  const conf: ComputeConf = {};
  const read = <K extends keyof ComputeConf>(
    key: K,
    place: Place,
    valueOf: (last: Setting) => ComputeConf[K],
  ) => {
    homes.set(place.split('.')[1]!, place);
    const setting = ini.last(place);
    if (setting) conf[key] = valueOf(setting);
  };
  const cpus = (setting: Setting) => {
    const text = readList(ini, setting).join();
    return text ? new CpuChoice(text, (problem) => ini.fault(setting, problem)) : undefined;
  };
  const amount = (setting: Setting) => readValue(ini, setting, Amount);
  const flag = (setting: Setting) => readValue(ini, setting, Type.Boolean());
  const word = (setting: Setting) => readValue(ini, setting, Type.String());
  const devices = () => ini.all(...DEVICE_SPEC_PLACES).flatMap((each) => readDeviceSpecs(ini, each));
  // Nova wrote "not set" as 0.0 for several releases.
  const ratio = (setting: Setting) =>
    readValue(ini, setting, Inventory.properties.allocation_ratio) || undefined;
  const pages = (setting: Setting) =>
    unlessEmpty(ini.all(placeOf(setting)).flatMap((each) => (each.raw ? reservedPagesOf(ini, each) : [])));
  read('pinSet', 'DEFAULT.vcpu_pin_set', cpus);
  read('dedicatedSet', 'compute.cpu_dedicated_set', cpus);
  read('sharedSet', 'compute.cpu_shared_set', cpus);
  read('managesPower', 'libvirt.cpu_power_management', flag);
  read('reservedCpus', 'DEFAULT.reserved_host_cpus', amount);
  read('reservedMemoryMb', 'DEFAULT.reserved_host_memory_mb', amount);
  read('reservedDiskMb', 'DEFAULT.reserved_host_disk_mb', amount);
  read('reservedPages', 'DEFAULT.reserved_huge_pages', pages);
  read('cpuRatio', 'DEFAULT.cpu_allocation_ratio', ratio);
  read('ramRatio', 'DEFAULT.ram_allocation_ratio', ratio);
  read('diskRatio', 'DEFAULT.disk_allocation_ratio', ratio);
  read('initialCpuRatio', 'DEFAULT.initial_cpu_allocation_ratio', ratio);
  read('initialRamRatio', 'DEFAULT.initial_ram_allocation_ratio', ratio);
  read('initialDiskRatio', 'DEFAULT.initial_disk_allocation_ratio', ratio);
  read('computeDriver', 'DEFAULT.compute_driver', word);
  read('virtType', 'libvirt.virt_type', word);
  read('cpuMode', 'libvirt.cpu_mode', word);
  read('imagesType', 'libvirt.images_type', word);
  read('forcesRawImages', 'DEFAULT.force_raw_images', flag);
  read('hasTpm', 'libvirt.swtpm_enabled', flag);
  read('tpmSecrets', 'libvirt.supported_tpm_secret_security', (setting) => readList(ini, setting));
  for (const place of DEVICE_SPEC_PLACES) read('deviceSpecs', place, devices);
  warnOfUnread(ini, homes, warnings);
  return { format: 'nova.conf', conf, hasSchedulerOptions: ini.last(...SCHEDULER_PLACES) !== undefined };
};

function reservedPagesOf(ini: Ini, setting: Setting): ReservedPages {
  const pairs = readList(ini, setting).map((item) => item.toLowerCase().split(':'));
  const valueOf = (key: string) => pairs.find(([name]) => name!.trim() === key)?.[1]?.trim() ?? '';
  const [, size, prefix = 'k'] = /^(\d{1,9})(?: ?([kmg])i?b)?$/.exec(valueOf('size')) ?? [];
  const [node, count] = [valueOf('node'), valueOf('count')];
  if (pairs.length !== 3 || !size || ![node, count].every((text) => /^\d{1,12}$/.test(text))) {
    throw ini.fault(setting, 'write it as node:0,size:2048,count:64 or node:1,size:1GB,count:1');
  }
  return { node: Number(node), sizeKb: Number(size) * 1024 ** 'kmg'.indexOf(prefix), count: Number(count) };
}

/** `homes` has the one place from which Nova reads each option. */
function warnOfUnread(ini: Ini, homes: ReadonlyMap<string, Place>, warnings: Warnings): void {
  const warn = (setting: Setting, problem: string) =>
    warnings.add(`${setting.source.name}:${setting.line}`, `${showPlace(placeOf(setting))} ${problem}`);
  for (const setting of ini.settings) {
    const isRead = homes.get(setting.name) === placeOf(setting);
    const problems = [...(isRead ? [] : misspellings(setting, homes)), ...swallowed(setting, homes)];
    for (const problem of problems) warn(setting, problem);
  }
  for (const [because, ...places] of UNREAD) {
    const settings = ini.all(...places).filter(({ raw }) => !['', '0'].includes(raw));
    for (const setting of settings) warn(setting, `is not imported: ${because}`);
  }
}
