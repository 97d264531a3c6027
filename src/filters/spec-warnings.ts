// A flavor may carry any key, so one that is mistyped, or newer than billet, would drop a constraint unseen.
import { quote } from '../model/errors.js';
import { didYouMean, slipFor } from '../model/suggest.js';

/** Nova's `hw:` extra specs. Many only shape the guest, and have no bearing on where it goes. */
const HARDWARE = `
  boot_menu cpu_cores cpu_dedicated_mask cpu_max_cores cpu_max_sockets cpu_max_threads cpu_policy cpu_realtime
  cpu_realtime_mask cpu_sockets cpu_thread_policy cpu_threads emulator_threads_policy ephemeral_encryption
  ephemeral_encryption_format hide_hypervisor_id locked_memory maxphysaddr_bits maxphysaddr_mode mem_encryption
  mem_encryption_model mem_page_size numa_cpus.0 numa_mem.0 numa_nodes pci_numa_affinity_policy pmem pmu
  redirected_usb_ports serial_port_count sound_model tpm_model tpm_secret_security tpm_version usb_model
  vif_multiqueue_enabled viommu_model virtio_packed_ring watchdog_action`;

const KNOWN = [
  ...HARDWARE.match(/\S+/g)!.map((name) => `hw:${name}`),
  'accel:device_profile',
  'billet:any_trait',
  'billet:same_subtree',
  'os:secure_boot',
  'pci_passthrough:alias',
];

export function specWarnings(specs: Readonly<Record<string, string>>): string[] {
  return Object.keys(specs).flatMap((key) => {
    if (KNOWN.includes(key.replace(/\.\d+$/, '.0')) || key.startsWith('billet:any_trait')) return [];
    const subject = `the extra spec ${quote(key)}`;
    const meant = slipFor(key, KNOWN);
    if (meant) return [`${subject} is not read; did you mean ${quote(meant)}?`];
    if (!/^\s*hw:/i.test(key)) return [];
    return [`${subject} is not known, so no host is checked for it${didYouMean(key, KNOWN)}`];
  });
}
