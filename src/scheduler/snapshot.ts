import type { FleetState } from '../fleet/state.js';
import type { Records } from '../model/records.js';

const HOSTS_PER_CHUNK = 128;
const OBJECTS_PER_CHUNK = 512;
const CLAIMS_PER_CHUNK = 1024;

const NOTHING: Records = { objects: [], released: [], lapsed: [], claims: [] };

/**
 * Reads a map that may change meanwhile. A map keeps its order, and new keys go last, so if `left` is its
 * size, the entries met include every key that has been there all along. The journal has the rest.
 */
function* chunksOf<T>(values: Iterable<T>, chunkSize: number, left = Infinity): Iterable<T[]> {
  let chunk: T[] = [];
  for (const value of values) {
    chunk.push(value);
    if (--left === 0) break;
    if (chunk.length < chunkSize) continue;
    yield chunk;
    chunk = [];
  }
  if (chunk.length > 0) yield chunk;
}

export function* snapshotOf({ hosts, catalog, ledger }: FleetState): Iterable<Records> {
  for (const rows of chunksOf(hosts.rows.values(), HOSTS_PER_CHUNK, hosts.rows.size))
    yield { ...NOTHING, objects: rows.map((row) => hosts.record(row)) };
  for (const records of Object.values(catalog)) {
    for (const objects of chunksOf<Records['objects'][number]>(records.values(), OBJECTS_PER_CHUNK, records.size))
      yield { ...NOTHING, objects };
  }
  for (const claims of chunksOf(ledger.claims.values(), CLAIMS_PER_CHUNK)) yield { ...NOTHING, claims };
}
