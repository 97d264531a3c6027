import { distance } from 'fastest-levenshtein';
import type { Blueprint } from '../../filters/demand.js';
import { quote } from '../../model/errors.js';
import type { InlineImage } from '../../model/fleet.js';
import type { Policy } from '../../model/policy.js';
import { textMap } from '../../model/primitives.js';
import { readCpuPolicy } from '../../numa/cpu-policy.js';
import { readDeviceNeeds } from '../../numa/devices.js';
import { readTopologyRules } from '../../numa/guest-topology.js';
import { HYPERTHREADING, readPlacementSpecs } from '../../numa/placement-specs.js';
import { contradiction, Settings, type Setting } from '../../numa/settings.js';

/** Image properties that once had other names. */
const RENAMED = {
  architecture: 'hw_architecture',
  hypervisor_type: 'img_hv_type',
  hypervisor_version_requires: 'img_hv_requested_version',
  vm_mode: 'hw_vm_mode',
  vmware_ostype: 'os_distro',
};

export function readBlueprint(
  specs: Record<string, string>,
  image: InlineImage | undefined,
  policy: Policy,
): Blueprint {
  const properties = textMap(image?.properties);
  for (const [old, current] of Object.entries(RENAMED)) {
    if (properties[old] !== undefined) properties[current] ??= properties[old];
  }
  const settings = new Settings(Object.freeze(specs), properties);
  const placement = readPlacementSpecs(settings);
  const cpu = readCpuPolicy(settings, placement);

  const stated = (word: string) =>
    [...placement.traits].flatMap(([trait, { text }]) => (text === word ? [trait] : []));
  const forbiddenTraits = stated('forbidden').sort();
  const required = new Set([...stated('required'), ...(cpu.threads === 'require' ? [HYPERTHREADING] : [])]);
  for (const [trait, setting] of impliedTraits(settings)) {
    if (forbiddenTraits.includes(trait)) throw contradiction(placement.traits.get(trait)!, setting);
    required.add(trait);
  }
  return {
    settings,
    image,
    placement,
    cpu,
    topology: readTopologyRules(settings, cpu),
    devices: readDeviceNeeds(settings, policy.pci_aliases),
    requiredTraits: [...required].sort(),
    forbiddenTraits,
    extraResources: impliedResources(settings),
    warnings: warningsAbout(specs),
  };
}

/** Features that only some hosts have, each with the setting that asks for it. */
function* impliedTraits(settings: Settings): Iterable<[string, Setting]> {
  const tpm = settings.agreed('hw:tpm_version');
  if (tpm) yield [`COMPUTE_SECURITY_TPM_${tpm.oneOf(['1.2', '2.0']).replace('.', '_')}`, tpm];
  const secureBoot = settings.agreed('os:secure_boot');
  if (secureBoot?.oneOf(['required', 'optional', 'disabled']) === 'required') {
    yield ['COMPUTE_SECURITY_UEFI_SECURE_BOOT', secureBoot];
  }
  const accelerator = settings.ofFlavor('accel:device_profile');
  if (accelerator) yield ['COMPUTE_ACCELERATORS', accelerator];
  const encryption = settings.agreed('hw:ephemeral_encryption');
  if (!encryption?.isTrue()) return;
  yield ['COMPUTE_EPHEMERAL_ENCRYPTION', encryption];
  const format = settings.agreed('hw:ephemeral_encryption_format');
  if (format)
    yield [`COMPUTE_EPHEMERAL_ENCRYPTION_${format.oneOf(['plain', 'luks', 'luksv2']).toUpperCase()}`, format];
}

function impliedResources(settings: Settings): Record<string, number> {
  const resources: Record<string, number> = {};
  if (settings.agreed('hw:mem_encryption')?.isTrue()) resources.MEM_ENCRYPTION_CONTEXT = 1;
  for (const label of settings.ofFlavor('hw:pmem')?.text.split(',') ?? []) {
    const name = `CUSTOM_PMEM_NAMESPACE_${label
      .trim()
      .replace(/[^a-z0-9]+/gi, '_')
      .toUpperCase()}`;
    resources[name] = (resources[name] ?? 0) + 1;
  }
  return resources;
}

/** A flavor may carry any key, so a slip in one of these would otherwise drop a constraint unseen. */
const OFTEN_TYPED = [
  'hw:cpu_policy',
  'hw:cpu_thread_policy',
  'hw:cpu_dedicated_mask',
  'hw:emulator_threads_policy',
  'hw:mem_page_size',
  'hw:numa_nodes',
  'hw:pci_numa_affinity_policy',
  'pci_passthrough:alias',
];
const LIKELY_SLIP = 2;

function warningsAbout(specs: Record<string, string>): string[] {
  const warnings = Object.keys(specs).flatMap((key) => {
    const meant = OFTEN_TYPED.find((known) => distance(key.toLowerCase(), known) <= LIKELY_SLIP);
    return meant && meant !== key
      ? [`the extra spec ${quote(key)} is not read; did you mean ${quote(meant)}?`]
      : [];
  });
  if (specs.group_policy === 'isolate')
    warnings.push('group_policy=isolate is not checked: a host is one provider');
  return warnings;
}
