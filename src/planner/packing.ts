// A model of hosts and guests in plain arithmetic, in which a move costs a thousandth of what a real one does. It holds
// one wave: a guest may go only where the scheduler would take it now, and arrivals must fit before anyone has left.
import { shareOfHost } from '../fleet/footprint.js';
import { STANDARD_CLASSES } from '../fleet/layout.js';
import type { Claim } from '../model/records.js';
import type { Candidates } from '../scheduler/candidates.js';
import { reusing } from '../scheduler/relocation.js';
import { gangsOn, avoidedOn } from './eviction.js';
import { memoryOf, type Gang, type Trial } from './trial.js';

/** The dimension that counts guests. */
export const GUESTS = 'guests';

export interface Item {
  readonly gang: Gang;
  /** By dimension. */
  readonly size: readonly number[];
  readonly memoryMb: number;
  /** Indexes of hosts in the model. */
  readonly home: number;
  at: number;
  /** Its place in `Packing.away`. */
  awayAt: number;
  /** The scheduler's checks, once they have been needed. */
  checks: (Candidates | undefined)[] | undefined;
}

/** A host's figure for dimension `d` is at `host * dimensions.length + d`. */
export class Packing {
  readonly dimensions: readonly string[];
  /** Infinity where a host lacks the class, which may then come from another provider. */
  readonly limit: Float64Array;
  readonly used: Float64Array;
  /** What is free for arrivals. Departures add nothing, since a guest holds its old place while it moves. */
  readonly headroom: Float64Array;
  /** The items that are not at home, and how many moves and MiB that takes. */
  readonly away: Item[] = [];
  moves = 0;
  memoryMb = 0;
  readonly arrivals: Item[][];
  private readonly residents: Item[][] = [];
  private readonly avoided: string[][] = [];

  /** Guests in `settled` stay where they are. */
  constructor(
    private readonly trial: Trial,
    readonly rows: readonly number[],
    classes: readonly string[],
    private readonly settled: ReadonlySet<string>,
  ) {
    const { table } = trial.scheduler.hosts;
    const offered = [...new Set([...STANDARD_CLASSES, ...classes])].filter((name) =>
      rows.some((row) => table.columnsOf(name)?.limit[row]),
    );
    this.dimensions = [...offered, GUESTS];
    const columns = offered.map((name) => table.columnsOf(name)!);
    this.limit = Float64Array.from(
      rows.flatMap((row) => [...columns.map((of) => of.limit[row] || Infinity), Infinity]),
    );
    this.used = Float64Array.from(
      rows.flatMap((row) => [...columns.map((of) => of.used[row]!), table.usage.instances[row]!]),
    );
    const { classes: provided } = trial.scheduler.state.providers;
    this.headroom = this.limit.map((limit, at) => {
      const name = this.dimensions[at % this.dimensions.length]!;
      const isLacking = limit === Infinity && name !== GUESTS && !provided.has(name);
      return isLacking ? 0 : Math.max(0, limit - this.used[at]!);
    });
    this.arrivals = rows.map(() => []);
  }

  /** The items that began on a host, wherever they are now. */
  residentsOf(host: number): Item[] {
    return (this.residents[host] ??= gangsOn(this.trial, this.rows[host]!)
      .filter((gang) => !gang.some(({ instance }) => this.settled.has(instance)))
      .map((gang) => ({
        gang,
        size: this.dimensions.map((_, d) =>
          gang.reduce((sum, claim) => sum + this.sizeOf(claim, host, d), 0),
        ),
        memoryMb: memoryOf(gang),
        home: host,
        at: host,
        awayAt: -1,
        checks: undefined,
      })));
  }

  /** Whether all but the model's own arithmetic lets an item go there. */
  accepts(item: Item, host: number): boolean {
    const row = this.rows[host]!;
    const { gang } = item;
    item.checks ??= gang.map((claim) => this.trial.candidates(claim, gang));
    for (const candidates of item.checks) {
      if (!candidates?.requestClass.described.every((step) => step.passes(row))) return false;
      if (!reusing(this.trial.scheduler, candidates.cycle.own[0], () => candidates.passes(row, false)))
        return false;
    }
    const { group } = gang[0]!;
    return group === undefined || !this.arrivals[host]!.some((each) => each.gang[0]!.group === group);
  }

  /** Asked only of the host that is about to be chosen, since it reads all of its guests. */
  isAvoided({ gang }: Item, host: number): boolean {
    const avoided = (this.avoided[host] ??= avoidedOn(this.trial, this.rows[host]!));
    return avoided.length > 0 && gang.some(({ instance }) => avoided.includes(instance));
  }

  move(item: Item, to: number): void {
    this.count(item, -1);
    item.at = to;
    this.count(item, 1);
  }

  /** The highest share of any class that is in use. */
  fullness(host: number): number {
    const width = this.dimensions.length;
    let most = 0;
    for (let at = host * width; at < (host + 1) * width; at++)
      most = Math.max(most, this.used[at]! / this.limit[at]!);
    return most;
  }

  /** What a guest has of a pool because its host lacks the class, it will take from a host that has it. */
  private sizeOf({ spec, seat }: Claim, home: number, dimension: number): number {
    const name = this.dimensions[dimension]!;
    if (name === GUESTS) return 1;
    const isLacking = this.limit[home * this.dimensions.length + dimension] === Infinity;
    return (isLacking ? spec.resources : shareOfHost(spec, seat))[name] ?? 0;
  }

  private count(item: Item, sign: 1 | -1): void {
    const { size, at: host } = item;
    const first = host * size.length;
    for (let d = 0; d < size.length; d++) this.used[first + d]! += sign * size[d]!;
    if (host === item.home) return;

    for (let d = 0; d < size.length; d++) this.headroom[first + d]! -= sign * size[d]!;
    this.moves += sign * item.gang.length;
    this.memoryMb += sign * item.memoryMb;
    const arrivals = this.arrivals[host]!;
    if (sign > 0) {
      arrivals.push(item);
      item.awayAt = this.away.push(item) - 1;
      return;
    }
    arrivals.splice(arrivals.indexOf(item), 1);
    const last = this.away.pop()!;
    if (last !== item) this.away[(last.awayAt = item.awayAt)] = last;
  }
}
