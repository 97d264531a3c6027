// Batches of requests, decided one after another.
import { countIn } from '../../fleet/counts.js';
import { conflict, failureOf, tooLarge } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import type { Checked } from '../../model/ops.js';
import { Request } from '../../model/request.js';
import type { Outcome } from '../../model/results.js';
import { MIDWAY, type Steps } from '../../model/steps.js';
import { validator } from '../../model/validate.js';
import { resolveConstraints } from '../../scheduler/compile/constraints.js';
import { lastStep } from '../../scheduler/diagnosis/refusal.js';
import type { CachedScan } from '../../scheduler/feasibility/cached-scan.js';
import { isCostly, type Scanner } from '../../scheduler/feasibility/scanner.js';
import { LOOK_AHEAD, scanAhead, scanHere, scansFor } from '../../scheduler/scan-ahead.js';
import { SLICE_MS, type OpWork } from '../../scheduler/work.js';
import type { Core, Workers } from '../core.js';
import { checkIds } from '../ids.js';
import { Placing } from '../placing.js';
import { checkReplySize } from '../reply-size.js';
import { answerToResend } from '../resend.js';

const validRequest = validator(Request);

export function* schedule(
  core: Core,
  { requests, atomic }: Checked<'schedule'>,
  { scanner }: Workers,
): OpWork<Outcome[]> {
  checkReplySize(requests, atomic);
  if (atomic) return yield* scheduleTogether(core, requests, scanner);

  const { transaction, stats } = core;
  const outcomes: Outcome[] = [];
  let hasWaited = false;
  core.lap();
  let pauseAt = core.lapAt + SLICE_MS;
  while (outcomes.length < requests.length) {
    const at = outcomes.length;
    const begun = transaction.begin();
    // A request waits only once; after that the main thread refreshes whatever has changed meanwhile.
    let outcome = decide(core, requests[at], at, !hasWaited);
    hasWaited = outcome === undefined;
    if (outcome === undefined) {
      if (scanner) yield scanner.fill(scansOf(core, requests.slice(at, at + LOOK_AHEAD)), 'placement');
      yield* scanHere('placement', () => scansOf(core, [requests[at]]));
    } else {
      if (outcome instanceof Placing) outcome = yield* placeSeveral(outcome, at);
      if (outcome.error || isDryRun(requests[at])) while (!transaction.rollBackSome(begun)) yield MIDWAY;
      stats.placed += transaction.changesSince(begun);
      outcomes.push(counted(core, outcome));
      stats.claimMs += core.lap();
      if (core.lapAt < pauseAt || outcomes.length === requests.length) continue;
      yield;
    }
    core.lap();
    pauseAt = core.lapAt + SLICE_MS;
  }
  return outcomes;
}

/** All or none. Nothing may come between its requests, so it has their scans made first. */
function* scheduleTogether(core: Core, requests: unknown[], scanner: Scanner | undefined): OpWork<Outcome[]> {
  if (requests.length > LIMITS.requests_per_atomic_batch) {
    throw tooLarge(
      'requests',
      `an atomic batch may have at most ${LIMITS.requests_per_atomic_batch} requests`,
    );
  }
  yield* scanAhead(scanner, 'placement', () => scansOf(core, requests));
  const { transaction, stats } = core;
  const begun = transaction.begin();
  // A batch of dry runs answers as the real one would, so each must see the claims of those before it.
  const isRehearsal = requests.every(isDryRun);
  let outcomes: Outcome[] = [];
  let hasFailed = false;
  core.lap();
  for (const [at, request] of requests.entries()) {
    const before = transaction.begin();
    const decided = decide(core, request, at, false)!;
    const outcome = decided instanceof Placing ? yield* placeSeveral(decided, at) : decided;
    outcomes.push(outcome);
    if (!isRehearsal && isDryRun(request)) while (!transaction.rollBackSome(before)) yield MIDWAY;
    yield MIDWAY;
    if (!outcome.error) continue;
    const { body } = conflict(
      'batch_failed',
      `request ${at} of this atomic batch failed, so nothing was claimed`,
    );
    outcomes = requests.map((_, each) => (each === at ? outcome : { error: body }));
    hasFailed = true;
    break;
  }
  if (isRehearsal || hasFailed) while (!transaction.rollBackSome(begun)) yield MIDWAY;
  stats.placed += transaction.changesSince(begun);
  stats.claimMs += core.lap();
  return outcomes.map((outcome) => counted(core, outcome));
}

function isDryRun(request: unknown): boolean {
  return (request as Partial<Request> | undefined)?.dry_run === true;
}

/** A request for several instances is only made ready. Undefined means that its scans should first be caught up. */
function decide(core: Core, given: unknown, at: number, mayWait: boolean): Outcome | Placing | undefined {
  try {
    const request = validRequest(given);
    checkIds(request.instances);
    const where = resolveConstraints(request, core.policy);
    const repeated = answerToResend(core, request, where);
    if (repeated) return repeated;
    core.tombstones.check(request.instances, 'instances');
    const candidates = core.candidates(request, where);
    candidates.compiled.review();
    if (mayWait && isCostly(candidates.compiled.scans(), core.poolMinHosts)) return undefined;
    const placing = new Placing(core, request, where, candidates);
    return request.instances.length === 1 ? placing.one() : placing;
  } catch (error) {
    return failureOf(error, `requests[${at}]`);
  }
}

function* placeSeveral(placing: Placing, at: number): Steps<Outcome> {
  try {
    return yield* placing.several();
  } catch (error) {
    return failureOf(error, `requests[${at}]`);
  }
}

function counted({ stats }: Core, outcome: Outcome): Outcome {
  const { error } = outcome;
  countIn(stats.outcomes, error?.code ?? 'placed');
  if (error?.filters) countIn(stats.refusals, lastStep(error.filters));
  return outcome;
}

function scansOf(core: Core, requests: readonly unknown[]): CachedScan[] {
  return scansFor(requests, (given) => {
    const request = validRequest(given);
    return core.candidates(request, resolveConstraints(request, core.policy));
  });
}
