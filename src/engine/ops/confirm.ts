import { conflict, quote } from '../../model/errors.js';
import type { Arguments } from '../../model/ops.js';
import { compact } from '../../model/primitives.js';
import type { Acknowledgement } from '../../model/results.js';
import type { Work } from '../../scheduler/work.js';
import { forEachClaim, settled } from '../claims.js';
import type { Core } from '../core.js';

export function confirm(core: Core, args: Arguments<'confirm'>): Work<Acknowledgement[]> {
  return forEachClaim(core, args, (claim) => {
    const { move, expiresAt, ended } = claim.details ?? {};
    const details = settled(claim, 'confirmed');
    if (move) {
      const { host, weight, spec, seat, alternates } = move;
      core.transaction.put(
        claim.with({ host, weight, spec, seat, details: compact({ ...details, alternates }) }),
      );
    } else if (expiresAt !== undefined) {
      core.transaction.put(claim.with({ details }));
    } else if (ended === 'reverted') {
      throw conflict('already_reverted', `the move of ${quote(claim.instance)} was reverted`, '');
    }
  });
}
