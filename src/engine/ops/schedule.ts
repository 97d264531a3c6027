// Batches of requests, decided one after another.
import { GIVE_BACK, TAKE } from '../../fleet/charge.js';
import { countIn } from '../../fleet/counts.js';
import { conflict, failureOf, tooLarge } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import type { Checked } from '../../model/ops.js';
import { compact } from '../../model/primitives.js';
import { Claim, type ClaimDetails } from '../../model/records.js';
import { Request } from '../../model/request.js';
import type { Outcome } from '../../model/results.js';
import { validator } from '../../model/validate.js';
import { placementOf } from '../../model/views.js';
import type { Candidates } from '../../scheduler/candidates.js';
import { choose, warningsFor } from '../../scheduler/choose.js';
import { resolveConstraints, type ResolvedConstraints } from '../../scheduler/compile/constraints.js';
import { lastStep, refusal } from '../../scheduler/diagnosis/refusal.js';
import type { CachedScan } from '../../scheduler/feasibility/cached-scan.js';
import type { Scanner } from '../../scheduler/feasibility/scanner.js';
import { LOOK_AHEAD, scanAhead, scansFor } from '../../scheduler/scan-ahead.js';
import { SLICE_MS, type Work } from '../../scheduler/work.js';
import type { Core, Workers } from '../core.js';
import { checkIds } from '../ids.js';
import { checkReplySize } from '../reply-size.js';
import { answerToResend, cohortOf } from '../resend.js';

const validRequest = validator(Request);

export function* schedule(
  core: Core,
  { requests, atomic }: Checked<'schedule'>,
  { scanner }: Workers,
): Work<Outcome[]> {
  checkReplySize(requests);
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
    const outcome = decide(core, requests[at], at, hasWaited ? undefined : scanner);
    hasWaited = outcome === undefined;
    if (outcome) {
      if (outcome.error || isDryRun(requests[at])) transaction.rollBack(begun);
      stats.placed += transaction.changesSince(begun);
      outcomes.push(counted(core, outcome));
      stats.claimMs += core.lap();
      if (core.lapAt < pauseAt || outcomes.length === requests.length) continue;
    }
    yield outcome
      ? undefined
      : scanner!.fill(scansOf(core, requests.slice(at, at + LOOK_AHEAD)), 'placement');
    core.lap();
    pauseAt = core.lapAt + SLICE_MS;
  }
  return outcomes;
}

/** All or none. Nothing may come between its requests, so it waits for the pool first. */
function* scheduleTogether(core: Core, requests: unknown[], scanner: Scanner | undefined): Work<Outcome[]> {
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
  core.lap();
  for (const [at, request] of requests.entries()) {
    const before = transaction.begin();
    const outcome = decide(core, request, at, undefined)!;
    outcomes.push(outcome);
    if (!isRehearsal && isDryRun(request)) transaction.rollBack(before);
    if (!outcome.error) continue;
    transaction.rollBack(begun);
    const { body } = conflict(
      'batch_failed',
      `request ${at} of this atomic batch failed, so nothing was claimed`,
    );
    outcomes = requests.map((_, each) => (each === at ? outcome : { error: body }));
    break;
  }
  if (isRehearsal) transaction.rollBack(begun);
  stats.placed += transaction.changesSince(begun);
  stats.claimMs += core.lap();
  return outcomes.map((outcome) => counted(core, outcome));
}

function isDryRun(request: unknown): boolean {
  return (request as Partial<Request> | undefined)?.dry_run === true;
}

/** Its claims are left for the caller to keep or roll back. Returns undefined if it should first wait for the pool. */
function decide(core: Core, given: unknown, at: number, scanner: Scanner | undefined): Outcome | undefined {
  try {
    const request = validRequest(given);
    checkIds(request.instances);
    const where = resolveConstraints(request, core.policy);
    const repeated = answerToResend(core, request, where);
    if (repeated) return repeated;
    core.tombstones.check(request.instances, 'instances');
    const candidates = core.candidates(request, where);
    candidates.compiled.review();
    if (scanner?.isWorthSending(candidates.compiled.scans())) return undefined;
    return place(core, request, where, candidates);
  } catch (error) {
    return failureOf(error, `requests[${at}]`);
  }
}

function place(core: Core, request: Request, where: ResolvedConstraints, candidates: Candidates): Outcome {
  const { transaction, state } = core;
  const { instances, alternates = 0 } = request;
  const { spec } = candidates.compiled.guest;
  const { project, zone, group } = where;
  const common = detailsOf(core, request, where);
  // A held claim is a build in flight of itself.
  const countsBuilds = instances.length > 1 && request.hold_ms === undefined;
  const claims: Claim[] = [];
  try {
    for (const instance of instances) {
      const choice = choose(core, candidates, alternates);
      if (choice === undefined) return { error: refusal(core, candidates, instances.length, claims.length) };
      const { host, weight, seat, row } = choice;
      const details = choice.alternates ? { ...common, alternates: choice.alternates } : common;
      const claim = new Claim(
        instance,
        host,
        transaction.nextRevision,
        weight,
        spec,
        project,
        zone,
        group,
        seat,
        details,
      );
      claim.row = row;
      transaction.put(claim);
      claims.push(claim);
      if (countsBuilds) state.ledger.countBuild(row, TAKE);
      if (claims.length < instances.length) candidates.afterPlacingOn(row);
    }
  } finally {
    if (countsBuilds) for (const { row } of claims) state.ledger.countBuild(row, GIVE_BACK);
  }
  const placements = claims.map(placementOf);
  const warned = warningsFor(claims, candidates);
  return warned ? { placements, ...warned } : { placements };
}

function detailsOf(
  core: Core,
  { instances, owner, hold_ms, availability_zone }: Request,
  { constraints, zone }: ResolvedConstraints,
): ClaimDetails | undefined {
  const zoneByDefault = zone !== availability_zone || undefined;
  if (instances.length === 1 && (constraints ?? owner ?? hold_ms ?? zoneByDefault) === undefined)
    return undefined;
  const expiresAt = hold_ms === undefined ? undefined : core.now() + hold_ms;
  return compact({ constraints, owner, zoneByDefault, cohort: cohortOf(instances), expiresAt });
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
