import { conflict, quote } from '../../model/errors.js';
import type { Arguments } from '../../model/ops.js';
import type { Acknowledgement } from '../../model/results.js';
import type { Work } from '../../scheduler/work.js';
import { forEachClaim, settled } from '../claims.js';
import type { Core } from '../core.js';

export function revert(core: Core, args: Arguments<'revert'>): Work<Acknowledgement[]> {
  return forEachClaim(core, args, (claim) => {
    const { move, expiresAt, ended } = claim.details ?? {};
    if (move) {
      core.transaction.put(claim.with({ details: settled(claim, 'reverted') }));
    } else if (expiresAt !== undefined) {
      core.transaction.remove(core.state.ledger.claims.slotOf(claim.instance), 'released');
    } else if (ended !== 'reverted') {
      throw conflict('nothing_to_revert', `${quote(claim.instance)} is neither held nor moving`, '');
    }
  });
}
