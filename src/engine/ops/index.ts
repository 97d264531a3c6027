import type { Checked, EngineOp, Result } from '../../model/ops.js';
import type { OpWork } from '../../scheduler/work.js';
import type { Core, Workers } from '../core.js';
import { adopt } from './adopt.js';
import { allocations } from './allocations.js';
import { apply } from './apply.js';
import { audit, findings } from './audit.js';
import { capacity } from './capacity.js';
import { confirm } from './confirm.js';
import { explain } from './explain.js';
import { extend } from './extend.js';
import { heartbeat } from './heartbeat.js';
import { list } from './list.js';
import { move } from './move.js';
import { patch } from './patch.js';
import { plan } from './plan.js';
import { progress } from './progress.js';
import { purchase } from './purchase.js';
import { release } from './release.js';
import { remove } from './remove.js';
import { retry } from './retry.js';
import { revert } from './revert.js';
import { schedule } from './schedule.js';
import { startPlan } from './start-plan.js';
import { survive } from './survive.js';
import { sync } from './sync.js';

/** If it throws, what it has changed since its last pause is rolled back. */
export type Handler<O extends EngineOp> = (
  core: Core,
  args: Checked<O>,
  workers: Workers,
) => Result<O> | OpWork<Result<O>>;

export const HANDLERS: { [O in EngineOp]: Handler<O> } = {
  ...{ apply, patch, remove, list, heartbeat, sync, audit, findings },
  ...{ schedule, release, confirm, revert, extend, allocations, adopt, move, retry },
  ...{ explain, capacity, plan, start_plan: startPlan, survive, purchase, progress },
};
