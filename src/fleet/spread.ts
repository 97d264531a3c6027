import type { ServerGroup } from '../model/fleet.js';
import type { Claim } from '../model/records.js';
import type { Domains } from './domains.js';
import type { FleetState } from './state.js';

/** How a server group's members lie over its domains. */
export interface Spread {
  /** Members in this host's domain. */
  countAt(row: number): number;
  /** Whether the host is in any domain: it may lack the group's label. */
  covers(row: number): boolean;
  /** Every host whose domain has a member, and how many those are. */
  occupied(): Iterable<number>;
  readonly occupiedCount: number;
  /** The hosts in one domain with this one. */
  neighboursOf(row: number): Iterable<number>;
  /** Takes note of a member that the ledger has just been given. */
  add(row: number): void;
}

/** Both claims of each member that is moving, and whether they are in one domain. */
export function movesIn({ ledger }: FleetState, group: string, domainOf: (row: number) => unknown) {
  return [...(ledger.groups.get(group)?.moving ?? [])].map((id) => {
    const [claim, arrival] = [ledger.get(id)!, ledger.arrivals.get(id)!];
    return { claim, arrival, isLocal: domainOf(claim.row) === domainOf(arrival.row) };
  });
}

/** Members by row, without `absent`. One that is moving within a domain is there once, however it ends. */
export function membersByRow(
  state: FleetState,
  group: string,
  domainOf: (row: number) => unknown,
  absent: readonly Claim[],
): Map<number, number> {
  const members = state.ledger.groups.get(group);
  if (members === undefined) return new Map();
  if (absent.length === 0 && !members.moving?.size) return members.byRow;
  const doubles = movesIn(state, group, domainOf).flatMap(({ arrival, isLocal }) =>
    isLocal ? [arrival] : [],
  );
  const byRow = new Map(members.byRow);
  for (const { row } of [...absent, ...doubles]) {
    const left = byRow.get(row)! - 1;
    if (left > 0) byRow.set(row, left);
    else byRow.delete(row);
  }
  return byRow;
}

/** `absent` are claims to leave out: a guest neither draws nor repels itself. */
export function spreadOf(state: FleetState, group: ServerGroup, absent: readonly Claim[]): Spread {
  const domains = state.domainsOf(group);
  const byRow = membersByRow(state, group.name, (row) => domains?.of(row) ?? row, absent);
  if (domains) return new SpreadOverDomains(byRow, domains);
  return new SpreadOverHosts(byRow, byRow === state.ledger.groups.get(group.name)?.byRow);
}

class SpreadOverHosts implements Spread {
  /** The ledger's own map follows its changes. Any other is this object's to keep up. */
  constructor(
    private readonly byRow: Map<number, number>,
    private readonly isLedgers: boolean,
  ) {}

  get occupiedCount(): number {
    return this.byRow.size;
  }

  countAt(row: number): number {
    return this.byRow.get(row) ?? 0;
  }

  covers(): boolean {
    return true;
  }

  occupied(): Iterable<number> {
    return this.byRow.keys();
  }

  neighboursOf(row: number): Iterable<number> {
    return [row];
  }

  add(row: number): void {
    if (!this.isLedgers) this.byRow.set(row, this.countAt(row) + 1);
  }
}

class SpreadOverDomains implements Spread {
  occupiedCount = 0;
  private readonly counts = new Map<string | undefined, number>();

  constructor(
    byRow: ReadonlyMap<number, number>,
    private readonly domains: Domains,
  ) {
    for (const [row, members] of byRow) this.add(row, members);
  }

  countAt(row: number): number {
    return this.counts.get(this.domains.of(row)) ?? 0;
  }

  covers(row: number): boolean {
    return this.domains.of(row) !== undefined;
  }

  *occupied(): Iterable<number> {
    for (const domain of this.counts.keys()) yield* this.domains.rowsIn(domain!);
  }

  neighboursOf(row: number): Iterable<number> {
    return this.covers(row) ? this.domains.rowsIn(this.domains.of(row)!) : [row];
  }

  add(row: number, members = 1): void {
    const domain = this.domains.of(row);
    if (domain === undefined) return;
    const before = this.counts.get(domain) ?? 0;
    if (before === 0) this.occupiedCount += this.domains.rowsIn(domain).size;
    this.counts.set(domain, before + members);
  }
}
