// The package's `billet/client` export.
export { Client, type CallOp, type ClientOptions } from './client.js';
export type { Answer, CallOptions } from './link.js';
export type { Changes, Watch, WatchOptions } from './watch.js';

export type { Arguments, Op, Patch, Result } from '../model/ops.js';
export type {
  AdoptedCell,
  Adoption,
  Allocation,
  ClaimState,
  MoveKind,
  PlacedCell,
  Placement,
} from '../model/placement.js';
export { BilletError, type ErrorBody, type ErrorCode, type FilterCount } from '../model/errors.js';
export type {
  Aggregate,
  Dataset,
  Flavor,
  Fleet,
  Image,
  InlineFlavor,
  InlineImage,
  Kind,
  ServerGroup,
} from '../model/fleet.js';
export type { Device, Host, HostReport, Inventory, NumaNode, PagePool } from '../model/host.js';
export type { DatasetUse, Destination, Hints, Question, Request } from '../model/request.js';
export type {
  Acknowledgement,
  Explanation,
  Listed,
  ListKind,
  Outcome,
  ResourceUse,
  WatchEvent,
  WeigherScore,
} from '../model/results.js';
export type { Affinity, Taint, Toleration } from '../model/selectors.js';
export type { Plan, PlannedMove, Purchase, Survival } from '../model/plans.js';
