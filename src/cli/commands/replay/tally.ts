import { BilletError, type ErrorBody } from '../../../model/errors.js';
import type { Placement } from '../../../model/placement.js';
import type { Outcome } from '../../../model/results.js';

export interface Refusals {
  reason: string;
  /** The step that removed the last host. */
  step: string;
  count: number;
}

/** What a replay holds and has held, from the daemon's replies in their order. */
export class Tally {
  placed = 0;
  refused = 0;
  peakGuests = 0;
  peakHosts = 0;
  readonly peakUse = new Map<string, number>();
  readonly refusals = new Map<string, Refusals>();
  readonly live = new Map<string, Placement>();
  private readonly use = new Map<string, number>();
  private readonly guestsByHost = new Map<string, number>();

  arrived(outcome: Outcome): void {
    if (outcome.error) return this.refuse(outcome.error);
    const placement = outcome.placements[0]!;
    this.placed++;
    this.live.set(placement.instance, placement);
    this.peakGuests = Math.max(this.peakGuests, this.live.size);
    this.charge(placement, 1);
  }

  left(instance: string): void {
    const placement = this.live.get(instance);
    if (placement) this.charge(placement, -1);
    this.live.delete(instance);
  }

  private charge({ host, resources }: Placement, sign: 1 | -1): void {
    const guests = (this.guestsByHost.get(host) ?? 0) + sign;
    if (guests > 0) this.guestsByHost.set(host, guests);
    else this.guestsByHost.delete(host);
    this.peakHosts = Math.max(this.peakHosts, this.guestsByHost.size);
    for (const name in resources) {
      const used = (this.use.get(name) ?? 0) + sign * resources[name]!;
      this.use.set(name, used);
      if (used > (this.peakUse.get(name) ?? 0)) this.peakUse.set(name, used);
    }
  }

  private refuse(error: ErrorBody): void {
    if (error.code !== 'no_valid_host') throw new BilletError(error);
    const { reason, filters } = error;
    const step = (filters!.find(({ end }) => end === 0) ?? filters!.at(-1)!).name;
    const key = `${reason} ${step}`;
    this.refused++;
    this.refusals.set(key, { reason, step, count: (this.refusals.get(key)?.count ?? 0) + 1 });
  }
}
