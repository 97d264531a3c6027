import TinyQueue from 'tinyqueue';
import type { Ledger } from '../fleet/ledger.js';
import type { Claim } from '../model/records.js';

const soonestFirst = (a: Claim, b: Claim) => a.details!.expiresAt! - b.details!.expiresAt!;
const STALE_ALLOWANCE = 1024;

/** Held claims by their deadlines. One that has since been confirmed or released is dropped when met. */
export class HoldDeadlines {
  private queue = new TinyQueue<Claim>([], soonestFirst);

  constructor(private readonly ledger: Ledger) {
    if (ledger.held > 0) for (const claim of ledger.claims.values()) this.note(claim);
  }

  note(claim: Claim): void {
    if (claim.details?.expiresAt === undefined) return;
    this.queue.push(claim);
    if (this.queue.length <= 2 * this.ledger.held + STALE_ALLOWANCE) return;
    this.queue = new TinyQueue(
      this.queue.data.filter((each) => this.isCurrent(each)),
      soonestFirst,
    );
  }

  takeDue(now: () => number): Claim[] {
    const due: Claim[] = [];
    while (this.queue.length > 0 && this.queue.peek()!.details!.expiresAt! <= now())
      due.push(this.queue.pop()!);
    // The ledger's own, since an engine that follows this one may have noted its rows in those queued.
    return due
      .filter((claim) => this.isCurrent(claim))
      .map(({ instance }) => this.ledger.claims.get(instance)!);
  }

  /** A claim's next state has details of its own. */
  private isCurrent({ instance, details }: Claim): boolean {
    return this.ledger.claims.get(instance)?.details === details;
  }
}

/** When each host that sends heartbeats was last heard, oldest first. Kept in memory only. */
export class Heartbeats {
  private readonly lastHeard = new Map<string, number>();

  heard(host: string, atMs: number): void {
    this.lastHeard.delete(host);
    this.lastHeard.set(host, atMs);
  }

  /** Gives a host that is not being waited for one whole timeout. */
  expect(host: string, atMs: number): void {
    if (!this.lastHeard.has(host)) this.lastHeard.set(host, atMs);
  }

  forget(host: string): void {
    this.lastHeard.delete(host);
  }

  silentSince(atMs: number): string[] {
    const silent: string[] = [];
    for (const [host, heardMs] of this.lastHeard) {
      if (heardMs > atMs) break;
      silent.push(host);
    }
    return silent;
  }
}
