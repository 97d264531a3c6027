// A plan that is quick is made here and rolled back. Any other is made on a fork, while placements go on.
import { fork } from '../../fleet/fork.js';
import { BilletError, invalid } from '../../model/errors.js';
import type { Arguments, Result } from '../../model/ops.js';
import { candidatesToLeave, drain } from '../../planner/drain.js';
import type { PlanRunner } from '../../planner/task.js';
import { scanAhead, scansFor } from '../../scheduler/scan-ahead.js';
import { SLICE_MS, type Work } from '../../scheduler/work.js';
import type { Core, Workers } from '../core.js';
import { labelTest, rowsNamed, zoneOf } from '../host-choice.js';

/** A plan for more hosts and guests than this would not be done within a slice. */
const MOST_TRIED_HERE = 64;

export function* plan(
  core: Core,
  args: Arguments<'plan'>,
  { scanner, planRunner }: Workers,
): Work<Result<'plan'>> {
  const { ledger } = core.state;
  const size = chosenRows(core, args).reduce((sum, row) => sum + 1 + ledger.countOn(row), 0);
  if (planRunner && size > MOST_TRIED_HERE) return yield* planOnFork(core, args, planRunner);

  yield* scanAhead(scanner, 'background', () =>
    scansFor(ledger.guestsOn(chosenRows(core, args)), (claim) => candidatesToLeave(core, claim)),
  );
  const begun = core.transaction.begin();
  const deadline = planRunner ? performance.now() + 2 * SLICE_MS : Infinity;
  const quick = drain(core, chosenRows(core, args), () => performance.now() > deadline);
  core.transaction.rollBack(begun);
  return quick ?? (yield* planOnFork(core, args, planRunner!));
}

function* planOnFork(core: Core, args: Arguments<'plan'>, runner: PlanRunner): Work<Result<'plan'>> {
  while (core.forkedPlan) yield core.forkedPlan;
  let done = () => {};
  core.forkedPlan = new Promise((resolve) => (done = resolve));
  let running: Promise<void> | undefined;
  try {
    let rows: number[] = [];
    const { image, transferable, release } = yield* fork(
      core.state,
      core.transaction,
      () => (rows = chosenRows(core, args)),
    );
    let result: Result<'plan'> | undefined;
    const task = { image, policy: core.policy, poolMinHosts: core.poolMinHosts, rows };
    running = runner
      .plan(task, transferable)
      .then(
        (made) => void (result = made),
        () => {},
      )
      .finally(release);
    yield running;
    if (result) return result;
    const message = "the worker that made the plan failed; the daemon's log has the cause";
    throw new BilletError({ code: 'unavailable', reason: 'worker_failed', message });
  } finally {
    // A caller that goes away leaves its plan running.
    void Promise.resolve(running).then(() => {
      core.forkedPlan = undefined;
      done();
    });
  }
}

function chosenRows(
  core: Core,
  { hosts: names = [], selector = {}, availability_zone: zone }: Arguments<'plan'>,
): number[] {
  if (names.length === 0 && Object.keys(selector).length === 0 && zone === undefined) {
    throw invalid(
      'hosts',
      'name the hosts to empty, or give a selector or an availability_zone',
      'missing_field',
    );
  }
  const all = names.length > 0 ? rowsNamed(core, names) : core.hosts.inOrder();
  const rows = all
    .filter(labelTest(core, selector))
    .filter((row) => zone === undefined || zoneOf(core, row) === zone);
  // An empty plan would read as "nothing would be stranded".
  if (rows.length > 0) return rows;
  const path = zone === undefined ? 'selector' : 'availability_zone';
  throw new BilletError({ code: 'not_found', reason: 'unknown_host', message: 'no host matches', path });
}
