// How claims, holds and open moves end.
import type { Arguments } from '../../model/calls.js';
import { BilletError, conflict, quote } from '../../model/errors.js';
import { compact } from '../../model/primitives.js';
import type { Claim, ClaimDetails } from '../../model/records.js';
import type { Acknowledgement, Result } from '../../model/results.js';
import { MOST_EXPECTED } from '../../model/saved-state.js';
import type { Core } from '../core.js';
import type { Work } from '../work.js';
import { eachAlone } from './batches.js';
import { checkDistinct, checkId, checkIds } from './terms.js';

export function release(
  core: Core,
  { instances, up_to_revision = Infinity }: Arguments<'release'>,
): Result<'release'> {
  checkIds(instances);
  const { claims } = core.state.ledger;
  let released = 0;
  for (let at = 0; at < instances.length; at++) {
    if (at % MOST_EXPECTED === 0)
      core.hosts.table.prefetchUsage(claims.expect(instances.slice(at, at + MOST_EXPECTED)));
    const claim = claims.get(instances[at]!);
    if (claim === undefined || claim.revision > up_to_revision) continue;
    core.dropClaim(claim, 'released');
    released++;
  }
  return { released };
}

export function lapseHolds(core: Core): void {
  for (const claim of core.holds.takeDue(core.now)) core.dropClaim(claim, 'lapsed');
}

export function claimOf(core: Core, id: string, path: string): Claim {
  const claim = core.state.ledger.claims.get(id);
  if (claim) return claim;
  const message = `${quote(id)} has no claim: it was never placed, was released, or its hold lapsed`;
  throw new BilletError({ code: 'not_found', reason: 'unknown_instance', message, path });
}

function forEachClaim(
  core: Core,
  ids: readonly string[],
  end: (claim: Claim) => void,
): Work<Acknowledgement[]> {
  checkDistinct(ids);
  return eachAlone('instances', ids, (id) => {
    checkId(id, '');
    end(claimOf(core, id, ''));
    return {};
  });
}

export function settled({ details }: Claim, ended: ClaimDetails['ended']): ClaimDetails {
  return compact({ ...details, expiresAt: undefined, move: undefined, ended });
}

export function confirm(core: Core, { instances }: Arguments<'confirm'>): Work<Acknowledgement[]> {
  return forEachClaim(core, instances, (claim) => {
    const { move, expiresAt, ended } = claim.details ?? {};
    const details = settled(claim, 'confirmed');
    if (move) {
      const { host, weight, spec, seat, alternates } = move;
      const arrived = compact({ ...details, alternates });
      core.replaceClaim(claim, claim.with({ host, weight, spec, seat, details: arrived }));
    } else if (expiresAt !== undefined) {
      core.replaceClaim(claim, claim.with({ details }));
    } else if (ended === 'reverted') {
      throw conflict('already_reverted', `the move of ${quote(claim.instance)} was reverted`, '');
    }
  });
}

export function revert(core: Core, { instances }: Arguments<'revert'>): Work<Acknowledgement[]> {
  return forEachClaim(core, instances, (claim) => {
    const { move, expiresAt, ended } = claim.details ?? {};
    if (move) {
      core.replaceClaim(claim, claim.with({ details: settled(claim, 'reverted') }));
    } else if (expiresAt !== undefined) {
      core.dropClaim(claim, 'released');
    } else if (ended !== 'reverted') {
      throw conflict('nothing_to_revert', `${quote(claim.instance)} is neither held nor moving`, '');
    }
  });
}
