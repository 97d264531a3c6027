// One host from all that is said of it. Placement's word counts first, then a listing's, then the machine's.
import { unlessEmpty } from '../../fleet/host-form.js';
import { quote } from '../../model/errors.js';
import type { Host, Inventory } from '../../model/host.js';
import { compact, own } from '../../model/values.js';
import { HYPERTHREADING } from '../../numa/placement-specs.js';
import type { ComputeConf } from './compute-options.js';
import { cpuRolesOf, powerManagedCpus, type CpuRoles } from './cpu-roles.js';
import { devicesOf } from './device-spec.js';
import { driverTraits } from './driver-traits.js';
import type { ImportOptions, Listing, Reading } from './findings.js';
import type { Machine } from './hardware.js';
import { differsInSize, machineOf, mostThreadsOf } from './machine.js';
import { memoryOf, numaNodesOf } from './numa-nodes.js';
import type { Warn } from './warnings.js';

type Inventories = Record<string, Inventory>;

/** What a nova.conf means by saying nothing, since release 2023.1. */
const NOVA_CPU_RATIO = 4;
const NOVA_RESERVED_MEMORY_MB = 512;

/** `listed` is the host as a list of hypervisors or a CSV has it, or else only its name. `pool` shares a disk with it. */
export function hostOf(
  listed: Listing,
  readings: Reading[],
  pool: string | undefined,
  options: ImportOptions,
  warn: Warn,
): Host {
  const confs = readings.flatMap(({ conf }) => conf ?? []);
  const conf = confs.length > 0 ? confs.reduce((earlier, later) => ({ ...earlier, ...later })) : undefined;
  const provided = readings.findLast(({ provider }) => provider?.inventory)?.provider!.inventory;
  const machine = machineOf(readings, powerManagedCpus(conf ?? {}, options), options, warn);
  const roles = machine && cpuRolesOf(listed.name, machine.cpus, conf ?? {}, options, warn);
  if (!machine && (conf?.pinSet ?? conf?.dedicatedSet ?? conf?.sharedSet ?? conf?.reservedPages)) {
    warn("nova.conf's CPU sets and reserved pages need the machine's layout; add `virsh capabilities`");
  }
  // With shared storage, Placement has no disk for the host, and the flag may give it.
  const inventory = provided
    ? totalsOf({ name: listed.name, inventory: provided }, undefined, undefined, options, warn)
    : withReserves(totalsOf(listed, machine, roles, options, warn), conf, warn);
  checkInventory(inventory, roles, pool, warn);
  if (pool !== undefined && inventory.DISK_GB && !provided?.DISK_GB)
    warn(
      `its disk is counted beside the pool ${quote(pool)}; if they are one, add its \`inventory list\` and no --disk-gb`,
    );

  for (const difference of differences(listed, provided, machine, conf)) warn(difference);

  const threads = (machine && mostThreadsOf(machine)) ?? options.threads;
  const memory = { totalMb: inventory.MEMORY_MB?.total, reserves: conf?.reservedPages ?? [] };
  const { name, cpu_info, supported_instances: stated, ...identity } = { ...machine?.platform, ...listed };
  const supported_instances = stated ?? nativeGuests(cpu_info?.arch, listed.hypervisor_type, warn);
  const reported = readings.flatMap(({ provider }) => provider?.traits ?? []);
  const isDerived = reported.length === 0 && runsLibvirtDriver(listed, conf);
  const traits = new Set([
    ...(listed.traits ?? []),
    ...reported,
    ...([threads, threadsOf(listed)].some((count) => Number(count) > 1) ? [HYPERTHREADING] : []),
    ...(isDerived ? driverTraits({ cpu_info, supported_instances }, conf ?? {}) : []),
  ]);
  const pciFunctions = readings.flatMap((reading) => reading.pciFunctions ?? []);
  return compact({
    name,
    ...identity,
    inventory: unlessEmpty(inventory),
    traits: unlessEmpty([...traits]),
    isolate_cores: roles?.isolatesCores,
    numa: machine && numaNodesOf(machine, roles!, memory, warn),
    devices: unlessEmpty(devicesOf(pciFunctions, conf?.deviceSpecs ?? [], warn)),
    supported_instances,
    cpu_info: unlessEmpty(cpu_info),
  });
}

/** Where a file is overruled by another that counts first. */
function* differences(
  listed: Listing,
  provided: Host['inventory'],
  machine: Machine | undefined,
  conf: ComputeConf = {},
): Generator<string> {
  for (const [resource, ratio] of [
    ['VCPU', conf.cpuRatio],
    ['MEMORY_MB', conf.ramRatio],
    ['DISK_GB', conf.diskRatio],
  ] as const) {
    const [placement, list] = [provided?.[resource], listed.inventory?.[resource]];
    const totals = {
      Placement: placement?.total,
      // Nova's count of vCPUs may take in the dedicated CPUs.
      'the list of hosts': resource === 'VCPU' ? undefined : list?.total,
      'the machine': resource === 'MEMORY_MB' ? machine && memoryOf(machine) : undefined,
    };
    yield* overruled(`the total of ${resource}`, totals);
    yield* overruled(`the allocation ratio of ${resource}`, {
      Placement: placement?.allocation_ratio,
      'the list of hosts': list?.allocation_ratio,
      'nova.conf': ratio,
    });
  }
  const [arch, own] = [listed, machine?.platform].map((each) => each?.cpu_info?.arch);
  if (arch && own && arch !== own)
    yield 'the list of hosts and the machine differ on the architecture; the first counts';
}

function overruled(what: string, bySource: Record<string, number | undefined>): string[] {
  const [first, ...others] = Object.entries(compact(bySource)) as [string, number][];
  return others
    .filter(([, value]) => differsInSize(first![1], value))
    .map(
      ([source, value]) =>
        `${first![0]} and ${source} differ on ${what}, ${first![1]} or ${value}; the first counts`,
    );
}

/** A machine's own tools do not show that it is a compute host of Nova's. */
function runsLibvirtDriver({ hypervisor_type }: Listing, conf: ComputeConf | undefined): boolean {
  if (hypervisor_type || !conf) return hypervisor_type === 'QEMU';
  return /libvirt/i.test(conf.computeDriver ?? 'libvirt') && ['kvm', 'qemu'].includes(conf.virtType ?? 'kvm');
}

function threadsOf({ cpu_info }: Listing): number | undefined {
  const { threads } = { ...(cpu_info?.topology as { threads?: unknown } | undefined) };
  return typeof threads === 'number' ? threads : undefined;
}

/** Only `virsh capabilities` lists what a host runs, but KVM always runs the machine's own architecture. */
export function nativeGuests(
  arch: unknown,
  hypervisor: string | undefined,
  warn: Warn,
): Host['supported_instances'] {
  if (typeof arch !== 'string' || (hypervisor ?? 'QEMU') !== 'QEMU') return undefined;
  if (!hypervisor) warn('no file names its hypervisor, so it is taken to run KVM; add `virsh capabilities`');
  return ['kvm', 'qemu'].map((type) => [arch, type, 'hvm']);
}

function totalsOf(
  { inventory: listed = {}, hypervisor_type }: Listing,
  machine: Machine | undefined,
  roles: CpuRoles | undefined,
  options: ImportOptions,
  warn: Warn,
): Inventories {
  const size = (flag: string, fromFiles: number | undefined, fromFlag: number | undefined) => {
    if (fromFiles && fromFlag && fromFiles !== fromFlag)
      warn(`${flag} is not used, since a file gives that size`);
    return fromFiles ?? fromFlag;
  };
  const totals = {
    VCPU: roles?.shared.length ?? listed.VCPU?.total,
    PCPU: roles?.dedicated.length ?? listed.PCPU?.total,
    MEMORY_MB: size(
      '--memory-mb',
      listed.MEMORY_MB?.total ?? (machine && memoryOf(machine)),
      options.memoryMb,
    ),
    DISK_GB: size('--disk-gb', listed.DISK_GB?.total, options.diskGb),
  };
  // Nova's count of vCPUs has been of the shared ones, and of both kinds.
  const counts = roles && [roles.shared.length, roles.shared.length + roles.dedicated.length];
  if (counts && listed.VCPU?.total && !counts.includes(listed.VCPU.total)) {
    const source = hypervisor_type ? 'the hypervisor' : 'its row';
    warn(
      `${source} counts other CPUs than the machine has for guests, and the machine's are used; add its nova.conf`,
    );
  }
  const inventory: Inventories = {};
  for (const resource of Object.keys({ ...totals, ...listed })) {
    const total = own(totals, resource) ?? listed[resource]?.total;
    if (total) inventory[resource] = { ...listed[resource], total };
  }
  return inventory;
}

function withReserves(totals: Inventories, conf: ComputeConf | undefined, warn: Warn): Inventories {
  const cpuRatio = conf?.cpuRatio ?? conf?.initialCpuRatio;
  const isUnsaid = totals.VCPU && totals.VCPU.allocation_ratio === undefined && cpuRatio === undefined;
  if (!conf) {
    if (isUnsaid) warn('no file gives allocation ratios, so nothing is overcommitted; add a nova.conf');
    return totals;
  }
  if (isUnsaid)
    warn(`nova.conf sets no cpu_allocation_ratio, so it is ${NOVA_CPU_RATIO}, as in Nova since 2023.1`);
  const terms = {
    VCPU: { reserved: conf.reservedCpus, allocation_ratio: cpuRatio ?? NOVA_CPU_RATIO },
    MEMORY_MB: {
      reserved: conf.reservedMemoryMb ?? NOVA_RESERVED_MEMORY_MB,
      allocation_ratio: conf.ramRatio ?? conf.initialRamRatio,
    },
    DISK_GB: {
      reserved: Math.ceil((conf.reservedDiskMb ?? 0) / 1024),
      allocation_ratio: conf.diskRatio ?? conf.initialDiskRatio,
    },
  };
  const inventory = { ...totals };
  for (const [resource, { reserved, allocation_ratio }] of Object.entries(terms)) {
    if (!totals[resource]) continue;
    const { total, ...stated } = totals[resource];
    inventory[resource] = compact({ total, reserved: reserved || undefined, allocation_ratio, ...stated });
  }
  return inventory;
}

function checkInventory(
  inventory: Inventories,
  roles: CpuRoles | undefined,
  pool: string | undefined,
  warn: Warn,
): void {
  const { VCPU, PCPU, MEMORY_MB, DISK_GB } = inventory;
  // A bare-metal node has one custom class, and no other.
  if (!roles && !VCPU && Object.keys(inventory).some((resource) => resource.startsWith('CUSTOM_'))) return;
  if (!VCPU && !PCPU)
    warn("no file gives the CPUs, so no guest fits; add Placement's inventory, or `lscpu -e`");
  if (!MEMORY_MB) warn('no file gives the memory, so no guest fits; add `numactl -H`, or give --memory-mb');
  if (!DISK_GB && pool === undefined)
    warn('no file gives the disk, so only guests without one fit; give --disk-gb');
  if (PCPU && !roles) warn('no file gives the layout that pinned guests need; add `virsh capabilities`');
  if (
    roles &&
    (roles.shared.length !== (VCPU?.total ?? 0) || roles.dedicated.length !== (PCPU?.total ?? 0))
  ) {
    warn("Placement's VCPU and PCPU differ from the machine's shared and dedicated CPUs; add its nova.conf");
  }
}
