// Random hosts. They are small, so that a few hundred guests fill many of them.
import { cpusIn } from '../support/reference/cpus.js';
import { sum } from '../support/reference/usage.js';

/** With this much disk, each GiB moves a weight by a tenth of a tie. */
const VAST_DISK_GB = 1e10;

function randomNodes(dice) {
  const [count, threads, cores] = [dice.pick([1, 2, 2, 3, 4]), dice.pick([1, 2, 2, 3]), dice.between(3, 5)];
  return Array.from({ length: count }, (_, at) => {
    const threadsOf = (core) => Array.from({ length: threads }, (_, t) => at * cores + core + t * 30).join();
    const siblings = Array.from({ length: cores }, (_, core) => threadsOf(core));
    const sharedCores = dice.between(1, 2);
    const pools = [
      { size_kb: 2048, total: dice.pick([512, 1536]), reserved: dice.pick([0, 256]) },
      { size_kb: 1_048_576, total: 2 },
    ];
    return {
      id: at * 2,
      memory_mb: dice.pick([8192, 12_288]),
      shared_cpus: siblings.slice(0, sharedCores).join(),
      dedicated_cpus: siblings.slice(sharedCores).join(),
      ...(threads > 1 && { siblings }),
      pages: dice.share(pools, 0.6),
    };
  });
}

function randomDevices(dice, nodes) {
  return Array.from({ length: dice.between(1, 4) }, (_, at) => ({
    address: `0000:${at}0:00.0`,
    vendor_id: '10de',
    ...dice.maybe(nodes ? 0.8 : 0, () => ({ numa_node: dice.pick(nodes).id })),
  }));
}

/** The hardware that many hosts share. */
export function randomModel(world) {
  const { dice } = world;
  const { numa } = world.with('numa', 0.85, () => ({ numa: randomNodes(dice) }));
  const cpus = (field) => sum(numa, (node) => cpusIn(node[field]).length);
  const inventory = {
    VCPU: {
      total: numa ? cpus('shared_cpus') : dice.pick([4, 8, 16]),
      allocation_ratio: dice.pick([1, 1.5, 4]),
    },
    ...(numa && { PCPU: { total: cpus('dedicated_cpus'), reserved: dice.pick([0, 0, 1]) } }),
    MEMORY_MB: {
      total: numa ? sum(numa, (node) => node.memory_mb) : dice.pick([8192, 16_384, 32_768]),
      reserved: dice.pick([0, 512]),
      allocation_ratio: dice.pick([1, 1.5]),
    },
    DISK_GB: { total: dice.pick([100, 400]), step_size: dice.pick([1, 1, 1, 10]) },
    ...dice.maybe(0.4, () => ({ CUSTOM_LICENCE: { total: 3, max_unit: 2 } })),
  };
  const devices = world.with('devices', 0.7, () => ({ devices: randomDevices(dice, numa) }));
  return { inventory, ...(numa && { numa }), ...devices };
}

export function randomHost(world, name) {
  const { dice } = world;
  const host = { name, ...structuredClone(dice.pick(world.models)) };
  if (world.has('uneven')) {
    host.inventory.MEMORY_MB.reserved = dice.between(0, 4096);
    host.inventory.DISK_GB.total = dice.between(50, 500);
  }
  if (world.has('near ties')) host.inventory.DISK_GB = { total: VAST_DISK_GB - dice.between(0, 25) };
  const effects = ['NoSchedule', 'PreferNoSchedule', 'PreferNoSchedule'];
  return {
    ...host,
    traits: dice.share(['HW_CPU_X86_AVX2', 'CUSTOM_FAST'], 0.5),
    labels: {
      ...dice.maybe(0.95, () => ({ rack: `r${dice.between(0, 7)}` })),
      ...dice.maybe(0.5, () => ({ 'topology.kubernetes.io/zone': dice.pick(['a', 'b']) })),
    },
    stats: {
      ...world.with('failures', world.has('all failing') ? 1 : 0.3, () => ({
        failed_builds: dice.between(1, 3),
      })),
      ...world.with('busy', 0.2, () => ({ io_workload: dice.between(1, 4) })),
    },
    ...world.with('outages', 0.15, () => dice.pick([{ enabled: false }, { up: false }])),
    ...world.with('numa', 0.1, () => ({ isolate_cores: dice.chance(0.5) })),
    ...world.with('versions', 0.95, () => ({ hypervisor_version: dice.pick([6e6, 8_002_000, 8_002_001]) })),
    ...world.with('metrics', 0.9, () => ({
      metrics: {
        load: dice.between(0, 999) / 10,
        ...dice.maybe(0.9, () => ({ speed: dice.pick([2.4, 3.1]) })),
      },
    })),
    ...world.with('taints', 0.4, () => ({
      taints: dice.several(['gpu', 'spot'], 2).map((key) => ({ key, effect: dice.pick(effects) })),
    })),
  };
}
