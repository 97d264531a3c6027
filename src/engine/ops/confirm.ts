import { conflict, quote } from '../../model/errors.js';
import type { Arguments } from '../../model/ops.js';
import type { Acknowledgement } from '../../model/results.js';
import { arrived } from '../../scheduler/relocation.js';
import type { Work } from '../../scheduler/work.js';
import { forEachClaim, settled } from '../claims.js';
import type { Core } from '../core.js';

export function confirm(core: Core, args: Arguments<'confirm'>): Work<Acknowledgement[]> {
  return forEachClaim(core, args, (claim) => {
    const { move, expiresAt, ended } = claim.details ?? {};
    if (move) {
      core.transaction.put(arrived(claim));
    } else if (expiresAt !== undefined) {
      core.transaction.put(claim.with({ details: settled(claim, 'confirmed') }));
    } else if (ended === 'reverted') {
      throw conflict('already_reverted', `the move of ${quote(claim.instance)} was reverted`, '');
    }
  });
}
