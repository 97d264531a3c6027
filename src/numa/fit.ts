// Assigning one host's hardware to a guest: a different node for each cell, then pages, pins and devices.
import type { HostTable } from '../fleet/host-table.js';
import type { HostNode } from '../fleet/topology.js';
import type { Device } from '../model/host.js';
import type { HardwareAssignment, AssignedCell } from '../model/records.js';
import { chooseDevices, freeDevices, isNear, serves, type DeviceNeed } from './devices.js';
import type { GuestTopology } from './guest-topology.js';
import { HostNodes } from './host-nodes.js';
import { firstMatching } from './matching.js';

/** All that fitting needs to know of a guest. Plain data. */
export interface Hardware {
  readonly topology: GuestTopology | undefined;
  readonly devices: readonly DeviceNeed[];
  /** Fill the fullest node first, instead of the emptiest. */
  readonly packing: boolean;
}

/** Every set of 16 nodes. Which nodes have the right devices near is set cover, so the search needs a bound. */
const MOST_NODE_SETS = 1 << 16;

const NONE: readonly never[] = Object.freeze([]);

/** Whether `assignHardware` would succeed, without choosing CPUs where that can be avoided. */
export function fitsOn(hosts: HostTable, row: number, hardware: Hardware): boolean {
  const { topology: guest, devices } = hardware;
  if (!guest || devices.length > 0 || guest.threads === 'isolate')
    return assignHardware(hosts, row, hardware) !== undefined;
  const topology = hosts.topology(row);
  if (!topology) return false;
  const state = new HostNodes(hosts, row, topology, guest);
  const { nodes } = topology;
  if (guest.cells.length > 1) return matchCells(guest.cells.length, nodes, state) !== undefined;
  for (let at = 0; at < nodes.length; at++) if (!state.lack(0, nodes[at]!)) return true;
  return false;
}

/** For each cell, the place in `nodes` of a different one that can take it. */
function matchCells(cells: number, nodes: readonly HostNode[], state: HostNodes): number[] | undefined {
  return firstMatching(cells, nodes.length, (cell, at) => !state.lack(cell, nodes[at]!));
}

export function assignHardware(
  hosts: HostTable,
  row: number,
  hardware: Hardware,
): HardwareAssignment | undefined {
  const { topology: guest, devices: needs } = hardware;
  const free = hosts.facts.deviceCount[row] === 0 ? NONE : freeDevices(hosts, row);
  if (!guest) {
    const devices = chooseDevices(free, needs);
    return devices && { cells: NONE, emulatorCpus: NONE, idleCpus: NONE, devices };
  }
  const topology = hosts.topology(row);
  if (!topology) return undefined;
  const state = new HostNodes(hosts, row, topology, guest);
  const count = guest.cells.length;
  const nodes =
    topology.nodes.length > count ? inOrder(topology.nodes, state, hardware, free) : topology.nodes;
  const allows = (cell: number, at: number) => !state.lack(cell, nodes[at]!);
  const first = firstMatching(count, nodes.length, allows)?.map((at) => nodes[at]!);
  if (!first) return undefined;

  const found =
    needs.length === 0 ? { chosen: first, devices: NONE } : withDevices(count, nodes, allows, free, needs);
  const assigned = found && assignmentOn(state, guest, found.chosen, found.devices);
  if (!assigned || assigned.idleCpus.length === 0) return assigned;
  // Idle siblings are charged too, which no other check could know of.
  const pinned = assigned.cells.reduce(
    (sum, cell) => sum + cell.pins.length / 2,
    assigned.emulatorCpus.length,
  );
  return hosts.pcpu.used[row]! + pinned + assigned.idleCpus.length <= hosts.pcpu.limit[row]!
    ? assigned
    : undefined;
}

/** Nova's order of preference: by free devices, then CPUs, then memory. */
function inOrder(
  nodes: readonly HostNode[],
  state: HostNodes,
  { topology, devices: needs, packing }: Hardware,
  free: readonly Device[],
): readonly HostNode[] {
  const devicesOn = ({ id }: HostNode) =>
    free.reduce((count, device) => count + Number(device.numa_node === id), 0);
  const cpusOn = (node: HostNode) =>
    topology!.pins ? state.freeDedicated(node) : -state.floatingVcpus(node);
  const sign = packing ? 1 : -1;
  // A guest that needs no device leaves the nodes that have some to those that do.
  const deviceSign = needs.length === 0 ? 1 : -1;
  const compare = (a: HostNode, b: HostNode) =>
    deviceSign * (devicesOn(a) - devicesOn(b)) ||
    sign * (cpusOn(a) - cpusOn(b)) ||
    sign * (state.freeMemoryMb(a) - state.freeMemoryMb(b));
  if (nodes.length > 2) return nodes.toSorted(compare);
  // Most hosts have two, and a sort takes long to start.
  return compare(nodes[0]!, nodes[1]!) > 0 ? [nodes[1]!, nodes[0]!] : nodes;
}

/** The first choice of nodes that also has the devices near. Preferred devices are near if they can be. */
function withDevices(
  cells: number,
  all: readonly HostNode[],
  allows: (cell: number, at: number) => boolean,
  free: readonly Device[],
  needs: readonly DeviceNeed[],
): { chosen: readonly HostNode[]; devices: readonly string[] } | undefined {
  const table = Array.from({ length: cells }, (_, cell) => all.map((_, at) => allows(cell, at)));
  const search = (wanted: readonly DeviceNeed[]) => {
    const usable = all.filter((_, at) => table.some((row) => row[at]));
    if (!chooseDevices(free, wanted, { chosen: usable, all })) return undefined;
    const supply = wanted.map((need) => supplyOf(need, free, all));
    // Whether the rest can be placed depends only on which nodes are used, not on their order.
    const tried = new Set<bigint>();
    const extend = (chosen: HostNode[], used: bigint): ReturnType<typeof withDevices> => {
      if (tried.has(used) || tried.size === MOST_NODE_SETS) return undefined;
      tried.add(used);
      if (!supply.every((suffices) => suffices(chosen, cells - chosen.length))) return undefined;
      if (chosen.length === cells) {
        const devices = chooseDevices(free, wanted, { chosen, all });
        return devices && { chosen, devices };
      }
      for (const [at, node] of all.entries()) {
        if (chosen.includes(node) || !table[chosen.length]![at]) continue;
        const found = extend([...chosen, node], used | (1n << BigInt(at)));
        if (found) return found;
      }
      return undefined;
    };
    return extend([], 0n);
  };
  if (needs.every(({ policy }) => policy !== 'preferred')) return search(needs);
  const strictly = needs.map((need) =>
    need.policy === 'preferred' ? { ...need, policy: 'required' as const } : need,
  );
  return search(strictly) ?? search(needs);
}

/** A quick test that lets the search give up early: false if no choice of `more` further nodes can serve a need. */
function supplyOf(need: DeviceNeed, free: readonly Device[], nodes: readonly HostNode[]) {
  const matching = free.filter((device) => serves(device, need));
  const near = (chosen: HostNode[]) =>
    matching.filter((device) => isNear(device, need.policy, { chosen, all: nodes })).length;
  const anywhere = near([]);
  const byNode = new Map(
    nodes.map((node) => [node, near([node]) - anywhere] as const).sort(([, a], [, b]) => b - a),
  );
  return (chosen: readonly HostNode[], more: number): boolean => {
    let count = anywhere;
    for (const [node, own] of byNode) if (chosen.includes(node) || more-- > 0) count += own;
    return count >= need.count;
  };
}

function assignmentOn(
  state: HostNodes,
  guest: GuestTopology,
  nodes: readonly HostNode[],
  devices: readonly string[],
): HardwareAssignment {
  let emulatorCpus: readonly number[] = NONE;
  let idleCpus: readonly number[] = NONE;
  const cells = guest.cells.map(({ vcpus, pinned, floating, memoryMb }, index): AssignedCell => {
    const node = nodes[index]!;
    const chosen = guest.pins ? state.pins(index, node) : undefined;
    if (chosen?.emulator.length) emulatorCpus = chosen.emulator;
    if (chosen?.idle.length) idleCpus = idleCpus.concat(chosen.idle);
    const pins = new Array<number>(pinned.length * 2);
    pinned.forEach((vcpu, at) => {
      pins[2 * at] = vcpu;
      pins[2 * at + 1] = chosen!.cpus[at]!;
    });
    return {
      hostNode: node.id,
      vcpus,
      memoryMb,
      pageKb: guest.pageSize === undefined ? 0 : node.pools[state.pool(index, node)]!.sizeKb,
      pins,
      floatingVcpus: floating,
      hostCpus: floating > 0 ? node.sharedCpus : '',
    };
  });
  return { cells, emulatorCpus, idleCpus, devices };
}

/** Why a guest with a topology does not fit a host. */
export function whyNoFit(hosts: HostTable, row: number, guest: GuestTopology, withDevices: boolean): string {
  const topology = hosts.topology(row);
  if (!topology) return 'reports no NUMA topology';
  const { nodes } = topology;
  const count = guest.cells.length;
  if (nodes.length < count) return `has ${nodes.length} NUMA nodes, the guest needs ${count}`;
  const state = new HostNodes(hosts, row, topology, guest);
  const homeless = guest.cells.findIndex((_, cell) => nodes.every((node) => state.lack(cell, node)));
  if (homeless >= 0) {
    const lacks = nodes.map((node) => `node ${node.id} ${state.explain(homeless, node)}`);
    return `no node takes guest cell ${homeless}: ${lacks.join(', ')}`;
  }
  if (!matchCells(count, nodes, state)) {
    return `has too few nodes with room for the guest's ${count} cells`;
  }
  return withDevices
    ? 'has no free devices near the nodes with room'
    : 'has too little PCPU for the idle siblings';
}
