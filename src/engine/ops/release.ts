import { readRevision } from '../../fleet/claims/claim-record.js';
import { NO_SLOT } from '../../fleet/claims/record-pages.js';
import type { Arguments, Result } from '../../model/ops.js';
import type { Core } from '../core.js';
import { checkIds } from '../ids.js';

export function release(core: Core, { instances, up_to_revision }: Arguments<'release'>): Result<'release'> {
  checkIds(instances);
  const { claims } = core.state.ledger;
  let released = 0;
  for (const id of instances) {
    const slot = claims.slotOf(id);
    if (slot === NO_SLOT) continue;
    if (up_to_revision !== undefined && claims.records.read(slot, readRevision) > up_to_revision) continue;
    core.transaction.remove(slot, 'released');
    released++;
  }
  return { released };
}
