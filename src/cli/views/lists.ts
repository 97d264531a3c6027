// The fleet's objects, one a row.
import { DEFAULT_GROUP_POLICY, keyOfObject } from '../../model/fleet.js';
import type { Listed, ListKind } from '../../model/results.js';
import { table, type Column } from './table.js';
import { USE_COLUMNS } from './use.js';
import { describeIds, describePairs, figure, memory, nounOf } from './words.js';

const count = <Row>(title: string, of: (row: Row) => number): Column<Row> => ({
  title,
  cell: (row) => figure(of(row)),
  isFigure: true,
});

const COLUMNS: { [K in ListKind]: Column<Listed<K>>[] } = {
  hosts: [{ title: 'ZONE', cell: ({ availability_zone }) => availability_zone }, ...USE_COLUMNS],
  aggregates: [
    { title: 'ZONE', cell: ({ availability_zone }) => availability_zone },
    count('HOSTS', ({ use }) => use.hosts),
    ...USE_COLUMNS,
    { title: 'METADATA', cell: ({ metadata }) => describePairs(metadata).join(' ') },
  ],
  zones: [count('HOSTS', ({ use }) => use.hosts), ...USE_COLUMNS],
  flavors: [
    count('vCPUS', ({ vcpus }) => vcpus),
    { title: 'MEMORY', cell: ({ ram }) => memory(ram), isFigure: true },
    { title: 'DISK', cell: ({ disk }) => (disk ? `${figure(disk)} GiB` : ''), isFigure: true },
    { title: 'EXTRA SPECS', cell: ({ extra_specs }) => describePairs(extra_specs).join(' ') },
  ],
  images: [
    { title: 'FORMAT', cell: ({ disk_format }) => disk_format },
    { title: 'PROPERTIES', cell: ({ properties }) => describePairs(properties).join(' ') },
  ],
  server_groups: [
    { title: 'POLICY', cell: ({ policy = DEFAULT_GROUP_POLICY }) => policy },
    { title: 'SCOPE', cell: ({ scope }) => scope },
    { title: 'RULES', cell: ({ rules }) => describePairs(rules).join(' ') },
    count('GUESTS', ({ use }) => use.instances),
    { title: 'HOSTS', cell: ({ use }) => describeIds(use.hosts) },
  ],
  datasets: [{ title: 'CACHED ON', cell: ({ cached_on = [] }) => describeIds(cached_on) }],
  providers: [
    { title: 'PARENT', cell: ({ parent }) => parent },
    { title: 'SHARED WITH', cell: ({ shared_with = [] }) => describeIds(shared_with) },
    {
      title: 'USED',
      cell: ({ use }) =>
        Object.entries(use.resources)
          .map(([name, { used, capacity }]) => `${figure(used)}/${figure(capacity)} ${name}`)
          .join(', '),
    },
    { title: 'TRAITS', cell: ({ traits = [] }) => describeIds(traits) },
  ],
};

export function describeList<K extends ListKind>(kind: K, items: readonly Listed<K>[]): string[] {
  if (items.length === 0) return [`No ${nounOf(kind)}s.`];
  return table<Listed<K>>(items, [
    {
      title: nounOf(kind).toUpperCase(),
      cell: (item) => keyOfObject(kind, item),
    },
    ...COLUMNS[kind],
    { title: 'FLAGS', cell: ({ flags }) => flags.join(', ') },
  ]);
}
