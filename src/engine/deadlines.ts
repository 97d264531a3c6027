import TinyQueue from 'tinyqueue';
import { readDetails, readId } from '../fleet/claims/claim-record.js';
import { NO_SLOT } from '../fleet/claims/record-pages.js';
import type { Ledger } from '../fleet/ledger.js';

interface Deadline {
  readonly instance: string;
  readonly expiresAt: number;
}

const soonestFirst = (a: Deadline, b: Deadline) => a.expiresAt - b.expiresAt;
const STALE_ALLOWANCE = 1024;

/** Held claims by their deadlines. One that has since been confirmed or released is dropped when met. */
export class HoldDeadlines {
  private queue = new TinyQueue<Deadline>([], soonestFirst);

  constructor(private readonly ledger: Ledger) {
    this.noteSlots(ledger.claims.slots());
  }

  noteSlots(slots: Iterable<number>): void {
    const { claims, held } = this.ledger;
    if (held === 0) return;
    for (const slot of slots) {
      const expiresAt = claims.records.read(slot, readDetails)?.expiresAt;
      if (expiresAt !== undefined) this.note(claims.records.read(slot, readId), expiresAt);
    }
  }

  note(instance: string, expiresAt: number | undefined): void {
    if (expiresAt === undefined) return;
    this.queue.push({ instance, expiresAt });
    if (this.queue.length <= 2 * this.ledger.held + STALE_ALLOWANCE) return;
    const current = this.queue.data.filter((each) => this.slotOf(each) !== NO_SLOT);
    this.queue = new TinyQueue(
      [...new Map(current.map((each) => [each.instance, each])).values()],
      soonestFirst,
    );
  }

  areAnyDue(now: () => number): boolean {
    return this.queue.length > 0 && this.queue.peek()!.expiresAt <= now();
  }

  /** The slot of the claim with the soonest deadline, or `NO_SLOT` if that no longer stands. */
  takeFirst(): number {
    return this.slotOf(this.queue.pop()!);
  }

  /** The claim, if this is still its deadline. */
  private slotOf({ instance, expiresAt }: Deadline): number {
    const { claims } = this.ledger;
    const slot = claims.slotOf(instance);
    return slot !== NO_SLOT && claims.records.read(slot, readDetails)?.expiresAt === expiresAt
      ? slot
      : NO_SLOT;
  }
}
