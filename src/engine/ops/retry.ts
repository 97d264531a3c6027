import type { Arguments, Result } from '../../model/ops.js';
import { BilletError, conflict, quote } from '../../model/errors.js';
import { compact } from '../../model/values.js';
import type { Claim } from '../../model/records.js';
import { placementOf } from '../../model/views.js';
import type { ResolvedConstraints } from '../../scheduler/compile/constraints.js';
import type { Core, Workers } from '../core.js';
import type { Candidates } from '../../scheduler/candidates.js';
import type { Work } from '../../scheduler/work.js';
import { claimOf } from '../claims.js';
import { warningsAgain } from '../resend.js';
import { warningsFor } from '../../scheduler/choose.js';
import { checkIsSettled, chooseOrRefuse, constraintsNow, guestAfter } from '../../scheduler/relocation.js';
import { scanAhead, scansFor } from '../../scheduler/scan-ahead.js';

/** `attempt` only tells a resend from a new retry; the attempts are counted by the hosts tried. */
export function* retry(
  core: Core,
  { instance, attempt }: Arguments<'retry'>,
  { scanner }: Workers,
): Work<Result<'retry'>> {
  yield* scanAhead(scanner, 'placement', () =>
    scansFor([instance], (id) => untried(core, claimOf(core, id, ''))),
  );

  const claim = claimOf(core, instance, 'instance');
  const last = claim.details?.retried?.attempt ?? -1;
  if (attempt === last)
    return { placement: placementOf(claim), ...warningsAgain(core, [claim], constraintsAgain(core, claim)) };
  if (attempt < last)
    throw conflict('stale_attempt', `attempt ${last} of ${quote(instance)} has already been made`, 'attempt');
  if (claim.details?.move) checkIsSettled(claim);
  if (claim.details?.hasRun)
    throw conflict('has_run', `${quote(instance)} has already run; move it instead`, 'instance');
  const hosts = triedBy(claim);
  if (hosts.length >= core.policy.max_attempts) {
    const message = `${quote(instance)} has been tried on ${hosts.length} hosts, which is max_attempts`;
    throw new BilletError({ code: 'no_valid_host', reason: 'max_attempts', message });
  }
  const candidates = untried(core, claim);
  const { host, weight, seat, alternates } = chooseOrRefuse(
    core,
    candidates,
    claim.details?.alternates?.length,
  );
  const next = claim.with({
    host,
    weight,
    seat,
    details: compact({ ...claim.details, alternates, retried: { attempt, hosts } }),
  });
  core.transaction.put(next);
  return { placement: placementOf(next), ...warningsFor([next], candidates) };
}

function triedBy({ details, host }: Claim): string[] {
  return [...(details?.retried?.hosts ?? []), host];
}

/** Unlike a move, a retry is the first request again, with the hosts that it asked for. */
function constraintsAgain(core: Core, claim: Claim): ResolvedConstraints {
  const { project, zone, group } = claim;
  return { project, zone, group, constraints: constraintsNow(core, claim) };
}

function untried(core: Core, claim: Claim): Candidates {
  return core.candidates(guestAfter(claim), constraintsAgain(core, claim), [claim], triedBy(claim));
}
