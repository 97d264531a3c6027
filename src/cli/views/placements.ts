import type { Allocation, Placement } from '../../model/placement.js';
import { Constraints, type Request } from '../../model/request.js';
import type { Outcome } from '../../model/results.js';
import { paragraphs, table, type Column } from './table.js';
import { counted, figure, memory, pageSize, score } from './words.js';

const HARDWARE_COLUMNS: Column<Placement>[] = [
  { title: 'FROM PROVIDERS', cell: describeProviders },
  { title: 'DEVICES', cell: ({ devices }) => devices?.map(({ address }) => address).join(', ') },
  { title: 'EMULATOR CPUS', cell: ({ emulator_cpus }) => emulator_cpus },
  { title: 'IDLE CPUS', cell: ({ idle_cpus }) => idle_cpus },
];

const HELD_UNTIL: Column<Placement> = {
  title: 'HELD UNTIL',
  cell: ({ expires_at }) => (expires_at ? new Date(expires_at).toISOString() : ''),
};

/** The placements among a batch's outcomes. Its errors are the caller's to report. */
export function describeOutcomes(requests: readonly Request[], outcomes: readonly Outcome[]): string[] {
  const placed = (isDry: boolean) =>
    outcomes.flatMap(({ placements = [] }, at) =>
      Boolean(requests[at]!.dry_run) === isDry ? placements : [],
    );
  return paragraphs(describePlacements(placed(false)), describeTried(placed(true)));
}

export function describeTried(placements: readonly Placement[]): string[] {
  return placements.length > 0 ? paragraphs(['Dry run, not claimed:'], describePlacements(placements)) : [];
}

export function describePlacements(placements: readonly Placement[]): string[] {
  const guests = table(placements, [
    { title: 'INSTANCE', cell: ({ instance }) => instance },
    { title: 'HOST', cell: ({ host }) => host },
    { title: 'WEIGHT', cell: ({ weight }) => score(weight), isFigure: true },
    { title: 'CLAIM', cell: ({ resources }) => describeResources(resources) },
    ...HARDWARE_COLUMNS,
    { title: 'ALTERNATES', cell: ({ alternates }) => alternates?.join(', ') },
    HELD_UNTIL,
  ]);
  return paragraphs(guests, describeCells(placements));
}

export function describeAllocations(allocations: readonly Allocation[]): string[] {
  return table<Allocation>(allocations, [
    { title: 'INSTANCE', cell: ({ instance }) => instance },
    { title: 'HOST', cell: ({ host }) => host },
    { title: 'STATE', cell: ({ state }) => state },
    { title: 'MOVING TO', cell: ({ move }) => move && `${move.placement.host} (${move.kind})` },
    { title: 'FLAVOR', cell: ({ flavor }) => flavor.name },
    { title: 'CLAIM', cell: ({ resources }) => describeResources(resources) },
    ...HARDWARE_COLUMNS,
    { title: 'GROUP', cell: ({ group }) => group },
    { title: 'PROJECT', cell: ({ project }) => project },
    { title: 'OWNER', cell: ({ owner }) => owner },
    { title: 'ZONE', cell: ({ availability_zone }) => availability_zone },
    { title: 'IMAGE', cell: ({ image }) => image?.name },
    { title: 'BOOTS FROM', cell: ({ boot_from_volume }) => (boot_from_volume ? 'volume' : '') },
    HELD_UNTIL,
    { title: 'FLAGS', cell: ({ flags }) => flags?.join(', ') },
    { title: 'CONSTRAINTS', cell: describeConstraints },
  ]);
}

function describeConstraints(allocation: Allocation): string {
  return Object.entries(allocation)
    .filter(([field]) => field in Constraints.properties)
    .map(([field, value]) => `${field}=${JSON.stringify(value)}`)
    .join(' ');
}

/** The NUMA cells of the guests that have any. */
export function describeCells(placements: readonly Placement[]): string[] {
  const cells = placements.flatMap(({ instance, host, numa = [] }) =>
    numa.map((cell) => ({ instance, host, ...cell })),
  );
  return table(cells, [
    { title: 'INSTANCE', cell: ({ instance }) => instance },
    { title: 'CELL', cell: ({ id }) => String(id), isFigure: true },
    { title: 'HOST', cell: ({ host }) => host },
    { title: 'NODE', cell: ({ host_node }) => String(host_node), isFigure: true },
    { title: 'MEMORY', cell: ({ memory_mb }) => memory(memory_mb), isFigure: true },
    {
      title: 'PAGES',
      cell: ({ page_size_kb }) => (page_size_kb ? pageSize(page_size_kb) : ''),
      isFigure: true,
    },
    { title: 'FLOATS ON', cell: ({ host_cpus }) => host_cpus },
    { title: 'PINS (vCPU→CPU)', cell: ({ pinning }) => pinning?.map((pin) => pin.join('→')).join(' ') },
  ]);
}

const AMOUNTS = new Map<string, (amount: number) => string>([
  ['VCPU', (amount) => counted(amount, 'vCPU')],
  ['PCPU', (amount) => counted(amount, 'pinned CPU')],
  ['MEMORY_MB', memory],
  ['DISK_GB', (amount) => `${figure(amount)} GiB disk`],
]);

/** The part of a claim that is not the host's. */
function describeProviders({ host, allocations = {} }: Placement): string {
  return Object.entries(allocations)
    .flatMap(([name, amounts]) => (name === host ? [] : `${name}: ${describeResources(amounts)}`))
    .join('; ');
}

function describeResources(resources: Placement['resources']): string {
  return Object.entries(resources)
    .map(([name, amount]) => AMOUNTS.get(name)?.(amount) ?? `${figure(amount)} ${name}`)
    .join(', ');
}
