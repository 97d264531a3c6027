import type { HostTable, ResourceColumns } from '../fleet/host-table.js';
import type { Hosts } from '../fleet/hosts.js';
import { Flag } from '../fleet/layout.js';
import type { ProviderNode } from '../fleet/providers.js';
import { HYPERTHREADING, SOCKET_AFFINITY } from '../numa/placement-specs.js';

/** A host that lists sibling threads or sockets has the trait for them, whether or not it says so. */
export const mayBeImplied = (trait: string) => trait === HYPERTHREADING || trait === SOCKET_AFFINITY;

export function traitTest(trait: string, hosts: HostTable): (row: number) => boolean {
  const bit = hosts.layout.traitNames.indexOf(trait);
  const states = (row: number) => bit >= 0 && hosts.hasTrait(row, bit);
  if (!mayBeImplied(trait)) return states;
  if (trait === HYPERTHREADING) return (row) => states(row) || hosts.has(row, Flag.Threaded);
  return (row) => states(row) || !!hosts.topology(row)?.nodes.some(({ socket }) => socket !== undefined);
}

/** Whether a host's `min_unit`, `max_unit` and `step_size` allow one guest this amount. */
export function fitsUnits(
  { minUnit, maxUnit, stepSize }: ResourceColumns,
  row: number,
  amount: number,
): boolean {
  if (amount > maxUnit[row]! || amount < minUnit[row]!) return false;
  return stepSize[row] === 1 || amount % stepSize[row]! === 0;
}

/** A host as the root of its tree. */
export class HostProvider implements ProviderNode {
  readonly parent = undefined;
  readonly model = undefined;

  constructor(
    private readonly hosts: Hosts,
    readonly row: number,
  ) {}

  get name(): string {
    return this.hosts.names[this.row]!;
  }

  hasTrait(trait: string): boolean {
    return traitTest(trait, this.hosts.table)(this.row);
  }

  limit(resource: string): number {
    return this.hosts.table.columnsOf(resource)?.limit[this.row] ?? 0;
  }

  used(resource: string): number {
    return this.hosts.table.columnsOf(resource)?.used[this.row] ?? 0;
  }

  gives(resource: string, amount: number): boolean {
    const columns = this.hosts.table.columnsOf(resource);
    return columns !== undefined && fitsUnits(columns, this.row, amount);
  }
}
