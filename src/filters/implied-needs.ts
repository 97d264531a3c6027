// The traits and resources that a flavor or image asks for without naming them, as a TPM needs a host with one.
import type { CpuPolicy } from '../numa/cpu-policy.js';
import { HYPERTHREADING, SOCKET_AFFINITY, type PlacementSpecs } from '../numa/placement-specs.js';
import { contradiction, type Setting, type Settings } from '../numa/settings.js';

/** A trait, and the setting that asks for it. */
type Implied = Iterable<[trait: string, cause: Setting]>;

const SOUND_MODELS = ['sb16', 'es1370', 'pcspk', 'ac97', 'ich6', 'ich9', 'usb', 'virtio'];

/** A value as the end of a trait's name: `amd-sev` is AMD_SEV. */
export const symbolOf = (value: string): string => value.replace(/[^a-z0-9]+/gi, '_').toUpperCase();

export function readTraits(settings: Settings, { traits, groups }: PlacementSpecs, cpu: CpuPolicy) {
  const stated = (word: string, settings = traits) =>
    [...settings].flatMap(([trait, { text }]) => (text === word ? [trait] : []));
  const forbiddenTraits = stated('forbidden').sort();
  const allowed = (implied: Implied) =>
    Array.from(implied, ([trait, cause]) => {
      if (forbiddenTraits.includes(trait)) throw contradiction(traits.get(trait)!, cause);
      return trait;
    });
  const admitting = new Set([
    ...stated('required'),
    ...(cpu.threads === 'require' ? [HYPERTHREADING] : []),
    ...allowed(platformTraits(settings)),
  ]);
  const required = new Set([...admitting, ...allowed(prefilterTraits(settings))]);
  for (const group of groups.values())
    for (const trait of stated('required', group.traits)) admitting.add(trait);
  return {
    traits: { required: [...required].sort(), forbidden: forbiddenTraits },
    admittingTraits: [...admitting].sort(),
  };
}

/** Nova treats these as if the flavor had stated them. */
function* platformTraits(settings: Settings): Implied {
  const tpm = settings.agreed('hw:tpm_version');
  if (tpm) {
    yield [`COMPUTE_SECURITY_TPM_${symbolOf(tpm.oneOf(['1.2', '2.0']))}`, tpm];
    const model = settings.agreed('hw:tpm_model');
    const isCrb = model?.oneOf(['tpm-tis', 'tpm-crb']) === 'tpm-crb';
    if (isCrb && tpm.text !== '2.0') throw contradiction(model!, tpm);
    yield [`COMPUTE_SECURITY_TPM_${isCrb ? 'CRB' : 'TIS'}`, model ?? tpm];
  }
  const secureBoot = settings.agreed('os:secure_boot');
  if (secureBoot?.oneOf(['required', 'optional', 'disabled']) === 'required') {
    yield ['COMPUTE_SECURITY_UEFI_SECURE_BOOT', secureBoot];
  }
  const stateless = settings.ofImage('hw_firmware_stateless');
  if (settings.ofImage('hw_firmware_type')?.text === 'uefi' && stateless?.isTrue()) {
    yield ['COMPUTE_SECURITY_STATELESS_FIRMWARE', stateless];
  }
  const encryption = settings.switchedOn('hw:mem_encryption');
  if (encryption) {
    const model = settings.agreed('hw:mem_encryption_model');
    const name = model?.oneOf(['amd-sev', 'amd-sev-es', 'amd-sev-snp']) ?? 'amd-sev';
    yield [`HW_CPU_X86_${symbolOf(name)}`, model ?? encryption];
  }
  const addresses = settings.agreed('hw:maxphysaddr_mode');
  if (addresses) {
    const isEmulated = addresses.oneOf(['passthrough', 'emulate']) === 'emulate';
    yield [`COMPUTE_ADDRESS_SPACE_${isEmulated ? 'EMULATED' : 'PASSTHROUGH'}`, addresses];
  }
  const devicePolicy = settings.agreed('hw:pci_numa_affinity_policy');
  if (devicePolicy?.text === 'socket') yield [SOCKET_AFFINITY, devicePolicy];
}

/** Nova adds these in its request filters, where isolated aggregates do not see them. */
function* prefilterTraits(settings: Settings): Implied {
  const accelerator = settings.ofFlavor('accel:device_profile');
  if (accelerator) yield ['COMPUTE_ACCELERATORS', accelerator];
  const packedRing = settings.switchedOn('hw:virtio_packed_ring');
  if (packedRing) yield ['COMPUTE_NET_VIRTIO_PACKED', packedRing];
  const sound = settings.agreed('hw:sound_model');
  if (sound?.oneOf(SOUND_MODELS) === 'virtio') yield ['COMPUTE_SOUND_MODEL_VIRTIO', sound];
  const tpm = settings.agreed('hw:tpm_version');
  if (tpm) {
    const secrets = settings.ofFlavor('hw:tpm_secret_security');
    const keeper = secrets?.oneOf(['user', 'host', 'deployment']) ?? 'user';
    yield [`COMPUTE_SECURITY_TPM_SECRET_SECURITY_${symbolOf(keeper)}`, secrets ?? tpm];
  }
  const encryption = settings.switchedOn('hw:ephemeral_encryption');
  if (encryption) {
    yield ['COMPUTE_EPHEMERAL_ENCRYPTION', encryption];
    const format = settings.agreed('hw:ephemeral_encryption_format');
    if (format)
      yield [`COMPUTE_EPHEMERAL_ENCRYPTION_${symbolOf(format.oneOf(['plain', 'luks', 'luksv2']))}`, format];
  }
}

export function impliedResources(settings: Settings): Record<string, number> {
  const resources: Record<string, number> = {};
  if (settings.switchedOn('hw:mem_encryption')) resources.MEM_ENCRYPTION_CONTEXT = 1;
  const labels = settings.ofFlavor('hw:pmem')?.text.split(',') ?? [];
  for (const label of labels.map((each) => each.trim()).filter(Boolean)) {
    const name = `CUSTOM_PMEM_NAMESPACE_${symbolOf(label)}`;
    resources[name] = (resources[name] ?? 0) + 1;
  }
  return resources;
}
