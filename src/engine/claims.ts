// What the ops on existing claims share.
import { BilletError, quote } from '../model/errors.js';
import { compact } from '../model/primitives.js';
import type { Claim, ClaimDetails } from '../model/records.js';
import type { Acknowledgement } from '../model/results.js';
import type { Work } from '../scheduler/work.js';
import { eachAlone } from './batches.js';
import type { Core } from './core.js';
import { checkDistinct, checkId } from './ids.js';

export function claimOf(core: Core, id: string, path: string): Claim {
  const claim = core.state.ledger.get(id);
  if (claim) return claim;
  const message = `${quote(id)} has no claim: it was never placed, was released, or its hold lapsed`;
  throw new BilletError({ code: 'not_found', reason: 'unknown_instance', message, path });
}

/** Each id succeeds or fails alone. */
export function forEachClaim(
  core: Core,
  ids: readonly string[],
  change: (claim: Claim) => void,
): Work<Acknowledgement[]> {
  checkDistinct(ids);
  return eachAlone('instances', ids, (id) => {
    checkId(id, '');
    change(claimOf(core, id, ''));
    return {};
  });
}

/** A claim's details once its hold or move has ended. */
export function settled({ details }: Claim, ended: ClaimDetails['ended']): ClaimDetails {
  return compact({ ...details, expiresAt: undefined, move: undefined, ended });
}
