// A filter that reads one host's row is written in two steps. `ask` takes from the request the little that
// the filter needs, as plain data, or opts out. `compile` turns that into a check, on whichever thread will
// run it. A check sees nothing but its ask, so requests with equal asks can share its verdicts.
import type { HostTable } from '../fleet/host-table.js';
import type { Policy } from '../model/policy.js';
import type { Guest, Particulars, Profile, Situation } from './demand.js';

export interface Check {
  /** In a worker this may read a row mid-write; the host's generation then exposes the verdict as stale. */
  passes(row: number): boolean;
  /** What a host that fails lacks, as a sentence whose subject is the host. */
  explain(row: number): string;
}

/** Verdicts on a host's description outlive claims. Those on its usage do not. */
export type Reads = 'description' | 'usage';

interface RowFilter<Ask> {
  readonly name: string;
  /** Worth caching and sending to the pool even though it reads usage. */
  readonly costly?: boolean;
  /** The user's own code, to be run under a timeout. */
  readonly plugin?: boolean;
  compile(ask: Ask, hosts: HostTable): Check;
}

export interface ProfileFilter<Ask = unknown> extends RowFilter<Ask> {
  readonly of: 'profile';
  readonly reads: Reads | { of(ask: Ask): Reads };
  readonly needs?: readonly (keyof Particulars)[];
  /** It looks at the image, so a rebuild must pass it again. */
  readonly onRebuild?: boolean;
  /** What it refuses now, it may pass in a minute with no guest leaving. */
  readonly transient?: boolean;
  /** Judges hosts as they were before the request's first instance. */
  readonly oncePerRequest?: boolean;
  ask(profile: Profile, policy: Policy): Ask | undefined;
}

/** Depends on the guest's size, and reads usage. */
export interface GuestFilter<Ask = unknown> extends RowFilter<Ask> {
  readonly of: 'guest';
  ask(guest: Guest, policy: Policy): Ask | undefined;
}

export interface LocalCheck extends Check {
  /** If only a few hosts can pass: those, each once. */
  readonly only?: readonly number[];
}

/** Needs more than a host's row, so it runs on the main thread and is never cached. */
export interface LocalFilter {
  readonly of: 'situation';
  readonly name: string;
  /** Compiled again after each instance of a request. */
  readonly everyInstance?: boolean;
  compile(situation: Situation): LocalCheck | undefined;
}

export type Filter = ProfileFilter | GuestFilter | LocalFilter;

/** Builds a check from a function that returns what a host lacks, or '' if it passes. */
export function checkFrom(objection: (row: number) => string): Check {
  return { passes: (row) => objection(row) === '', explain: objection };
}
