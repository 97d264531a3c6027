import type { HostTable } from '../../fleet/host-table.js';
import type { Policy } from '../../model/policy.js';
import { multiplierOf, type Balance, type RawValue, type Weigher } from '../../weighers/weigher.js';

/** A weigher that gives a host the same value whatever the request. */
export interface HostValues {
  readonly weigher: Weigher;
  readonly raw: RawValue;
  readonly balance: Balance | undefined;
}

/** The weighers that some host has a multiplier for, compiled against one table. */
export class ActiveWeighers {
  readonly weighers: readonly Weigher[];
  readonly ofHosts: readonly HostValues[];
  /** Those whose multiplier some aggregate sets. */
  readonly varying: readonly Weigher[];
  private readonly multipliers: (row: number) => readonly number[];

  /** `aggregateKeys` are the keys of all aggregates' metadata. */
  constructor(
    readonly table: HostTable,
    all: readonly Weigher[],
    readonly policy: Policy,
    aggregateKeys: ReadonlySet<unknown>,
  ) {
    this.varying = all.filter(({ multiplier }) => aggregateKeys.has(multiplier));
    this.weighers = all.filter((each) => multiplierOf(each, policy) !== 0 || this.varying.includes(each));
    this.ofHosts = this.weighers.flatMap((weigher) => {
      const raw = weigher.of === 'host' && weigher.compile(table, policy);
      return raw ? [{ weigher, raw, balance: weigher.balance?.(table) }] : [];
    });
    this.multipliers = table.oncePerMembership((membership) =>
      this.weighers.map((weigher) => multiplierOf(weigher, policy, membership)),
    );
  }

  multiplierOn(row: number, weigher: Weigher): number {
    return this.multipliers(row)[this.weighers.indexOf(weigher)]!;
  }

  isLike({ table, varying }: ActiveWeighers): boolean {
    return (
      table === this.table &&
      varying.length === this.varying.length &&
      varying.every((each, at) => each === this.varying[at])
    );
  }
}
