// Makes the books equal to a reading of what is true. As in `adopt`, no filter is asked.
import { conflict } from '../../model/errors.js';
import type { Checked } from '../../model/ops.js';
import type { Drift } from '../../model/sync.js';
import type { OpWork, Work } from '../../scheduler/work.js';
import { eachAlone } from '../batches.js';
import type { Core } from '../core.js';
import { findAbsent, idsOf, isSpared, putGuests, removeGuests } from '../sync/guests.js';
import { findAbsentObjects, putObjects, removeObjects } from '../sync/objects.js';
import { SyncRun } from '../sync/run.js';

/** So many may always go, or a small fleet could hardly change. */
const FEW = 5;

export function* sync(core: Core, args: Checked<'sync'>): OpWork<Drift> {
  const run = new SyncRun(core, args);
  const ids = idsOf(args.allocations);
  const objects = findAbsentObjects(run);
  const guests = yield* findAbsent(run, ids);
  if (!args.force) {
    checkShare(run, objects.hosts.length, core.hosts.rows.size, 'hosts');
    checkShare(run, yield* countVanished(run, guests), core.state.ledger.claims.size, 'guests');
  }
  yield* putObjects(run, objects);
  yield* removeGuests(run, guests);
  yield* putGuests(run, ids);
  yield* removeObjects(run, objects);
  return run.drift;
}

/** Those that would be removed for no better reason than that the reading lacks them. */
function* countVanished(run: SyncRun, absent: readonly string[]): Work<number> {
  let count = 0;
  yield* eachAlone('', absent, (id) => {
    const claim = run.core.state.ledger.get(id);
    if (claim && !run.gone.has(id) && !isSpared(run, claim)) count++;
  });
  return count;
}

/** A reading of the wrong cloud, or with too few rights, looks like this. Labels and hints would be lost for good. */
function checkShare({ args, drift }: SyncRun, going: number, all: number, noun: string): void {
  if (going <= FEW || going * 2 <= all) return;
  const message = `the reading lacks ${going} of the ${all} ${noun}; if they are really gone, sync with force`;
  if (!args.dry_run) throw conflict('mass_removal', message);
  (drift.warnings ??= []).push(message);
}
