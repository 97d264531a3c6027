// Objects as `list` and `patch` show them: with their generation, flags and use.
import { hasBit } from '../fleet/bitmap.js';
import { isDeviceTaken } from '../fleet/charge.js';
import { unlessEmpty } from '../fleet/host-form.js';
import { buildsInFlight, providerUse, resourceUse } from '../fleet/host-state.js';
import type { HostTable } from '../fleet/host-table.js';
import { Flag } from '../fleet/layout.js';
import { FIRST_POOL, MEMORY_USED, VCPUS_FLOATING } from '../fleet/topology.js';
import { formatCpuset } from '../model/cpuset.js';
import { BilletError } from '../model/errors.js';
import type { Kind } from '../model/fleet.js';
import { compact } from '../model/values.js';
import type { Listed } from '../model/results.js';
import type { Core } from './core.js';
import { zoneOf } from './host-choice.js';
import { inRankOrder } from './paging.js';

export function listed(core: Core, kind: Kind, key: string): Listed {
  const { state, hosts } = core;
  if (kind === 'hosts') return listedHost(core, hosts.rows.get(key)!);
  const record = state.record(kind, key)!;
  const item = { ...record.value!, generation: record.generation, flags: [] as string[] };
  if (record.kind === 'aggregates') {
    return {
      ...item,
      use: useOf(core, [...new Set(record.value!.hosts!.flatMap((name) => hosts.named(name)))]),
    };
  }
  if (record.kind === 'server_groups') {
    const members = state.ledger.groups.get(key);
    const names = inRankOrder(core, members?.byRow.keys() ?? []).map((row) => hosts.names[row]!);
    return { ...item, use: { instances: members?.count ?? 0, hosts: names } };
  }
  if (record.kind === 'providers') {
    const resources = providerUse(state.providers, key);
    if (Object.values(resources).some(({ used, capacity }) => used > capacity)) item.flags.push('overfilled');
    return { ...item, use: { resources } };
  }
  if (record.kind === 'flavors' && !isUsableAlone(core, key)) item.flags.push('invalid');
  if (record.kind === 'datasets' && record.value!.cached_on!.some((name) => hosts.named(name).length === 0)) {
    item.flags.push('unknown_host');
  }
  return item;
}

/** An image may supply what a flavor lacks, so a flavor that fails this is flagged and not refused. */
function isUsableAlone(core: Core, flavor: string): boolean {
  try {
    return core.guest({ flavor }).parsed.devices.every(({ kinds }) => kinds.length > 0);
  } catch (error) {
    if (error instanceof BilletError) return false;
    throw error;
  }
}

function useOf({ hosts: { table } }: Core, rows: readonly number[]): Listed<'zones'>['use'] {
  const instances = rows.reduce((sum, row) => sum + table.usage.instances[row]!, 0);
  return { hosts: rows.length, instances, resources: Object.fromEntries(resourceUse(table, rows)) };
}

export function rowsByZone(core: Core): Map<string, number[]> {
  const declared = [...core.state.catalog.aggregates.values()].flatMap(
    ({ value }) => value!.availability_zone ?? [],
  );
  const zones = new Map<string, number[]>(declared.map((zone) => [zone, []]));
  for (const row of core.hosts.inOrder()) {
    const zone = zoneOf(core, row);
    if (!zones.has(zone)) zones.set(zone, []);
    zones.get(zone)!.push(row);
  }
  return zones;
}

/** A zone is not stored, so its generation is the latest among its hosts' aggregates. */
export function listedZone(core: Core, name: string, rows: number[]): Listed<'zones'> {
  const { state, hosts } = core;
  const generation = [...new Set(rows.flatMap((row) => hosts.table.membership(row).aggregates))]
    .map((key) => state.record('aggregates', key)!)
    .reduce(
      (latest, each) => (each.value!.availability_zone === name ? Math.max(latest, each.generation) : latest),
      0,
    );
  return {
    name,
    hosts: rows.map((row) => core.hosts.names[row]!),
    generation,
    flags: [],
    use: useOf(core, rows),
  };
}

export function listedHost(core: Core, row: number): Listed<'hosts'> {
  const { table } = core.hosts;
  const { value, generation } = core.hosts.record(row);
  return {
    ...value,
    generation,
    availability_zone: zoneOf(core, row),
    aggregates: [...table.membership(row).aggregates],
    flags: [
      ...(table.has(row, Flag.Enabled) ? [] : ['disabled']),
      ...(table.isUp(row) ? [] : ['down']),
      ...(core.state.ledger.violationsOn(row)?.ofHost ?? []),
    ],
    use: compact({
      instances: table.usage.instances[row]!,
      builds_in_flight: buildsInFlight(table, row),
      resources: Object.fromEntries(resourceUse(table, [row])),
      providers: unlessEmpty(core.state.providers.reachOf(row).map(({ name }) => name)),
      numa: nodeUse(table, row),
      devices: value.devices
        ?.filter((_, index) => isDeviceTaken(table, row, index))
        .map(({ address }) => address),
    }),
  };
}

function nodeUse(table: HostTable, row: number): Listed<'hosts'>['use']['numa'] {
  const topology = table.topology(row);
  const block = table.words.numaBlock[row]!;
  return topology?.nodes.map(({ id, offset, cores, pools }) => {
    const counter = (which: number) => table.counters[block + offset + which]!;
    const isTaken = (cpu: number) => hasBit(table.bitmaps, cpu, (block + topology.bitmapOffset) * 2);
    return {
      id,
      memory_mb: counter(MEMORY_USED),
      shared_vcpus: counter(VCPUS_FLOATING),
      pinned_cpus: formatCpuset(cores.flatMap(({ threads }) => threads.filter(isTaken))),
      pages: pools.map(({ sizeKb }, pool) => ({
        size_kb: sizeKb,
        used: counter(FIRST_POOL + pool) / sizeKb,
      })),
    };
  });
}
