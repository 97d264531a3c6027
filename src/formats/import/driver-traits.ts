// The traits that Nova's libvirt driver reports to Placement, as far as they follow from the files. Those
// that depend on the versions of libvirt and QEMU, or on firmware, are left to Placement's own list.
import type { Host } from '../../model/host.js';
import type { ComputeConf } from './compute-options.js';

const prefixed = (prefix: string, names: string) => names.split(' ').map((name) => prefix + name);

const ALWAYS = [
  'OWNER_NOVA',
  ...prefixed(
    'COMPUTE_',
    'NODE ACCELERATORS DEVICE_TAGGING RESCUE_BFV SOCKET_PCI_NUMA_AFFINITY TRUSTED_CERTS',
  ),
  ...prefixed('COMPUTE_', 'ADDRESS_SPACE_EMULATED ADDRESS_SPACE_PASSTHROUGH REMOTE_MANAGED_PORTS'),
  ...prefixed('COMPUTE_VOLUME_', 'ATTACH_WITH_TAG EXTEND MULTI_ATTACH'),
  ...prefixed('COMPUTE_NET_', 'ATTACH_INTERFACE ATTACH_INTERFACE_WITH_TAG VIRTIO_PACKED'),
  ...prefixed('COMPUTE_NET_VIF_MODEL_', 'E1000 E1000E NE2K_PCI PCNET RTL8139 SPAPR_VLAN VIRTIO VMXNET3'),
  ...prefixed('COMPUTE_IMAGE_TYPE_', 'AKI AMI ARI ISO RAW'),
  ...prefixed('COMPUTE_STORAGE_BUS_', 'SCSI VIRTIO'),
  ...prefixed('COMPUTE_GRAPHICS_MODEL_', 'NONE VIRTIO'),
  ...prefixed('COMPUTE_SOUND_MODEL_', 'AC97 ES1370 ICH6 ICH9 PCSPK SB16 USB'),
  ...prefixed('COMPUTE_VIOMMU_MODEL_', 'AUTO VIRTIO'),
];

/** By the architectures of the guests that a host can run. */
const BY_GUEST_ARCH = new Map([
  [
    'x86_64',
    [
      'COMPUTE_VIOMMU_MODEL_INTEL',
      ...prefixed('COMPUTE_STORAGE_BUS_', 'FDC IDE SATA USB'),
      ...prefixed('COMPUTE_GRAPHICS_MODEL_', 'BOCHS CIRRUS VGA'),
    ],
  ],
  ['aarch64', ['COMPUTE_VIOMMU_MODEL_SMMUV3', 'COMPUTE_STORAGE_BUS_USB']],
]);
const ARCHES_WITH_TRAITS = ['aarch64', 'mipsel', 'ppc64le', 'riscv64', 's390x', 'x86_64'];
const HOST_ARCH = /^(x86_64|i686|aarch64|ppc(64(le)?)?|s390x?|mips(64)?(el)?|sparc(64)?)$/;

const WITH_TPM = prefixed('COMPUTE_SECURITY_TPM_', '1_2 2_0 CRB TIS');
const TPM_SECRETS = ['user', 'host', 'deployment'];

/** By the feature's name in capitals, without the marks that lscpu and libvirt spell differently. */
const X86_FEATURES = new Map([
  ...[
    ...prefixed(
      '',
      '3DNOW ABM AVX AVX2 BMI2 F16C FMA4 MMX MPX SSE SSE2 SSE3 SSE41 SSE42 SSE4A SSSE3 TBM XOP',
    ),
    ...prefixed('AMX', 'BF16 INT8 TILE'),
    ...prefixed('AVX512', 'BITALG BW CD DQ ER F IFMA PF VBMI VBMI2 VL VNNI VPOPCNTDQ'),
  ].map((name) => [name, name] as const),
  ...['GFNI', 'VAES', 'VPCLMULQDQ'].map((name) => [name, `AVX512${name}`] as const),
  ...Object.entries({ AES: 'AESNI', BMI1: 'BMI', FMA: 'FMA3', SHANI: 'SHA' }),
  ...Object.entries({ PCLMULDQ: 'CLMUL', PCLMULQDQ: 'CLMUL', SVM: 'SVM AMD_SVM', VMX: 'VMX INTEL_VMX' }),
]);

export function driverTraits(
  { cpu_info = {}, supported_instances = [] }: Pick<Host, 'cpu_info' | 'supported_instances'>,
  conf: ComputeConf,
): string[] {
  const arch = String(cpu_info.arch);
  const guestArches = supported_instances
    .map(([each]) => each)
    .filter((each) => ARCHES_WITH_TRAITS.includes(each));
  const needsRawImages = ['rbd', 'lvm'].includes(conf.imagesType ?? '') && conf.forcesRawImages === false;
  // With any other mode, guests see a named model's features, which no file lists.
  const showsHostCpu = (conf.cpuMode ?? 'host-model').startsWith('host-') && /86/.test(arch);
  const features = showsHostCpu && Array.isArray(cpu_info.features) ? cpu_info.features : [];
  const secrets = TPM_SECRETS.filter((each) => conf.tpmSecrets?.includes(each) ?? true);
  return [
    ...ALWAYS,
    ...(needsRawImages ? [] : ['COMPUTE_IMAGE_TYPE_QCOW2']),
    ...(conf.virtType === 'qemu' ? ['COMPUTE_NET_VIF_MODEL_LAN9118'] : []),
    ...(conf.hasTpm
      ? [...WITH_TPM, ...secrets.map((each) => `COMPUTE_SECURITY_TPM_SECRET_SECURITY_${each}`)]
      : []),
    ...(HOST_ARCH.test(arch) ? [`HW_ARCH_${arch}`] : []),
    ...guestArches.flatMap((each) => [`COMPUTE_ARCH_${each}`, ...(BY_GUEST_ARCH.get(each) ?? [])]),
    ...features.flatMap((feature) => {
      const names = X86_FEATURES.get(String(feature).toUpperCase().replace(/[-_.]/g, ''));
      return names ? prefixed('HW_CPU_X86_', names) : [];
    }),
  ]
    .map((trait) => trait.toUpperCase())
    .sort();
}
