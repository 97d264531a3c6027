// Checks a wave of a plan against the present by opening its moves. If one no longer holds, none is opened.
import { BilletError, conflict, invalid, quote, within } from '../../model/errors.js';
import type { Arguments, Result } from '../../model/ops.js';
import type { MoveKind, Placement } from '../../model/placement.js';
import type { MoveToStart } from '../../model/plans.js';
import { chunksOf } from '../../model/values.js';
import type { Claim } from '../../model/records.js';
import { ITEMS_PER_STEP, MIDWAY, type Steps } from '../../model/steps.js';
import { arrivalOf, placementOf } from '../../model/views.js';
import { affinityDomains, candidatesToLeave, disableHosts } from '../../planner/moves.js';
import { checkIsSettled, chooseOrRefuse, moving } from '../../scheduler/relocation.js';
import { claimOf } from '../claims.js';
import type { Core } from '../core.js';
import { rowsNamed } from '../host-choice.js';

export function* startPlan(
  core: Core,
  { hosts = [], moves, kind = 'migrate' }: Arguments<'start_plan'>,
): Steps<Result<'start_plan'>> {
  const rows = rowsNamed(core, hosts);
  for (const some of chunksOf(rows, ITEMS_PER_STEP)) {
    disableHosts(core, some);
    yield MIDWAY;
  }
  const first = moves.reduce((least, { wave = 1 }) => Math.min(least, wave), Infinity);
  const isDue = ({ wave = 1 }: MoveToStart) => wave === first;
  const gangs = gangsIn(core, moves.filter(isDue));
  const placements: Placement[] = [];
  for (const [at, each] of moves.entries()) {
    if (!isDue(each)) continue;
    const claim = within(`moves[${at}]`, () => openAsPlanned(core, each, kind, gangs.get(each)));
    placements.push(placementOf(arrivalOf(claim, claim.details!.move!)));
    yield MIDWAY;
  }
  const emptying = new Set(rows.map((row) => core.hosts.names[row]));
  const staying = new Set<string>();
  for (const row of rows) {
    for (const { instance, host, details } of core.state.ledger.guestsOn([row]))
      if (emptying.has(details?.move?.host ?? host)) staying.add(instance);
    yield MIDWAY;
  }
  return {
    placements,
    remaining: [...staying].sort(),
    ...(placements.length < moves.length && { later: moves.length - placements.length }),
  };
}

/** The members of an affinity group that leave their domain in one wave. Any that stays still binds them. */
function gangsIn(core: Core, moves: readonly MoveToStart[]): Map<MoveToStart, Claim[]> {
  const byGroup = new Map<string, Claim[]>();
  const gangs = new Map<MoveToStart, Claim[]>();
  for (const move of moves) {
    const [claim, to] = [core.state.ledger.get(move.instance), core.hosts.rows.get(move.to)];
    const domainOf = claim && affinityDomains(core, claim);
    if (!domainOf || to === undefined || domainOf(to) === domainOf(claim.row)) continue;
    const gang = byGroup.get(claim.group!) ?? [];
    if (!gang.some(({ instance }) => instance === claim.instance)) gang.push(claim);
    byGroup.set(claim.group!, gang);
    gangs.set(move, gang);
  }
  return gangs;
}

function openAsPlanned(
  core: Core,
  { instance, from, to }: MoveToStart,
  kind: MoveKind,
  gang?: Claim[],
): Claim {
  if (from === to) throw invalid('to', 'a move must go to another host');
  try {
    const claim = claimOf(core, instance, '');
    if (claim.host !== from) throw conflict('moved', `it is now on ${quote(claim.host)}`);
    if (claim.details?.move?.host === to) return claim;
    checkIsSettled(claim);
    const choice = chooseOrRefuse(
      core,
      candidatesToLeave(core, claim, kind, gang, { destination: { node: to } }),
    );
    const next = moving(core, claim, kind, claim.spec, choice);
    core.transaction.put(next);
    return next;
  } catch (error) {
    if (!(error instanceof BilletError) || error.code === 'unavailable') throw error;
    throw conflict(
      'plan_outdated',
      `${quote(instance)} can no longer move to ${quote(to)}: ${error.message}`,
      '',
    );
  }
}
