import assert from 'node:assert/strict';
import type { InlineImage } from '../model/fleet.js';
import type { Claim, ClaimDetails, HardwareAssignment } from '../model/records.js';
import type { Allocations } from '../model/provider.js';
import { arrivalOf } from '../model/views.js';
import { charge, GIVE_BACK, hasHardware, TAKE, type Direction } from './charge.js';
import {
  GROUP,
  HARDWARE,
  HOST,
  readDetails,
  readFootprint,
  readHardware,
  readImage,
  readSize,
} from './claims/claim-record.js';
import type { ClaimTable } from './claims/claim-table.js';
import { HostLists, NO_ROW } from './claims/host-lists.js';
import { NO_SLOT } from './claims/record-pages.js';
import { NO_TEXT } from './claims/text-pool.js';
import { countIn } from './counts.js';
import { footprintOf, type Footprint } from './footprint.js';
import type { Hosts } from './hosts.js';
import type { Providers } from './providers.js';
import { findViolations, isOverfilled, type Violations } from './violations.js';

/** Where the members of a server group are. A moving member counts on both its hosts. */
export interface Members {
  count: number;
  readonly byRow: Map<number, number>;
  /** The ids of those that are moving. */
  moving: Set<string> | undefined;
}

const NO_CLAIMS: readonly Claim[] = [];

/**
 * The claims on the fleet's hosts. The hosts' usage columns are sums over them, and only this class writes those.
 * A `Claim` that it gives out has its `row`. Changes come through a `Transaction`.
 */
export class Ledger {
  /** The second claims of moving guests, on their destinations. */
  readonly arrivals = new Map<string, Claim>();
  readonly groups = new Map<string, Members>();
  held = 0;
  private readonly lists = new HostLists();
  private readonly arrivalsByRow = new Map<number, Set<Claim>>();
  private readonly violations = new Map<number, Violations>();
  /** Hosts whose claims may not fit them, and that have not been looked at since they last changed. */
  private readonly suspects = new Set<number>();
  /** Hosts where some guest's hardware could not be marked as taken, perhaps because another has it too. */
  private readonly clashing = new Set<number>();

  constructor(
    private readonly hosts: Hosts,
    private readonly providers: Providers,
    readonly claims: ClaimTable,
  ) {}

  /** Charges the claims that the table came with, once their hosts are there. */
  chargeAll(): void {
    const { hosts, claims } = this;
    const rowOfText = new Int32Array(claims.records.texts.texts.length).fill(-1);
    claims.eachSlot((slot) => {
      const text = claims.records.word(slot, HOST);
      if (rowOfText[text]! < 0) rowOfText[text] = this.hostOf(slot);
      this.enter(slot, rowOfText[text]!);
    });
    for (const row of hosts.rows.values()) if (isOverfilled(hosts.table, row)) this.suspect(row);
  }

  get(id: string): Claim | undefined {
    const slot = this.claims.slotOf(id);
    return slot === NO_SLOT ? undefined : this.claimAt(slot, id);
  }

  /** The slots of up to `PREFETCH_BATCH` guests, with what removing them will touch drawn into the cache. */
  slotsOf(ids: readonly string[]): number[] {
    const slots = this.claims.slotsOf(ids);
    const found = slots.filter((slot) => slot !== NO_SLOT);
    this.hosts.table.prefetchUsage(found.map((slot) => this.lists.rowOf(slot)));
    return slots;
  }

  /** The row of a guest's host. */
  rowOf(id: string): number | undefined {
    const slot = this.claims.slotOf(id);
    return slot === NO_SLOT ? undefined : this.lists.rowOf(slot);
  }

  /** The claims of the guests that are on a host now, in no order. */
  residentsOn(row: number): Claim[] {
    return this.lists.on(row).map((slot) => this.claimAt(slot));
  }

  /** The first claim of each guest that is on these hosts, or on its way there. */
  guestsOn(rows: readonly number[]): Claim[] {
    const all = new Set(rows);
    const arriving = rows.flatMap((row) =>
      [...this.arrivalsOn(row)].map(({ instance }) => this.get(instance)!),
    );
    return [...rows.flatMap((row) => this.residentsOn(row)), ...arriving.filter(({ row }) => !all.has(row))];
  }

  imagesOn(row: number): (InlineImage | undefined)[] {
    const images = this.lists.on(row).map((slot) => this.claims.records.read(slot, readImage));
    for (const { spec } of this.arrivalsOn(row)) images.push(spec.image);
    return images;
  }

  groupsOn(row: number): string[] {
    const groups = this.lists.on(row).map((slot) => this.groupAt(slot));
    for (const { group } of this.arrivalsOn(row)) groups.push(group);
    return groups.filter((group) => group !== undefined);
  }

  countOn(row: number): number {
    return this.hosts.table.usage.instances[row]!;
  }

  /** Takes one record off the books and puts another on; either may be `NO_SLOT`. `claim` spares decoding the new one. */
  swap(removed: number, added: number, claim?: Claim): void {
    const { claims, hosts } = this;
    if (removed !== NO_SLOT) {
      claims.unlink(removed);
      this.leave(removed);
    }
    if (added === NO_SLOT) return;
    claims.link(added);
    this.enter(added, claim && hosts.names[claim.row] === claim.host ? claim.row : this.hostOf(added), claim);
  }

  /** Counts a build in flight that no claim stands for: an earlier instance of the request in hand. */
  countBuild(row: number, direction: Direction): void {
    this.hosts.table.usage.builds[row]! += direction;
    this.hosts.changed.touch(row);
  }

  /** Charges providers and hosts by name. Outside this class, only to free for a moment what a moving guest can reuse. */
  draw(allocations: Allocations, direction: Direction): void {
    const { hosts, providers } = this;
    for (const name in allocations) {
      const amounts = allocations[name]!;
      providers.draw(name, amounts, direction);
      const row = providers.get(name) ? undefined : hosts.rows.get(name);
      if (row === undefined) continue;
      hosts.memory.addClasses(amounts);
      for (const resource in amounts)
        hosts.table.columnsOf(resource)!.used[row]! += direction * amounts[resource]!;
      hosts.changed.touch(row);
    }
  }

  /** Adds up a host's usage afresh. */
  recount(row: number): void {
    const { table } = this.hosts;
    const { records } = this.claims;
    const builds = table.usage.builds[row]!;
    table.resetUsage(row);
    table.usage.builds[row] = builds;
    let isWhole = true;
    for (const slot of this.lists.on(row)) {
      const hardware = records.read(slot, readHardware);
      isWhole = charge(table, row, this.footprintAt(slot, hardware), hardware, TAKE) && isWhole;
    }
    for (const { spec, seat } of this.arrivalsOn(row))
      isWhole = charge(table, row, footprintOf(spec, seat), seat, TAKE) && isWhole;
    this.clashing[isWhole ? 'delete' : 'add'](row);
    for (const [resource, amount] of this.providers.usageOf(this.hosts.names[row]!))
      table.columnsOf(resource)!.used[row]! += amount;
    this.hosts.changed.touch(row);
  }

  /** Says that a host and its claims may no longer agree. */
  suspect(row: number): void {
    if (this.countOn(row) > 0) this.suspects.add(row);
  }

  /** Looks at the suspects, or at `most` of them, and returns the violations known, by row. */
  audit(most = Infinity): ReadonlyMap<number, Violations> {
    for (const row of this.suspects) {
      if (most-- === 0) break;
      this.violationsOn(row);
    }
    return this.violations;
  }

  violationsOn(row: number): Violations | undefined {
    if (this.suspects.delete(row)) {
      const withHardware = this.lists
        .on(row)
        .filter((slot) => this.claims.records.word(slot, HARDWARE) !== NO_TEXT);
      const claims = [...withHardware.map((slot) => this.claimAt(slot)), ...this.arrivalsOn(row)];
      const found = findViolations(this.hosts.table, row, claims);
      if (found) this.violations.set(row, found);
      else this.violations.delete(row);
    }
    return this.violations.get(row);
  }

  private claimAt(slot: number, id?: string): Claim {
    const claim = this.claims.claimAt(slot, id);
    claim.row = this.lists.rowOf(slot);
    return claim;
  }

  private footprintAt(slot: number, hardware: HardwareAssignment | undefined): Footprint {
    const { records } = this.claims;
    return hardware?.providers
      ? footprintOf(records.read(slot, readSize), hardware)
      : records.read(slot, readFootprint);
  }

  private groupAt(slot: number): string | undefined {
    const { records } = this.claims;
    return records.texts.texts[records.word(slot, GROUP)];
  }

  private hostOf(slot: number): number {
    const { records } = this.claims;
    return this.rowNamed(records.texts.texts[records.word(slot, HOST)]!);
  }

  private rowNamed(host: string): number {
    const row = this.hosts.rows.get(host);
    assert(row !== undefined || this.providers.get(host), 'a claim must be on a known host');
    return row ?? NO_ROW;
  }

  private arrivalsOn(row: number): Iterable<Claim> {
    return this.arrivalsByRow.get(row) ?? NO_CLAIMS;
  }

  private enter(slot: number, row: number, claim?: Claim): void {
    const { records } = this.claims;
    const hardware = claim ? claim.seat : records.read(slot, readHardware);
    const details = claim ? claim.details : records.read(slot, readDetails);
    const group = this.groupAt(slot);
    this.lists.add(slot, row);
    this.count(row, this.footprintAt(slot, hardware), hardware, group, details, TAKE);
    if (details?.move === undefined) return;

    const arrival = arrivalOf(this.claimAt(slot), details.move);
    arrival.row = this.rowNamed(arrival.host);
    this.arrivals.set(arrival.instance, arrival);
    this.arrivalsByRow.set(
      arrival.row,
      (this.arrivalsByRow.get(arrival.row) ?? new Set<Claim>()).add(arrival),
    );
    this.count(arrival.row, footprintOf(arrival.spec, arrival.seat), arrival.seat, group, undefined, TAKE);
    if (details.move.reused) this.draw(details.move.reused, GIVE_BACK);
    if (group !== undefined) (this.groups.get(group)!.moving ??= new Set()).add(arrival.instance);
  }

  private leave(slot: number): void {
    const { records } = this.claims;
    const details = records.read(slot, readDetails);
    const group = this.groupAt(slot);
    if (details?.move) {
      const arrival = this.arrivals.get(this.claimAt(slot).instance)!;
      if (group !== undefined) this.groups.get(group)!.moving!.delete(arrival.instance);
      const neighbours = this.arrivalsByRow.get(arrival.row)!;
      if (neighbours.delete(arrival) && neighbours.size === 0) this.arrivalsByRow.delete(arrival.row);
      this.arrivals.delete(arrival.instance);
      if (details.move.reused) this.draw(details.move.reused, TAKE);
      this.count(
        arrival.row,
        footprintOf(arrival.spec, arrival.seat),
        arrival.seat,
        group,
        undefined,
        GIVE_BACK,
      );
    }
    this.lists.delete(slot);
    const hardware = records.read(slot, readHardware);
    this.count(this.lists.rowOf(slot), this.footprintAt(slot, hardware), hardware, group, details, GIVE_BACK);
  }

  private count(
    row: number,
    footprint: Footprint,
    hardware: HardwareAssignment | undefined,
    group: string | undefined,
    details: ClaimDetails | undefined,
    direction: Direction,
  ): void {
    const { hosts } = this;
    if (hardware?.providers) this.draw(hardware.providers, direction);
    if (row === NO_ROW) return;
    // An adopted or stored guest may hold a class that no host offers.
    if (direction === TAKE && footprint.otherClasses) hosts.memory.addClasses(footprint.otherClasses);
    if (!charge(hosts.table, row, footprint, hardware, direction)) {
      this.suspects.add(row);
      this.clashing.add(row);
    }
    if (details?.expiresAt !== undefined) {
      hosts.table.usage.builds[row]! += direction;
      this.held += direction;
    }
    if (group !== undefined) this.countMember(group, row, direction);
    if (this.violations.size > 0 && this.violations.has(row)) this.suspects.add(row);
    hosts.changed.touch(row);
    // Where claims clash, another guest may hold a CPU or device that was just marked free.
    if (direction === GIVE_BACK && hasHardware(hardware) && this.clashing.has(row)) this.recount(row);
  }

  private countMember(group: string, row: number, direction: Direction): void {
    let members = this.groups.get(group);
    if (members === undefined)
      this.groups.set(group, (members = { count: 0, byRow: new Map(), moving: undefined }));
    members.count += direction;
    countIn(members.byRow, row, direction);
    if (members.count === 0) this.groups.delete(group);
  }
}
