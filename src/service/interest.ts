// The part of a revision that a watcher asked for.
import { BilletError } from '../model/errors.js';
import type { Entry } from '../model/records.js';
import type { WatchEvent } from '../model/results.js';

export interface Interest {
  readonly kinds?: readonly WatchEvent['kind'][];
  /** Only these hosts' objects, and the claims on them. */
  readonly hosts?: ReadonlySet<string>;
}

export function narrowed(entry: Entry, { kinds, hosts }: Interest): Entry {
  if (!kinds && !hosts) return entry;
  const { revision } = entry;
  const objects = entry.objects.filter(
    ({ kind, key }) => (kinds?.includes(kind) ?? true) && (!hosts || (kind === 'hosts' && hosts.has(key))),
  );
  if (kinds && !kinds.includes('allocations'))
    return { revision, objects, released: [], lapsed: [], claims: [] };
  return hosts ? { revision, objects, ...claimsOn(hosts, entry) } : { ...entry, objects };
}

/** A guest that has left these hosts reads as released. */
function claimsOn(hosts: ReadonlySet<string>, { revision, departures, lapsed, claims }: Entry) {
  if (!departures) {
    const message =
      `revision ${revision} is in store format 1, which does not say which host a guest left: ` +
      'list again, and watch from the revision of that reply';
    throw new BilletError({ code: 'not_found', reason: 'revision_trimmed', message, path: 'after' });
  }
  const here = claims.filter(
    ({ host, details }) => hosts.has(host) || (details?.move !== undefined && hosts.has(details.move.host)),
  );
  const gone = new Set(departures.filter(([, host]) => hosts.has(host)).map(([instance]) => instance));
  for (const { instance } of here) gone.delete(instance);
  const lapsedHere = lapsed.filter((instance) => gone.delete(instance));
  return { released: [...gone], lapsed: lapsedHere, claims: here };
}
