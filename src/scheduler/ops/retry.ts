import type { Arguments } from '../../model/calls.js';
import { BilletError, conflict, quote } from '../../model/errors.js';
import { compact } from '../../model/primitives.js';
import type { Claim } from '../../model/records.js';
import type { Result } from '../../model/results.js';
import { placementOf } from '../../model/views.js';
import type { Wish } from '../classes/profile.js';
import type { Core } from '../core.js';
import type { Scanner } from '../scans/scanner.js';
import type { Shortlist } from '../shortlist.js';
import type { Work } from '../work.js';
import { claimOf } from './endings.js';
import { warningsAgain, warningsFor } from './place.js';
import { checkIsSettled, chooseOrRefuse, constraintsNow, guestAfter } from './relocation.js';
import { scanAhead, surveysFor } from './scan-ahead.js';

/** `attempt` only tells a resend from a new retry; the attempts are counted by the hosts tried. */
export function* retry(
  core: Core,
  { instance, attempt }: Arguments<'retry'>,
  scanner?: Scanner,
): Work<Result<'retry'>> {
  yield* scanAhead(scanner, 'placement', () =>
    surveysFor([instance], (id) => untried(core, claimOf(core, id, ''))),
  );

  const claim = claimOf(core, instance, 'instance');
  const last = claim.details?.retried?.attempt ?? -1;
  if (attempt === last)
    return { placement: placementOf(claim), ...warningsAgain(core, [claim], wishAgain(core, claim)) };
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
  const shortlist = untried(core, claim);
  const { host, weight, seat, alternates } = chooseOrRefuse(
    core,
    shortlist,
    claim.details?.alternates?.length,
  );
  const next = claim.with({
    host,
    weight,
    seat,
    details: compact({ ...claim.details, alternates, retried: { attempt, hosts } }),
  });
  core.replaceClaim(claim, next);
  return { placement: placementOf(next), ...warningsFor([next], shortlist) };
}

function triedBy({ details, host }: Claim): string[] {
  return [...(details?.retried?.hosts ?? []), host];
}

/** Unlike a move, a retry is the first request again, with the hosts that it asked for. */
function wishAgain(core: Core, claim: Claim): Wish {
  const { project, zone, group } = claim;
  return { project, zone, group, constraints: constraintsNow(core, claim) };
}

function untried(core: Core, claim: Claim): Shortlist {
  const planner = core.planner();
  return core.shortlist(
    planner,
    guestAfter(planner, claim, {}),
    wishAgain(core, claim),
    [claim],
    triedBy(claim),
  );
}
