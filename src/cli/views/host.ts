import { formatCpuset, parseCpuset } from '../../model/cpuset.js';
import type { Allocation } from '../../model/placement.js';
import type { Listed } from '../../model/results.js';
import { describeList } from './lists.js';
import { describeAllocations, describeCells } from './placements.js';
import { facts, paragraphs, table } from './table.js';
import { describeUse } from './use.js';
import { describePairs, figure, memory, pageSize } from './words.js';

type Host = Listed<'hosts'>;

export function describeHost(host: Host): string[] {
  return paragraphs(
    facts({
      Host: host.name,
      State: host.flags.join(', ') || 'enabled, up',
      Reason: host.disabled_reason,
      Service: host.service,
      Cell: host.cell,
      Zone: host.availability_zone,
      Aggregates: host.aggregates.join(', '),
      Labels: describePairs(host.labels),
      Taints: host.taints?.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`),
      Traits: host.traits?.join(', '),
    }),
    describeUse(host.use.resources),
  );
}

/** With its providers, nodes, devices and guests. A moving guest's cells are those that it has on this host. */
export function describeHostInUse(
  host: Host,
  allocations: readonly Allocation[],
  providers?: readonly Listed<'providers'>[],
): string[] {
  const here = allocations
    .flatMap((allocation) => [allocation, ...(allocation.move ? [allocation.move.placement] : [])])
    .filter((placement) => placement.host === host.name);
  const holdersOf = (address: string) =>
    here.filter(({ devices }) => devices?.some((each) => each.address === address));
  const isolcpus = isolcpusOf(host);
  return paragraphs(
    describeHost(host),
    providers ? describeList('providers', providers) : [],
    describeNodes(host),
    table(host.devices ?? [], [
      { title: 'DEVICE', cell: ({ address }) => address },
      { title: 'VENDOR', cell: ({ vendor_id }) => vendor_id },
      { title: 'PRODUCT', cell: ({ product_id }) => product_id },
      { title: 'NODE', cell: ({ numa_node }) => numa_node?.toString(), isFigure: true },
      {
        title: 'HELD BY',
        cell: ({ address }) =>
          holdersOf(address)
            .map(({ instance }) => instance)
            .join(', '),
      },
    ]),
    describeAllocations(allocations),
    describeCells(here),
    isolcpus
      ? ["To keep the host's own work off its dedicated CPUs, boot it with:", `isolcpus=${isolcpus}`]
      : [],
  );
}

export function isolcpusOf({ numa = [] }: Host): string {
  return formatCpuset(numa.flatMap(({ dedicated_cpus = '' }) => parseCpuset(dedicated_cpus)));
}

function describeNodes({ numa = [], use }: Host): string[] {
  const rows = numa.map((node) => {
    const taken = use.numa!.find(({ id }) => id === node.id)!;
    const pinned = new Set(parseCpuset(taken.pinned_cpus));
    const free = parseCpuset(node.dedicated_cpus ?? '').filter((cpu) => !pinned.has(cpu));
    const pages = node.pages?.map(({ size_kb, total, reserved = 0 }) => {
      const used = taken.pages.find((pool) => pool.size_kb === size_kb)?.used ?? 0;
      return `${figure(used)}/${figure(total - reserved)} of ${pageSize(size_kb)}`;
    });
    return { ...node, taken, free, pages };
  });
  return table(rows, [
    { title: 'NODE', cell: ({ id }) => String(id), isFigure: true },
    { title: 'MEMORY', cell: ({ memory_mb = 0 }) => memory(memory_mb), isFigure: true },
    { title: 'USED', cell: ({ taken }) => memory(taken.memory_mb), isFigure: true },
    { title: 'SHARED CPUS', cell: ({ shared_cpus }) => shared_cpus?.toString() },
    { title: 'DEDICATED CPUS', cell: ({ dedicated_cpus }) => dedicated_cpus?.toString() },
    { title: 'TAKEN', cell: ({ taken }) => taken.pinned_cpus },
    { title: 'FREE', cell: ({ free }) => formatCpuset(free) },
    { title: 'PAGES', cell: ({ pages }) => pages?.join(', ') },
  ]);
}
