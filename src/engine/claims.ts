// What the ops on existing claims share.
import { NO_ROW } from '../fleet/claims/host-lists.js';
import { BilletError, conflict, quote } from '../model/errors.js';
import type { Arguments } from '../model/ops.js';
import { compact } from '../model/values.js';
import type { Claim, ClaimDetails } from '../model/records.js';
import type { Acknowledgement } from '../model/results.js';
import type { Work } from '../scheduler/work.js';
import { eachAlone } from './batches.js';
import type { Core } from './core.js';
import { checkDistinct, checkId } from './ids.js';

export function claimOf(core: Core, id: string, path: string): Claim {
  const claim = core.state.ledger.get(id);
  if (claim?.row === NO_ROW) throw conflict('no_host', `${quote(id)} draws only on sharing providers`, path);
  if (claim) return claim;
  const message = `${quote(id)} has no claim: it was never placed, was released, or its hold lapsed`;
  throw new BilletError({ code: 'not_found', reason: 'unknown_instance', message, path });
}

/** For ops on holds and moves. Each id succeeds or fails alone. */
export function forEachClaim<T extends object>(
  core: Core,
  { instances, up_to_revision = Infinity }: Arguments<'confirm'>,
  change: (claim: Claim) => T | void,
): Work<(T | Acknowledgement)[]> {
  checkDistinct(instances);
  return eachAlone('instances', instances, (id) => {
    checkId(id, '');
    const claim = claimOf(core, id, '');
    const began = claim.details?.moveRevision ?? claim.revision;
    if (began > up_to_revision) {
      const message = `${quote(id)} was placed or began a move at revision ${began}, after the one that is meant`;
      throw conflict('superseded', message, '');
    }
    return change(claim) ?? {};
  });
}

/** A claim's details once its hold or move has ended. */
export function settled({ details }: Claim, ended: ClaimDetails['ended']): ClaimDetails {
  return compact({ ...details, expiresAt: undefined, move: undefined, ended });
}
