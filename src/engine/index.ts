// The package's `billet/engine` export.
export { Engine, type EngineOptions } from './engine.js';
export type { Census } from './census.js';
export type { Guard } from '../scheduler/feasibility/jobs.js';
export type { ScanRunner, ScanTask } from '../scheduler/feasibility/task.js';
export type { PlanRunner, PlanTask } from '../planner/task.js';
export type { EngineStats } from '../scheduler/stats.js';
export type { Work } from '../scheduler/work.js';

export type { Arguments, EngineOp, Result } from '../model/ops.js';
export { BilletError, type ErrorBody, type ErrorCode } from '../model/errors.js';
export type { Aggregate, Dataset, Flavor, Fleet, Image, ServerGroup } from '../model/fleet.js';
export type { Host } from '../model/host.js';
export type { Allocation, Placement } from '../model/placement.js';
export type { Plugin, PluginHost, PluginRequest } from '../model/plugin.js';
export { DEFAULT_POLICY, NOVA_POLICY, type Policy } from '../model/policy.js';
export type { Entry, Records } from '../model/records.js';
export type { Request } from '../model/request.js';
export type { Explanation, Outcome } from '../model/results.js';
export { SavedState } from '../model/saved-state.js';
