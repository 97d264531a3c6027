import { own } from '../model/values.js';
import type { ClassFilter } from './filter.js';
import { symbolOf } from './implied-needs.js';
import { traits } from './traits.js';

/** The image properties that `image_metadata_prefilter` turns into traits, by the traits' prefixes. */
const DEVICE_TRAITS = {
  hw_cdrom_bus: 'COMPUTE_STORAGE_BUS',
  hw_disk_bus: 'COMPUTE_STORAGE_BUS',
  hw_video_model: 'COMPUTE_GRAPHICS_MODEL',
  hw_vif_model: 'COMPUTE_NET_VIF_MODEL',
  hw_viommu_model: 'COMPUTE_VIOMMU_MODEL',
  hw_architecture: 'HW_ARCH',
  hw_emulation_architecture: 'COMPUTE_ARCH',
};

/** No host can report a trait that os-traits does not define, so Nova skips a step that would need one. */
const UNDEFINED_TRAITS = [
  /^COMPUTE_IMAGE_TYPE_(?!(AKI|AMI|ARI|ISO|PLOOP|QCOW2|RAW|VDI|VHD|VHDX|VMDK)$)/,
  /^COMPUTE_ARCH_(?!(AARCH64|MIPSEL|PPC64LE|RISCV64|S390X|X86_64)$)/,
  /^HW_ARCH_ARMV7L$/,
];

const traitFor = (prefix: string, value: string) => `${prefix}_${symbolOf(value)}`;

function ifDefined(required: string[]): string[] | undefined {
  const isUndefined = (trait: string) => UNDEFINED_TRAITS.some((pattern) => pattern.test(trait));
  return required.length === 0 || required.some(isUndefined) ? undefined : required;
}

const requiring = {
  of: 'class',
  reads: 'description',
  onRebuild: true,
  compile: (required, hosts) => traits.compile({ required, forbidden: [], isolates: false }, hosts),
} satisfies Partial<ClassFilter<string[]>>;

export const imageType: ClassFilter<string[]> = {
  ...requiring,
  name: 'image_type',
  needs: ['bootFromVolume'],
  preFilter({ parsed: { image, settings }, bootFromVolume }) {
    const format = image?.disk_format ?? own(settings.properties, 'disk_format');
    return format && !bootFromVolume ? ifDefined([traitFor('COMPUTE_IMAGE_TYPE', format)]) : undefined;
  },
};

export const imageMetadata: ClassFilter<string[]> = {
  ...requiring,
  name: 'image_metadata',
  preFilter({ parsed: { settings } }) {
    const required = Object.entries(DEVICE_TRAITS).flatMap(([key, prefix]) => {
      const value = own(settings.properties, key);
      return value ? [traitFor(prefix, value)] : [];
    });
    return ifDefined(required);
  },
};
