// The hardware that a guest holds, as the text that its claim's record refers to. See docs/storage.md.
import type { Allocations } from '../../model/provider.js';
import type { HardwareAssignment } from '../../model/records.js';

type Cell = [
  node: number,
  vcpus: string,
  mb: number,
  pageKb: number,
  pins: readonly number[],
  floating: number,
  on: string,
];
type Hardware = [
  cells: Cell[],
  emulator: readonly number[],
  idle: readonly number[],
  devices: readonly string[],
  providers?: Allocations,
];

export function hardwareJson({
  cells,
  emulatorCpus,
  idleCpus,
  devices,
  providers,
}: HardwareAssignment): string {
  const tuples = cells.map(({ hostNode, vcpus, memoryMb, pageKb, pins, floatingVcpus, hostCpus }): Cell => {
    return [hostNode, vcpus, memoryMb, pageKb, pins, floatingVcpus, hostCpus];
  });
  const hardware: Hardware = [tuples, emulatorCpus, idleCpus, devices];
  if (providers) hardware.push(providers);
  return JSON.stringify(hardware);
}

export function parseHardware(json: string): HardwareAssignment {
  const [tuples, emulatorCpus, idleCpus, devices, providers] = JSON.parse(json) as Hardware;
  const cells = tuples.map(([hostNode, vcpus, memoryMb, pageKb, pins, floatingVcpus, hostCpus]) => {
    return { hostNode, vcpus, memoryMb, pageKb, pins, floatingVcpus, hostCpus };
  });
  const hardware = { cells, emulatorCpus, idleCpus, devices };
  return providers ? { ...hardware, providers } : hardware;
}
