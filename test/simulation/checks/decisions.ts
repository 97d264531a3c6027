import { answerAfresh, forTwin, isAlike, isPlacedAlike, plainly, twinAt } from './oracles.js';
import { BEST, BUILDS, SERIAL } from './promises.js';

/** An engine costs much more to make than a twin. */
const SHARE_ASKED_AFRESH = 0.03;

/**
 * Holds the outcome of one request to the first three promises. Where the twin disagrees, a fresh engine tells
 * which is broken: if it decides as the daemon did, the fault is in the rules, and if not, in the daemon's past.
 */
export function judge({ promises, policy, dice }, moment, request, outcome, twinAgrees) {
  if (!twinAgrees || dice.chance(SHARE_ASKED_AFRESH)) {
    const afresh = plainly(answerAfresh(moment, policy, 'schedule', { requests: [request] }).result[0]);
    promises.ok(SERIAL, isAlike(outcome, afresh), 'a fresh engine differs:', { request, outcome, afresh });
  }
  const expected = twinAgrees
    ? outcome
    : twinAt(moment, policy).schedule(forTwin(request, moment, policy), outcome.placements);
  const evidence = { request, outcome, expected };
  const [first, expectedFirst] = [outcome, expected].map(({ placements }) => placements?.[0]);
  const beginsWell = twinAgrees || (first && expectedFirst && isPlacedAlike(first, expectedFirst));
  promises.ok(BEST, beginsWell, 'the plain scan differs:', evidence);
  if (request.instances.length > 1) promises.ok(BUILDS, twinAgrees, 'a later instance differs:', evidence);
}
