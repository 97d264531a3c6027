// Checks a plan against the present by opening its moves. If one no longer holds, none is opened.
import { BilletError, conflict, invalid, quote, within } from '../../model/errors.js';
import type { Arguments, Result } from '../../model/ops.js';
import type { MoveKind, PlannedMove } from '../../model/placement.js';
import type { Claim } from '../../model/records.js';
import { arrivalOf, placementOf } from '../../model/views.js';
import { disableHosts, openMove } from '../../planner/drain.js';
import { claimOf } from '../claims.js';
import type { Core } from '../core.js';
import { rowsNamed } from '../host-choice.js';

export function startPlan(
  core: Core,
  { hosts, moves, kind = 'migrate' }: Arguments<'start_plan'>,
): Result<'start_plan'> {
  const rows = rowsNamed(core, hosts);
  disableHosts(core, rows);
  const claims = moves.map((each, at) => within(`moves[${at}]`, () => openAsPlanned(core, each, kind)));
  const emptying = new Set(rows.map((row) => core.hosts.names[row]));
  const staying = core.state.ledger
    .guestsOn(rows)
    .filter(({ host, details }) => emptying.has(details?.move?.host ?? host));
  return {
    placements: claims.map((claim) => placementOf(arrivalOf(claim, claim.details!.move!))),
    remaining: staying.map(({ instance }) => instance).sort(),
  };
}

function openAsPlanned(core: Core, { instance, from, to }: PlannedMove, kind: MoveKind): Claim {
  if (from === to) throw invalid('to', 'a move must go to another host');
  try {
    const claim = claimOf(core, instance, '');
    if (claim.host !== from) throw conflict('moved', `it is now on ${quote(claim.host)}`);
    return claim.details?.move?.host === to
      ? claim
      : openMove(core, claim, kind, { destination: { node: to } });
  } catch (error) {
    if (!(error instanceof BilletError) || error.code === 'unavailable') throw error;
    throw conflict(
      'plan_outdated',
      `${quote(instance)} can no longer move to ${quote(to)}: ${error.message}`,
      '',
    );
  }
}
