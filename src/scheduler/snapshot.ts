// The state in small parts, read while it changes. Whatever stays as it is throughout is met; the journal has
// the rest.
import type { FleetState } from '../fleet/state.js';
import type { Claim, Records } from '../model/records.js';

const HOSTS_PER_CHUNK = 16;
const OBJECTS_PER_CHUNK = 64;
const CLAIMS_PER_CHUNK = 128;

const NOTHING: Records = { objects: [], released: [], lapsed: [], claims: [] };

/** A map keeps its order, and new keys go last, so its first `size` entries include all the old ones. */
function* chunksOf<T>(map: ReadonlyMap<string, T>, chunkSize: number): Iterable<T[]> {
  let left = map.size;
  let chunk: T[] = [];
  for (const value of map.values()) {
    chunk.push(value);
    if (--left === 0) break;
    if (chunk.length < chunkSize) continue;
    yield chunk;
    chunk = [];
  }
  if (chunk.length > 0) yield chunk;
}

export function* snapshotOf({ hosts, catalog, ledger }: FleetState): Iterable<Records> {
  for (const rows of chunksOf(hosts.rows, HOSTS_PER_CHUNK))
    yield { ...NOTHING, objects: rows.map((row) => hosts.record(row)) };
  for (const records of Object.values(catalog)) {
    for (const objects of chunksOf<Records['objects'][number]>(records, OBJECTS_PER_CHUNK))
      yield { ...NOTHING, objects };
  }
  // Host by host, so that a restart names each host once and charges its row while it is in the cache.
  for (let row = 0, { end } = hosts; row < end;) {
    let to = row;
    for (let count = 0; to < end && count < CLAIMS_PER_CHUNK;) count += ledger.countOn(to++);
    ledger.claims.prefetchRows(row, to);
    const claims: Claim[] = [];
    while (row < to) for (const claim of ledger.claims.on(row++)) claims.push(claim);
    if (claims.length > 0) yield { ...NOTHING, claims };
  }
}
