// A batch is sound if each outcome was the right one at some moment between the call and its reply, and those
// moments come in the order of the requests and of the connection's calls. The earliest such moment is taken.
import { isDeepStrictEqual } from 'node:util';
import { asSent } from '../link.js';
import { judge } from './decisions.js';
import { forTwin, isAlike, placementIn, plainly, twinAt, uncheckedBy } from './oracles.js';
import { DEFAULTS, DURABLE, RESEND, SERIAL } from './promises.js';

/** `moments` are those at which the call could have run. */
export function checkBatch(sim, { requests, atomic }, outcomes, moments) {
  if (atomic && outcomes.some(({ error }) => error))
    return checkFailedTogether(sim, requests, outcomes, moments);
  let from = 0;
  for (const [at, request] of requests.entries()) {
    from += checkOutcome(sim, request, outcomes[at], moments.slice(from));
  }
}

const isAnyPlaced = ({ instances }, { guests }) => instances.some((id) => guests.has(id));
const hasTombstone = ({ instances }, moment) => instances.some((id) => moment.get('tombstones', id));

function checkOutcome(sim, request, outcome, moments) {
  const { promises, policy, count } = sim;
  const { placements, error } = outcome;
  const isDecision = error ? error.code !== 'conflict' : request.dry_run;
  const isRight = (moment) => {
    if (isAnyPlaced(request, moment)) return isAnswerToResend(request, outcome, moment);
    if (!isDecision) return error?.reason === 'released' && hasTombstone(request, moment);
    const expected = twinAt(moment, policy).schedule(forTwin(request, moment, policy), placements);
    return isAlike(plainly(outcome), expected);
  };
  const at = moments.findIndex(isRight);
  const moment = moments.at(at);

  if (isAnyPlaced(request, moment) || at >= 0) {
    const stored = request.instances.map((id) => moment.guests.get(id)?.allocation);
    promises.ok(RESEND, at >= 0, 'this is no answer to a resend:', { request, outcome, stored });
    if (error?.reason === 'released') count('late request refused');
    else if (at === 0 && !isDecision) count(error ? 'resend that conflicts' : 'resend answered');
  }
  if (!isDecision) promises.ok(DURABLE, at >= 0, 'the disk does not bear out', { request, outcome });
  else if (!isAnyPlaced(request, moment)) judge(sim, moment, request, plainly(outcome), at >= 0);
  if (placements && typeof request.flavor !== 'string') checkWarnings(sim, request, outcome, moment);
  return at;
}

function isAnswerToResend(request, { placements, error }, moment) {
  const guests = request.instances.map((id) => moment.guests.get(id));
  const terms = ({ hold_ms, alternates, dry_run, ...rest }) => asSent(rest);
  const isSame = guests.every((guest) => guest && isDeepStrictEqual(terms(guest.origin), terms(request)));
  // After a resize or a rebuild, a guest is no longer what its first request asked for.
  const isAltered = guests.some((guest) => guest?.isAltered);
  if (error) return error.code === 'conflict' && (!isSame || isAltered);
  const stored = guests.map((guest) => guest && placementIn(guest.allocation));
  return (isSame || isAltered) && isDeepStrictEqual(placements, stored);
}

function checkWarnings({ promises, policy, count }, request, { warnings = [] }, moment) {
  if (request.force_hosts || request.instances.some((id) => moment.guests.get(id)?.isAltered)) return;
  const named = warnings.flatMap((warning) => /is not checked: (\w+Filter)/.exec(warning)?.[1] ?? []);
  const unchecked = uncheckedBy(request, moment, policy);
  promises.equal(DEFAULTS, { request, unchecked: named.sort() }, { request, unchecked: unchecked.sort() });
  if (unchecked.length > 0) count('warning');
}

/** All are refused, and the one to blame is the first that cannot follow those before it. */
function checkFailedTogether({ promises, policy }, requests, outcomes, moments) {
  const blamed = outcomes.findIndex(({ error }) => error?.reason !== 'batch_failed');
  const isRight = (moment) => {
    const twin = twinAt(moment, policy);
    const decide = (request) => twin.schedule(forTwin(request, moment, policy));
    const earlier = requests.slice(0, blamed).filter((request) => !isAnyPlaced(request, moment));
    if (!earlier.every((request) => decide(request).placements)) return false;
    if (isAnyPlaced(requests[blamed], moment)) return outcomes[blamed].error.code === 'conflict';
    if (outcomes[blamed].error.reason === 'released') return hasTombstone(requests[blamed], moment);
    return isAlike(plainly(outcomes[blamed]), decide(requests[blamed]));
  };
  const at = outcomes.every(({ error }) => error) ? moments.findIndex(isRight) : -1;
  promises.ok(SERIAL, at >= 0, 'an atomic batch failed wrongly:', { requests, outcomes });
}
