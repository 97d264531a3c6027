// A revision's changes, numbered in the order in which watchers get them. Whoever asks for a part of them, and
// whichever daemon answers, a change has the same number, so a watch can stop between any two and resume there.
import { BilletError } from '../model/errors.js';
import type { Kind } from '../model/fleet.js';
import { isOfFleet, type Claim, type Entry, type ObjectRecord } from '../model/records.js';
import type { WatchEvent } from '../model/results.js';
import { claimEvent, deleteEvent, objectEvent } from '../model/views.js';

/** What a watcher asked for. */
export interface Interest {
  readonly kinds?: readonly WatchEvent['kind'][];
  /** Only these hosts' objects, and the claims on them. */
  readonly hosts?: ReadonlySet<string>;
}

const range = (from: number, to: number) => Array.from({ length: to - from }, (_, at) => from + at);

export class Changes {
  readonly revision: number;
  readonly count: number;
  // The objects come first. Departures are only for those who watch a host.
  private readonly firstReleased: number;
  private readonly firstLapsed: number;
  private readonly firstDeparture: number;
  private readonly firstClaim: number;

  constructor(private readonly entry: Entry) {
    this.revision = entry.revision;
    this.firstReleased = entry.objects.length;
    this.firstLapsed = this.firstReleased + entry.released.length;
    this.firstDeparture = this.firstLapsed + entry.lapsed.length;
    this.firstClaim = this.firstDeparture + (entry.departures?.length ?? 0);
    this.count = this.firstClaim + entry.claims.length;
  }

  /** The numbers of the changes that are of interest, rising. */
  select({ kinds, hosts }: Interest): number[] {
    const { objects } = this.entry;
    const chosen = range(0, objects.length).filter((at) => {
      const { kind, key } = objects[at]!;
      if (!isOfFleet(kind)) return false;
      return (kinds?.includes(kind) ?? true) && (!hosts || (kind === 'hosts' && hosts.has(key)));
    });
    if (kinds && !kinds.includes('allocations')) return chosen;
    if (hosts) return chosen.concat(this.ofGuestsOn(hosts));
    return chosen.concat(range(this.firstReleased, this.firstDeparture), range(this.firstClaim, this.count));
  }

  eventAt(number: number): WatchEvent {
    const { revision, objects, released, lapsed, departures, claims } = this.entry;
    if (number >= this.firstClaim) return claimEvent(revision, claims[number - this.firstClaim]!);
    if (number >= this.firstDeparture)
      return deleteEvent(revision, departures![number - this.firstDeparture]![0]);
    if (number >= this.firstLapsed)
      return { ...deleteEvent(revision, lapsed[number - this.firstLapsed]!), lapsed: true };
    if (number >= this.firstReleased) return deleteEvent(revision, released[number - this.firstReleased]!);
    return objectEvent(revision, objects[number] as ObjectRecord<Kind>);
  }

  private ofGuestsOn(hosts: ReadonlySet<string>): number[] {
    const { revision, released, lapsed, departures, claims } = this.entry;
    if (!departures) throw withoutDepartures(revision);
    const isHere = ({ host, details }: Claim) =>
      hosts.has(host) || (details?.move !== undefined && hosts.has(details.move.host));
    const gone = new Set<string>();
    for (const [instance, host] of departures) if (hosts.has(host)) gone.add(instance);
    const puts: number[] = [];
    claims.forEach((claim, at) => {
      if (!isHere(claim)) return;
      gone.delete(claim.instance);
      puts.push(this.firstClaim + at);
    });
    if (gone.size === 0) return puts;
    // Each guest that has left is told of once, by the first change that names it.
    const leavers = released.concat(
      lapsed,
      departures.map(([instance]) => instance),
    );
    return range(this.firstReleased, this.firstClaim)
      .filter((_, at) => gone.delete(leavers[at]!))
      .concat(puts);
  }
}

function withoutDepartures(revision: number): BilletError {
  const message =
    `revision ${revision} is in store format 1, which does not say which host a guest left: ` +
    'list again, and watch from the revision of that reply';
  return new BilletError({ code: 'not_found', reason: 'revision_trimmed', message, path: 'after' });
}
