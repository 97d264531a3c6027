// The nodes, CPUs and devices that an adopted guest holds. Whatever it leaves out comes from the flavor and host.
import { hasBit } from '../fleet/bitmap.js';
import { cpusOf } from '../fleet/charge.js';
import type { HostTable } from '../fleet/host-table.js';
import { Flag } from '../fleet/layout.js';
import type { Guest } from '../filters/request.js';
import { formatCpuset, parseCpuset } from '../model/cpuset.js';
import { invalid, within } from '../model/errors.js';
import { MOST_THREADS_PER_CORE } from '../model/limits.js';
import type { AdoptedCell, Adoption } from '../model/placement.js';
import type { HardwareAssignment, AssignedCell } from '../model/records.js';

export function adoptedHardware(
  adoption: Pick<Adoption, 'numa' | 'devices' | 'emulator_cpus' | 'idle_cpus'>,
  guest: Guest,
  hosts: HostTable,
  row: number,
): HardwareAssignment | undefined {
  const { numa = [], devices = [], emulator_cpus = '', idle_cpus } = adoption;
  const cells: AssignedCell[] = [];
  for (const [at, given] of numa.entries()) {
    const { id = at } = given;
    if (id >= numa.length || cells[id])
      throw invalid(`numa[${at}].id`, `cells must be numbered 0 to ${numa.length - 1}`);
    cells[id] = within(`numa[${at}]`, () => cellOf(given, id, numa.length, guest, hosts, row));
  }
  const emulatorCpus = parseCpuset(emulator_cpus, 'emulator_cpus');
  const isolates = guest.hardware?.topology?.threads === 'isolate' && hosts.has(row, Flag.IsolatesCores);
  const implied = isolates ? keptIdle(cells, emulatorCpus, hosts, row) : [];
  const idleCpus = idle_cpus === undefined ? implied : parseCpuset(idle_cpus, 'idle_cpus');
  if (emulatorCpus.length > MOST_THREADS_PER_CORE)
    throw invalid('emulator_cpus', 'name only CPUs that the emulator has to itself');
  if (idleCpus.length > (pinsOf(cells).length + emulatorCpus.length) * MOST_THREADS_PER_CORE)
    throw invalid('idle_cpus', 'name only siblings of pinned CPUs');
  if (cells.length + devices.length + emulatorCpus.length + idleCpus.length === 0) return undefined;
  return { cells, emulatorCpus, idleCpus, devices: devices.map(({ address }) => address) };
}

/** As the scheduler claims them: the rest of each vCPU's core, and what is free of the emulator's. */
function keptIdle(cells: AssignedCell[], emulatorCpus: number[], hosts: HostTable, row: number): number[] {
  const pinned = pinsOf(cells);
  const ofVcpus = siblingsOf(pinned, hosts, row);
  return siblingsOf([...pinned, ...emulatorCpus], hosts, row).filter(
    (cpu) => ofVcpus.includes(cpu) || !isCpuTaken(hosts, row, cpu),
  );
}

/** `hardware`, less the idle threads of its emulator's core that `neighbour` runs on. Undefined if there are none. */
export function besideNeighbour(
  hardware: HardwareAssignment,
  neighbour: HardwareAssignment,
  hosts: HostTable,
  row: number,
): HardwareAssignment | undefined {
  if (hardware.emulatorCpus.length === 0) return undefined;
  const running = cpusOf({ ...neighbour, idleCpus: [] });
  const ofVcpus = siblingsOf(pinsOf(hardware.cells), hosts, row);
  const idleCpus = hardware.idleCpus.filter((cpu) => ofVcpus.includes(cpu) || !running.includes(cpu));
  return idleCpus.length < hardware.idleCpus.length ? { ...hardware, idleCpus } : undefined;
}

function isCpuTaken(hosts: HostTable, row: number, cpu: number): boolean {
  return hasBit(hosts.bitmaps, cpu, (hosts.words.numaBlock[row]! + hosts.topology(row)!.bitmapOffset) * 2);
}

function pinsOf(cells: readonly AssignedCell[]): number[] {
  return cpusOf({ cells, emulatorCpus: [], idleCpus: [], devices: [] });
}

function siblingsOf(cpus: readonly number[], hosts: HostTable, row: number): number[] {
  const cores = (hosts.topology(row)?.nodes ?? []).flatMap((node) => node.cores);
  const touched = cores.filter(({ threads }) => threads.some((cpu) => cpus.includes(cpu)));
  return touched.flatMap(({ threads }) => threads.filter((cpu) => !cpus.includes(cpu)));
}

function cellOf(
  given: AdoptedCell,
  id: number,
  count: number,
  guest: Guest,
  hosts: HostTable,
  row: number,
): AssignedCell {
  const { flavor } = guest.spec;
  const { cells, pageSize } = guest.hardware?.topology ?? {};
  const whole = count === 1 ? { vcpus: `0-${flavor.vcpus - 1}`, memoryMb: flavor.ram } : undefined;
  const expected = cells?.length === count ? cells[id] : whole;
  const missing = (field: string) => {
    throw invalid(
      field,
      `${field} is required, since the flavor does not describe ${count} cells`,
      'missing_field',
    );
  };
  const vcpus = parseCpuset(given.vcpus ?? expected?.vcpus ?? missing('vcpus'), 'vcpus');
  const pinning = (given.pinning ?? []).toSorted(([a], [b]) => a - b);
  for (const [at, [vcpu]] of pinning.entries()) {
    if (!vcpus.includes(vcpu))
      throw invalid('pinning', `vCPU ${vcpu} is not in this cell, which has ${formatCpuset(vcpus)}`);
    if (pinning[at - 1]?.[0] === vcpu) throw invalid('pinning', `vCPU ${vcpu} is pinned twice`);
  }
  if (given.page_size_kb === undefined && (pageSize === 'large' || pageSize === 'any')) {
    throw invalid(
      'page_size_kb',
      `page_size_kb is required, since the flavor says only "${pageSize}"`,
      'missing_field',
    );
  }
  const node = hosts.topology(row)?.nodes.find((each) => each.id === given.host_node);
  const floatingVcpus = guest.parsed.cpu.kind === 'dedicated' ? 0 : vcpus.length - pinning.length;
  const floatsOn =
    given.host_cpus === undefined
      ? node?.sharedCpus
      : formatCpuset(parseCpuset(given.host_cpus, 'host_cpus'));
  return {
    hostNode: given.host_node,
    vcpus: formatCpuset(vcpus),
    memoryMb: given.memory_mb ?? expected?.memoryMb ?? missing('memory_mb'),
    pageKb: given.page_size_kb ?? (typeof pageSize === 'number' ? pageSize : 0),
    pins: pinning.flat(),
    floatingVcpus,
    hostCpus: floatingVcpus > 0 ? (floatsOn ?? '') : '',
  };
}
