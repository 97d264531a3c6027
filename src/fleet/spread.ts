import type { ServerGroup } from '../model/fleet.js';
import type { Claim } from '../model/records.js';
import type { Domains } from './domains.js';
import type { Members } from './ledger.js';
import type { FleetState } from './state.js';

/** How a server group's members lie over its domains, at one moment. */
export interface Spread {
  /** Members in this host's domain. */
  countAt(row: number): number;
  /** Whether the host is in any domain: it may lack the group's label. */
  covers(row: number): boolean;
  /** Every host whose domain has a member, and how many those are. */
  occupied(): Iterable<number>;
  readonly occupiedCount: number;
  /** No domain has more members than this. */
  readonly most: number;
}

const NOBODY: Members = { count: 0, byRow: new Map(), moving: undefined };

/** Both claims of each member that is moving, and whether they are in one domain. */
export function movesIn({ ledger }: FleetState, group: string, domainOf: (row: number) => unknown) {
  return [...(ledger.groups.get(group)?.moving ?? [])].map((id) => {
    const [claim, arrival] = [ledger.claims.get(id)!, ledger.arrivals.get(id)!];
    return { claim, arrival, isLocal: domainOf(claim.row) === domainOf(arrival.row) };
  });
}

/** Members by row, without `absent`. One that is moving within a domain is there once, however it ends. */
export function membersByRow(
  state: FleetState,
  group: string,
  domainOf: (row: number) => unknown,
  absent: readonly Claim[],
): Pick<Members, 'byRow' | 'count'> {
  const members = state.ledger.groups.get(group) ?? NOBODY;
  if (absent.length === 0 && !members.moving?.size) return members;
  const doubles = movesIn(state, group, domainOf).flatMap(({ arrival, isLocal }) =>
    isLocal ? [arrival] : [],
  );
  const byRow = new Map(members.byRow);
  for (const { row } of [...absent, ...doubles]) {
    const left = byRow.get(row)! - 1;
    if (left > 0) byRow.set(row, left);
    else byRow.delete(row);
  }
  return { byRow, count: members.count - absent.length - doubles.length };
}

/** `absent` are claims to leave out: a guest neither draws nor repels itself. */
export function spreadOf(state: FleetState, group: ServerGroup, absent: readonly Claim[]): Spread {
  const domains = state.domainsOf(group);
  const { byRow, count } = membersByRow(state, group.name, (row) => domains?.of(row) ?? row, absent);
  return domains ? new SpreadOverDomains(byRow, domains) : new SpreadOverHosts(byRow, count);
}

class SpreadOverHosts implements Spread {
  readonly occupiedCount: number;
  readonly most: number;

  constructor(
    private readonly byRow: ReadonlyMap<number, number>,
    members: number,
  ) {
    this.occupiedCount = byRow.size;
    this.most = members === 0 ? 0 : members - byRow.size + 1;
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
}

class SpreadOverDomains implements Spread {
  occupiedCount = 0;
  most = 0;
  private readonly counts = new Map<string | undefined, number>();

  constructor(
    byRow: ReadonlyMap<number, number>,
    private readonly domains: Domains,
  ) {
    for (const [row, members] of byRow) {
      const domain = domains.of(row);
      if (domain === undefined) continue;
      const before = this.counts.get(domain) ?? 0;
      if (before === 0) this.occupiedCount += domains.rowsIn(domain).size;
      this.counts.set(domain, before + members);
      this.most = Math.max(this.most, before + members);
    }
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
}
