// What a request's flavor asks of a host. The reference is given only valid, inline flavors.
import { cpusIn } from './cpus.js';
import { localDiskGb } from './usage.js';

function under(prefix, specs) {
  return Object.entries(specs)
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, value]) => [key.slice(prefix.length), value]);
}

function cellsOf({ vcpus, ram }, specs, pinned) {
  if (!specs['hw:numa_nodes'] && !specs['hw:mem_page_size'] && pinned.length === 0) return undefined;
  const count = Number(specs['hw:numa_nodes'] ?? 1);
  const each = vcpus / count;
  return Array.from({ length: count }, (_, id) => {
    const own = cpusIn(specs[`hw:numa_cpus.${id}`] ?? `${id * each}-${(id + 1) * each - 1}`);
    return {
      id,
      vcpus: own,
      pinned: own.filter((vcpu) => pinned.includes(vcpu)),
      memoryMb: Number(specs[`hw:numa_mem.${id}`] ?? ram / count),
      emulators: id === 0 && specs['hw:emulator_threads_policy'] === 'isolate' ? 1 : 0,
    };
  });
}

export function guestOf(request) {
  const { flavor } = request;
  const specs = flavor.extra_specs ?? {};
  const isDedicated = specs['hw:cpu_policy'] === 'dedicated';
  const pinned = cpusIn(isDedicated ? `0-${flavor.vcpus - 1}` : specs['hw:cpu_dedicated_mask']);
  const cells = cellsOf(flavor, specs, pinned);
  const amounts = {
    VCPU: flavor.vcpus - pinned.length,
    PCPU: pinned.length + (cells?.[0].emulators ?? 0),
    MEMORY_MB: flavor.ram,
    DISK_GB: localDiskGb(request),
  };
  // A refusal counts the classes that a flavor overrides after the others.
  for (const [name, amount] of under('resources:', specs)) {
    delete amounts[name];
    amounts[name] = Number(amount);
  }
  return {
    resources: Object.fromEntries(Object.entries(amounts).filter(([, amount]) => amount > 0)),
    traits: under('trait:', specs),
    aggregateSpecs: under('aggregate_instance_extra_specs:', specs),
    cells,
    isPinned: pinned.length > 0,
    threads: specs['hw:cpu_thread_policy'] ?? 'prefer',
    pageSize: specs['hw:mem_page_size'],
    /** Every device suits the one alias. */
    deviceCount: Number(specs['pci_passthrough:alias']?.split(':')[1] ?? 0),
    devicePolicy: specs['hw:pci_numa_affinity_policy'] ?? 'legacy',
  };
}
