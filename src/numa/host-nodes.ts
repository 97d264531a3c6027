import type { HostTable, ResourceColumns } from '../fleet/host-table.js';
import { Flag } from '../fleet/layout.js';
import {
  CPUS_TAKEN,
  FIRST_POOL,
  MEMORY_USED,
  VCPUS_FLOATING,
  type HostNode,
  type Topology,
} from '../fleet/topology.js';
import type { GuestTopology } from './guest-topology.js';
import { pageShortage } from './page-shortage.js';
import { NodeCores, type Pins } from './pinning.js';

/** What a node lacks for a cell. */
export type Lack = 'pages' | 'memory' | 'shared CPUs' | 'dedicated CPUs' | 'sibling threads' | 'whole cores';

const NO_POOL = -1;

/** One host's nodes as they are now, and what each can give one guest's cells. */
export class HostNodes {
  private readonly block: number;

  constructor(
    private readonly hosts: HostTable,
    private readonly row: number,
    private readonly topology: Topology,
    private readonly guest: GuestTopology,
  ) {
    this.block = hosts.words.numaBlock[row]!;
  }

  freeMemoryMb(node: HostNode): number {
    return node.memoryMb - this.counter(node, MEMORY_USED);
  }

  freeDedicated(node: HostNode): number {
    return node.dedicatedCount - this.counter(node, CPUS_TAKEN);
  }

  floatingVcpus(node: HostNode): number {
    return this.counter(node, VCPUS_FLOATING);
  }

  /** Undefined if the node can take the guest's cell number `index`. */
  lack(index: number, node: HostNode): Lack | undefined {
    const { guest, hosts, row } = this;
    const { pinned, floating, memoryMb } = guest.cells[index]!;
    if (guest.pins) {
      if (guest.needsThreadedHost && !hosts.has(row, Flag.Threaded)) return 'sibling threads';
      if (pinned.length + this.emulators(index) > this.freeDedicated(node)) return 'dedicated CPUs';
      if (memoryMb > this.freeMemoryMb(node)) return 'memory';
    }
    if (floating > 0) {
      if (floating > node.sharedCount) return 'shared CPUs';
      if (this.floatingVcpus(node) + floating > node.sharedCount * this.ratioOf(hosts.vcpu))
        return 'shared CPUs';
      if (this.counter(node, MEMORY_USED) + memoryMb > node.memoryMb * this.ratioOf(hosts.memory))
        return 'memory';
    }
    if (this.pool(index, node) === NO_POOL) return 'pages';
    // Enough free CPUs are all that `prefer` needs.
    if (!guest.pins || guest.threads === 'prefer' || this.canPin(index, node)) return undefined;
    return guest.threads === 'require' ? 'sibling threads' : 'whole cores';
  }

  /** The same in words, as a sentence whose subject is the node. */
  explain(index: number, node: HostNode): string {
    const lack = this.lack(index, node);
    // A node that is short of memory is mostly short of the pages too, and their count says more.
    const isPaged = lack === 'memory' && this.guest.pageSize !== undefined;
    if (lack !== 'pages' && !(isPaged && this.pool(index, node) === NO_POOL)) return `is short of ${lack}`;
    const pools = node.pools.flatMap(({ sizeKb }, pool) =>
      this.mayUse(node, pool) ? [{ sizeKb, roomKb: this.roomKb(node, pool) }] : [],
    );
    return pageShortage(this.guest.cells[index]!.memoryMb, this.guest.pageSize, pools);
  }

  /** The index of the page pool that the cell would draw on: the one of the largest pages that has room. */
  pool(index: number, node: HostNode): number {
    const neededKb = this.guest.cells[index]!.memoryMb * 1024;
    for (let pool = node.pools.length - 1; pool >= 0; pool--) {
      if (!this.mayUse(node, pool)) continue;
      if (neededKb <= this.roomKb(node, pool) && neededKb % node.pools[pool]!.sizeKb === 0) return pool;
    }
    return NO_POOL;
  }

  /** For a cell that the node can take. */
  pins(index: number, node: HostNode): Pins {
    const { cells, threads } = this.guest;
    return this.cores(node).pin(cells[index]!.pinned.length, this.emulators(index), threads);
  }

  private ratioOf({ ratio, stepSize }: ResourceColumns): number {
    return stepSize[this.row] === 0 ? 1 : ratio[this.row]!;
  }

  private mayUse(node: HostNode, pool: number): boolean {
    const { pageSize = 'small' } = this.guest;
    if (typeof pageSize === 'number') return node.pools[pool]!.sizeKb === pageSize;
    return pageSize === 'any' || (pageSize === 'small') === (pool === 0);
  }

  private roomKb(node: HostNode, pool: number): number {
    const { totalKb, usableKb } = node.pools[pool]!;
    // Only a floating guest that names no page size may overcommit pages.
    const overcommits = this.guest.pageSize === undefined && !this.guest.pins;
    return overcommits ? totalKb : usableKb - this.counter(node, FIRST_POOL + pool);
  }

  private canPin(index: number, node: HostNode): boolean {
    const { cells, threads } = this.guest;
    if (threads === 'isolate' && node.threadsPerCore > 1 && !this.hosts.has(this.row, Flag.IsolatesCores))
      return false;
    return this.cores(node).canPin(cells[index]!.pinned.length, this.emulators(index), threads);
  }

  private cores(node: HostNode): NodeCores {
    return new NodeCores(node, this.hosts.bitmaps, (this.block + this.topology.bitmapOffset) * 2);
  }

  private emulators(index: number): number {
    return index === 0 && this.guest.isolatesEmulator ? 1 : 0;
  }

  private counter(node: HostNode, which: number): number {
    return this.hosts.counters[this.block + node.offset + which]!;
  }
}
