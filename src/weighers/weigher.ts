// A weigher gives each host a raw value. Over the hosts that passed, that becomes (raw - low) / (high - low),
// times the host's multiplier. The three forms differ in what the ranking index can know ahead of a request.
import type { HostTable } from '../fleet/host-table.js';
import type { Membership } from '../fleet/layout.js';
import { smallestValue } from '../fleet/metadata.js';
import type { Particulars, Profile, Situation } from '../filters/demand.js';
import type { Reads } from '../filters/filter.js';
import type { Policy } from '../model/policy.js';

export type RawValue = (row: number) => number;
export type MultiplierOption = keyof Policy & `${string}_weight_multiplier`;

export interface Weighing {
  readonly name: string;
  /** An option, which an aggregate's key of the same name replaces for its hosts, or a fixed number. */
  readonly multiplier: MultiplierOption | number;
  readonly negated?: boolean;
  /**
   * `range`: low is the worst raw value. `fromZero`: low is 0, and no raw value is negative.
   * `raw`: the value is not normalised at all.
   */
  readonly scale: 'range' | 'fromZero' | 'raw';
}

/** A raw value that follows one usage column: `start + sign × used`, or `least` if that is more. */
export interface Balance {
  /** It reads only the host's description. */
  readonly start: RawValue;
  readonly sign: 1 | -1;
  readonly used: Float64Array;
  readonly least: number;
}

/** The same for every request, so the index keeps it as a dimension. */
export interface ColumnWeigher extends Weighing {
  readonly of: 'host';
  compile(hosts: HostTable, policy: Policy): RawValue | undefined;
  /** Without it, the raw value reads only the host's description. */
  balance?(hosts: HostTable): Balance;
}

export function usageWeigher(weighing: Weighing, balance: (hosts: HostTable) => Balance): ColumnWeigher {
  const compile = (hosts: HostTable): RawValue => {
    const { start, sign, used, least } = balance(hosts);
    return (row) => Math.max(least, start(row) + sign * used[row]!);
  };
  return { ...weighing, of: 'host', compile, balance };
}

/** Written like a filter's two steps, so its values are cached and can come from the pool. */
export interface ProfileWeigher<Ask = unknown> extends Weighing {
  readonly of: 'profile';
  readonly reads: Reads;
  readonly plugin?: boolean;
  readonly needs?: readonly (keyof Particulars)[];
  ask(profile: Profile, policy: Policy): Ask | undefined;
  compile(ask: Ask, hosts: HostTable): RawValue;
}

/** A ranking scores up to this many hosts one by one, to keep their values out of its bounds. */
export const MOST_IN_FRINGE = 128;

/** The few hosts whose values lie furthest in one direction, and the furthest value of any other. */
export interface Fringe {
  readonly rows: readonly number[];
  readonly rest: number;
}

/** Values that are the same on most hosts. */
export interface Sparse {
  readonly usual: number;
  /** Every host that may differ from the usual. */
  exceptions(): Iterable<number>;
  /** By row, if many requests share them and only a host's description can change one. */
  readonly values?: Float64Array;
  /** No eligible host's value lies outside these. */
  readonly least: number;
  readonly most: number;
  readonly bottom: Fringe;
  readonly top: Fringe;
}

/** One request's raw values. Without `sparse`, every host must be looked at. */
export interface Preference {
  readonly weigher: Weigher;
  readonly raw: RawValue;
  readonly sparse?: Sparse;
}

export interface LocalWeigher extends Weighing {
  readonly of: 'situation';
  compile(situation: Situation): Omit<Preference, 'weigher'> | undefined;
}

export type Weigher = ColumnWeigher | ProfileWeigher | LocalWeigher;

export function multiplierOf(
  { multiplier, negated }: Weighing,
  policy: Policy,
  membership?: Membership,
): number {
  if (typeof multiplier === 'number') return multiplier;
  const value = (membership && smallestValue(membership, multiplier)) ?? policy[multiplier];
  return negated ? 0 - value : value;
}
