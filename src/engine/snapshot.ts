// The state in small parts, read while it changes. Whatever stays as it is throughout is met; the entries since have
// the rest. The daemon's own snapshots are made from a fork instead.
import type { FleetState } from '../fleet/state.js';
import { chunksOf } from '../model/values.js';
import type { ObjectRecord, Records } from '../model/records.js';

const HOSTS_PER_PART = 16;
const OTHERS_PER_PART = 128;

const NOTHING: Records = { objects: [], released: [], lapsed: [], claims: [] };

/** A map keeps its order, and new keys go last, so its first `size` entries include all the old ones. */
function* oldValues<T>(map: ReadonlyMap<string, T>): Iterable<T> {
  let left = map.size;
  for (const value of map.values()) {
    if (left-- === 0) return;
    yield value;
  }
}

export function* snapshotOf({ hosts, catalog, ledger }: FleetState): Iterable<Records> {
  for (const rows of chunksOf(oldValues(hosts.rows), HOSTS_PER_PART))
    yield { ...NOTHING, objects: rows.map((row) => hosts.record(row)) };
  for (const records of Object.values(catalog)) {
    for (const objects of chunksOf(oldValues<ObjectRecord>(records), OTHERS_PER_PART))
      yield { ...NOTHING, objects };
  }
  for (const claims of chunksOf(ledger.claims.values(), OTHERS_PER_PART)) yield { ...NOTHING, claims };
}
