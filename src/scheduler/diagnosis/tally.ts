import type { Spread } from '../../fleet/spread.js';
import type { CycleState } from '../../filters/request.js';
import { mostPerDomain } from '../../filters/server-groups.js';
import type { Candidates } from '../candidates.js';

/** The server group whose filter binds a request, if one does. */
export function hardGroupOf({ cycleSteps, cycle }: Candidates): CycleState['group'] {
  return cycleSteps.some(({ filter }) => filter.everyInstance) ? cycle.group : undefined;
}

/** Adds up hosts' room for guests, as far as a server group and other providers let them use it. */
export class Tally {
  total = 0;
  private readonly byDomain = new Map<string | number, number>();
  private readonly group: CycleState['group'];
  private readonly domainOf: (row: number) => string | number | undefined;

  private readonly spread: Spread | undefined;
  private readonly withinProviders: ((row: number, room: number) => number) | undefined;

  constructor(candidates: Candidates, fleet: 'now' | 'emptied') {
    this.group = hardGroupOf(candidates);
    this.spread = fleet === 'now' ? candidates.cycle.spread : undefined;
    this.withinProviders = candidates.compiled.providerFit?.counter(fleet);
    const domains = this.group && candidates.cycle.state.domainsOf(this.group);
    this.domainOf = domains ? (row) => domains.of(row) : (row) => row;
  }

  add(row: number, roomOnHost: number): void {
    const { group, spread } = this;
    const within = (room: number) => (room > 0 ? (this.withinProviders?.(row, room) ?? room) : 0);
    if (group === undefined || (group.policy === 'affinity' && spread))
      return void (this.total += within(roomOnHost));
    const domain = this.domainOf(row);
    if (domain === undefined) return;
    const before = this.byDomain.get(domain) ?? 0;
    const allowed =
      group.policy === 'affinity' ? Infinity : mostPerDomain(group) - (spread?.countAt(row) ?? 0);
    const room = within(Math.min(roomOnHost, allowed - before));
    this.byDomain.set(domain, before + room);
    this.total = group.policy === 'affinity' ? Math.max(this.total, before + room) : this.total + room;
  }
}
