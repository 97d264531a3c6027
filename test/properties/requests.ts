// Random requests, all of them valid.

export const GROUPS = ['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity']
  .flatMap((policy) => [
    { name: policy, policy },
    { name: `${policy} by rack`, policy, scope: 'rack' },
  ])
  .concat({
    name: 'pairs by rack',
    policy: 'anti-affinity',
    scope: 'rack',
    rules: { max_server_per_host: 2 },
  });

const UNEVEN_CELLS = {
  'hw:numa_nodes': '2',
  'hw:numa_cpus.0': '0',
  'hw:numa_cpus.1': '1-3',
  'hw:numa_mem.0': '1024',
  'hw:numa_mem.1': '3072',
};

function numaFlavor(dice) {
  const nodes = dice.pick([1, 1, 2, 3]);
  const even = {
    vcpus: nodes * dice.between(1, 3),
    ram: nodes * dice.pick([512, 1024, 2048]),
    extra_specs: { 'hw:numa_nodes': String(nodes) },
  };
  const flavor = dice.chance(0.15) ? { vcpus: 4, ram: 4096, extra_specs: { ...UNEVEN_CELLS } } : even;
  const policy = dice.pick(['shared', 'dedicated', 'dedicated', 'mixed']);
  const specs = flavor.extra_specs;
  if (dice.chance(0.4)) specs['hw:mem_page_size'] = dice.pick(['small', 'large', 'any', '2048']);
  if (policy === 'mixed' && nodes === 1 && flavor === even && flavor.vcpus > 1) {
    Object.assign(specs, { 'hw:cpu_policy': 'mixed', 'hw:cpu_dedicated_mask': `1-${flavor.vcpus - 1}` });
  } else if (policy === 'dedicated') {
    specs['hw:cpu_policy'] = 'dedicated';
    if (dice.chance(0.5)) specs['hw:cpu_thread_policy'] = dice.pick(['prefer', 'require', 'isolate']);
    if (dice.chance(0.25)) specs['hw:emulator_threads_policy'] = 'isolate';
  }
  return flavor;
}

export function randomFlavor(world) {
  const { dice } = world;
  const { vcpus, ram, extra_specs } =
    world.has('numa') && dice.chance(0.6)
      ? numaFlavor(dice)
      : { vcpus: dice.pick([1, 1, 2, 4, 8]), ram: dice.pick([512, 2048, 8192, dice.between(1, 16_384)]) };
  return {
    vcpus,
    ram,
    disk: dice.pick(world.has('near ties') ? [0, 1, 3] : [0, 10, 25, 80]),
    extra_specs: {
      ...extra_specs,
      ...dice.maybe(0.1, () => ({ 'trait:CUSTOM_FAST': dice.pick(['required', 'forbidden']) })),
      ...dice.maybe(0.1, () => ({ 'aggregate_instance_extra_specs:tier': 'gold' })),
      ...dice.maybe(0.05, () => ({ 'resources:CUSTOM_LICENCE': String(dice.between(1, 3)) })),
      ...dice.maybe(0.03, () => ({ 'resources:MEMORY_MB': dice.pick(['0', '256']) })),
      ...world.with('devices', 0.25, () => ({
        'pci_passthrough:alias': `gpu:${dice.between(1, 2)}`,
        'hw:pci_numa_affinity_policy': dice.pick(['legacy', 'required']),
      })),
    },
  };
}

function randomAffinity(dice) {
  const term = () => ({
    matchExpressions: [
      dice.pick([
        { key: 'rack', operator: dice.pick(['In', 'NotIn']), values: dice.several(['r0', 'r1', 'r2'], 2) },
        { key: 'topology.kubernetes.io/zone', operator: dice.pick(['Exists', 'DoesNotExist']) },
      ]),
    ],
  });
  const preferred = dice.several([1, 30, 100], 3).map((weight) => ({ weight, preference: term() }));
  return {
    preferredDuringSchedulingIgnoredDuringExecution: preferred,
    ...dice.maybe(0.3, () => ({
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term(), term()] },
    })),
  };
}

function randomHints({ dice, ids }) {
  const recent = dice.several(['unknown', ...ids.slice(-20)], 4);
  const query = dice.pick([
    ['>=', '$free_ram_mb', 8000],
    ['<', '$free_ram_mb', 8000],
    ['<', '$num_instances', 2],
  ]);
  return dice.pick([{ same_host: recent }, { different_host: recent }, { query: JSON.stringify(query) }]);
}

/** A request without its ids. */
export function randomRequest(world) {
  const { dice, names } = world;
  return {
    flavor: randomFlavor(world),
    ...dice.maybe(0.2, () => ({ availability_zone: dice.pick(['east', 'west', 'nova']) })),
    ...dice.maybe(0.3, () => ({ alternates: dice.between(1, 6) })),
    ...dice.maybe(0.1, () => ({ hold_ms: dice.between(1, 3000) })),
    ...dice.maybe(0.05, () => ({ dry_run: true })),
    ...dice.maybe(0.05, () => ({ boot_from_volume: true })),
    ...dice.maybe(0.12, () => ({ hints: randomHints(world) })),
    ...dice.maybe(0.06, () => ({ among: dice.several(names, dice.pick([3, 150])) })),
    ...dice.maybe(0.03, () => ({ force_hosts: dice.several(names, 2) })),
    ...dice.maybe(0.05, () => ({ ignore_hosts: dice.several(names.slice(0, 10), 8) })),
    ...world.with('groups', 0.5, () => ({ group: dice.pick(GROUPS).name })),
    ...world.with('selectors', 0.1, () => ({ node_selector: { rack: dice.pick(['r0', 'r1']) } })),
    ...world.with('selectors', 0.4, () => ({ affinity: { nodeAffinity: randomAffinity(dice) } })),
    ...world.with('taints', 0.4, () => ({
      tolerations: [
        {
          key: dice.pick(['gpu', 'spot']),
          operator: 'Exists',
          ...dice.maybe(0.5, () => ({ effect: 'NoSchedule' })),
        },
      ],
    })),
    ...world.with('datasets', 0.5, () => ({
      datasets: dice.several(['logs', 'models'], 2).map((name) => ({ name, required: dice.chance(0.2) })),
    })),
  };
}
