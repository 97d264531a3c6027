// A filter that reads one host's row is written in two steps. `preFilter` takes from the request the little that
// the filter needs, as plain arguments, or opts out. `compile` turns that into a check, on whichever thread will
// run it. A check sees nothing but those arguments, so requests with equal ones share its verdicts.
import type { HostTable } from '../fleet/host-table.js';
import type { Policy } from '../model/policy.js';
import type { Guest, OptionalFields, ClassFields, CycleState } from './request.js';

/** A host passes if the `mask` bits of its word in the column are `wanted`. */
export interface WordTest {
  readonly column: Int32Array;
  readonly mask: number;
  readonly wanted: number;
}

export interface Check {
  /** If a host passes exactly when it passes all of these: then a scan can use the kernel. */
  readonly words?: readonly WordTest[];
  /** In a worker this may read a row mid-write; the host's generation then exposes the verdict as stale. */
  passes(row: number): boolean;
  /** What a host that fails lacks, as a sentence whose subject is the host. */
  explain(row: number): string;
}

/** Verdicts on a host's description outlive claims. Those on its usage do not. */
export type Reads = 'description' | 'usage';

interface RowFilter<Args> {
  readonly name: string;
  /** Worth caching and sending to the pool even though it reads usage. */
  readonly costly?: boolean;
  /** Whether, with these arguments, asking every host would hold up the main thread. It then always has a scan. */
  isHeavy?(args: Args): boolean;
  /** The user's own code, to be run under a timeout. */
  readonly plugin?: boolean;
  compile(args: Args, hosts: HostTable): Check;
}

export interface ClassFilter<Args = unknown> extends RowFilter<Args> {
  readonly of: 'class';
  readonly reads: Reads | { of(args: Args): Reads };
  readonly needs?: readonly (keyof OptionalFields)[];
  /** It looks at the image, so a rebuild must pass it again. */
  readonly onRebuild?: boolean;
  /** What it refuses now, it may pass in a minute with no guest leaving. */
  readonly transient?: boolean;
  /** Judges hosts as they were before the request's first instance. */
  readonly oncePerRequest?: boolean;
  preFilter(profile: ClassFields, policy: Policy): Args | undefined;
}

/** Depends on the guest's size, and reads usage. */
export interface GuestFilter<Args = unknown> extends RowFilter<Args> {
  readonly of: 'guest';
  preFilter(guest: Guest, policy: Policy): Args | undefined;
}

export interface CycleCheck extends Check {
  /** If only a few hosts can pass: those, each once. */
  readonly only?: readonly number[];
}

/** Needs more than a host's row, so it runs on the main thread and is never cached. */
export interface CycleFilter {
  readonly of: 'cycle';
  readonly name: string;
  /** Compiled again after each instance of a request. */
  readonly everyInstance?: boolean;
  compile(cycle: CycleState): CycleCheck | undefined;
}

export type Filter = ClassFilter | GuestFilter | CycleFilter;

/** Builds a check from a function that returns what a host lacks, or '' if it passes. */
export function checkFrom(objection: (row: number) => string): Check {
  return { passes: (row) => objection(row) === '', explain: objection };
}
