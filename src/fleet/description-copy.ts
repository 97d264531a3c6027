// The hosts' descriptions at one moment, for another thread to read.
//
// A copy is made a slice at a time, and in its last step the hosts that changed meanwhile are copied again. One that has
// been given back is kept, and then only catches up.
//
// Its memory is shared, because V8 counts the bytes of an ordinary ArrayBuffer towards a full collection, which would
// pause this thread. Shared bytes are not counted, so they may go uncollected for long: a copy is used again, not dropped.
import { UNSEEN } from './change-log.js';
import { HostTable } from './host-table.js';
import type { Hosts } from './hosts.js';
import { layoutLike, type Layout } from './layout.js';

const ROWS_PER_STEP = 8192;
/** A row's columns lie far apart, so a kept copy that is further behind is made again, in slices. */
const MOST_ROWS_BEHIND = 512;
/** A new layout undoes the copying. After this many passes, the rest is done without a pause. */
const MOST_PASSES = 3;
/** One for a plan and one for a snapshot. */
const MOST_SPARES = 2;

export interface DescriptionCopy {
  readonly of: Layout;
  readonly table: HostTable;
  /** It has every description up to this generation. */
  seen: number;
}

const spares = new WeakMap<Hosts, DescriptionCopy[]>();

/** The copy is of the moment at which this returns. */
export function* copyDescriptions(hosts: Hosts): Generator<undefined, DescriptionCopy, void> {
  const { described } = hosts;
  let copy = spares.get(hosts)?.pop();
  for (let passes = 0; ; passes++) {
    const { table, end } = hosts;
    if (copy?.of !== table.layout)
      copy = {
        of: table.layout,
        table: new HostTable(layoutLike(table.layout, SharedArrayBuffer, copy?.table.layout)),
        seen: UNSEEN,
      };
    const [sources, targets] = [table.descriptionColumns(), copy.table.descriptionColumns()];
    const { generation } = described;
    if (described.reaches(copy.seen) && (passes > 0 || generation - copy.seen <= MOST_ROWS_BEHIND)) {
      for (const row of described.since(copy.seen))
        sources.forEach((source, at) => (targets[at]![row] = source[row]!));
      copy.seen = generation;
      return copy;
    }
    let rows = 0;
    for (const [at, source] of sources.entries()) {
      for (let from = 0; from < end; from += ROWS_PER_STEP) {
        const slice = source.subarray(from, Math.min(end, from + ROWS_PER_STEP));
        targets[at]!.set(slice, from);
        if ((rows += slice.length) < ROWS_PER_STEP || passes >= MOST_PASSES) continue;
        rows = 0;
        yield;
      }
    }
    copy.seen = generation;
  }
}

/** Nobody may read it any more. */
export function giveBack(hosts: Hosts, copy: DescriptionCopy): void {
  spares.set(hosts, [...(spares.get(hosts) ?? []), copy].slice(-MOST_SPARES));
}
