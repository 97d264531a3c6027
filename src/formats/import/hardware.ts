// A host's hardware, as the tools that run on it show it.
import type { Device, Host, PagePool } from '../../model/host.js';

export interface MachineNode {
  /** May list offline CPUs too. */
  cpus: number[];
  memoryMb?: number;
  pages?: PagePool[];
}

/** Hardware, as far as one tool shows it. */
export interface Machine {
  /** The online ones, in rising order. */
  cpus: number[];
  /** The rest of its CPUs, if the tool lists them. */
  offline?: number[];
  nodes: Map<number, MachineNode>;
  /** The threads of each core. */
  cores?: number[][];
  /** A summary's counts, which do not say which CPUs share a core. */
  threadsPerCore?: number;
  coreCount?: number;
  socketOf?: Map<number, number>;
  platform?: Pick<Host, 'uuid' | 'cpu_info' | 'supported_instances'>;
}

/** What one tool says of a PCI function. */
export interface PciFunction extends Omit<Device, 'tags'> {
  /** The address of a virtual function's physical one. */
  parent?: string;
  /** The name of its network interface. */
  interface?: string;
}
