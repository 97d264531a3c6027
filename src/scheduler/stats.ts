import type { ErrorCode } from '../model/errors.js';

/** Counters that only rise. */
export class EngineStats {
  placed = 0;
  released = 0;
  lapsed = 0;
  /** Cached verdicts that were worked out again because their host had changed. */
  staleVerdicts = 0;
  /** Scans of every host by one filter or weigher, by where they ran. */
  poolScans = 0;
  mainScans = 0;
  /** Rankings made without the kernel, because WebAssembly could not get its memory. */
  plainRankings = 0;
  filterMs = 0;
  weighMs = 0;
  claimMs = 0;
  readonly outcomes = new Map<'placed' | ErrorCode, number>();
  /** By the step that removed the last host. */
  readonly refusals = new Map<string, number>();
}
