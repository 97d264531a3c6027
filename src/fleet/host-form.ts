// A host in its one normal form: on the way in, checked, and on the way out, read from the columns.
// The two agree, so comparing them tells whether an edit changes anything.
import { invalid, quote } from '../model/errors.js';
import type { Device, Host, Inventory, NumaNode } from '../model/host.js';
import { checkIpAddress } from '../model/ip-address.js';
import { textMap } from '../model/primitives.js';
import { compact, parseDecimal } from '../model/values.js';
import type { ObjectRecord } from '../model/records.js';
import { withoutNil } from '../model/validate.js';
import { addressKey } from './charge.js';
import { deepFreeze } from './dictionary.js';
import type { HostTable } from './host-table.js';
import { Flag } from './layout.js';
import { parseTopology } from './topology.js';

const COUNTED_STATS = ['io_workload', 'failed_builds'];

/** Undefined for an empty list or map, which means the same as none. */
export function unlessEmpty<T extends object>(value: T | undefined): T | undefined {
  return value && Object.keys(value).length > 0 ? value : undefined;
}

/**
 * Refuses a description that contradicts itself. Reports that each make sense may still add up to such a
 * host, which is then recorded as it is, so this is only for what one call states.
 */
export function checkStatedHost({ inventory = {}, devices = [], numa = [] }: Partial<Host>): void {
  for (const [name, { total, reserved = 0, min_unit = 1, max_unit }] of Object.entries(inventory)) {
    if (reserved > total) {
      throw invalid(`inventory.${name}.reserved`, `${reserved} is reserved, but the total is only ${total}`);
    }
    if (max_unit !== undefined && max_unit !== total && min_unit > max_unit) {
      throw invalid(`inventory.${name}.min_unit`, `min_unit ${min_unit} is above max_unit ${max_unit}`);
    }
  }
  for (const [at, { numa_node: node }] of devices.entries()) {
    if (node !== undefined && numa.length > 0 && !numa.some(({ id }) => id === node)) {
      throw invalid(`devices[${at}].numa_node`, `the host has no node ${node}`);
    }
  }
}

/** A copy that shares nothing with the caller, and that reads back from the dictionary unchanged. */
function asJson<T extends object>(value: T | undefined): T | undefined {
  return value && (JSON.parse(JSON.stringify(value)) as T);
}

/** Checks what the schema cannot, and drops whatever merely restates a default. */
export function normalHost(host: Host): Host {
  if (host.host_ip !== undefined) checkIpAddress(host.host_ip, 'host_ip');
  return overlaid(host, {
    enabled: host.enabled ?? true,
    up: host.up ?? true,
    forced_down: host.forced_down || undefined,
    hypervisor_version: host.hypervisor_version || undefined,
    inventory: unlessEmpty(normalInventories(host.inventory)),
    traits: unlessEmpty([...new Set(host.traits)].sort()),
    labels: unlessEmpty(host.labels && textMap(host.labels)),
    stats: unlessEmpty(host.stats && normalStats(textMap(host.stats))),
    metrics: asJson(unlessEmpty(host.metrics)),
    taints: asJson(unlessEmpty(host.taints)),
    supported_instances: asJson(host.supported_instances),
    numa: host.numa?.length ? normalNodes(host.numa) : undefined,
    devices: unlessEmpty(host.devices && normalDevices(host.devices)),
    cpu_info: host.cpu_info && plainJson(host.cpu_info),
  });
}

/** `compact({ ...base, ...fields, ...more })`. V8 is slow at a spread that more fields follow. */
function overlaid(base: Host, fields: { [K in keyof Host]?: Readonly<Host[K]> }, more?: Partial<Host>): Host {
  const all: Record<string, unknown> = {};
  for (const key of keysOf(base)) if (!(key in fields) && base[key] !== undefined) all[key] = base[key];
  for (const key of keysOf(fields)) if (fields[key] !== undefined) all[key] = fields[key];
  return Object.assign(all, more) as Host;
}

const keysOf = (host: object) => Object.keys(host) as (keyof Host)[];

// Fleets come a model at a time, so remembering a few topologies spares most of the parsing.
const knownNodes = new Map<string, NumaNode[]>();
const MOST_KNOWN = 64;

function normalNodes(nodes: NumaNode[]): NumaNode[] {
  const text = JSON.stringify(nodes);
  if (!knownNodes.has(text)) {
    parseTopology(nodes);
    if (knownNodes.size === MOST_KNOWN) knownNodes.clear();
    knownNodes.set(text, deepFreeze(JSON.parse(text) as NumaNode[]));
  }
  return knownNodes.get(text)!;
}

function plainJson(info: Record<string, unknown>): Record<string, unknown> {
  const text = JSON.stringify(withoutNil(info, 'cpu_info'), (key, value: unknown) => {
    if (typeof value !== 'bigint' && typeof value !== 'symbol' && !key.startsWith('__proto_')) return value;
    throw invalid('cpu_info', `${quote(key)} cannot be kept as JSON`);
  });
  return JSON.parse(text) as Record<string, unknown>;
}

export function normalInventories(inventories: Host['inventory'] = {}): Record<string, Inventory> {
  const normal: Record<string, Inventory> = {};
  for (const name in inventories) normal[name] = withoutDefaults(inventories[name]!);
  return normal;
}

function withoutDefaults(given: Inventory): Inventory {
  const { total, reserved = 0, allocation_ratio, min_unit = 1, max_unit = total, step_size = 1 } = given;
  const inventory: Inventory = { total };
  if (reserved !== 0) inventory.reserved = reserved;
  if (allocation_ratio !== undefined) inventory.allocation_ratio = allocation_ratio;
  if (min_unit !== 1) inventory.min_unit = min_unit;
  if (max_unit !== total) inventory.max_unit = max_unit;
  if (step_size !== 1) inventory.step_size = step_size;
  return inventory;
}

function normalStats(stats: Record<string, string>): Record<string, string | number> {
  const counted = COUNTED_STATS.filter((name) => name in stats).map((name) => {
    const count = parseDecimal(stats[name]!);
    if (Number.isSafeInteger(count) && count >= 0) return [name, Math.abs(count)] as const;
    throw invalid(`stats.${name}`, `${name} must be a whole number from 0 up, not ${quote(stats[name]!)}`);
  });
  return { ...stats, ...Object.fromEntries(counted) };
}

function normalDevices(devices: Device[]): Device[] {
  const seen = new Set<string>();
  return devices.map((device, at) => {
    const { address } = device;
    if (seen.has(addressKey(address))) {
      throw invalid(`devices[${at}].address`, `two devices have the address ${quote(address)}`);
    }
    seen.add(addressKey(address));
    return compact({ ...device, tags: unlessEmpty(textMap(device.tags)) });
  });
}

export function describeHost(hosts: HostTable, row: number): Host {
  const inventory: Record<string, Inventory> = {};
  for (const [name, { total, reserved, statedRatio, minUnit, maxUnit, stepSize }] of hosts.resources) {
    if (stepSize[row] === 0) continue;
    inventory[name] = withoutDefaults({
      total: total[row]!,
      reserved: reserved[row],
      allocation_ratio: Number.isNaN(statedRatio[row]) ? undefined : statedRatio[row],
      min_unit: minUnit[row],
      max_unit: maxUnit[row],
      step_size: stepSize[row],
    });
  }
  return overlaid(
    hosts.identity(row),
    {
      enabled: hosts.has(row, Flag.Enabled),
      up: hosts.has(row, Flag.Up),
      forced_down: hosts.has(row, Flag.ForcedDown) || undefined,
      isolate_cores: hosts.has(row, Flag.StatesIsolation) ? hosts.has(row, Flag.IsolatesCores) : undefined,
      inventory: unlessEmpty(inventory),
      traits: unlessEmpty(hosts.traits(row).sort()),
      hypervisor_version: hosts.facts.hypervisorVersion[row] || undefined,
      labels: hosts.document('labels', row),
      taints: hosts.document('taints', row),
      numa: hosts.document('numa', row),
      devices: hosts.document('devices', row),
      stats: hosts.document('stats', row),
      metrics: hosts.document('metrics', row),
    },
    hosts.document('platform', row),
  );
}

export function hostRecord(
  hosts: HostTable,
  row: number,
  key: string,
): ObjectRecord<'hosts'> & { value: Host } {
  return {
    kind: 'hosts',
    key,
    generation: hosts.facts.revision[row]!,
    value: describeHost(hosts, row),
    rank: hosts.facts.rank[row]!,
    ...(hosts.has(row, Flag.Reporting) && { reporting: true }),
  };
}
