// The arithmetic of one guest on one host. Assigned hardware that the host no longer has is passed over:
// the claim stands, and there is nothing to offer twice.
import type { Allocations } from '../model/provider.js';
import type { HardwareAssignment, AssignedCell } from '../model/records.js';
import { hasBit, putBit } from './bitmap.js';
import type { Footprint } from './footprint.js';
import type { HostTable } from './host-table.js';
import {
  CPUS_TAKEN,
  FIRST_POOL,
  MEMORY_USED,
  VCPUS_FLOATING,
  type HostNode,
  type Topology,
} from './topology.js';

export const TAKE = 1;
export const GIVE_BACK = -1;
export type Direction = typeof TAKE | typeof GIVE_BACK;

const NO_HARDWARE: HardwareAssignment = { cells: [], emulatorCpus: [], idleCpus: [], devices: [] };

export function withProviders(hardware: HardwareAssignment | undefined, providers: Allocations | undefined) {
  const { cells, emulatorCpus, idleCpus, devices } = hardware ?? NO_HARDWARE;
  return providers ? { cells, emulatorCpus, idleCpus, devices, providers } : hardware;
}

/** Whether a guest holds any NUMA node, CPU or device by name. */
export function hasHardware(hardware: HardwareAssignment | undefined): boolean {
  if (hardware === undefined) return false;
  return (
    hardware.cells.length +
      hardware.emulatorCpus.length +
      hardware.idleCpus.length +
      hardware.devices.length >
    0
  );
}

/** Returns false if any of the hardware was passed over. */
export function charge(
  hosts: HostTable,
  row: number,
  footprint: Footprint,
  hardware: HardwareAssignment | undefined,
  direction: Direction,
): boolean {
  const { usage } = hosts;
  const { otherClasses } = footprint;
  usage.instances[row]! += direction;
  usage.vcpus[row]! += direction * footprint.vcpus;
  usage.ramMb[row]! += direction * footprint.ramMb;
  usage.diskMb[row]! += direction * footprint.diskMb;
  hosts.vcpu.used[row]! += direction * footprint.vcpu;
  hosts.pcpu.used[row]! += direction * footprint.pcpu;
  hosts.memory.used[row]! += direction * footprint.memory;
  hosts.disk.used[row]! += direction * footprint.disk;
  if (otherClasses)
    for (const name in otherClasses) hosts.columnsOf(name)!.used[row]! += direction * otherClasses[name]!;
  if (hardware === undefined || !hasHardware(hardware)) return true;

  hosts.pcpu.used[row]! += direction * hardware.idleCpus.length;
  const topology = hosts.topology(row);
  const hasNodes = topology
    ? chargeNodes(hosts, hosts.words.numaBlock[row]!, topology, hardware, direction)
    : hardware.cells.length + cpusOf(hardware).length === 0;
  return chargeDevices(hosts, row, hardware.devices, direction) && hasNodes;
}

/** Every host CPU that a guest keeps from others. */
export function cpusOf({ cells, emulatorCpus, idleCpus }: HardwareAssignment): number[] {
  const cpus = emulatorCpus.length + idleCpus.length > 0 ? emulatorCpus.concat(idleCpus) : [];
  for (const { pins } of cells) for (let at = 1; at < pins.length; at += 2) cpus.push(pins[at]!);
  return cpus;
}

/** The index of the pool that a cell draws on, or -1. */
export function poolOf(node: HostNode, { pageKb }: AssignedCell): number {
  return pageKb === 0 ? 0 : node.pools.findIndex((pool) => pool.sizeKb === pageKb);
}

function chargeNodes(
  hosts: HostTable,
  block: number,
  topology: Topology,
  hardware: HardwareAssignment,
  direction: Direction,
): boolean {
  const { counters, bitmaps } = hosts;
  let isWhole = true;
  for (const cell of hardware.cells) {
    const node = topology.nodes.find(({ id }) => id === cell.hostNode);
    const pool = node ? poolOf(node, cell) : -1;
    isWhole &&= pool >= 0;
    if (node === undefined) continue;
    const at = block + node.offset;
    counters[at + MEMORY_USED]! += direction * cell.memoryMb;
    counters[at + VCPUS_FLOATING]! += direction * cell.floatingVcpus;
    if (pool >= 0) counters[at + FIRST_POOL + pool]! += direction * cell.memoryMb * 1024;
  }
  const firstWord = (block + topology.bitmapOffset) * 2;
  for (const cpu of cpusOf(hardware)) {
    const node = topology.nodeOfDedicated[cpu];
    if (node === undefined || hasBit(bitmaps, cpu, firstWord) === (direction === TAKE)) {
      isWhole = false;
      continue;
    }
    putBit(bitmaps, cpu, direction === TAKE, firstWord);
    counters[block + node.offset + CPUS_TAKEN]! += direction;
  }
  return isWhole;
}

/** One spelling of a PCI address: they are hexadecimal, and `lspci` leaves out domain 0. */
export function addressKey(address: string): string {
  return address.toLowerCase().replace(/^0000:/, '');
}

const devicePlaces = new WeakMap<object, Map<string, number>>();

/** A device's place in its host's list, or -1. */
export function deviceIndex(hosts: HostTable, row: number, address: string): number {
  const devices = hosts.document('devices', row) ?? [];
  let places = devicePlaces.get(devices);
  if (places === undefined)
    devicePlaces.set(devices, (places = new Map(devices.map((each, at) => [addressKey(each.address), at]))));
  return places.get(addressKey(address)) ?? -1;
}

export function isDeviceTaken(hosts: HostTable, row: number, index: number): boolean {
  return hasBit(hosts.bitmaps, index, hosts.words.deviceBlock[row]! * 2);
}

function chargeDevices(
  hosts: HostTable,
  row: number,
  addresses: readonly string[],
  direction: Direction,
): boolean {
  let isWhole = true;
  for (let at = 0; at < addresses.length; at++) {
    const index = deviceIndex(hosts, row, addresses[at]!);
    if (index < 0 || isDeviceTaken(hosts, row, index) === (direction === TAKE)) {
      isWhole = false;
      continue;
    }
    putBit(hosts.bitmaps, index, direction === TAKE, hosts.words.deviceBlock[row]! * 2);
    hosts.usage.devicesTaken[row]! += direction;
  }
  return isWhole;
}
