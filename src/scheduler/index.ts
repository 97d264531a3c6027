// The package's `billet/engine` export.
export { Engine, type EngineOptions } from './engine.js';
export type { Census } from './census.js';
export type { Guard } from './scans/jobs.js';
export type { ScanRunner, ScanTask } from './scans/task.js';
export type { EngineStats } from './stats.js';
export type { Work } from './work.js';

export type { Arguments, EngineOp } from '../model/calls.js';
export { BilletError, type ErrorBody, type ErrorCode } from '../model/errors.js';
export type { Aggregate, Dataset, Flavor, Fleet, Image, ServerGroup } from '../model/fleet.js';
export type { Host } from '../model/host.js';
export type { Allocation, Placement } from '../model/placement.js';
export type { Plugin, PluginHost, PluginRequest } from '../model/plugin.js';
export { DEFAULT_POLICY, NOVA_POLICY, type Policy } from '../model/policy.js';
export type { Entry, Records } from '../model/records.js';
export type { Request } from '../model/request.js';
export type { Explanation, Outcome, Result } from '../model/results.js';
export { SavedState } from '../model/saved-state.js';
