// Images outlive releases, so they still carry properties and values under names that Nova has retired.
import { textMap, type Scalars } from '../model/primitives.js';
import { own } from '../model/values.js';

const OLD_KEYS = {
  architecture: 'hw_architecture',
  hypervisor_type: 'img_hv_type',
  hypervisor_version_requires: 'img_hv_requested_version',
  vm_mode: 'hw_vm_mode',
  vmware_ostype: 'os_distro',
};

const OLD_ARCHITECTURES = {
  i386: 'i686',
  i486: 'i686',
  i586: 'i686',
  x86_32: 'i686',
  x86_32p: 'i686',
  amd64: 'x86_64',
};

/** The properties whose values go in any letter case, each with its old values. */
const OLD_VALUES = {
  hw_architecture: OLD_ARCHITECTURES,
  hw_emulation_architecture: OLD_ARCHITECTURES,
  img_hv_type: { xapi: 'xen' },
  hw_vm_mode: { pv: 'xen', hv: 'hvm', baremetal: 'hvm' },
  hw_vif_model: {
    virtuale1000: 'e1000',
    virtuale1000e: 'e1000e',
    virtualpcnet32: 'pcnet',
    virtualsriovethernetcard: 'sriov',
    virtualvmxnet: 'vmxnet',
    virtualvmxnet3: 'vmxnet3',
  },
};

export function currentValue(key: keyof typeof OLD_VALUES, value: string): string {
  return own<string>(OLD_VALUES[key], value.toLowerCase()) ?? value.toLowerCase();
}

/** An image's properties as text, by today's names. Where it has both names, today's wins. */
export function currentProperties(given: Scalars | undefined): Record<string, string> {
  const properties = textMap(given);
  for (const [old, current] of Object.entries(OLD_KEYS)) {
    if (properties[old] !== undefined) properties[current] ??= properties[old];
  }
  const adapter = properties.vmware_adaptertype;
  if (adapter) properties.hw_disk_bus ??= adapter === 'ide' ? 'ide' : 'scsi';
  for (const key of Object.keys(OLD_VALUES) as (keyof typeof OLD_VALUES)[]) {
    if (properties[key] !== undefined) properties[key] = currentValue(key, properties[key]);
  }
  return properties;
}
