// Ids that may not be claimed for a while, so that a `schedule` or `adopt` that was overtaken by the guest's
// `release` leaves no claim behind. They are journalled, since the late call may reach the next daemon.
import type { FleetState } from '../fleet/state.js';
import type { ObjectChange, Transaction } from '../fleet/transaction.js';
import { conflict, quote, tooLarge } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { compact } from '../model/values.js';
import type { ObjectRecord, Tombstone } from '../model/records.js';

const SWEPT_PER_TICK = 2048;

export class Tombstones {
  private readonly records: ReadonlyMap<string, ObjectRecord<'tombstones'>>;
  /** Where the last sweep stopped. */
  private unswept: Iterator<ObjectRecord<'tombstones'>, undefined> | undefined;

  constructor(
    { catalog }: FleetState,
    private readonly transaction: Transaction,
    private readonly now: () => number,
  ) {
    this.records = catalog.tombstones;
  }

  has(id: string): boolean {
    return (this.records.get(id)?.value!.expiresAt ?? -Infinity) > this.now();
  }

  /** Throws if one of these ids may not be claimed. */
  check(ids: readonly string[], path: string): void {
    if (this.records.size === 0) return;
    for (const id of ids) {
      const leftMs = (this.records.get(id)?.value!.expiresAt ?? -Infinity) - this.now();
      if (leftMs <= 0) continue;
      const message = `${quote(id)} was released, and its tombstone stays for ${Math.ceil(leftMs)} ms more`;
      throw conflict('released', message, path);
    }
  }

  /** None is shortened, or dropped to make room: its caller relies on it. */
  add(ids: readonly string[], forMs: number): void {
    const { records } = this;
    if (ids.length > LIMITS.instances_per_request)
      throw tooLarge('instances', `a release may leave at most ${LIMITS.instances_per_request} tombstones`);
    if (records.size + ids.filter((id) => !records.has(id)).length > LIMITS.tombstones) {
      const message = `there may be at most ${LIMITS.tombstones} tombstones; wait for some to expire, or release without`;
      throw tooLarge('tombstone_ms', message);
    }
    const expiresAt = this.now() + forMs;
    const outlasted = ids.filter((id) => (records.get(id)?.value!.expiresAt ?? -Infinity) < expiresAt);
    this.transaction.putObjects(outlasted.map((id) => this.changeOf(id, { expiresAt })));
  }

  /** Looks at the next few, and deletes those that have expired. */
  sweep(): void {
    const now = this.now();
    const expired: ObjectChange[] = [];
    this.unswept ??= this.records.values();
    for (let left = SWEPT_PER_TICK; left > 0 && this.unswept; left--) {
      const { value: record } = this.unswept.next();
      if (record === undefined) this.unswept = undefined;
      else if (record.value!.expiresAt <= now) expired.push(this.changeOf(record.key, undefined));
    }
    this.transaction.putObjects(expired);
  }

  private changeOf(key: string, value: Tombstone | undefined): ObjectChange {
    const generation = this.transaction.nextRevision;
    const record = compact({ kind: 'tombstones' as const, key, generation, value });
    return { record, previous: this.records.get(key) };
  }
}
