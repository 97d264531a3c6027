import assert from 'node:assert/strict';
import type { Claim, GuestSpec } from '../model/records.js';
import type { ClaimsById } from '../model/saved-state.js';
import { arrivalOf } from '../model/views.js';
import { charge, GIVE_BACK, TAKE, type Direction } from './charge.js';
import { ClaimTable } from './claim-table.js';
import type { Hosts } from './hosts.js';
import { findTroubles, isOverfilled, type Troubles } from './troubles.js';

/** Where the members of a server group are. A moving member counts on both its hosts. */
export interface Members {
  count: number;
  readonly byRow: Map<number, number>;
  /** The ids of those that are moving. */
  moving: Set<string> | undefined;
}

const NO_CLAIMS: readonly Claim[] = [];

/** Every claim, by instance. The hosts' usage columns are sums over these, and only this class writes them. */
export class Ledger {
  claims = new ClaimTable();
  /** The second claims of moving guests. */
  readonly arrivals = new Map<string, Claim>();
  readonly groups = new Map<string, Members>();
  held = 0;
  private readonly arrivalsByRow = new Map<number, Set<Claim>>();
  private readonly found = new Map<number, Troubles>();
  /** Hosts that may be in trouble, and have not been looked at since they last changed. */
  private readonly suspects = new Set<number>();

  constructor(private readonly hosts: Hosts) {}

  /** Fills an empty ledger. A `ClaimTable` is taken over as it is. */
  restore(saved: ClaimsById): void {
    if (saved instanceof ClaimTable) this.claims = saved;
    else for (const claim of saved.values()) this.claims.set(claim.instance, claim);
    let row = -1;
    this.claims.assignRows((claim) => {
      this.addClassesOf(claim);
      claim.row = row; // A guess, since a snapshot has each host's claims together.
      row = this.locate(claim);
      this.enter(claim);
      return row;
    });
    for (const row of this.hosts.rows.values()) if (isOverfilled(this.hosts.table, row)) this.suspect(row);
  }

  /** A guest that comes from the store may hold a class that no host offers. */
  addClassesOf({ spec, details }: Claim): void {
    const { memory } = this.hosts;
    for (const name in spec.resources) if (!memory.table.columnsOf(name)) memory.addClasses([name]);
    if (details?.move) memory.addClasses(Object.keys(details.move.spec.resources));
  }

  /** The claims on a host, arrivals among them, in no order. */
  on(row: number): Claim[] {
    return [...this.claims.on(row), ...this.arrivalsOn(row)];
  }

  /** The first claim of each guest that is on these hosts, or on its way there. */
  guestsOn(rows: readonly number[]): Claim[] {
    const ids = new Set(rows.flatMap((row) => this.on(row).map(({ instance }) => instance)));
    return [...ids].map((id) => this.claims.get(id)!);
  }

  specsOn(row: number): GuestSpec[] {
    const specs = this.claims.specsOn(row);
    for (const { spec } of this.arrivalsOn(row)) specs.push(spec);
    return specs;
  }

  countOn(row: number): number {
    return this.hosts.table.usage.instances[row]!;
  }

  private arrivalsOn(row: number): Iterable<Claim> {
    return this.arrivalsByRow.get(row) ?? NO_CLAIMS;
  }

  add(claim: Claim): void {
    const before = this.claims.size;
    this.claims.set(claim.instance, claim, this.locate(claim));
    assert(this.claims.size > before, 'an instance may have only one claim');
    this.enter(claim);
  }

  /** Swaps a claim for its next state. */
  replace(old: Claim, next: Claim): void {
    this.claims.set(next.instance, next, this.locate(next));
    this.leave(old, next);
  }

  remove(claim: Claim): void {
    this.claims.delete(claim.instance);
    this.leave(claim);
  }

  /** Counts a build in flight that no claim stands for: an earlier instance of the request in hand. */
  countBuild(row: number, direction: Direction): void {
    this.hosts.table.usage.builds[row]! += direction;
    this.hosts.changed.touch(row);
  }

  /** Adds up a host's usage afresh. */
  recount(row: number): void {
    const { table } = this.hosts;
    const builds = table.usage.builds[row]!;
    table.resetUsage(row);
    table.usage.builds[row] = builds;
    for (const { spec, seat } of this.on(row)) charge(table, row, spec, seat, TAKE);
    this.hosts.changed.touch(row);
  }

  /** Says that a host and its claims may no longer agree. */
  suspect(row: number): void {
    if (this.countOn(row) > 0) this.suspects.add(row);
  }

  /** Looks at the suspects, or at `most` of them, and returns the troubles known, by row. */
  audit(most = Infinity): ReadonlyMap<number, Troubles> {
    for (const row of this.suspects) {
      if (most-- === 0) break;
      this.troublesOn(row);
    }
    return this.found;
  }

  troublesOn(row: number): Troubles | undefined {
    if (this.suspects.delete(row)) {
      const troubles = findTroubles(this.hosts.table, row, [
        ...this.claims.on(row, true),
        ...this.arrivalsOn(row),
      ]);
      if (troubles) this.found.set(row, troubles);
      else this.found.delete(row);
    }
    return this.found.get(row);
  }

  /** Notes a claim's row, unless its maker has. */
  private locate(claim: Claim): number {
    const { names, rows } = this.hosts;
    if (claim.row < 0 || names[claim.row] !== claim.host) claim.row = rows.get(claim.host) ?? -1;
    assert(claim.row >= 0, 'a claim must be on a known host');
    return claim.row;
  }

  private enter(claim: Claim): void {
    this.count(claim, TAKE);
    const move = claim.details?.move;
    if (move === undefined) return;
    const arrival = arrivalOf(claim, move);
    const row = this.locate(arrival);
    this.arrivals.set(claim.instance, arrival);
    this.arrivalsByRow.set(row, (this.arrivalsByRow.get(row) ?? new Set<Claim>()).add(arrival));
    this.count(arrival, TAKE);
    if (claim.group !== undefined) (this.groups.get(claim.group)!.moving ??= new Set()).add(claim.instance);
  }

  /** Gives back what a claim that is no longer in `claims` held, and charges the one that is there instead. */
  private leave(claim: Claim, successor?: Claim): void {
    const arrival = claim.details?.move && this.arrivals.get(claim.instance)!;
    if (arrival) {
      if (claim.group !== undefined) this.groups.get(claim.group)!.moving!.delete(claim.instance);
      const neighbours = this.arrivalsByRow.get(arrival.row)!;
      if (neighbours.delete(arrival) && neighbours.size === 0) this.arrivalsByRow.delete(arrival.row);
      this.arrivals.delete(claim.instance);
      this.count(arrival, GIVE_BACK);
    }
    this.count(claim, GIVE_BACK);
    if (successor) this.enter(successor);
    // On a troubled host, another guest may hold a CPU or device that was just marked free.
    if (claim.seat && this.suspects.has(claim.row)) this.recount(claim.row);
    if (arrival?.seat && this.suspects.has(arrival.row)) this.recount(arrival.row);
  }

  private count({ row, spec, seat, group, details }: Claim, direction: Direction): void {
    const { table } = this.hosts;
    if (!charge(table, row, spec, seat, direction)) this.suspects.add(row);
    if (details?.expiresAt !== undefined) {
      table.usage.builds[row]! += direction;
      this.held += direction;
    }
    if (group !== undefined) this.countMember(group, row, direction);
    if (this.found.size > 0 && this.found.has(row)) this.suspects.add(row);
    this.hosts.changed.touch(row);
  }

  private countMember(group: string, row: number, direction: Direction): void {
    let members = this.groups.get(group);
    if (members === undefined)
      this.groups.set(group, (members = { count: 0, byRow: new Map(), moving: undefined }));
    members.count += direction;
    const here = (members.byRow.get(row) ?? 0) + direction;
    if (here > 0) members.byRow.set(row, here);
    else members.byRow.delete(row);
    if (members.count === 0) this.groups.delete(group);
  }
}
