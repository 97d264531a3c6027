// A drain that is quick is planned here and rolled back. Any other plan is made on a fork.
import { invalid } from '../../model/errors.js';
import type { Goal, Plan, PlanRequest } from '../../model/plans.js';
import { candidatesToLeave } from '../../planner/moves.js';
import { scanAhead, scansFor } from '../../scheduler/scan-ahead.js';
import { SLICE_MS, type Work } from '../../scheduler/work.js';
import { claimOf } from '../claims.js';
import type { Core, Workers } from '../core.js';
import { hasTerms, rowsInScope } from '../host-choice.js';
import { search, searchBriefly } from '../search.js';
import { candidatesAbout } from './explain.js';

/** A plan for more hosts and guests than this would not be done within a slice. */
const MOST_TRIED_HERE = 64;

/** The fields that only some goals read. */
const GOALS_OF: Partial<Record<keyof PlanRequest, Goal[]>> = {
  request: ['make_room'],
  count: ['make_room', 'consolidate'],
  at_once: ['rolling'],
};

export function* plan(core: Core, args: PlanRequest, { scanner, planRunner }: Workers): Work<Plan> {
  checkArguments(args);
  const resolve = () => {
    if (args.request) candidatesAbout(core, args.request);
    // A mistyped id would let the guest that was meant be moved.
    args.keep?.forEach((id, at) => core.state.ledger.claims.has(id) || claimOf(core, id, `keep[${at}]`));
    return { op: 'plan', args, rows: rowsInScope(core, args) } as const;
  };
  const { ledger } = core.state;
  const size = () => resolve().rows.reduce((sum, row) => sum + 1 + ledger.countOn(row), 0);
  if (planRunner && (args.goal ?? 'drain') === 'drain' && size() <= MOST_TRIED_HERE) {
    yield* scanAhead(scanner, 'background', () =>
      scansFor(ledger.guestsOn(resolve().rows), (claim) => candidatesToLeave(core, claim)),
    );
    const quick = searchBriefly(core, resolve(), 2 * SLICE_MS);
    if (quick) return quick;
  }
  return yield* search(core, planRunner, resolve);
}

function checkArguments(args: PlanRequest): void {
  const { goal = 'drain' } = args;
  for (const [field, goals] of Object.entries(GOALS_OF)) {
    if (args[field as keyof PlanRequest] !== undefined && !goals.includes(goal))
      throw invalid(field, `${field} goes only with the goal ${goals.join(' or ')}`);
  }
  if (goal === 'make_room' && !args.request)
    throw invalid('request', 'say what to make room for', 'missing_field');
  if (goal === 'drain' && !hasTerms(args)) {
    const message = 'name the hosts to empty, or give a selector, an availability_zone or an aggregate';
    throw invalid('hosts', message, 'missing_field');
  }
}
