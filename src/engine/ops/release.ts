import { readRevision } from '../../fleet/claims/claim-record.js';
import { NO_SLOT } from '../../fleet/claims/record-pages.js';
import { PREFETCH_BATCH } from '../../fleet/prefetch.js';
import type { Arguments, Result } from '../../model/ops.js';
import { ITEMS_PER_STEP, MIDWAY, type Steps } from '../../model/steps.js';
import type { Core } from '../core.js';
import { checkIds } from '../ids.js';

export function* release(
  core: Core,
  { instances, up_to_revision, tombstone_ms }: Arguments<'release'>,
): Steps<Result<'release'>> {
  const seen = new Set<string>();
  for (let from = 0; from < instances.length; from += ITEMS_PER_STEP) {
    if (from > 0) yield MIDWAY;
    checkIds(instances, from, Math.min(instances.length, from + ITEMS_PER_STEP), seen);
  }
  if (tombstone_ms !== undefined) core.tombstones.add(instances, tombstone_ms);
  const { ledger } = core.state;
  let released = 0;
  for (let from = 0; from < instances.length; from += PREFETCH_BATCH) {
    if (from > 0 && from % ITEMS_PER_STEP === 0) yield MIDWAY;
    for (const slot of ledger.slotsOf(instances.slice(from, from + PREFETCH_BATCH))) {
      if (slot === NO_SLOT) continue;
      if (up_to_revision !== undefined && ledger.claims.records.read(slot, readRevision) > up_to_revision)
        continue;
      core.transaction.remove(slot, 'released');
      released++;
    }
  }
  return { released };
}
