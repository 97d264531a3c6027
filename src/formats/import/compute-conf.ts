// The part of a nova.conf that describes a compute host. ../nova-conf.ts reads the scheduler's part.
import { unlessEmpty } from '../../fleet/host-form.js';
import { Inventory } from '../../model/host.js';
import { Amount, compact } from '../../model/primitives.js';
import { readList, readValue } from '../ini-values.js';
import { Ini, placeOf, showPlace, type Place, type Setting } from '../ini.js';
import { OPTION_NAMES, placesOf, RATIO_FILTERS } from '../options.js';
import { CpuChoice } from './cpu-choice.js';
import type { Importer } from './findings.js';
import type { Warnings } from './warnings.js';

export interface ReservedPages {
  node: number;
  sizeKb: number;
  count: number;
}

/** Only what the file sets, so that a later file can be laid over it. */
export interface ComputeConf {
  pinSet?: CpuChoice;
  dedicatedSet?: CpuChoice;
  sharedSet?: CpuChoice;
  reservedCpus?: number;
  reservedMemoryMb?: number;
  reservedDiskMb?: number;
  reservedPages?: ReservedPages[];
  cpuRatio?: number;
  ramRatio?: number;
  diskRatio?: number;
}

const UNREAD: [because: string, ...places: Place[]][] = [
  [
    "it names no addresses; list the host's devices in the fleet",
    'pci.device_spec',
    'pci.passthrough_whitelist',
    'DEFAULT.pci_passthrough_whitelist',
  ],
  [
    "import the host's inventory from Placement",
    'devices.enabled_mdev_types',
    'devices.enabled_vgpu_types',
    'libvirt.file_backed_memory',
    'libvirt.pmem_namespaces',
  ],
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
  const settingsAt = (place: Place) => {
    homes.set(place.split('.')[1]!, place);
    return ini.all(place);
  };
  const cpus = (place: Place) => {
    const setting = settingsAt(place).at(-1);
    const text = setting && readList(ini, setting).join();
    return text ? new CpuChoice(text, (problem) => ini.fault(setting, problem)) : undefined;
  };
  const number = (name: string, schema: typeof Amount | typeof Inventory.properties.allocation_ratio) => {
    const setting = settingsAt(`DEFAULT.${name}`).at(-1);
    return setting && readValue(ini, setting, schema);
  };
  const ratio = (resource: string) => {
    const [set, initial] = ['', 'initial_'].map((prefix) =>
      number(`${prefix}${resource}_allocation_ratio`, Inventory.properties.allocation_ratio),
    );
    return set || initial || undefined; // Nova wrote "not set" as 0.0 for several releases.
  };
  const pages = settingsAt('DEFAULT.reserved_huge_pages').filter(({ raw }) => raw !== '');
  const conf = compact({
    pinSet: cpus('DEFAULT.vcpu_pin_set'),
    dedicatedSet: cpus('compute.cpu_dedicated_set'),
    sharedSet: cpus('compute.cpu_shared_set'),
    reservedCpus: number('reserved_host_cpus', Amount),
    reservedMemoryMb: number('reserved_host_memory_mb', Amount),
    reservedDiskMb: number('reserved_host_disk_mb', Amount),
    reservedPages: unlessEmpty(pages.map((setting) => reservedPagesOf(ini, setting))),
    cpuRatio: ratio('cpu'),
    ramRatio: ratio('ram'),
    diskRatio: ratio('disk'),
  });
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
    warnings.add(`${ini.source.name}:${setting.line}`, `${showPlace(placeOf(setting))} ${problem}`);
  for (const setting of ini.settings) {
    const home = homes.get(setting.name.toLowerCase().replaceAll('-', '_'));
    if (home && home !== placeOf(setting)) warn(setting, `is ignored, as in Nova; write ${showPlace(home)}`);
    for (const [, name] of setting.raw.matchAll(/\n(\w+)\s*[=:]/g)) {
      if (homes.has(name!)) warn(setting, `takes the indented ${name} below it as part of its own value`);
    }
  }
  for (const [because, ...places] of UNREAD) {
    const settings = ini.all(...places).filter(({ raw }) => !['', '0'].includes(raw));
    for (const setting of settings) warn(setting, `is not imported: ${because}`);
  }
}
