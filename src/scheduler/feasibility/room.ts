import { charge, TAKE } from '../../fleet/charge.js';
import { footprintOf } from '../../fleet/footprint.js';
import type { HostTable } from '../../fleet/host-table.js';
import type { Check } from '../../filters/filter.js';
import { resourceChecks } from '../../filters/resources.js';
import type { GuestSpec } from '../../model/records.js';
import { assignHardware, type Hardware } from '../../numa/fit.js';

export interface RoomArgs<Filter> {
  readonly spec: GuestSpec;
  readonly hardware: Hardware | undefined;
  /** The filters that read usage. */
  readonly filters: readonly Filter[];
  /** Each guest counted is also a build in flight. */
  readonly isHeld: boolean;
  /** Counting stops here. */
  readonly most: number;
}

/**
 * Counts how many more such guests a host takes, by placing them one after another on `scratch`, a private
 * copy of its usage. Without `hosts`, it counts for the host as if it were empty.
 */
export function roomCounter<Filter>(
  { spec, hardware, filters, isHeld, most }: RoomArgs<Filter>,
  hosts: HostTable | undefined,
  scratch: HostTable,
  compile: (filter: Filter, hosts: HostTable) => Check,
): (row: number) => number {
  const isArithmetic = hardware === undefined && filters.length === 0;
  const table = isArithmetic && hosts ? hosts : scratch;
  const resources = resourceChecks(spec.resources, table);
  const checks = [...resources, ...filters.map((filter) => compile(filter, scratch))];
  const footprint = footprintOf(spec);
  return (row) => {
    if (table === scratch) scratch.resetUsage(row, hosts);
    if (isArithmetic) return resources.reduce((room, check) => Math.min(room, check.room(row)), most);
    let room = 0;
    for (; room < most && checks.every((check) => check.passes(row)); room++) {
      charge(scratch, row, footprint, hardware && assignHardware(scratch, row, hardware), TAKE);
      if (isHeld) scratch.usage.builds[row]!++;
    }
    return room;
  };
}
