// Batches of requests, decided one after another.
import { ENGINE_CALLS } from '../../model/calls.js';
import { conflict, tooLarge } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { Strict } from '../../model/primitives.js';
import type { Claim } from '../../model/records.js';
import { Request } from '../../model/request.js';
import type { Outcome } from '../../model/results.js';
import { MOST_EXPECTED } from '../../model/saved-state.js';
import { validator } from '../../model/validate.js';
import type { Core } from '../core.js';
import { lastStep } from '../refusal.js';
import type { Scanner } from '../scans/scanner.js';
import type { Survey } from '../scans/survey.js';
import { countIn } from '../stats.js';
import { SLICE_MS, type Work } from '../work.js';
import { failureOf, UncheckedBatch } from './batches.js';
import { answerToResend, place, shortlistOf } from './place.js';
import { LOOK_AHEAD, scanAhead, surveysFor } from './scan-ahead.js';
import { checkIds, wishOf } from './terms.js';

const validCall = validator(Strict({ ...ENGINE_CALLS.schedule.properties, requests: UncheckedBatch }));
const validRequest = validator(Request);

export function* schedule(core: Core, args: unknown, scanner: Scanner | undefined): Work<Outcome[]> {
  const { requests, atomic } = validCall(args);
  if (atomic) return yield* scheduleTogether(core, requests, scanner);

  const outcomes: Outcome[] = [];
  const made: Claim[] = [];
  let hasWaited = false;
  core.lap();
  let pauseAt = core.lapAt + SLICE_MS;
  while (outcomes.length < requests.length) {
    const at = outcomes.length;
    if (at % MOST_EXPECTED === 0 && requests.length > 1)
      expectIds(core, requests.slice(at, at + MOST_EXPECTED));
    // A request waits only once; after that the main thread mends whatever has changed meanwhile.
    const outcome = decide(core, requests[at], at, made, hasWaited ? undefined : scanner);
    hasWaited = outcome === undefined;
    if (outcome) {
      conclude(core, outcome, made);
      outcomes.push(outcome);
      core.stats.claimMs += core.lap();
      if (core.lapAt < pauseAt || outcomes.length === requests.length) continue;
      yield;
      core.lap();
    } else {
      yield scanner!.fill(surveysOf(core, requests.slice(at, at + LOOK_AHEAD)), 'placement');
      core.lap();
    }
    pauseAt = core.lapAt + SLICE_MS;
  }
  return outcomes;
}

/** All or none. Nothing may come between its requests, so it waits for the pool first and never pauses. */
function* scheduleTogether(core: Core, requests: unknown[], scanner: Scanner | undefined): Work<Outcome[]> {
  if (requests.length > LIMITS.requests_per_atomic_batch) {
    throw tooLarge(
      'requests',
      `an atomic batch may have at most ${LIMITS.requests_per_atomic_batch} requests`,
    );
  }
  yield* scanAhead(scanner, 'placement', () => surveysOf(core, requests));
  core.lap();
  const made: Claim[] = [];
  let outcomes: Outcome[] = [];
  for (const [at, request] of requests.entries()) {
    const outcome = decide(core, request, at, made, undefined)!;
    outcomes.push(outcome);
    if (!outcome.error) continue;
    for (const claim of made.splice(0)) core.state.ledger.remove(claim);
    const { body } = conflict(
      'batch_failed',
      `request ${at} of this atomic batch failed, so nothing was claimed`,
    );
    outcomes = requests.map((_, each) => (each === at ? outcome : { error: body }));
    break;
  }
  for (const outcome of outcomes) conclude(core, outcome, made);
  core.stats.claimMs += core.lap();
  return outcomes;
}

/** Looking up a batch's ids together lets their cache misses overlap. */
function expectIds(core: Core, unchecked: readonly unknown[]): void {
  const ids: string[] = [];
  for (const request of unchecked as ({ instances?: unknown[] } | undefined)[]) {
    const id = request?.instances?.[0];
    if (typeof id === 'string') ids.push(id);
  }
  core.state.ledger.claims.expect(ids);
}

/** Adds its claims to the ledger and to `made`. Returns undefined if it should first wait for the pool. */
function decide(
  core: Core,
  given: unknown,
  at: number,
  made: Claim[],
  scanner?: Scanner,
): Outcome | undefined {
  try {
    const request = validRequest(given);
    checkIds(request.instances);
    const wish = wishOf(request, core.policy);
    const repeated = answerToResend(core, request, wish);
    if (repeated) return repeated;
    const shortlist = shortlistOf(core, request, wish);
    shortlist.plan.review();
    if (scanner?.isWorthSending(shortlist.plan.surveys())) return undefined;
    return place(core, request, wish, shortlist, made);
  } catch (error) {
    return failureOf(error, `requests[${at}]`);
  }
}

function conclude(core: Core, { error }: Outcome, made: Claim[]): void {
  const { stats } = core;
  for (const claim of made) core.recordClaim(claim);
  stats.placed += made.length;
  while (made.length > 0) made.pop(); // Setting its length would drop its storage.
  countIn(stats.outcomes, error?.code ?? 'placed');
  if (error?.filters) countIn(stats.refusals, lastStep(error.filters));
}

function surveysOf(core: Core, requests: readonly unknown[]): Survey[] {
  const planner = core.planner();
  return surveysFor(requests, (given) => {
    const request = validRequest(given);
    return core.shortlist(planner, planner.guests.of(request), wishOf(request, core.policy));
  });
}
