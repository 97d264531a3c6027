import type { Spread } from '../../fleet/spread.js';
import type { CycleState } from '../../filters/request.js';
import { mostPerDomain } from '../../filters/server-groups.js';
import type { Candidates } from '../candidates.js';

/** The server group whose filter binds a request, if one does. */
export function hardGroupOf({ cycleSteps, cycle }: Candidates): CycleState['group'] {
  return cycleSteps.some(({ filter }) => filter.everyInstance) ? cycle.group : undefined;
}

/** Adds up hosts' room for guests, as far as a server group lets them use it. */
export class Tally {
  total = 0;
  private readonly byDomain = new Map<string | number, number>();
  private readonly group: CycleState['group'];
  private readonly domainOf: (row: number) => string | number | undefined;

  /** Without `spread`, the group is taken to have no members yet. */
  constructor(
    candidates: Candidates,
    private readonly spread?: Spread,
  ) {
    this.group = hardGroupOf(candidates);
    const domains = this.group && candidates.cycle.state.domainsOf(this.group);
    this.domainOf = domains ? (row) => domains.of(row) : (row) => row;
  }

  add(row: number, room: number): void {
    const { group, spread } = this;
    if (group === undefined || (group.policy === 'affinity' && spread)) return void (this.total += room);
    const domain = this.domainOf(row);
    if (domain === undefined) return;
    const before = this.byDomain.get(domain) ?? 0;
    this.byDomain.set(domain, before + room);
    if (group.policy === 'affinity') return void (this.total = Math.max(this.total, before + room));
    const allowed = Math.max(0, mostPerDomain(group) - (spread?.countAt(row) ?? 0));
    this.total += Math.min(allowed, before + room) - Math.min(allowed, before);
  }
}
