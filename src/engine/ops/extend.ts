import { conflict, quote } from '../../model/errors.js';
import type { Arguments, Result } from '../../model/ops.js';
import type { Work } from '../../scheduler/work.js';
import { forEachClaim } from '../claims.js';
import type { Core } from '../core.js';

/** A deadline never comes nearer, so calls that arrive out of order do no harm. */
export function extend(core: Core, args: Arguments<'extend'>): Work<Result<'extend'>> {
  const asked = core.now() + args.hold_ms;
  return forEachClaim(core, args, (claim) => {
    const { expiresAt } = claim.details ?? {};
    if (expiresAt === undefined) throw conflict('not_held', `${quote(claim.instance)} is not held`, '');
    if (asked > expiresAt)
      core.transaction.put(claim.with({ details: { ...claim.details, expiresAt: asked } }));
    return { expires_at: Math.max(asked, expiresAt) };
  });
}
