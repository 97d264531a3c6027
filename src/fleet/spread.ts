import type { ServerGroup } from '../model/fleet.js';
import type { Claim } from '../model/records.js';
import type { Domains } from './domains.js';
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

const NOBODY: ReadonlyMap<number, number> = new Map();

/** `absent` are claims to leave out: a guest neither draws nor repels itself. */
export function spreadOf(state: FleetState, group: ServerGroup, absent: readonly Claim[]): Spread {
  const members = state.ledger.groups.get(group.name);
  let byRow = members?.byRow ?? NOBODY;
  if (absent.length > 0) {
    const rest = new Map(byRow);
    for (const { row } of absent) rest.set(row, rest.get(row)! - 1);
    byRow = new Map([...rest].filter(([, count]) => count > 0));
  }
  const domains = state.domainsOf(group);
  if (domains) return new SpreadOverDomains(byRow, domains);
  return new SpreadOverHosts(byRow, (members?.count ?? 0) - absent.length);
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
