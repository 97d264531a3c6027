// A weigher gives each host a raw value. Over the hosts that passed, that becomes (raw - low) / (high - low),
// times the host's multiplier. The three forms differ in how much of the request they read.
import type { HostTable } from '../fleet/host-table.js';
import type { Membership } from '../fleet/layout.js';
import { smallestValue } from '../fleet/metadata.js';
import type { Spread } from '../fleet/spread.js';
import type { OptionalFields, ClassFields, CycleState } from '../filters/request.js';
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

/** The same for every request, so the ranking always has a column of its values. */
export interface HostWeigher extends Weighing {
  readonly of: 'host';
  compile(hosts: HostTable, policy: Policy): RawValue | undefined;
  /** Without it, the raw value reads only the host's description. */
  balance?(hosts: HostTable): Balance;
}

export function usageWeigher(weighing: Weighing, balance: (hosts: HostTable) => Balance): HostWeigher {
  const compile = (hosts: HostTable): RawValue => {
    const { start, sign, used, least } = balance(hosts);
    return (row) => Math.max(least, start(row) + sign * used[row]!);
  };
  return { ...weighing, of: 'host', compile, balance };
}

/** Written like a filter's two steps, so its values are cached and can come from the pool. */
export interface ClassWeigher<Args = unknown> extends Weighing {
  readonly of: 'class';
  readonly reads: Reads;
  readonly plugin?: boolean;
  readonly needs?: readonly (keyof OptionalFields)[];
  preScore(profile: ClassFields, policy: Policy): Args | undefined;
  compile(args: Args, hosts: HostTable): RawValue;
}

/** One request's raw values of one weigher. */
export interface Preference {
  readonly weigher: Weigher;
  readonly raw: RawValue;
  /** Requests with one key have the same values, so the ranking keeps them and follows what `reads` says. */
  readonly key?: object;
  readonly reads: Reads;
  /** If only the hosts in a server group's domains have a value other than 0: those. */
  readonly sparse?: Pick<Spread, 'occupied' | 'occupiedCount' | 'neighboursOf'>;
}

/** Reads other claims, so it runs on the main thread for each instance. */
export interface CycleWeigher extends Weighing {
  readonly of: 'cycle';
  compile(cycle: CycleState): Preference | undefined;
}

export type Weigher = HostWeigher | ClassWeigher | CycleWeigher;

export function multiplierOf(
  { multiplier, negated }: Weighing,
  policy: Policy,
  membership?: Membership,
): number {
  if (typeof multiplier === 'number') return multiplier;
  const value = (membership && smallestValue(membership, multiplier)) ?? policy[multiplier];
  return negated ? 0 - value : value;
}
