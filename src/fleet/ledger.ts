import assert from 'node:assert/strict';
import type { Claim } from '../model/records.js';
import { arrivalOf } from '../model/views.js';
import { charge, GIVE_BACK, TAKE, type Direction } from './charge.js';
import type { Hosts } from './hosts.js';
import { findTroubles, type Troubles } from './troubles.js';

/** Where the members of a server group are. A moving member counts on both its hosts. */
export interface Members {
  count: number;
  readonly byRow: Map<number, number>;
  /** The ids of those that are moving. */
  moving: Set<string> | undefined;
}

/** Every claim, by instance. The hosts' usage columns are sums over these, and only this class writes them. */
export class Ledger {
  /** The second claims of moving guests. */
  readonly arrivals = new Map<string, Claim>();
  readonly groups = new Map<string, Members>();
  held = 0;
  private readonly byRow: Claim[][] = [];
  private readonly found = new Map<number, Troubles>();
  /** Hosts that may be in trouble, and have not been looked at since they last changed. */
  private readonly suspects = new Set<number>();

  /** Claims that are handed in count only once `restore` has run. */
  constructor(
    private readonly hosts: Hosts,
    readonly claims = new Map<string, Claim>(),
  ) {}

  restore(): void {
    for (const claim of this.claims.values()) this.enter(claim);
    for (const row of this.hosts.rows.values()) this.suspect(row);
  }

  /** The claims on a host, arrivals among them, in no order. */
  on(row: number): readonly Claim[] {
    return this.byRow[row] ?? [];
  }

  isArrival(claim: Claim): boolean {
    return this.arrivals.get(claim.instance) === claim;
  }

  add(claim: Claim): void {
    const before = this.claims.size;
    this.claims.set(claim.instance, claim);
    assert(this.claims.size > before, 'an instance may have only one claim');
    this.enter(claim);
  }

  /** Swaps a claim for its next state. It keeps its place in `claims`, which snapshots rely on. */
  replace(old: Claim, next: Claim): void {
    this.leave(old);
    this.claims.set(next.instance, next);
    this.enter(next);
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
    if (this.on(row).length > 0) this.suspects.add(row);
  }

  /** Looks at every suspect, and returns the troubles of the hosts that have any, by row. */
  audit(): ReadonlyMap<number, Troubles> {
    for (const row of this.suspects) this.troublesOn(row);
    return this.found;
  }

  troublesOn(row: number): Troubles | undefined {
    if (this.suspects.delete(row)) {
      const troubles = findTroubles(this.hosts.table, row, this.on(row));
      if (troubles) this.found.set(row, troubles);
      else this.found.delete(row);
    }
    return this.found.get(row);
  }

  private enter(claim: Claim): void {
    this.seat(claim);
    const move = claim.details?.move;
    if (move === undefined) return;
    const arrival = arrivalOf(claim, move);
    this.arrivals.set(claim.instance, arrival);
    this.seat(arrival);
    if (claim.group !== undefined) (this.groups.get(claim.group)!.moving ??= new Set()).add(claim.instance);
  }

  private leave(claim: Claim): void {
    this.unseat(claim);
    if (claim.details?.move === undefined) return;
    if (claim.group !== undefined) this.groups.get(claim.group)!.moving!.delete(claim.instance);
    this.unseat(this.arrivals.get(claim.instance)!);
    this.arrivals.delete(claim.instance);
  }

  private seat(claim: Claim): void {
    const row = this.hosts.rows.get(claim.host);
    assert(row !== undefined, 'a claim must be on a known host');
    claim.row = row;
    while (this.byRow.length <= row) this.byRow.push([]);
    claim.position = this.byRow[row]!.push(claim) - 1;
    this.count(claim, TAKE);
    if (this.found.size > 0 && this.found.has(row)) this.suspects.add(row);
  }

  private unseat(claim: Claim): void {
    const { row, position } = claim;
    const neighbours = this.byRow[row]!;
    const last = neighbours.pop()!;
    if (last !== claim) {
      neighbours[position] = last;
      last.position = position;
    }
    this.count(claim, GIVE_BACK);
    if (this.found.size + this.suspects.size === 0 || !(this.found.has(row) || this.suspects.has(row)))
      return;
    this.suspects.add(row);
    // Another guest may hold a CPU or device that was just marked free.
    if (claim.seat) this.recount(row);
  }

  private count({ row, spec, seat, group, details }: Claim, direction: Direction): void {
    const { table } = this.hosts;
    charge(table, row, spec, seat, direction);
    if (details?.expiresAt !== undefined) {
      table.usage.builds[row]! += direction;
      this.held += direction;
    }
    if (group !== undefined) this.countMember(group, row, direction);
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
